package meter

import (
	"cmp"
	"mime"
	"net/http"
	"strings"
	"time"
)

// slowWrite is how long one write to the client must block to mark the record.
const slowWrite = 100 * time.Millisecond

// Meter measures one response. Call Headers if a response comes, Feed for each
// read, and Finish exactly once. Every time counts from when the request was
// forwarded. A Meter is not safe for concurrent use.
type Meter struct {
	record  Record
	request Request
	framer  framer
	decoder *decoder // nil unless the body is compressed
	state   accumulator
	webPage bool
}

// New starts measuring. The record comes with who asked and when; the meter
// fills in the rest.
func New(record Record, request Request) *Meter {
	m := &Meter{record: record, request: request}
	m.state = accumulator{
		api: request.API, dialect: request.API.dialect(),
		keepReply: request.KeepReply, reasoningExcluded: request.reasoningExcluded,
	}
	m.framer.emit = m.state.frame
	return m
}

// Headers takes the response's status and headers.
func (m *Meter) Headers(at time.Duration, status int, header http.Header) {
	m.record.Status, m.record.TimeToHeadersMS = &status, new(millis(at))

	// The response decides: a request for a stream can be answered with plain JSON.
	contentType, _, _ := mime.ParseMediaType(header.Get("Content-Type")) // empty if malformed
	m.webPage = contentType == "text/html" && m.request.API.Generates()
	switch {
	case contentType == "text/event-stream":
		m.framer.framing = framingSSE
	case contentType == "application/x-ndjson", contentType == "application/jsonl":
		m.framer.framing = framingLines
	case m.request.API.Generates():
	case strings.HasSuffix(contentType, "json"), m.request.API == APIEmbeddings, m.request.API == APIRerank:
		m.framer.skimmer = &skimmer{}
	default:
		m.framer.framing = framingOpaque
	}
	if m.request.API.Generates() && status < http.StatusMultipleChoices {
		m.framer.sniffer = &sniffer{ofJSON: framingWhole}
		if m.framer.framing == framingLines || (m.request.Stream && m.request.API.streamsLines()) {
			m.framer.sniffer.ofJSON = framingLines
		}
	}
	if encoding := strings.ToLower(header.Get("Content-Encoding")); encoding != "" && encoding != "identity" {
		m.decoder = newDecoder(encoding, m.framer.write)
	}
}

// Feed takes the bytes of one read, as they were on the wire, and the time at
// which the read returned. Held is how long it took to write them to the client.
// Feed keeps no reference to p.
func (m *Meter) Feed(at time.Duration, p []byte, held time.Duration) {
	if len(p) == 0 {
		return
	}
	m.state.now.at = at.Truncate(time.Microsecond)
	if m.record.ResponseBytes == 0 {
		m.record.TimeToFirstByteMS = new(millis(at))
	}
	m.record.ResponseBytes += int64(len(p))
	if m.decoder != nil {
		m.decoder.write(p)
	} else {
		m.framer.write(p)
	}
	m.state.pace.held += held
	if held >= slowWrite && !m.Done() {
		m.state.warnings.add(warnSlowReader)
	}
}

// Done reports whether a stream's terminal event has been seen.
func (m *Meter) Done() bool { return m.state.terminalAt.ok }

// Channel is that of the latest output, or empty before the first.
func (m *Meter) Channel() Channel { return m.state.channel }

// Output counts the output events so far and the bytes of their text, as a mean over the choices.
func (m *Meter) Output() (events, bytes int) {
	choices := max(len(m.state.choices), 1)
	return (m.state.pace.events + choices - 1) / choices, m.state.pace.bytes / choices
}

// Buffered is the memory held for an event or body that has not ended.
func (m *Meter) Buffered() int { return cap(m.framer.pending) + cap(m.framer.data) }

// Shed lets go of that, and treats it as too large.
func (m *Meter) Shed() { m.framer.shed() }

// Ending says how an exchange stopped.
type Ending struct {
	At time.Duration
	// Cause is empty if the body ended cleanly, and otherwise a connection class.
	Cause ErrorClass
	// ReportsHits says that the upstream is known to report cache hits on this
	// API, so that usage without one means a miss.
	ReportsHits bool
	// Starved says that some of the times may be late, because the caller got no CPU.
	Starved bool
}

// Finish ends the measurement and returns the record.
func (m *Meter) Finish(ending Ending) Record {
	a, r := &m.state, &m.record
	if m.decoder != nil {
		m.decoder.close()
		if m.decoder.failed {
			a.warnings.add(warnEncodingUnreadable)
		}
	}
	m.framer.close()

	streamed := m.framer.framing == framingSSE || m.framer.framing == framingLines
	r.API, r.Stream = m.request.API, m.request.Stream || streamed
	r.Model = nilIfEmpty(cmp.Or(m.request.Model, a.model))
	r.FinishReason, r.ResponseID = nilIfEmpty(a.finishReason), nilIfEmpty(a.responseID)
	outcome, class := m.outcome(ending.Cause, streamed)
	r.Outcome = outcome
	if outcome != OutcomeOK {
		r.ErrorClass, r.ErrorCode = &class, nilIfEmpty(a.failure.value.code)
	}
	if class == ClassContextOverflow {
		r.Overflow = a.failure.value.overflow(m.request)
	}

	end := ending.At.Truncate(time.Microsecond)
	if streamed && a.terminalAt.ok {
		end = a.terminalAt.value
	}
	r.E2EMS = millis(end)
	if outcome == OutcomeHTTPError {
		a.warnings = nil // an error page need not be JSON
	} else {
		if m.request.severalPrompts && a.timings.output.ok { // llama.cpp never adds them up
			a.usage, a.timings, a.server = counts{}, counts{}, ServerFigures{}
			a.warnings.add(warnSeveralPrompts)
		}
		a.fill(r, end, streamed, ending.ReportsHits)
	}
	m.warnOfCircumstances(ending)
	r.Warnings = append([]Warning{}, a.warnings...)
	return *r
}

// warnOfCircumstances adds the warnings that do not come from the response.
func (m *Meter) warnOfCircumstances(ending Ending) {
	warnings := &m.state.warnings
	if m.request.TooLarge {
		warnings.add(warnRequestTooLarge)
	}
	if ending.Starved {
		warnings.add(warnStarved)
	}
	if m.request.Unrouted {
		warnings.add(warnUnrouted)
	}
	if m.request.echo {
		warnings.add(warnPromptEchoed)
	}
}

func (m *Meter) outcome(cause ErrorClass, streamed bool) (Outcome, ErrorClass) {
	a, status := &m.state, m.record.Status
	// What could not be decoded may have held the end, so a clean close must do.
	unread := a.warnings.has(warnEncodingUnreadable)
	empty := m.record.ResponseBytes == 0 || (a.lastFrame == frameNone && m.framer.framing != framingOpaque)
	switch {
	case status == nil && cause != ClassClientLeft:
		return OutcomeUpstreamError, cmp.Or(cause, ClassConnectionLost)
	case status != nil && *status >= http.StatusMultipleChoices:
		return OutcomeHTTPError, a.failure.value.class(*status)
	case status != nil && a.failure.ok:
		return OutcomeStreamError, a.failure.value.class(*status)
	case m.webPage && a.documents == 0:
		return OutcomeStreamError, ClassWebPage
	case streamed && a.terminalAt.ok, !streamed && a.documents > 0:
		return OutcomeOK, ""
	case cause == ClassClientLeft:
		return OutcomeClientAbort, cause
	case cause != "":
		return OutcomeTruncated, cause
	case a.allFinished() && a.lastFrame != frameCutOff:
		return OutcomeOK, ""
	case !unread && (streamed || a.lastFrame == frameCutOff || empty):
		return OutcomeTruncated, ClassNoTerminalEvent
	}
	return OutcomeOK, ""
}

// Reply returns, after Finish, the text that the request asked to keep.
func (m *Meter) Reply() Reply {
	var reply Reply
	if m.request.KeepReply {
		reply.Error = m.state.failure.value.message
	}
	for _, c := range m.state.choices {
		if c.index == 0 && m.request.KeepTail {
			reply.Tail = string(c.tail.bytes())
		}
		if c.reply != nil {
			c.reply.fill(&reply)
		}
	}
	return reply
}

package meter

import "bytes"

// maxEventBytes bounds what is held of one event or one unstreamed body.
const maxEventBytes = 16 << 20

// framing is how a body divides into documents.
type framing int

const (
	framingWhole  framing = iota // one JSON document
	framingSSE                   // server-sent events
	framingLines                 // one JSON document a line
	framingOpaque                // audio and the like
)

// frameKind says what a frame holds.
type frameKind int

const (
	frameNone frameKind = iota // never emitted
	frameJSON
	frameError      // the payload of an SSE error event, JSON or not
	frameDone       // the [DONE] sentinel
	frameUnreadable // not JSON
	frameCutOff     // JSON that the end of the body interrupted
	frameTooLarge   // over maxEventBytes or maxListed
	frameClosed     // the end of an SSE event whose name says that it is the last
)

// framer cuts a body into frames, however its bytes are split across reads.
// The slice given to emit is valid only during the call.
type framer struct {
	framing framing
	emit    func(frameKind, []byte)
	// skimmer, if set, keeps a whole body's arrays out of memory.
	skimmer *skimmer
	// sniffer is set until the first bytes have confirmed or corrected the framing.
	sniffer *sniffer

	pending  []byte // an unfinished line, or the whole body so far
	data     []byte // data lines that do not yet form a document
	skipping bool   // inside a line or body that is too large
	dropping bool   // inside an SSE event whose data lines are together too large
	isError  bool   // the current SSE event is named "error"
	isLast   bool   // it has the name of a terminal event that repeats the whole output
	skipped  byte   // the last that was skipped, white space aside
}

func (f *framer) write(p []byte) {
	if f.sniffer != nil {
		var sure bool
		f.framing, sure = f.sniffer.sniff(p, f.framing)
		if !sure {
			return
		}
		f.stopSniffing()
	}
	switch {
	case f.framing == framingOpaque:
	case f.skimmer != nil:
		f.skimmer.skim(p, f.hold)
	case f.framing == framingWhole:
		f.hold(p)
	default:
		for {
			line, rest, ended := bytes.Cut(p, []byte("\n"))
			if !ended {
				f.hold(p)
				return
			}
			f.endLine(line)
			p = rest
		}
	}
}

func (f *framer) stopSniffing() {
	head := f.sniffer.head
	f.sniffer = nil
	f.write(head)
}

func (f *framer) hold(p []byte) {
	if f.skipping || len(f.pending)+len(p) > maxEventBytes {
		f.pending, f.skipping = nil, true
		if text := bytes.TrimSpace(p); len(text) > 0 {
			f.skipped = text[len(text)-1]
		}
		return
	}
	f.pending = append(f.pending, p...)
}

func (f *framer) shed() {
	if len(f.pending) > 0 {
		f.skipping = true
		f.hold(f.pending)
	}
	if len(f.data) > 0 {
		f.dropping = true
		f.emit(frameTooLarge, nil)
	}
	f.pending, f.data = nil, nil
}

// endLine takes the last part of a line. A line that came in one read is not copied.
func (f *framer) endLine(line []byte) {
	if len(f.pending) > 0 || f.skipping || len(line) > maxEventBytes {
		f.hold(line)
		line = f.pending
	}
	switch {
	case f.skipping:
		f.emit(frameTooLarge, nil)
	case f.framing == framingSSE:
		f.field(trim(line))
	default:
		f.document(trim(line), frameUnreadable)
	}
	f.pending, f.skipping = reuse(f.pending), false
}

// field takes one SSE line. A data line that is a whole document is emitted at
// once, without waiting for the blank line that ends the event.
func (f *framer) field(line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch string(name) {
	case "":
		if len(line) == 0 { // otherwise a comment
			last := f.isLast
			f.endEvent(frameUnreadable)
			if last {
				f.emit(frameClosed, nil)
			}
		}
	case "event":
		f.isError = string(value) == "error"
		f.isLast = string(value) == "response.completed" || string(value) == "response.incomplete"
	case "error": // older llama.cpp
		f.emit(frameError, value)
	case "data":
		switch {
		case f.dropping:
		case len(f.data) == 0 && string(value) == "[DONE]":
			f.emit(frameDone, nil)
		case len(f.data) == 0 && !f.isError && isJSON(value):
			f.emit(frameJSON, value)
		case len(f.data)+len(value) > maxEventBytes:
			f.data, f.dropping = nil, true
			f.emit(frameTooLarge, nil)
		case len(value) > 0:
			f.data = append(append(f.data, value...), '\n')
		}
	}
}

func (f *framer) endEvent(otherwise frameKind) {
	if f.isError {
		f.emit(frameError, trim(f.data))
	} else {
		f.document(trim(f.data), otherwise)
	}
	f.data, f.dropping, f.isError, f.isLast = reuse(f.data), false, false, false
}

// document emits doc, as the other kind if it is not JSON.
func (f *framer) document(doc []byte, otherwise frameKind) {
	switch {
	case len(doc) == 0:
	case isJSON(doc):
		f.emit(frameJSON, doc)
	case doc[0] == '{' || doc[0] == '[':
		f.emit(otherwise, doc)
	default:
		f.emit(frameUnreadable, doc)
	}
}

// close emits whatever the end of the body completes.
func (f *framer) close() {
	if f.sniffer != nil {
		f.stopSniffing()
	}
	switch {
	case f.skipping:
		f.emit(frameTooLarge, nil)
		if f.skipped != '}' && f.skipped != ']' {
			f.emit(frameCutOff, nil)
		}
	case f.framing == framingSSE:
		if line := trim(f.pending); len(line) > 0 {
			f.field(line)
		}
		f.endEvent(frameCutOff)
	default:
		f.document(trim(f.pending), frameCutOff)
	}
}

func trim(b []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(b, []byte("\uFEFF")))
}

// reuse empties a buffer, and lets go of one that a rare large event grew.
func reuse(b []byte) []byte {
	const worthKeeping = 8 << 10
	if cap(b) > worthKeeping {
		return nil
	}
	return b[:0]
}

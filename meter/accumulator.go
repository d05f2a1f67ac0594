package meter

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// maxChoices bounds the state of one response; further choices share the last.
const maxChoices = 128

// accumulator folds the frames of any dialect into one state.
type accumulator struct {
	api       API
	dialect   dialect
	keepReply bool
	// reasoningExcluded says that the request asked for its reasoning not to be sent.
	reasoningExcluded bool

	now   moment
	event event // reused, so that an ordinary event allocates nothing

	choices      []*choice
	lastFinished *choice
	pace         pace
	channel      Channel // of the latest output

	usage, timings counts
	// unconfirmed is provisional usage, which counts once later usage follows.
	unconfirmed counts
	// totalOutput is an output count that covers every choice.
	totalOutput       optional[int]
	zeroCachedIsFixed bool
	server            ServerFigures

	// signed says that an event has carried the engine's id or model.
	signed bool

	model, finishReason string
	responseID          string
	documents           int
	lastFrame           frameKind
	terminalAt          optional[time.Duration]
	failure             optional[failure]
	warnings            warnings
}

func (a *accumulator) frame(kind frameKind, data []byte) {
	a.lastFrame = kind
	switch kind {
	case frameJSON:
		a.parse(data)
	case frameDone:
		a.terminalAt = a.terminalAt.or(some(a.now.at))
	case frameError:
		a.takeError(data)
	case frameTooLarge:
		a.warnings.add(warnEventTooLarge)
	case frameUnreadable:
		a.warnings.add(warnEventUnreadable)
	case frameClosed:
		if a.warnings.has(warnEventTooLarge) {
			a.terminalAt = a.terminalAt.or(some(a.now.at))
		}
	case frameCutOff: // the outcome says it
	}
}

// takeError takes the payload of an error event. It is apart from frame, whose stack every open stream holds.
func (a *accumulator) takeError(data []byte) {
	var doc gjson.Result
	if isJSON(data) {
		doc = gjson.Parse(view(data))
	}
	a.failure = a.failure.or(readFailure(doc.Get("error"))).or(readFailure(doc)).or(some(failure{}))
}

func (a *accumulator) parse(data []byte) {
	e, doc := &a.event, gjson.Parse(view(data))
	e.listed = 0
	if doc.IsObject() {
		a.document(doc)
	}
	for result := range e.items(doc) { // llama.cpp's answer to several prompts
		a.document(result)
	}
	if e.listed > maxListed {
		a.frame(frameTooLarge, nil)
	} else {
		a.documents++
	}
	// Drop the references into what may be a large buffer.
	const worthKeeping = 64
	clear(e.pieces)
	if cap(e.pieces) > worthKeeping {
		e.pieces = nil
	}
	e.id, e.model, e.finishReason = "", "", ""
}

// take takes the output of one event.
func (a *accumulator) take(pieces []piece) {
	a.now.event++
	bytes := 0
	for _, p := range pieces {
		bytes += len(p.text)
		c := a.choice(p.choice)
		c.take(p, a.now)
		a.channel = c.channel
	}
	if len(pieces) > 0 {
		a.pace.tick(a.now.at, bytes)
		a.terminalAt = optional[time.Duration]{} // a choice may begin after the others ended
	}
}

func (a *accumulator) document(doc gjson.Result) {
	e := &a.event
	clear(e.pieces)
	*e = event{pieces: e.pieces[:0], listed: e.listed}
	a.dialect(e, doc)
	if e.listed > maxListed {
		return
	}

	if !a.signed && (e.id != "" || e.model != "") {
		a.signed = true
		a.dropLoadingNotice(e)
	}
	if e.choices > 0 {
		a.choice(e.choice) // a choice counts even if it says nothing
	}
	a.take(e.pieces)
	if e.terminal {
		a.end(e.choice)
	}
	if e.finishReason != "" {
		a.lastFinished = a.choice(e.choice)
		a.lastFinished.finished = true
		if a.finishReason == "" {
			a.finishReason = word(e.finishReason)
		}
	}
	if a.model == "" && e.model != "" {
		a.model = name(e.model)
	}
	if a.responseID == "" && e.id != "" {
		a.responseID = name(e.id)
	}
	a.failure = a.failure.or(e.failure)
	a.takeCounts(e)
}

// dropLoadingNotice takes the engine's first event. A front end such as llama-swap
// reports a model's loading before that, as reasoning in events of its own.
func (a *accumulator) dropLoadingNotice(first *event) {
	if len(a.choices) != 1 || first.choices == 0 || first.finishReason != "" {
		return
	}
	if c := a.choices[0]; !c.hasReasoningField || len(c.phases) != 1 {
		return
	}
	a.server.LoadMS = new(millis(a.pace.last))
	a.choices, a.lastFinished, a.pace, a.channel = nil, nil, pace{}, ""
	a.warnings.add(warnLoadingNotice)
}

// allFinished reports whether every choice has its finish reason.
func (a *accumulator) allFinished() bool {
	return len(a.choices) > 0 && !slices.ContainsFunc(a.choices, func(c *choice) bool { return !c.finished })
}

// end ends a choice, and with the last of them the stream: llama.cpp's own API
// has a terminal event for each.
func (a *accumulator) end(index int) {
	a.choice(index).ended = true
	if !slices.ContainsFunc(a.choices, func(c *choice) bool { return !c.ended }) {
		a.terminalAt = some(a.now.at)
	}
}

func (a *accumulator) takeCounts(e *event) {
	if e.provisional {
		// Timings sent during prefill are left over from the slot's last request.
		a.unconfirmed.update(e.usage)
		return
	}
	if e.usage != (counts{}) {
		a.usage.update(a.unconfirmed)
		a.usage.update(e.usage)
		a.unconfirmed = counts{}
	}
	a.timings.update(e.timings)
	a.server.update(e.server)
	a.zeroCachedIsFixed = a.zeroCachedIsFixed || e.zeroCachedIsFixed

	// A count beside one choice is that choice's. llama.cpp, known by its
	// timings, never adds choices up.
	output, perChoice := e.usage.output.or(e.timings.output), e.timings.output.ok
	switch {
	case !output.ok:
	case e.choices == 1:
		a.choice(e.choice).outputTokens = output
	case perChoice && e.choices > 1:
		a.warnings.add(warnFirstChoiceUsage)
	case perChoice && a.lastFinished != nil:
		a.lastFinished.outputTokens = output
	default:
		a.totalOutput = output
	}
}

func (a *accumulator) choice(index int) *choice {
	for _, c := range a.choices {
		if c.index == index {
			return c
		}
	}
	if len(a.choices) == maxChoices {
		return a.choices[maxChoices-1]
	}
	c := &choice{index: index}
	if a.keepReply && index == 0 {
		c.reply = &replyText{}
	}
	a.choices = append(a.choices, c)
	return c
}

package meter

import (
	"iter"

	"github.com/tidwall/gjson"
)

// A dialect says where things are in one JSON document of its API, whether
// that is a stream's event or a whole response. It keeps no state.
type dialect func(e *event, doc gjson.Result)

// event is a document in terms common to all dialects. Its strings point into
// the read buffer.
type event struct {
	pieces []piece
	// choices counts the choices that the event mentions, and choice is the last.
	choices, choice int
	finishReason    string
	id, model       string

	usage, timings counts
	// provisional marks usage that a later event may correct.
	provisional bool
	// zeroCachedIsFixed marks an engine that writes 0 whatever its cache did.
	zeroCachedIsFixed bool
	server            ServerFigures

	terminal bool
	failure  optional[failure]

	// listed counts the choices, parts and calls that were looked at.
	listed int
}

// maxListed bounds the choices, parts and calls of one event, since each costs memory and time.
const maxListed = 1 << 16

// items yields an array's elements, until the event has had too many.
func (e *event) items(array gjson.Result) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		for item := range items(array) {
			e.listed++
			if e.listed > maxListed || !yield(item) {
				return
			}
		}
	}
}

// piece is a non-empty part of the output.
type piece struct {
	choice  int
	channel Channel
	text    string
	call    callPart // for ChannelTool
}

// callPart says what a piece is of a tool call: its name, or else arguments.
type callPart struct {
	isName bool
	id     string
	// index tells interleaved calls apart. Without it, a name begins a new call.
	index optional[int]
}

func (e *event) add(choice int, channel Channel, text string) {
	if text != "" {
		e.pieces = append(e.pieces, piece{choice: choice, channel: channel, text: text})
	}
}

func (e *event) addCall(choice int, text string, call callPart) {
	if text != "" {
		e.pieces = append(e.pieces, piece{choice: choice, channel: ChannelTool, text: text, call: call})
	}
}

// readShared reads a top-level field that means the same in every dialect.
func (e *event) readShared(key string, value gjson.Result) {
	switch key {
	case "id":
		e.id = value.Str
	case "model":
		e.model = value.Str
	case "usage":
		e.usage = readUsage(value)
	case "timings":
		e.readTimings(value)
	case "metrics":
		e.readMetrics(value)
	case "error":
		e.failure = readFailure(value).or(e.failure)
	}
}

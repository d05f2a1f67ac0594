package proxy

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// askUsage adds include_usage to a stream that would otherwise have no counts.
func (x *exchange) askUsage() {
	if !x.request.Stream || (x.request.API != meter.APIChat && x.request.API != meter.APICompletions) {
		return
	}
	if !x.upstream.knowledge().answered {
		recheck(x.in.Context(), x.upstream)
	}
	// llama.cpp always sends timings, and would move them to the hidden chunk.
	if known := x.upstream.knowledge(); !known.answered || known.Kind == engine.LlamaCpp {
		return
	}
	splice := spliceUsage
	if !x.request.HasStreamOptions {
		splice = appendUsage
	}
	if body, ok := splice(x.body); ok {
		x.body, x.usageRemover = body, &usageRemover{}
	}
}

// appendUsage adds a last field to an object that has others, without reading or copying a long
// prompt again. It cannot make a broken body whole, so the engine refuses that all the same.
func appendUsage(body []byte) ([]byte, bool) {
	last := len(bytes.TrimRight(body, " \t\r\n")) - 1
	if last < 0 || body[last] != '}' || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return nil, false
	}
	return slices.Insert(body, last, []byte(`,"stream_options":{"include_usage":true}`)...), true
}

// spliceUsage edits the bytes in place of re-encoding them, which would reorder
// tool schemas and so defeat the prefix cache. It leaves a client's own choice alone.
func spliceUsage(body []byte) ([]byte, bool) {
	options := gjson.GetBytes(body, "stream_options")
	if (options.Type != gjson.Null && !options.IsObject()) ||
		options.Get("include_usage").Type != gjson.Null ||
		options.Get("continuous_usage_stats").Bool() || // asking would put usage on every chunk
		!json.Valid(body) {
		return nil, false
	}
	// sjson would drop the white space around the object.
	start, end := bytes.IndexByte(body, '{'), bytes.LastIndexByte(body, '}')+1
	spliced, err := sjson.SetBytes(body[start:end], "stream_options.include_usage", true)
	return slices.Concat(body[:start], spliced, body[end:]), err == nil
}

// usageRemover takes the usage-only event out of a stream. It holds an event
// back only until its last byte has come.
type usageRemover struct {
	held []byte // the unfinished event
	out  []byte
	// passing marks an event too long to be the usage event, which is not held.
	passing bool
	midLine bool // the current line has more than a carriage return
}

// filter returns the bytes to pass on, which are valid until the next call.
func (u *usageRemover) filter(p []byte) []byte {
	const longestUsageEvent = 16 << 10
	if len(u.held) == 0 && !u.passing && bytes.HasSuffix(p, []byte("\n\n")) && !bytes.Contains(p, []byte(`"usage"`)) {
		return p // whole ordinary events, as nearly every read is
	}
	u.out = u.out[:0]
	for line := range bytes.Lines(p) {
		ended := line[len(line)-1] == '\n'
		blank := !u.midLine && len(bytes.TrimRight(line, "\r\n")) == 0
		comment := len(u.held) == 0 && !u.midLine && line[0] == ':'
		u.midLine = !ended && !blank
		u.held = append(u.held, line...)
		u.passing = u.passing || comment || len(u.held) > longestUsageEvent
		eventEnds := ended && blank
		if u.passing || eventEnds {
			if u.passing || !isUsageEvent(u.held) {
				u.out = append(u.out, u.held...)
			}
			u.held, u.passing = u.held[:0], u.passing && !eventEnds
		}
	}
	return u.out
}

func isUsageEvent(event []byte) bool {
	data, ok := bytes.CutPrefix(event, []byte("data:"))
	if !ok || !bytes.Contains(data, []byte(`"usage"`)) {
		return false
	}
	// gjson also finds usage in an event that is cut short or goes on after it.
	return gjson.GetBytes(data, "usage").IsObject() && len(gjson.GetBytes(data, "choices").Array()) == 0 &&
		gjson.GetBytes(data, "error").Type == gjson.Null && json.Valid(data)
}

// writeHeldBytes passes on an event that the stream's end left unfinished.
func (x *exchange) writeHeldBytes() {
	if u := x.usageRemover; u != nil && len(u.held) > 0 && !isUsageEvent(u.held) {
		_ = x.writeNow(u.held) // nothing follows, whether or not it arrives
	}
}

package meter

import (
	"bytes"
	"slices"
	"strings"
)

// Reply is the text of a response's first choice, up to 16 MiB. It exists only for requests
// that set KeepReply or KeepTail, and is never part of a [Record].
type Reply struct {
	Reasoning string
	Visible   string
	ToolCalls []ToolCall
	// Error is the engine's own message, which may quote the prompt.
	Error string
	// Tail is the last 256 bytes of the visible text, if KeepTail was set.
	Tail string
}

// tail keeps the end of a text without allocating.
type tail struct {
	ring    [256]byte
	written int
}

func (t *tail) write(text string) {
	for text != "" {
		n := copy(t.ring[t.written%len(t.ring):], text)
		text, t.written = text[n:], t.written+n
	}
}

func (t *tail) bytes() []byte {
	if t.written < len(t.ring) {
		return t.ring[:t.written]
	}
	oldest := t.written % len(t.ring)
	return slices.Concat(t.ring[oldest:], t.ring[:oldest])
}

// ToolCall is a whole call, put together from its pieces.
type ToolCall struct {
	ID, Name string
	// Arguments should be JSON, but are whatever the engine sent.
	Arguments string
}

// replyText gathers a choice's text. Its methods do nothing on nil.
type replyText struct {
	reasoning, visible []byte
	calls              []callText
	bytes              int
}

// maxReplyBytes bounds the text that is kept of a reply that never ends.
const maxReplyBytes = 16 << 20

// keeps reports whether the text is wanted and fits.
func (r *replyText) keeps(text string) bool {
	if r == nil {
		return false
	}
	r.bytes = min(r.bytes+len(text), maxReplyBytes+1)
	return r.bytes <= maxReplyBytes
}

type callText struct {
	index     optional[int]
	id, name  string
	arguments []byte
}

func (r *replyText) putCall(text string, part callPart) {
	const maxCalls, longestID = 1024, 256
	if !r.keeps(text) {
		return
	}
	part.id = part.id[:min(len(part.id), longestID)]
	at := len(r.calls) - 1
	for part.index.ok && at >= 0 && r.calls[at].index != part.index {
		at--
	}
	// Some engines give every call the index 0, and some repeat the name with each piece.
	if at < 0 || (part.isName && (!part.index.ok || (part.id != "" && part.id != r.calls[at].id))) {
		if len(r.calls) == maxCalls {
			return
		}
		at, r.calls = len(r.calls), append(r.calls, callText{index: part.index, id: strings.Clone(part.id)})
	}
	if c := &r.calls[at]; !part.isName {
		c.arguments = append(c.arguments, text...)
	} else if c.name != text {
		c.name += strings.Clone(text)
	}
}

func (r *replyText) fill(reply *Reply) {
	reply.Reasoning, reply.Visible = string(r.reasoning), string(r.visible)
	for _, c := range r.calls {
		reply.ToolCalls = append(reply.ToolCalls, ToolCall{c.id, c.name, string(c.arguments)})
	}
}

func (r *replyText) put(channel Channel, text string) {
	switch {
	case channel == ChannelTool, !r.keeps(text):
	case channel == ChannelReasoning:
		r.reasoning = append(r.reasoning, text...)
	case channel == ChannelVisible:
		r.visible = append(r.visible, text...)
	}
}

// reclassify empties the visible text, into the reasoning if keep is set.
func (r *replyText) reclassify(keep bool) {
	if r == nil {
		return
	}
	if keep {
		r.reasoning = r.visible
	}
	r.visible = nil
}

func (r *replyText) dropTag(tag string) {
	if r != nil {
		r.reasoning = bytes.TrimSuffix(r.reasoning, []byte(tag))
	}
}

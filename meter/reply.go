package meter

import "bytes"

// Reply is the text of a response's first choice. It exists only for requests
// that set KeepReply, and is never part of a [Record].
type Reply struct {
	Reasoning string
	Visible   string
	// Error is the engine's own message, which may quote the prompt.
	Error string
}

// replyText gathers a choice's text. Its methods do nothing on nil.
type replyText struct {
	reasoning, visible []byte
}

func (r *replyText) put(channel Channel, text string) {
	switch {
	case r == nil:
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

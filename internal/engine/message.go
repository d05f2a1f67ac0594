package engine

import (
	"encoding/base64"
	"encoding/json"

	"github.com/streamgauge/streamgauge/meter"
)

// Message is one turn of a conversation.
type Message struct {
	Role, Content string
	// Images are PNG files, which come before the text.
	Images    [][]byte
	ToolCalls []meter.ToolCall
	// ToolCallID is the call that a tool's message answers.
	ToolCallID string
	// Raw, if set, is sent in place of all the above.
	Raw json.RawMessage
}

type wireMessage struct {
	Role       string     `json:"role"`
	Content    any        `json:"content"` // a string, or parts
	ToolCalls  []wireCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type wireCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type wirePart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

// MarshalJSON writes the message as the chat API has it.
func (m Message) MarshalJSON() ([]byte, error) {
	if m.Raw != nil {
		return m.Raw, nil
	}
	wire := wireMessage{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
	for _, c := range m.ToolCalls {
		call := wireCall{ID: c.ID, Type: "function"}
		call.Function.Name, call.Function.Arguments = c.Name, c.Arguments
		wire.ToolCalls = append(wire.ToolCalls, call)
	}
	var parts []wirePart
	for _, image := range m.Images {
		part := wirePart{Type: "image_url"}
		part.ImageURL.URL = "data:image/png;base64," + base64.StdEncoding.EncodeToString(image)
		parts = append(parts, part)
	}
	if parts != nil {
		wire.Content = append(parts, wirePart{Type: "text", Text: m.Content})
	}
	return json.Marshal(wire)
}

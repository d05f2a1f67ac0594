package engine

import (
	"fmt"

	"github.com/streamgauge/streamgauge/meter"
)

// ChatPath is the route of a [ChatRequest].
const ChatPath = "/v1/chat/completions"

// ChatRequest is a request of streamgauge's own.
type ChatRequest struct {
	Model         string        `json:"model"`
	Messages      []Message     `json:"messages"`
	MaxTokens     int           `json:"max_tokens"`
	Stream        bool          `json:"stream"`
	StreamOptions StreamOptions `json:"stream_options,omitzero"`
}

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// StreamOptions asks for extras in a stream.
type StreamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

var fixOfClass = map[meter.ErrorClass]string{
	meter.ClassAuth:            "Give the engine's key with --api-key",
	meter.ClassNotFound:        "Check the model's name, and that the engine serves " + ChatPath,
	meter.ClassContextOverflow: "The prompt and its output do not fit the engine's window",
	meter.ClassUnavailable:     "The engine is loading or overloaded",
	meter.ClassConnectionLost:  "See the engine's log",
	meter.ClassNoTerminalEvent: "The stream ended early; see the engine's log",
	meter.ClassServerError:     "See the engine's log",
}

// AdviseFailure words a failed request of streamgauge's own as its cause and the fix.
func AdviseFailure(r meter.Record, reply meter.Reply) string {
	if r.Outcome == meter.OutcomeUpstreamError && reply.Error != "" {
		return reply.Error // the proxy's own words, which hold the advice
	}
	text := string(r.Outcome)
	if r.Outcome == meter.OutcomeHTTPError {
		text = fmt.Sprintf("status %d", *r.Status)
	}
	if reply.Error != "" {
		const longest = 300
		text += fmt.Sprintf(", %.*q", longest, reply.Error)
	}
	if r.ErrorClass != nil && fixOfClass[*r.ErrorClass] != "" {
		text += ". " + fixOfClass[*r.ErrorClass]
	}
	return text
}

package engine

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/streamgauge/streamgauge/meter"
)

// ChatPath is the route of a [ChatRequest].
const ChatPath = "/v1/chat/completions"

// ChatRequest is a request of streamgauge's own.
type ChatRequest struct {
	Model          string          `json:"model"`
	Messages       []Message       `json:"messages"`
	MaxTokens      int             `json:"max_tokens"`
	Stream         bool            `json:"stream"`
	StreamOptions  StreamOptions   `json:"stream_options,omitzero"`
	Tools          json.RawMessage `json:"tools,omitempty"`
	ResponseFormat json.RawMessage `json:"response_format,omitempty"`

	Temperature     *float64        `json:"temperature,omitempty"`
	IgnoreEOS       bool            `json:"ignore_eos,omitempty"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	Template        TemplateOptions `json:"chat_template_kwargs,omitzero"`
}

// TemplateOptions go to the model's chat template, which ignores what it does
// not know. Models differ in the name of the switch.
type TemplateOptions struct {
	EnableThinking  *bool  `json:"enable_thinking,omitempty"`
	Thinking        *bool  `json:"thinking,omitempty"`
	ReasoningEffort string `json:"reasoning_effort,omitempty"`
}

// SetThinking asks for reasoning "on", "off" or at a level of effort, as an
// engine of this kind takes it. Empty leaves it to the engine.
func (r *ChatRequest) SetThinking(kind Kind, thinking string) {
	on := thinking != "off" && thinking != "none"
	switch {
	case thinking == "":
		return
	case thinking != "on" && thinking != "off":
		r.ReasoningEffort, r.Template.ReasoningEffort = thinking, thinking
	case kind == Ollama && on:
		r.ReasoningEffort = "medium"
	case kind == Ollama:
		r.ReasoningEffort = "none"
	}
	r.Template.EnableThinking, r.Template.Thinking = &on, &on
}

// StreamOptions asks for extras in a stream.
type StreamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

// The causes with which streamgauge cuts its own requests.
var (
	ErrSilent  = errors.New("the engine gave no output")
	ErrOverrun = errors.New("the reply went on far past what was asked for")
)

var fixOfClass = map[meter.ErrorClass]string{
	meter.ClassAuth:            "The engine's key is missing or wrong: give it with --api-key",
	meter.ClassNotFound:        "Check the model's name, and that the engine serves this API",
	meter.ClassContextOverflow: "The prompt and its output do not fit the engine's window, which requests may share",
	meter.ClassUnavailable:     "The engine is loading or overloaded",
	meter.ClassConnectionLost:  "See the engine's log",
	meter.ClassNoTerminalEvent: "The stream ended early; see the engine's log",
	meter.ClassOverrun:         "The reply went on far past its budget. Check that the engine obeys max_tokens",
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
	// An error about a key may quote it.
	if reply.Error != "" && (r.ErrorClass == nil || *r.ErrorClass != meter.ClassAuth) {
		const longest = 300
		text += fmt.Sprintf(", %.*q", longest, reply.Error)
	}
	if r.ErrorClass != nil && fixOfClass[*r.ErrorClass] != "" {
		text += ". " + fixOfClass[*r.ErrorClass]
	}
	return text
}

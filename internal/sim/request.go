package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

type api int

const (
	chatAPI api = iota
	completionsAPI
)

// A request is the body of a generation or tokenizer route.
type request struct {
	Model      string            `json:"model"`
	Prompt     string            `json:"prompt"`
	Messages   []message         `json:"messages"`
	Tools      []json.RawMessage `json:"tools"`
	ToolChoice json.RawMessage   `json:"tool_choice"`
	Choices    int               `json:"n"`

	Stream        bool `json:"stream"`
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	MaxTokens           *int `json:"max_tokens"`
	MaxCompletionTokens *int `json:"max_completion_tokens"`
	MinTokens           int  `json:"min_tokens"`
	IgnoreEOS           bool `json:"ignore_eos"`

	CachePrompt *bool  `json:"cache_prompt"`
	CacheSalt   string `json:"cache_salt"`

	ReasoningEffort string `json:"reasoning_effort"`
	TemplateOptions struct {
		EnableThinking *bool `json:"enable_thinking"`
	} `json:"chat_template_kwargs"`
}

type message struct {
	Role      string     `json:"role"`
	Content   content    `json:"content"`
	Reasoning string     `json:"reasoning_content"`
	ToolCalls []toolCall `json:"tool_calls"`
}

// content is a string, null or a list of parts on the wire.
type content struct {
	text  string
	media bool // some part is not text
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct{ Type, Text string }
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
		c.media = c.media || part.Type != "text"
	}
	c.text = strings.Join(texts, "\n")
	return nil
}

func (e *Engine) parse(body []byte) (*request, *refusal) {
	var req request
	if err := json.Unmarshal(body, &req); err != nil {
		return nil, e.dialect.badJSON(err)
	}
	if slices.ContainsFunc(req.Messages, func(m message) bool { return m.Content.media }) {
		return nil, e.dialect.refuse(e.dialect.traits().mediaStatus, "only text input is supported: this is not a multimodal model")
	}
	return &req, nil
}

// render returns the text that the model would be given.
func (e *Engine) render(req *request, a api) (string, *refusal) {
	switch {
	case a == completionsAPI && req.Prompt == "":
		return "", e.dialect.refuse(http.StatusBadRequest, "'prompt' is required")
	case a == completionsAPI:
		return req.Prompt, nil
	case len(req.Messages) == 0:
		return "", e.dialect.refuse(http.StatusBadRequest, "'messages' is required")
	}
	return renderChat(req, e.dialect.traits().keepsReasoning), nil
}

// maxTokens returns nil when the request sets no limit.
func (r *request) maxTokens() *int { return cmp.Or(r.MaxCompletionTokens, r.MaxTokens) }

func (r *request) wantsUsage() bool { return r.StreamOptions != nil && r.StreamOptions.IncludeUsage }

func (r *request) wantsCache() bool { return r.CachePrompt == nil || *r.CachePrompt }

func (r *request) wantsReasoning() bool {
	enabled := r.TemplateOptions.EnableThinking
	return r.ReasoningEffort != "none" && (enabled == nil || *enabled)
}

func (r *request) wantsToolCall() bool {
	return len(r.Tools) > 0 && string(r.ToolChoice) != `"none"` && r.Messages[len(r.Messages)-1].Role != "tool"
}

func (r *request) lastUserText() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == "user" {
			return m.Content.text
		}
	}
	return ""
}

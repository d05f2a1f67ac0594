package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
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

	ResponseFormat json.RawMessage `json:"response_format"`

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
		EnableThinking *bool           `json:"enable_thinking"`
		Thinking       json.RawMessage `json:"thinking"` // templates take more than booleans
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
	text   string
	images []string // their URLs
	media  bool     // some part is neither text nor an image
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Type, Text string
		Image      json.RawMessage `json:"image_url"`
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
		if part.Type == "image_url" {
			c.images = append(c.images, gjson.GetBytes(part.Image, "url").Str)
		} else if part.Type != "text" {
			c.media = true
		}
	}
	c.text = strings.Join(texts, "\n")
	return nil
}

func (e *Engine) parse(body []byte) (*request, *refusal) {
	var req request
	if err := json.Unmarshal(body, &req); err != nil {
		return nil, e.dialect.badJSON(err)
	}
	unsupported := func(m message) bool { return m.Content.media || (m.Content.images != nil && !e.config.Vision) }
	if slices.ContainsFunc(req.Messages, unsupported) {
		return nil, e.dialect.refuse(e.dialect.traits().mediaStatus,
			"only text input is supported: this is not a multimodal model")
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

package engine

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

var (
	errNoTokenizer = errors.New("the engine has no tokenizer route")
	errResting     = errors.New("the model is asleep or not loaded")
)

// CountTokens returns how many prompt tokens a chat request's body would have,
// template included, without running it or waking its model.
func (c Client) CountTokens(ctx context.Context, kind Kind, body []byte) (int, error) {
	switch kind {
	case Ollama:
		return 0, errNoTokenizer
	case SGLang: // it refuses to count a request that asks for a stream
		for _, field := range []string{"stream", "stream_options"} {
			body, _ = sjson.DeleteBytes(body, field) // it fails only for an empty path
		}
	case LlamaCpp:
		return c.countOnLlamaCpp(ctx, body)
	}
	return c.count(ctx, "/tokenize", body)
}

func (c Client) countOnLlamaCpp(ctx context.Context, body []byte) (int, error) {
	model := gjson.GetBytes(body, "model").Str
	if c.llamaRests(ctx, model) {
		return 0, errResting
	}
	var rendered struct {
		Prompt string `json:"prompt"`
	}
	if _, err := c.call(ctx, "/apply-template"+naming(model), body, &rendered); err != nil {
		return 0, err
	}
	text, err := json.Marshal(struct {
		Model      string `json:"model"`
		Content    string `json:"content"`
		AddSpecial bool   `json:"add_special"`
	}{model, rendered.Prompt, true})
	if err != nil {
		return 0, err
	}
	return c.count(ctx, "/tokenize"+naming(model), text)
}

func (c Client) count(ctx context.Context, path string, body []byte) (int, error) {
	var answer struct {
		Tokens []json.RawMessage `json:"tokens"`
	}
	if _, err := c.call(ctx, path, body, &answer); err != nil {
		return 0, err
	}
	if len(answer.Tokens) == 0 {
		return 0, errNoTokenizer
	}
	return len(answer.Tokens), nil
}

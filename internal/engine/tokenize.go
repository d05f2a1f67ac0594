package engine

import (
	"context"
	"encoding/json"
	"errors"
)

var errNoTokenizer = errors.New("the engine has no tokenizer route")

// CountTokens returns how many prompt tokens a chat request's body would have,
// template included, without running it.
func (c Client) CountTokens(ctx context.Context, kind Kind, body []byte) (int, error) {
	switch kind {
	case Ollama:
		return 0, errNoTokenizer
	case LlamaCpp:
		var rendered struct {
			Prompt string `json:"prompt"`
		}
		if _, err := c.call(ctx, "/apply-template", body, &rendered); err != nil {
			return 0, err
		}
		var err error
		if body, err = json.Marshal(struct {
			Content    string `json:"content"`
			AddSpecial bool   `json:"add_special"`
		}{rendered.Prompt, true}); err != nil {
			return 0, err
		}
	}
	var answer struct {
		Tokens []json.RawMessage `json:"tokens"`
	}
	if _, err := c.call(ctx, "/tokenize", body, &answer); err != nil {
		return 0, err
	}
	if len(answer.Tokens) == 0 {
		return 0, errNoTokenizer
	}
	return len(answer.Tokens), nil
}

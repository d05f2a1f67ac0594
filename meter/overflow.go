package meter

import (
	"regexp"
	"strconv"
	"strings"
)

// Overflow holds the sizes of a request that did not fit, each nil unless the
// engine's error or the request gave it.
type Overflow struct {
	PromptTokens *int `json:"prompt_tokens"`
	// MaxTokens is the output that was asked for, which some engines count against the window.
	MaxTokens    *int `json:"max_tokens"`
	WindowTokens *int `json:"window_tokens"`
}

const windowNames = `context[ _](?:length|size|window)|max(?:imum)?_?(?:model|seq|input)_len|` +
	`maximum (?:model|allowed|input) length|max_num_tokens`

// Engines have no common code for an overflow, so it is known by their wording.
var (
	overflowWording = regexp.MustCompile(`(?i)` + windowNames +
		"|tokens is too large|prompt is too long|`inputs` (?:tokens .* must be <=|must have less than)")
	windowWording = regexp.MustCompile(`(?i)(?:` + windowNames +
		`|must be <=|less than|supports at most|tokens >)\D{0,12}(\d{1,9})`)
	promptWording = regexp.MustCompile(`(?i)(\d{1,9}) ` +
		"(?:input tokens|in the messages|tokens from the input|`inputs`)|" +
		`(?:prompt|input|request)(?: length| is too long:)? \(?(?:length )?(\d{1,9})|Given: (\d{1,9})`)
)

// ownWords is the message up to where vLLM's and SGLang's validation errors quote the request.
func (f failure) ownWords() string {
	words, _, _ := strings.Cut(f.message, "'input':")
	return words
}

func (f failure) overflowed() bool { return overflowWording.MatchString(f.code + " " + f.ownWords()) }

func (f failure) overflow(request Request) *Overflow {
	prompt := f.promptTokens
	if !strings.Contains(f.ownWords(), "at least") { // vLLM stops counting just past the window
		prompt = prompt.or(numberIn(f.ownWords(), promptWording))
	}
	return &Overflow{
		PromptTokens: prompt.pointer(),
		MaxTokens:    request.MaxTokens,
		WindowTokens: f.windowTokens.or(numberIn(f.ownWords(), windowWording)).pointer(),
	}
}

// numberIn returns what the first match captured.
func numberIn(text string, wording *regexp.Regexp) optional[int] {
	for _, group := range wording.FindStringSubmatch(text) {
		if n, err := strconv.Atoi(group); err == nil {
			return some(n)
		}
	}
	return optional[int]{}
}

package text

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// Filler is the bulk of all prompts of one size. Each has the same paragraphs in
// another order, so they differ throughout, and yet sizing one sizes them all.
type Filler struct {
	Characters  int
	front, back []string
	tail        string // the start of one more paragraph
}

// A Half is what makes the front or the back of a prompt its own.
type Half struct {
	nonce string
	order uint64
}

// Prompt is laid out as: nonce, front, needle, nonce, back, task.
type Prompt struct {
	Filler      Filler
	Front, Back Half
	Needle      string
	Task        string
	// Facts stand between the paragraphs, in order of depth.
	Facts []Fact
}

// A Fact stands at a depth from 0, the start, to 1, the end.
type Fact struct {
	depth float64
	text  string
}

// NewPrompt has fresh nonces, so no cache holds it. It shuffles its front by order, and its back by order+1.
func NewPrompt(f Filler, order uint64) Prompt {
	return Prompt{
		Filler: f,
		Front:  Half{nonce: Digits(12), order: order},
		Back:   Half{nonce: Digits(12), order: order + 1},
	}
}

func (p Prompt) String() string {
	var text strings.Builder
	text.Grow(p.Filler.Characters + 512)
	facts := p.Facts
	written := 0
	writeFacts := func(depth float64) {
		for ; len(facts) > 0 && facts[0].depth <= depth; facts = facts[1:] {
			text.WriteString(facts[0].text + "\n\n")
		}
	}
	write := func(h Half, paragraphs []string) {
		text.WriteString(h.nonce + "\n\n")
		for _, i := range rand.New(rand.NewPCG(h.order, 0)).Perm(len(paragraphs)) {
			text.WriteString(paragraphs[i])
			written++
			writeFacts(float64(written) / float64(len(p.Filler.front)+len(p.Filler.back)))
		}
	}
	write(p.Front, p.Filler.front)
	text.WriteString(p.Needle)
	write(p.Back, p.Filler.back)
	writeFacts(1)
	text.WriteString(p.Filler.tail + "\n\n" + p.Task)
	return text.String()
}

// Digits are never seeded: a second run must not find the first one's prompts
// in the cache. Unlike letters, any digits make about as many tokens.
func Digits(n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = '0' + byte(rand.IntN(10))
	}
	return string(text)
}

// quotedPrompt is the rest of an engine's message from a nonce on.
var quotedPrompt = regexp.MustCompile(`(?s)\d{12}(\n|\\n).*`)

// WithoutPrompt cuts an engine's message where it begins to quote a prompt.
func WithoutPrompt(message string) string { return quotedPrompt.ReplaceAllString(message, "...") }

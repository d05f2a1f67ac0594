package text

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Measured knows the tokens of some paragraphs, so that any length of text can be
// put together from them without asking the engine again.
type Measured struct {
	paragraphs []string
	tokens     []int
	// emptyTokens are those of a request without text, and nonceTokens of what begins a turn's own text.
	emptyTokens, nonceTokens int
}

const trafficTask = "\n\nGo on."

func nonceOf(n uint64) string { return fmt.Sprintf("%08d\n\n", n%100_000_000) }

// Measure takes a count of the tokens in a request with some prompt. Where that
// gives zero, it guesses by charactersPerToken.
func (c *Corpus) Measure(count func(prompt string) int, charactersPerToken float64) *Measured {
	const paragraphs, times = 48, 4
	m := &Measured{emptyTokens: count(trafficTask)}
	// Measured within other text, as it will stand.
	const lead = "Notes.\n\n"
	leadTokens := count(lead + trafficTask)
	tokensOf := func(text string) int {
		counted := count(lead + strings.Repeat(text, times) + trafficTask)
		if leadTokens > 0 && counted > leadTokens {
			return max((counted-leadTokens+times/2)/times, 1)
		}
		return max(int(float64(len(text))/charactersPerToken), 1)
	}
	m.nonceTokens = tokensOf(nonceOf(31415926))
	for i := range paragraphs {
		m.paragraphs = append(m.paragraphs, c.paragraph(i))
		m.tokens = append(m.tokens, tokensOf(m.paragraphs[i]))
	}
	return m
}

// Turn is the shape of one prompt. Its first SharedTokens are those of the turn
// Base, which counts from 1; 0 is none.
type Turn struct{ PromptTokens, Base, SharedTokens int }

// Traffic writes the prompts of some turns. Each turn has an endless text of its own,
// and its prompt is a part of its base's prompt followed by a part of that.
type Traffic struct {
	*Measured
	turns []Turn
	seed  uint64
	// nonce is fresh in each Traffic, so that none finds another's text in the cache.
	nonce uint64
}

// NewTraffic takes a nil m if no prompt will be asked for.
func NewTraffic(m *Measured, turns []Turn, seed uint64) *Traffic {
	return &Traffic{Measured: m, turns: turns, seed: seed, nonce: rand.Uint64()}
}

// Prompt is that of the turn at an index from 0. It is safe for concurrent use.
func (t *Traffic) Prompt(index int) string {
	type stretch struct{ turn, tokens int }
	var stretches []stretch
	for at, length := index, t.turns[index].PromptTokens-t.emptyTokens; length > 0; {
		// An empty request's tokens count as shared, and a turn that only repeats its base has none of its own.
		turn := t.turns[at]
		shared := 0
		if turn.Base > 0 {
			shared = min(max(turn.SharedTokens-t.emptyTokens, 0), length)
		}
		stretches = append(stretches, stretch{at, length - shared})
		at = turn.Base - 1
		length = shared
	}
	var text strings.Builder
	for _, s := range slices.Backward(stretches) {
		t.write(&text, s.turn, s.tokens)
	}
	return text.String() + trafficTask
}

// write adds the first tokens of a turn's own text. Fewer are a prefix of more.
func (t *Traffic) write(text *strings.Builder, turn, tokens int) {
	random := rand.New(rand.NewPCG(t.seed, uint64(turn)))
	piece := nonceOf(rand.New(rand.NewPCG(t.nonce, uint64(turn))).Uint64())
	size := t.nonceTokens
	for tokens >= size {
		text.WriteString(piece)
		next := random.IntN(len(t.paragraphs))
		tokens -= size
		piece = t.paragraphs[next]
		size = t.tokens[next]
	}
	text.WriteString(piece[:len(piece)*tokens/size])
}

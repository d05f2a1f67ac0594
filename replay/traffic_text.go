package replay

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A ruler knows the tokens of some paragraphs, so that any length of text can be
// put together from them without asking the engine again.
type ruler struct {
	paragraphs []string
	tokens     []int
	// frame is a request without text, and mark the nonce that begins a turn's own text.
	frame, mark int
}

const trafficTask = "\n\nGo on."

func markOf(n uint64) string { return fmt.Sprintf("%08d\n\n", n%100_000_000) }

func (r *runner) measureRuler(ctx context.Context) *ruler {
	const paragraphs, times = 48, 4
	ask := func(text string) int {
		tokens, _ := r.count(ctx, r.chat(1, user(text+trafficTask)))
		return tokens
	}
	// Measured within other text, as it will stand.
	const lead = "Notes.\n\n"
	u := &ruler{frame: ask("")}
	led := ask(lead)
	tokensOf := func(text string) int {
		if counted := ask(lead + strings.Repeat(text, times)); led > 0 && counted > led {
			return max((counted-led+times/2)/times, 1)
		}
		return max(int(float64(len(text))/r.sizer.charactersPerToken), 1)
	}
	u.mark = tokensOf(markOf(31415926))
	for i := range paragraphs {
		u.paragraphs = append(u.paragraphs, r.sizer.corpus.paragraph(i))
		u.tokens = append(u.tokens, tokensOf(u.paragraphs[i]))
	}
	return u
}

// texts writes the prompts of one step. Each turn has an endless text of its own,
// and its prompt is a part of its base's prompt followed by a part of that.
type texts struct {
	*ruler
	turns []Turn
	seed  uint64
	// nonce is fresh in each step, so that none finds another's text in the cache.
	nonce uint64
}

func (r *runner) textsOf(ctx context.Context, turns []Turn) *texts {
	if r.ruler == nil && slices.ContainsFunc(turns, func(t Turn) bool { return t.Body == nil }) {
		r.ruler = r.measureRuler(ctx)
	}
	return &texts{r.ruler, turns, r.nextOrder(), rand.Uint64()}
}

func (t *texts) prompt(index int) string {
	type stretch struct{ turn, tokens int }
	var stretches []stretch
	for at, length := index, t.turns[index].PromptTokens-t.frame; length > 0; {
		// The frame's tokens count as shared, and a turn that only repeats its base has none of its own.
		turn := t.turns[at]
		shared := 0
		if turn.Base > 0 {
			shared = min(max(turn.SharedTokens-t.frame, 0), length)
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
func (t *texts) write(text *strings.Builder, turn, tokens int) {
	random := rand.New(rand.NewPCG(t.seed, uint64(turn)))
	piece := markOf(rand.New(rand.NewPCG(t.nonce, uint64(turn))).Uint64())
	size := t.mark
	for tokens >= size {
		text.WriteString(piece)
		next := random.IntN(len(t.paragraphs))
		tokens = tokens - size
		piece = t.paragraphs[next]
		size = t.tokens[next]
	}
	text.WriteString(piece[:len(piece)*tokens/size])
}

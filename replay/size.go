package replay

import (
	"cmp"
	"context"
	"math"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

// tolerance is how far a prompt may be from its aim.
func tolerance(tokens int) int { return max(tokens/100, 16) }

func distance(a, b int) int { return max(a-b, b-a) }

// sizer finds how much text makes a prompt of so many tokens.
type sizer struct {
	corpus             *text.Corpus
	charactersPerToken float64
	// tokenizer says that the engine's tokenizer route works, and offset is what
	// real requests have beyond its count.
	tokenizer bool
	offset    int
	sized     map[int]text.Filler
}

// promptOf returns a prompt, as the suite sends them, around some filler.
func (r *runner) promptOf(f text.Filler, order uint64) text.Prompt {
	p := text.NewPrompt(f, order)
	p.Task = r.plan.task(r.marker(0))
	switch r.plan.Suite {
	case SuiteContext:
		p.Needle = needleOf(newPassphrase())
	case SuiteGates:
		p.Facts = text.NewHaystack(r.randomFor("size", 0), 0).Facts
	}
	return p
}

func (r *runner) fillerOf(characters int) text.Filler {
	return r.sizer.corpus.Filler(characters, cmp.Or(r.plan.SharedPrefix, 0.5))
}

// filler returns the text for prompts of a size. If the engine will not count,
// it is a guess, and the records show how good a one.
func (r *runner) filler(ctx context.Context, tokens int) text.Filler {
	if f, ok := r.sizer.sized[tokens]; ok {
		return f
	}
	// Some of the tolerance is left for what differs between prompts. A
	// calibration request costs a prefill, so it settles for less.
	const rounds = 12
	closeEnough := tolerance(tokens) / 2
	if r.sizer.tokenizer {
		closeEnough = min(tolerance(tokens)/8, 8)
	}
	p := r.promptOf(text.Filler{}, 0)
	characters := int(float64(tokens) * r.sizer.charactersPerToken)
	best := r.fillerOf(characters)
	bestMiss := math.MaxInt
	tooFew := -1
	tooMany := math.MaxInt
	var last struct{ characters, tokens int }
	for range rounds {
		p.Filler = r.fillerOf(characters)
		counted, failure := r.count(ctx, r.ask(p, 1))
		if failure == string(meter.ClassContextOverflow) && tokens < r.window {
			tooMany = characters
			characters = max(characters*9/10, (tooFew+characters)/2)
			continue
		}
		if failure != "" {
			return best // and try again next time
		}
		if counted == 0 {
			break
		}
		miss := distance(counted, tokens)
		if miss < bestMiss {
			best = p.Filler
			bestMiss = miss
		}
		if counted < tokens {
			tooFew = characters
		} else {
			tooMany = characters
		}
		slope := r.sizer.charactersPerToken
		// Two counts far apart tell more than the warm-up did.
		if last.tokens > 0 && distance(characters, last.characters) > 16*tolerance(tokens) {
			grown := characters - last.characters
			if grown > 0 && counted-last.tokens < tolerance(tokens) {
				break // more text gives no more tokens: the engine cuts prompts
			}
			if grown*(counted-last.tokens) > 0 {
				slope = min(float64(grown)/float64(counted-last.tokens), 2*slope)
			}
		}
		if miss <= closeEnough || tooMany-1 <= tooFew {
			break
		}
		last.characters = characters
		last.tokens = counted
		characters = max(characters+int(float64(tokens-counted)*slope), 0)
		if characters <= tooFew || characters >= tooMany {
			characters = tooFew + 1 + min(tooMany-1-max(tooFew, 0), tokens)/2
		}
	}
	if bestMiss <= closeEnough && best.Characters > warmUpCharacters {
		r.sizer.charactersPerToken = float64(best.Characters) / float64(tokens)
	}
	r.sizer.sized[tokens] = best
	return best
}

// count asks the tokenizer, or else sends a calibration request. Zero without a
// failure means that the engine gives no counts.
func (r *runner) count(ctx context.Context, ask engine.ChatRequest) (tokens int, failure string) {
	if r.sizer.tokenizer {
		if tokens, err := r.tokenize(ctx, ask); err == nil {
			return tokens + r.sizer.offset, ""
		}
	}
	res := r.send(ctx, ask)
	return orZero(res.record.PromptTokens), res.failure
}

// answerRoom is what a reply that ends by itself is sure to get. In a small
// window the reasoning headroom gives way.
func (r *runner) answerRoom() int {
	return r.plan.AnswerTokens + min(*r.plan.ReasoningHeadroom, r.window/8)
}

// maxPrompt is the largest prompt that leaves room for all that the suite adds.
func (r *runner) maxPrompt() int {
	room := cmp.Or(*r.plan.OutputTokens, r.answerRoom())
	if r.plan.Suite == SuiteContext {
		room = max(2*room+followUpTokens, r.answerRoom())
	}
	return r.window - room - tolerance(r.window)
}

func (r *runner) sizeOf(target int) Size {
	s := Size{TargetTokens: target}
	if r.window > 0 && target > r.maxPrompt() {
		s.ClampedTokens = new(r.maxPrompt())
	}
	return s
}

// answerBudget is max_tokens for a reply that ends by itself.
func (r *runner) answerBudget(promptTokens int) int {
	budget := r.plan.AnswerTokens + *r.plan.ReasoningHeadroom
	if r.window > 0 {
		return max(min(budget, r.window-promptTokens-tolerance(r.window)), 1)
	}
	return budget
}

// timedBudget is max_tokens for a timed reply.
func (r *runner) timedBudget(promptTokens int) int {
	return cmp.Or(*r.plan.OutputTokens, r.answerBudget(promptTokens))
}

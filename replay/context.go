package replay

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

// followUpTokens is room for a follow-up turn and its template.
const followUpTokens = 96

// defaultContexts rise by fours, and end at the window.
func defaultContexts(window int) (targets []int) {
	if window == 0 {
		return []int{2048, 8192}
	}
	for target := 2048; target*3/2 <= window; target *= 4 {
		targets = append(targets, target)
	}
	return append(targets, window)
}

func (r *runner) layOutContext() []step {
	r.plan.Contexts = orElse(r.plan.Contexts, defaultContexts(r.window)...)
	r.addCheck(checkRequests, nil)
	needles := map[*Rung]*Check{}
	for _, target := range r.plan.Contexts {
		rung := &Rung{Size: r.sizeOf(target), ColdAttempts: []Attempt{}, CachedAttempts: []Attempt{}}
		rung.summarize(r.plan, nil)
		r.run.Rungs = append(r.run.Rungs, rung)
		needles[rung] = r.addCheck(checkNeedle, &target)
	}
	steps := interleave(r.run.Rungs, r.plan.Repeat, func(rung *Rung, repeat int) step {
		return r.rungStep(rung, needles[rung], repeat)
	})
	smallest := slices.Min(r.plan.Contexts)
	return append(steps, r.thinkingStep(r.addCheck(checkThinking, &smallest)))
}

// heldFor is the part of the window that a rung's first reply must leave alone:
// the prompt, and the follow-up turn with its reply.
func (r *runner) heldFor(rung *Rung) int { return rung.aim() + followUpTokens + r.answerRoom() }

func (r *runner) rungStep(rung *Rung, needle *Check, repeat int) step {
	const longPrompt = 16 << 10
	samples := 3
	tokens := rung.aim()
	budget := r.timedBudget(r.heldFor(rung))
	if tokens > longPrompt {
		samples = 1
	}
	samples = cmp.Or(r.plan.Requests, samples)
	s := step{
		name:     r.stepName("the "+rung.String()+" rung", repeat),
		part:     rung,
		requests: samples,
		seconds:  r.speed.seconds(float64(samples*tokens), float64((2*samples+1)*budget)),
	}
	s.totals.add(samples, tokens, budget)
	s.totals.add(samples, tokens+budget, budget)
	s.totals.add(1, tokens, r.answerBudget(tokens))
	s.run = func(ctx context.Context) []result { return r.runRung(ctx, rung, needle, samples, repeat) }
	return s
}

func (r *runner) runRung(ctx context.Context, rung *Rung, needle *Check, samples, repeat int) (results []result) {
	f := r.filler(ctx, rung.aim())
	order := r.nextOrder()
	live := r.countLive()
	liveBefore := rung.LiveRequests
	// turn sends a timed request, and reports whether it was answered.
	turn := func(request engine.ChatRequest, attempts *[]Attempt) (res result, ok bool) {
		res = r.send(ctx, request)
		if res.abandoned {
			return res, false
		}
		attempt := r.gradeTimed(res, "")
		attempt.Repeat = repeat
		results = append(results, res)
		r.tracker.requestEnded()
		r.update(func() {
			*attempts = append(*attempts, attempt)
			rung.LiveRequests = liveBefore + live()
			rung.summarize(r.plan, r.journal.byID)
		})
		return res, res.failure == ""
	}

	var asked text.Prompt
	var passphrase string
	for sample := range samples {
		p := r.promptOf(f, order+2*uint64(sample))
		secret := newPassphrase()
		p.Needle = needleOf(secret)
		request := r.timed(p, r.heldFor(rung))
		cold, ok := turn(request, &rung.ColdAttempts)
		if cold.fatal() || cold.abandoned {
			return results
		}
		if !ok {
			continue
		}
		asked = p
		passphrase = secret
		// Like most clients, this sends back the visible answer without the reasoning.
		request.Messages = append(request.Messages,
			engine.Message{Role: "assistant", Content: cmp.Or(cold.reply.Visible, "...")},
			engine.Message{Role: "user", Content: followUpTask})
		request.MaxTokens = r.timedBudget(rung.aim() + orZero(cold.record.OutputTokens) + followUpTokens)
		turn(request, &rung.CachedAttempts)
	}
	if passphrase == "" {
		return results
	}
	// The needle is in the last prompt, so asking for it costs next to no prefill.
	asked.Task = text.NeedleTask
	if r.config.Observer != nil {
		ctx = r.config.Observer.BeginPart(ctx, needle)
	}
	res := r.send(ctx, r.ask(asked, r.answerBudget(rung.aim())))
	r.addAttempt(needle, res, Attempt{Repeat: repeat, Failure: gradeNeedle(res, passphrase)})
	return append(results, res)
}

// thinkingStep times one cold request with reasoning on, to set beside the rungs.
func (r *runner) thinkingStep(check *Check) step {
	const mostTokens = 1024
	tokens := r.sizeOf(*check.TargetTokens).aim()
	budget := min(mostTokens, r.answerBudget(tokens))
	s := step{name: "the thinking test", part: check, seconds: r.speed.seconds(float64(tokens), float64(budget))}
	s.totals.add(1, tokens, budget)
	s.run = func(ctx context.Context) []result {
		request := r.ask(r.promptOf(r.filler(ctx, tokens), r.nextOrder()), budget)
		if r.plan.Thinking == "" || thinkingOff(r.plan.Thinking) {
			request.ReasoningEffort = ""
			request.Template = engine.TemplateOptions{}
			request.SetThinking(r.kind, "on")
		}
		res := r.send(ctx, request)
		r.addAttempt(check, res, Attempt{Repeat: 1, Failure: res.failure})
		return []result{res}
	}
	return s
}

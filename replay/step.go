package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

// A step is one repeat of a cell, rung or check.
type step struct {
	name   string
	part   fmt.Stringer // the cell, rung or check
	totals Totals
	// requests is what the plan's Requests came to here, or zero if that has no say.
	requests int
	// seconds is a rough guess at its length, and exact if scheduled is set.
	seconds   float64
	scheduled bool
	// leastSeconds is what its pauses take, however fast the engine.
	leastSeconds float64
	// unbounded says that totals depend on the engine's speed.
	unbounded bool
	run       func(context.Context) []result
}

func (r *runner) stepName(part string, repeat int) string {
	if r.plan.Repeat == 1 {
		return part
	}
	return fmt.Sprintf("%s, repeat %d", part, repeat)
}

// layOut gives the run its cells, rungs and checks, and returns their steps.
func (r *runner) layOut() (steps []step) {
	r.update(func() {
		if r.window > 0 && r.plan.Suite != SuiteTraffic {
			r.run.MaxPromptTokens = new(r.maxPrompt())
		}
		switch r.plan.Suite {
		case SuiteContext:
			steps = r.layOutContext()
		case SuiteCapacity:
			steps = r.layOutCapacity()
		case SuiteGates:
			steps = r.layOutGates()
		case SuiteTraffic:
			steps = r.layOutTraffic()
		}
		if r.plan.FindMax || slices.ContainsFunc(steps, func(s step) bool { return s.unbounded }) {
			return
		}
		requests := steps[0].requests
		differs := func(s step) bool { return s.requests != requests && s.requests != 0 }
		if !slices.ContainsFunc(steps, differs) {
			r.plan.Requests = requests
		}
		r.plan.Totals = r.sumTotals(steps)
	})
	return steps
}

func (r *runner) sumTotals(steps []step) *Totals {
	t := &Totals{SetupRequests: warmUpRequests}
	for _, s := range steps {
		t.Requests += s.totals.Requests
		t.SetupRequests += s.totals.SetupRequests
		t.PromptTokens += s.totals.PromptTokens
		t.OutputTokens += s.totals.OutputTokens
		t.SharedTokens += s.totals.SharedTokens
		t.LeastSeconds += s.totals.LeastSeconds
	}
	if r.plan.Suite == SuiteTraffic && t.PromptTokens > 0 {
		t.BestCacheHit = new(float64(t.SharedTokens) / float64(t.PromptTokens))
	}
	return t
}

// interleave takes every item once in each repeat, backwards in every other, so
// that a drift in the engine's speed falls on all alike.
func interleave[T any](items []T, repeats int, stepOf func(item T, repeat int) step) (steps []step) {
	items = slices.Clone(items)
	for repeat := 1; repeat <= repeats; repeat++ {
		for _, item := range items {
			steps = append(steps, stepOf(item, repeat))
		}
		slices.Reverse(items)
	}
	return steps
}

func (r *runner) runStep(ctx context.Context, s step) {
	r.awaitTurn()
	r.awaitIdle(ctx)
	if ctx.Err() != nil {
		return
	}
	r.tracker.begin(s)
	within := ctx
	if r.config.Observer != nil {
		within = r.config.Observer.BeginPart(ctx, s.part)
	}
	results := s.run(within)
	r.tracker.end()
	for _, res := range results {
		if res.failure != "" {
			r.note("failed_"+res.failure, "A request of %s failed: %s.", s.name, strings.TrimSuffix(res.advice, "."))
		}
	}
	r.checkEngine(ctx, results)
}

// checkEngine ends the run, or makes the engine ready again, if a step's
// failures call for it.
func (r *runner) checkEngine(ctx context.Context, results []result) {
	var worst result
	lost := false
	for _, res := range results {
		class := meter.ErrorClass(res.failure)
		lost = lost || class == meter.ClassConnectionLost
		// This is also how a dead engine looks from behind a gateway.
		maybeDead := class == meter.ClassConnectionLost || class == meter.ClassUnavailable
		if res.fatal() || (maybeDead && !worst.fatal()) {
			worst = res
		}
	}
	switch {
	case worst.failure == "":
	case worst.failure == string(meter.ClassAuth):
		r.abort(errors.New(worst.advice))
	case worst.fatal() || !r.engineAnswers(ctx):
		returned := r.awaitEngine(ctx)
		if !returned {
			r.abort(errors.New(worst.advice))
		}
	case lost:
		// The proxy has forgotten that the engine reports cache hits.
		request := r.warmUpRequest(r.warmUpSize())
		for range warmUpRequests {
			r.send(ctx, request)
		}
	}
}

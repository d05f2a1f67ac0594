package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

// A pass is one repeat of a cell, rung or check.
type pass struct {
	name   string
	part   fmt.Stringer // the cell, rung or check
	totals Totals
	// requests is what the plan's Requests came to here, or zero if that has no say.
	requests int
	// seconds is a rough guess at its length, and exact if scheduled is set.
	seconds   float64
	scheduled bool
	// unbounded says that totals depend on the engine's speed.
	unbounded bool
	run       func(context.Context) []result
}

func (r *runner) passName(part string, repeat int) string {
	if r.plan.Repeat == 1 {
		return part
	}
	return fmt.Sprintf("%s, repeat %d", part, repeat)
}

// layOut gives the run its cells, rungs and checks, and returns their passes.
func (r *runner) layOut() (passes []pass) {
	r.update(func() {
		if r.window > 0 && r.plan.Suite != SuiteTraffic {
			r.run.MaxPromptTokens = new(r.maxPrompt())
		}
		switch r.plan.Suite {
		case SuiteContext:
			passes = r.layOutContext()
		case SuiteCapacity:
			passes = r.layOutCapacity()
		case SuiteGates:
			passes = r.layOutGates()
		case SuiteTraffic:
			passes = r.layOutTraffic()
		}
		if r.plan.FindMax || slices.ContainsFunc(passes, func(p pass) bool { return p.unbounded }) {
			return
		}
		if n := passes[0].requests; !slices.ContainsFunc(passes, func(p pass) bool { return p.requests != n && p.requests != 0 }) {
			r.plan.Requests = n
		}
		t := Totals{SetupRequests: warmUpRequests}
		for _, p := range passes {
			t.Requests, t.SetupRequests = t.Requests+p.totals.Requests, t.SetupRequests+p.totals.SetupRequests
			t.PromptTokens, t.OutputTokens = t.PromptTokens+p.totals.PromptTokens, t.OutputTokens+p.totals.OutputTokens
			t.SharedTokens, t.LeastSeconds = t.SharedTokens+p.totals.SharedTokens, t.LeastSeconds+p.totals.LeastSeconds
		}
		if r.plan.Suite == SuiteTraffic && t.PromptTokens > 0 {
			t.BestCacheHit = new(float64(t.SharedTokens) / float64(t.PromptTokens))
		}
		r.plan.Totals = &t
	})
	return passes
}

// interleave takes every item once in each repeat, backwards in every other, so
// that a drift in the engine's speed falls on all alike.
func interleave[T any](items []T, repeats int, passOf func(item T, repeat int) pass) (passes []pass) {
	items = slices.Clone(items)
	for repeat := 1; repeat <= repeats; repeat++ {
		for _, item := range items {
			passes = append(passes, passOf(item, repeat))
		}
		slices.Reverse(items)
	}
	return passes
}

func (r *runner) runPass(ctx context.Context, p pass) {
	r.awaitTurn()
	if r.awaitIdle(ctx); ctx.Err() != nil {
		return
	}
	r.tracker.begin(p)
	within := ctx
	if r.config.Observer != nil {
		within = r.config.Observer.BeginPart(ctx, p.part)
	}
	results := p.run(within)
	r.tracker.end()
	for _, res := range results {
		if res.failure != "" {
			r.note("failed_"+res.failure, "A request of %s failed: %s.", p.name, strings.TrimSuffix(res.advice, "."))
		}
	}
	r.checkEngine(ctx, results)
}

// checkEngine ends the run, or makes the engine ready again, if a pass's
// failures call for it.
func (r *runner) checkEngine(ctx context.Context, results []result) {
	var worst result
	lost := false
	for _, res := range results {
		class := meter.ErrorClass(res.failure)
		lost = lost || class == meter.ClassConnectionLost
		// The latter two are also how a dead engine looks from behind a gateway.
		if res.fatal() || (!worst.fatal() && (class == meter.ClassConnectionLost || class == meter.ClassUnavailable)) {
			worst = res
		}
	}
	switch {
	case worst.failure == "":
	case worst.failure == string(meter.ClassAuth):
		r.abort(errors.New(worst.advice))
	case worst.fatal() || !r.engineAnswers(ctx):
		if !r.engineReturns(ctx) {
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

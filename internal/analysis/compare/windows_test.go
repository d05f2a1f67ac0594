package compare_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/meter"
)

// windowOf has a thousand requests, with a first output for each slice.
func windowOf(ms ...float64) compare.Window {
	w := compare.Window{Mixes: map[string]map[string]int{"client": {"agent": 900, "chat": 100}}, Whole: meter.Summary{
		Requests: 1000, Outcomes: map[meter.Outcome]int{meter.OutcomeOK: 1000}, PrefixCacheHitWeighted: new(0.8),
		Figures: meter.Figures{firstOutput: figureAt(ms[0]), "prompt_tokens": figureAt(2000), "output_tokens": figureAt(100), "in_flight": figureAt(2)},
	}}
	for _, value := range ms {
		w.Slices = append(w.Slices, meter.Summary{Figures: meter.Figures{firstOutput: figureAt(value)}})
	}
	return w
}

func TestWindows(t *testing.T) {
	ended := func(outcome meter.Outcome, n int) func(*compare.Window) {
		return func(w *compare.Window) {
			w.Whole.Outcomes = map[meter.Outcome]int{meter.OutcomeOK: 1000 - n, outcome: n}
		}
	}
	for name, c := range map[string]struct {
		ms     float64
		change func(*compare.Window)
		want   compare.Verdict
		reason string
	}{
		"slower":       {150, func(*compare.Window) {}, compare.Worse, "first output in all requests (+50.0%)"},
		"failing":      {50, ended(meter.OutcomeHTTPError, 50), compare.Worse, "More of its requests failed"},
		"a few errors": {50, ended(meter.OutcomeHTTPError, 3), compare.Better, "-50.0%"},
		"clients left": {100, ended(meter.OutcomeClientAbort, 200), compare.Same, "within 3%"},
		"sparse": {150, func(w *compare.Window) {
			for _, slice := range w.Slices[2:] {
				slice.Figures[firstOutput] = meter.Figure{N: 4, P50: new(150.0)}
			}
		}, compare.Inconclusive, "needs 5 requests in each of three"},
		"other traffic": {150, func(w *compare.Window) {
			w.Whole.Figures["prompt_tokens"], w.Whole.Figures["output_tokens"], w.Whole.Figures["in_flight"] = figureAt(3000), figureAt(50), figureAt(4)
			w.Whole.PrefixCacheHitWeighted, w.Mixes["client"] = nil, map[string]int{"agent": 1, "batch": 1}
		}, compare.Worse, "traffic itself differs (prompt tokens, output tokens, cache hit, in flight, client)"},
		"nearly the same traffic": {100, func(w *compare.Window) {
			w.Whole.Figures["prompt_tokens"], w.Mixes["client"] = figureAt(2100), map[string]int{"agent": 85, "chat": 15}
		}, compare.Same, "within 3%"},
	} {
		t.Run(name, func(t *testing.T) {
			other := windowOf(steady(c.ms)...)
			c.change(&other)
			got := compare.Windows(windowOf(steady(100)...), other).Candidates[0]
			if wantVerdict(t, got, c.want, c.reason); (len(got.Warnings) > 0) != strings.Contains(c.reason, "traffic") {
				t.Errorf("warnings: %v", got.Warnings)
			}
		})
	}
}

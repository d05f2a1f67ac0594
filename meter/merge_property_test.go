package meter_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/streamgauge/streamgauge/meter"
)

func TestASummaryDoesNotDependOnHowRollupsWereGrouped(t *testing.T) {
	// Sums of eighths are exact in any order.
	eighths := rapid.Map(rapid.IntRange(0, 1<<30), func(n int) float64 { return float64(n) / 8 })
	rapid.Check(t, func(rt *rapid.T) {
		samples := rapid.SliceOfN(eighths, 1, 200).Draw(rt, "samples")
		var parts []*meter.Tally
		for group := range slices.Chunk(rapid.Permutation(samples).Draw(rt, "order"), rapid.IntRange(1, 50).Draw(rt, "group size")) {
			parts = append(parts, tally(lasting(group...)...))
			if len(parts) > 1 && rapid.Bool().Draw(rt, "merge now") {
				parts = []*meter.Tally{rolledUp(rt, parts...)}
			}
		}
		got, want := rolledUp(rt, parts...).Summary(), rolledUp(rt, tally(lasting(samples...)...)).Summary()
		if got, want := encode(t, got), encode(t, want); got != want {
			rt.Fatalf("got  %s\nwant %s", got, want)
		}
		f := got.Figures["e2e_ms"]
		var rising []float64
		for _, value := range []*float64{f.Min, f.P50, f.P95, f.P99, f.Max} {
			if value != nil {
				rising = append(rising, *value)
			}
		}
		if !slices.IsSorted(rising) || *f.Min != slices.Min(samples) || *f.Max != slices.Max(samples) {
			rt.Fatalf("the extremes and percentiles are %v", rising)
		}
	})
}

package compare_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/replay"
)

func exps(logs ...float64) (values []float64) {
	for _, l := range logs {
		values = append(values, 100*math.Exp(l))
	}
	return values
}

func TestIntervalsWorkedByHand(t *testing.T) {
	for name, c := range map[string]struct {
		a, b              []float64
		paired            bool
		change, low, high float64
	}{
		// The log ratios have a mean of 0.18000 and a standard error of 0.04824; t(2) is 4.3027.
		// The pooled figures, 200 and 240, have one of 0.18232, from which the upper end counts.
		"paired": {[]float64{100, 200, 400}, []float64{110, 240, 520}, true, 0.2, -0.0272, 0.4768},
		// The standard error is sqrt(0.01/3 + 0.025/5) = 0.09129; t(5.882) is 2.4588.
		"Welch": {exps(-0.1, 0, 0.1), exps(0.3, 0.4, 0.5, 0.6, 0.7), false, 0.6487, 0.3172, 1.0636},
		// Repeats that do not match one to one cannot be paired.
		"a repeat lost": {exps(-0.1, 0, 0.1), exps(0.3, 0.4, 0.5, 0.6, 0.7), true, 0.6487, 0.3172, 1.0636},
		"no spread":     {[]float64{100, 100, 100}, []float64{50, 50, 50}, false, -0.5, -0.5, -0.5},
	} {
		a, b := runOf("a", cellOf(1, c.a...)), runOf("b", cellOf(1, c.b...))
		if c.paired {
			interleave(a, b)
		}
		got := judge(t, a, b).Cells[0].Figures[0]
		if off := max(math.Abs(*got.Change-c.change), math.Abs(*got.Low-c.low), math.Abs(*got.High-c.high)); !(off < 2e-4) {
			t.Errorf("%s: got %.4f (%.4f to %.4f), want %+v", name, *got.Change, *got.Low, *got.High, c)
		}
	}
}

func TestPairingNeedsBothRunsToSaySo(t *testing.T) {
	a, b := runOf("a", cellOf(1, 100, 200, 400)), runOf("b", cellOf(1, 90, 180.1, 359.9))
	a.InterleavedWith = []string{"b"}
	wantVerdict(t, judge(t, a, b), compare.Inconclusive, "No change is shown")
	b.InterleavedWith = []string{"a"}
	wantVerdict(t, judge(t, a, b), compare.Worse, "throughput in 2k cold x1 (-10.0%)")
}

func TestAFiguresVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		field   string
		repeats []float64
		want    compare.Verdict
	}{
		"a higher rate":           {decode, steady(104), compare.Better},
		"a lower rate":            {decode, steady(96), compare.Worse},
		"a longer time":           {firstOutput, steady(104), compare.Worse},
		"a shorter time":          {firstOutput, steady(96), compare.Better},
		"exactly 3%":              {decode, steady(103), compare.Better},
		"sure but small":          {decode, steady(102), compare.Same},
		"small, but may be 3%":    {decode, steady(102.9), compare.Inconclusive},
		"large but noisy":         {decode, []float64{80, 160, 110}, compare.Inconclusive},
		"unchanged but noisy":     {decode, []float64{90, 100, 111}, compare.Inconclusive},
		"two repeats":             {decode, []float64{50, 50.1}, compare.Inconclusive},
		"one repeat":              {decode, []float64{50}, compare.Inconclusive},
		"a zero has no logarithm": {decode, []float64{0, 50, 50}, compare.Inconclusive},
	} {
		base, other := set(cellOf(1, steady(100)...), c.field, steady(100)...), set(cellOf(1, steady(100)...), c.field, c.repeats...)
		got := judge(t, runOf("a", base), runOf("b", other))
		if f := got.Cells[0].Figures[0]; f.Verdict != c.want || got.Verdict != c.want || f.Change == nil || (len(c.repeats) < 3 && f.Low != nil) {
			t.Errorf("%s: want %s in %s", name, c.want, asJSON(t, got))
		}
	}
}

func TestOneMarginalFigureCountsAloneButNotAmongMany(t *testing.T) {
	a, b := runOf("a", cellOf(1, 97, 100, 103)), runOf("b", cellOf(1, 87, 90, 93))
	wantVerdict(t, judge(t, a, b), compare.Worse, "1 of 1 figure is worse")
	for clients := 2; clients <= 10; clients++ {
		a.Cells, b.Cells = append(a.Cells, cellOf(clients, steady(100)...)), append(b.Cells, cellOf(clients, steady(100)...))
	}
	got := judge(t, a, b)
	wantVerdict(t, got, compare.Inconclusive, "1 of 10 figures moved")
	if f := got.Cells[0].Figures[0]; f.Verdict != compare.Worse || f.Confirmed {
		t.Errorf("the figure is %s, confirmed %t", f.Verdict, f.Confirmed)
	}
}

// simulate makes two interleaved runs of five repeats. Each value has 3% noise,
// and each repeat a drift of 10% that both share.
func simulate(random *rand.Rand, cells int, noiseByCell bool, slowdown func(field string) float64) []*replay.Run {
	runs := []*replay.Run{runOf("a"), runOf("b")}
	interleave(runs[0], runs[1])
	var drift, noise [5]float64
	for i := range drift {
		drift[i] = 0.1 * random.NormFloat64()
	}
	for side, run := range runs {
		for clients := range cells {
			cell := cellOf(clients+1, 100)
			for f, field := range []string{firstOutput, firstVisible, endToEnd, decode, throughput} {
				repeats := make([]float64, len(drift))
				for i := range repeats {
					if f == 0 || !noiseByCell {
						noise[i] = 0.03 * random.NormFloat64()
					}
					repeats[i] = 100 * float64(f+1) * math.Exp(drift[i]+noise[i]) * (1 + float64(side)*slowdown(field))
					if field == decode || field == throughput {
						repeats[i] = 1e5 / repeats[i]
					}
				}
				set(cell, field, repeats...)
			}
			run.Cells = append(run.Cells, cell)
		}
	}
	return runs
}

func TestErrorRatesInASimulation(t *testing.T) {
	const trials = 1000
	for name, c := range map[string]struct {
		cells       int
		noiseByCell bool
	}{
		"1 cell": {1, false}, "6 cells": {6, false}, "24 cells": {24, false}, "6 cells whose figures move together": {6, true},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		verdicts := func(slowdown func(string) float64) map[compare.Verdict]int {
			counts := map[compare.Verdict]int{}
			for range trials {
				got, err := compare.Runs(simulate(random, c.cells, c.noiseByCell, slowdown))
				if err != nil || got.Candidates[0].Comparisons != 5*c.cells {
					t.Fatalf("%s: %v in %+v", name, err, got)
				}
				counts[got.Candidates[0].Verdict]++
			}
			return counts
		}
		equal := verdicts(func(string) float64 { return 0 })
		slower := verdicts(func(string) float64 { return 0.15 })
		decodeAlone := verdicts(func(field string) float64 { return map[string]float64{decode: 0.15}[field] })
		different := equal[compare.Better] + equal[compare.Worse]
		t.Logf("%s: of %d, equal called different %d, slowdown found %d, in decode alone %d",
			name, trials, different, slower[compare.Worse], decodeAlone[compare.Worse])
		if different > trials*5/100 || slower[compare.Worse] < trials*90/100 {
			t.Errorf("%s: equal gave %v, and 15%% slower %v", name, equal, slower)
		}
	}
}

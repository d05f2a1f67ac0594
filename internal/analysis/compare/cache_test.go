package compare_test

import (
	"math"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/replay"
)

// coldAndWarm has one repeat. New prompts take 100 ms, and a negative hit is one that the engine does not report.
func coldAndWarm(id string, hit, warmMS float64) *replay.Run {
	cold, warm := set(cellOf(1, 100), firstOutput, 100), set(cellOf(1, 100), firstOutput, warmMS)
	warm.Cache, warm.PrefixCacheHitMean, warm.CacheVerified = replay.CacheWarm, &hit, new(hit > 0.9)
	if hit < 0 {
		cold.CacheVerified, warm.CacheVerified, warm.PrefixCacheHitMean = nil, nil, nil
	}
	return runOf(id, cold, warm)
}

func TestABrokenCacheIsWorseWithoutRepeats(t *testing.T) {
	for name, c := range map[string]struct {
		hit, warmMS float64
		want        compare.Verdict
		reason      string
	}{
		"it reports misses": {0, 107, compare.Worse, "Its cache does not work: in 2k warm x1 it served 0% of the prompts against 99%, " +
			"and first output took 107ms against 3.0ms, or 35.7 times as long."},
		"it reports nothing":         {-1, 107, compare.Worse, "The slow side reported no hits, and its new prompts took 100ms"},
		"it hides a cache that hits": {-1, 6, compare.Inconclusive, "no sound measurement of 2k warm x1"},
		"its misses cost nothing":    {0, 3.5, compare.Inconclusive, "no sound measurement of 2k warm x1"},
		"it hit most":                {0.7, 30, compare.Inconclusive, "no sound measurement of 2k warm x1"},
	} {
		t.Run(name, func(t *testing.T) {
			on, off := coldAndWarm("on", 0.99, 3), coldAndWarm("off", c.hit, c.warmMS)
			got := judge(t, on, off)
			if wantVerdict(t, got, c.want, c.reason); c.want != compare.Worse {
				return
			}
			if got.Cells[1].Figures[0].Verdict != compare.Worse {
				t.Errorf("the cost is not judged: %s", asJSON(t, got.Cells[1]))
			}
			wantVerdict(t, judge(t, off, on), compare.Better, "Its cache works, and the baseline's does not")
		})
	}
}

func TestColdCellsShowACacheWhoseHitsAreNotReported(t *testing.T) {
	for _, hit := range []float64{-1, 0} {
		wantVerdict(t, judge(t, coldAndWarm("on", -1, 3), coldAndWarm("off", hit, 107)), compare.Worse, "Its cache does not work")
	}
	on, off := coldAndWarm("on", 0.99, 3), coldAndWarm("off", -1, 107)
	on.Cells, off.Cells = on.Cells[1:], off.Cells[1:]
	wantVerdict(t, judge(t, on, off), compare.Inconclusive, "needs cold cells too")
	wantVerdict(t, judge(t, off, on), compare.Inconclusive, "needs cold cells too")
}

func TestACacheIsNotBlamedForOtherPromptsOrFailures(t *testing.T) {
	for name, spoil := range map[string]func(*replay.Cell){
		"longer prompts": func(c *replay.Cell) { c.ActualTokens = new(4096) },
		"failures":       func(c *replay.Cell) { c.Eligible, c.Valid = false, 18 },
	} {
		off := coldAndWarm("off", 0, 107)
		spoil(off.Cells[1])
		if got := judge(t, coldAndWarm("on", 0.99, 3), off); got.Verdict != compare.Inconclusive {
			t.Errorf("%s: %s (%s)", name, got.Verdict, got.Reason)
		}
	}
}

func TestACacheThatFailsUnderLoadIsSaidToFailThere(t *testing.T) {
	on, small := coldAndWarm("on", 0.99, 3), coldAndWarm("small", 0.99, 3)
	on.Cells, small.Cells = append(on.Cells, coldAndWarm("", 0.99, 3).Cells[1]), append(small.Cells, coldAndWarm("", 0.1, 90).Cells[1])
	on.Cells[2].Concurrency, small.Cells[2].Concurrency = 16, 16
	wantVerdict(t, judge(t, on, small), compare.Worse, "Its cache does not work in 1 cell: in 2k warm x16")
}

func TestTheColdCellsOfAnEngineWithoutACacheAreRanked(t *testing.T) {
	off := coldAndWarm("off", -1, 107)
	set(off.Cells[1], throughput, 25)
	r := rank(t, coldAndWarm("on", 0.99, 3), off, coldAndWarm("third", 0.99, 4))
	last := r.Workloads[0].Overall[2]
	if last.Configuration != "off" || math.Abs(*last.Score-0.5) > 1e-9 || last.Cells != 1 || len(r.LeftOut) != 1 {
		t.Error(asJSON(t, r))
	}
}

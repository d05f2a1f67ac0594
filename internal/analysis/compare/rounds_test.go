package compare_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/replay"
)

// inRounds gives runs in the order of the names. The machine gets 8% faster with each, and b has a speed of its own.
func inRounds(order string, speed float64) (runs []*replay.Run) {
	rounds := map[rune]int{}
	for i, name := range order {
		rounds[name]++
		value := 100 * math.Pow(1.08, float64(i))
		if name == 'b' {
			value *= speed
		}
		run := labelled(string(name), runOf(fmt.Sprint(string(name), i), cellOf(1, value)))
		run.Identity.Labels[compare.RoundLabel], run.StartedAt = fmt.Sprint(rounds[name]), noon.Add(time.Duration(i)*time.Minute)
		runs = append(runs, run)
	}
	return runs
}

func TestRoundsTakenInTurnsCancelADrift(t *testing.T) {
	for _, c := range []struct {
		order    string
		speed    float64
		paired   bool
		want     compare.Verdict
		warnings string
	}{
		{"abbaabba", 1, true, compare.Inconclusive, ""},
		{"abbaabba", 1.3, true, compare.Better, ""},
		{"aaaabbbb", 1, false, compare.Better, "not_interleaved"},
	} {
		got := judge(t, inRounds(c.order, c.speed)...)
		if cell := got.Cells[0]; got.Verdict != c.want || cell.Paired != c.paired || cell.Figures[0].Repeats != 4 ||
			codesOf(got.Warnings) != c.warnings || got.Name != "b" {
			t.Errorf("%s at %v: %s", c.order, c.speed, asJSON(t, got))
		}
	}
	runs := inRounds("abbaab", 2)
	runs[2].Cells[0].Eligible, runs[2].Cells[0].Valid = false, 3
	wantVerdict(t, judge(t, runs...), compare.Inconclusive, "no sound measurement")
}

func TestSidesHaveTheUsersNamesAndDifferInSlots(t *testing.T) {
	side := func(name string, slots, window int, hit float64) *replay.Run {
		c := set(set(cellOf(1, steady(100)...), firstOutput, 4, 4.82, 9), firstVisible, 5, 6, float64(10*slots))
		c.Cache, c.PrefixCacheHitWeighted = replay.CacheTraffic, &hit
		c.Figures[firstVisible] = figureAt(float64(10 * slots))
		run := runOf("id-"+name, c)
		run.Identity.Upstream, run.Identity.URL, run.Identity.Slots, run.Identity.Window = name, "http://"+name+":1", &slots, &window
		return run
	}
	got := judge(t, side("np1", 1, 32768, 0.2), side("np4", 4, 8192, 0.8))
	cell := got.Cells[0]
	if got.Name != "np4" || !slices.ContainsFunc(got.Differences, func(d compare.Difference) bool { return d.Name == "slots" }) ||
		len(got.Warnings) > 0 || *cell.CacheHit.Baseline != 0.2 || *cell.CacheHit.Candidate != 0.8 {
		t.Errorf("got %s", asJSON(t, got))
	}
	if *cell.Figures[0].Baseline != 4.82 || slices.ContainsFunc(cell.Figures, func(c compare.Change) bool { return c.Figure == firstVisible }) {
		t.Errorf("want the run's own median, and no first visible of made-up text: %s", asJSON(t, cell))
	}
}

package compare_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

func rank(t *testing.T, runs ...*replay.Run) compare.Ranking {
	t.Helper()
	r := compare.Rank(runs)
	asJSON(t, r)
	return r
}

func wantOrder(t *testing.T, w compare.Workload, order string, basis compare.LeadBasis) {
	t.Helper()
	var names []string
	for _, s := range w.Overall {
		names = append(names, s.Configuration)
	}
	if got := strings.Join(names, ", "); got != order || w.Lead.Basis != basis {
		t.Errorf("got %s (%s), want %s (%s)", got, w.Lead.Basis, order, basis)
	}
}

func TestTheScoreWeighsCellsAlike(t *testing.T) {
	w := rank(t, runOf("a", cellOf(1, 50), cellOf(16, 1000)), runOf("b", cellOf(1, 100), cellOf(16, 810))).Workloads[0]
	wantOrder(t, w, "b, a", compare.LeadUntested)
	if s := w.Overall[0]; math.Abs(*s.Score-0.9) > 1e-9 || s.Wins != 1 || w.Cells[1].Entries[0].Configuration != "a" {
		t.Error(asJSON(t, w))
	}
}

func TestMissingAHardCellIsNoAdvantage(t *testing.T) {
	sprinter := runOf("sprinter", cellOf(1, 500), cellOf(16, 900), cellOf(64, 900))
	sprinter.Cells[1].Eligible = false
	w := rank(t, sprinter, runOf("slow", cellOf(1, 100), cellOf(16, 100)), runOf("fair", cellOf(1, 200), cellOf(16, 400))).Workloads[0]
	wantOrder(t, w, "fair, slow, sprinter", compare.LeadUntested)
	// Nobody else tried x64. At x16 it gets the slowest's quarter.
	if s := w.Overall[2]; w.ContestedCells != 2 || s.Cells != 1 || math.Abs(*s.Score-0.5) > 1e-9 {
		t.Error(asJSON(t, w))
	}
	wantOrder(t, rank(t, sprinter, runOf("slow", cellOf(1, 100), cellOf(16, 100))).Workloads[0], "slow, sprinter", compare.LeadByCells)
}

func TestFailedGatesRankLast(t *testing.T) {
	r := rank(t, labelled("fast", runOf("1", cellOf(1, 900))), labelled("fast", gatesOf("2", failed)), labelled("org/slow", runOf("3", cellOf(1, 100))))
	wantOrder(t, r.Workloads[0], "org/slow, fast", compare.LeadByGates)
	if cell := r.Workloads[0].Cells[0]; cell.Entries[1].FailedGates != 1 || cell.Entries[1].Share != 1 || cell.Lead.Basis != compare.LeadByGates ||
		asJSON(t, r.Configurations[0]) != `{"name":"fast","run_ids":["1","2"],"failed_gates":["tool_call"]}` || codesOf(r.Warnings) != "gates_not_run" {
		t.Error(asJSON(t, r))
	}
}

func TestWhatIsLeftOut(t *testing.T) {
	runs := []*replay.Run{runOf("sound", cellOf(1, 100))}
	for i, spoil := range []func(*replay.Cell){
		func(c *replay.Cell) { c.Eligible = false },
		func(c *replay.Cell) { c.CacheVerified = new(false) },
		func(c *replay.Cell) { c.CacheVerified = nil },
		func(c *replay.Cell) { c.ThroughputTokS = nil },
		func(c *replay.Cell) { c.ActualTokens = new(1000) },
	} {
		runs = append(runs, runOf(fmt.Sprint(i), cellOf(1, 900)))
		spoil(runs[i+1].Cells[0])
	}
	runs[3].Imported = &replay.Imported{Shape: "screening"} // nothing says that its prompts were new
	dead := labelled("dead", runOf("9"))
	dead.Error = new("it did not start")
	r := rank(t, append(runs, dead)...)
	var got []string
	for _, l := range r.LeftOut {
		got = append(got, l.Configuration+" "+l.Code)
	}
	if want := "dead not_measured, 0 ineligible, 1 cache_mismatch, 2 cache_unverified, 3 not_measured, 4 size_differs"; strings.Join(got, ", ") != want ||
		r.LeftOut[0].Reason != *dead.Error || len(r.Workloads[0].Cells[0].Entries) != 1 || r.Workloads[0].Overall[1].Score != nil {
		t.Error(asJSON(t, r))
	}
}

func TestALeadWithinNoiseSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		first, second []float64
		want          compare.LeadBasis
	}{
		"clear":               {steady(110), steady(100), compare.LeadClear},
		"sure but small":      {steady(102), steady(100), compare.LeadWithinNoise},
		"noisy":               {[]float64{90, 110, 130}, steady(100), compare.LeadWithinNoise},
		"small, of one":       {[]float64{102}, []float64{100}, compare.LeadWithinNoise},
		"large, of one":       {[]float64{150}, []float64{100}, compare.LeadUntested},
		"repeated on one end": {steady(150), []float64{100}, compare.LeadUntested},
	} {
		w := rank(t, runOf("a", cellOf(1, c.second...), cellOf(4, c.second...)), runOf("b", cellOf(1, c.first...), cellOf(4, c.first...))).Workloads[0]
		if w.Lead.Basis != c.want || w.Cells[0].Lead.Basis != c.want || w.Lead.Over != "a" || *w.Lead.Change <= 0 {
			t.Errorf("%s: %s", name, asJSON(t, w))
		}
	}
	// What is clear between two may be luck among six.
	runs := []*replay.Run{runOf("a", cellOf(1, 97, 100, 103)), runOf("b", cellOf(1, 87, 90, 93))}
	wantOrder(t, rank(t, runs...).Workloads[0], "a, b", compare.LeadClear)
	for _, id := range []string{"c", "d", "e", "f"} {
		runs = append(runs, runOf(id, cellOf(1, 50)))
	}
	wantOrder(t, rank(t, runs...).Workloads[0], "a, b, c, d, e, f", compare.LeadWithinNoise)
}

func TestOnlyLikeWorkloadsAreRankedTogether(t *testing.T) {
	screening := gate(runOf("file"), "requests", failed)
	for i, name := range []string{"a/strict16", "b/strict16", "a", "b", "c"} {
		c := cellOf(4, []float64{900, 800, 100, 200, 150}[i])
		c.Configuration, c.Figures["output_tokens"] = name, figureAt(float64(100+50*i))
		screening.Cells = append(screening.Cells, c)
	}
	r := rank(t, screening)
	wantOrder(t, r.Workloads[0], "b, c, a", compare.LeadUntested)
	wantOrder(t, r.Workloads[1], "a, b", compare.LeadUntested)
	if len(r.Configurations) != 3 || r.Workloads[1].Name != "strict16" || len(r.Configurations[0].FailedGates) > 0 || codesOf(r.Warnings) != "output_lengths_differ" {
		t.Error(asJSON(t, r))
	}
	if _, err := compare.Runs([]*replay.Run{screening, runOf("a")}); err == nil || !strings.Contains(err.Error(), "only be ranked") {
		t.Error(err)
	}

	runs := []*replay.Run{runOf("a", cellOf(1, 900)), runOf("b", cellOf(1, 100)), runOf("c", cellOf(1, 200))}
	runs[0].Plan.OutputTokens, runs[1].Plan.OutputTokens, runs[2].Plan.OutputTokens = new(1024), new(128), new(128)
	r = rank(t, runs...)
	if wantOrder(t, r.Workloads[0], "c, b", compare.LeadUntested); r.Workloads[1].Name != "output_tokens=1024" || len(r.Workloads[1].Overall) > 0 {
		t.Error(asJSON(t, r))
	}
}

func TestLaddersAreRankedByFirstOutput(t *testing.T) {
	runs := []*replay.Run{runOf("slow"), runOf("quick")}
	for i, ms := range []float64{900, 300} {
		runs[i].Rungs = []*replay.Rung{{Counts: replay.Counts{Attempted: 1, Valid: 1}, ColdVerified: new(true), Cold: meter.Figures{firstOutput: figureAt(ms)}}}
	}
	wantOrder(t, rank(t, runs...).Workloads[0], "quick, slow", compare.LeadUntested)
}

func TestAConfigurationIsNamedByWhatTellsItApart(t *testing.T) {
	runs := []*replay.Run{runOf("1", cellOf(1, 400)), runOf("2", cellOf(1, 300)), runOf("3", cellOf(1, 200)), runOf("4", cellOf(1, 100)), gatesOf("5", failed)}
	for i, traits := range [][2]string{{"fp8", "big"}, {"fp8", "small"}, {"q4", "big"}, {"q4", "big"}, {"fp8", "big"}} {
		runs[i].Identity.Labels = map[string]string{"gpu": "4090", "quant": traits[0]}
		runs[i].Identity.Model, runs[i].Identity.URL = &traits[1], "http://"+traits[1]
	}
	wantOrder(t, rank(t, runs...).Workloads[0], "quant=fp8 small, quant=q4 big (3), quant=q4 big (4), quant=fp8 big", compare.LeadUntested)
}

func TestAConfigurationMayBeMeasuredUnderTwoWorkloads(t *testing.T) {
	var runs []*replay.Run
	for i, speed := range []float64{200, 100, 100, 200} {
		run := labelled([]string{"a", "b"}[i/2], runOf(fmt.Sprint(i), cellOf(1, speed)))
		run.Plan.Thinking = []string{"off", "on"}[i%2]
		runs = append(runs, run)
	}
	r := rank(t, runs...)
	if len(r.Workloads) != 2 || r.Workloads[1].Name != "thinking=on" {
		t.Fatal(asJSON(t, r))
	}
	wantOrder(t, r.Workloads[0], "a, b", compare.LeadUntested)
	wantOrder(t, r.Workloads[1], "b, a", compare.LeadUntested)
	// Measured one way each, thinking is part of the configuration.
	wantOrder(t, rank(t, runs[2], runs[1]).Workloads[0], "b, a", compare.LeadWithinNoise)
}

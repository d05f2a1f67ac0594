package compare_test

import (
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

const passed, failed = replay.CheckPassed, replay.CheckFailed

func TestGatesComeBeforeSpeed(t *testing.T) {
	for name, c := range map[string]struct {
		before, after replay.CheckStatus
		speed         float64
		want          compare.Verdict
		reason        string
	}{
		"broken, though faster": {passed, failed, 200, compare.Worse, "It fails tool_call, unlike"},
		"kept":                  {passed, passed, 200, compare.Better, "throughput"},
		"mended":                {failed, passed, 100, compare.Better, "no longer fails tool_call"},
		"mended but slower":     {failed, passed, 50, compare.Worse, "a trade"},
		"failing on both":       {failed, failed, 200, compare.Better, "Both sides fail tool_call"},
		"no longer supported":   {passed, replay.CheckUnsupported, 200, compare.Inconclusive, "does not support tool_call"},
		"cancelled":             {passed, replay.CheckNotRun, 200, compare.Inconclusive, "Not run: tool_call"},
		"failing, and untried":  {replay.CheckNotRun, failed, 100, compare.Inconclusive, "fails tool_call, which the baseline neither"},
		"never supported":       {replay.CheckUnsupported, replay.CheckUnsupported, 100, compare.Same, "within 3%"},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := runOf("a", cellOf(1, steady(100)...)), runOf("b", cellOf(1, steady(c.speed)...))
			wantVerdict(t, judge(t, gate(a, "tool_call", c.before), gate(b, "tool_call", c.after)), c.want, c.reason)
		})
	}
	wantVerdict(t, judge(t, gatesOf("a", passed), gatesOf("b", passed)), compare.Same, "No speed was compared")
	wantVerdict(t, judge(t, gate(gatesOf("a", passed), "json", replay.CheckNotRun), gate(gatesOf("b", passed), "json", passed)),
		compare.Same, "Only one side has a result for json")
	wantVerdict(t, judge(t, gatesOf("a", replay.CheckNotRun), gatesOf("b", replay.CheckNotRun)), compare.Inconclusive, "No gate")
}

func TestChecksMatchBySizeToo(t *testing.T) {
	a, b := gate(gatesOf("a", passed), "needle", passed), gate(gatesOf("b", passed), "needle", failed)
	a.Checks[1].TargetTokens, b.Checks[1].TargetTokens = new(2048), new(8192)
	wantVerdict(t, judge(t, a, b), compare.Inconclusive, "needle at 8k")
	b.Checks[1].TargetTokens = new(2048)
	wantVerdict(t, judge(t, a, b), compare.Worse, "needle at 2k")
}

func TestGainsDoNotCancelLosses(t *testing.T) {
	a := runOf("a", cellOf(1, steady(100)...), cellOf(4, steady(100)...))
	b := runOf("b", cellOf(1, steady(95)...), cellOf(4, steady(300)...))
	wantVerdict(t, judge(t, a, b), compare.Worse, "(-5.0%). 1 of 2 figures is better")
}

func TestUnlikeCellsGiveNoVerdictAndSayWhy(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(*replay.Cell)
		note   string
		judged int // of first output and throughput
	}{
		"failures":    {func(c *replay.Cell) { c.Eligible, c.Valid, c.Failures = false, 18, map[string]int{"timeout": 2} }, "2 of 20 requests failed (timeout)", 0},
		"partial":     {func(c *replay.Cell) { c.Eligible = false }, "stopped midway", 0},
		"not reached": {func(c *replay.Cell) { c.Counts = replay.Counts{} }, "not measured", 0},
		"mismatch":    {func(c *replay.Cell) { c.CacheVerified, c.PrefixCacheHitMean = new(false), new(0.4) }, "40% is not warm", 0},
		"unverified":  {func(c *replay.Cell) { c.CacheVerified = nil }, "reported no cache hits", 0},
		"clamped":     {func(c *replay.Cell) { c.ActualTokens = new(1024) }, "2048 tokens in the baseline and 1024", 0},
		"longer":      {func(c *replay.Cell) { c.Figures["output_tokens"] = figureAt(300) }, "128 tokens in the baseline and 300", 1},
		"unobserved":  {func(c *replay.Cell) { set(c, firstOutput, 0); set(c, throughput, steady(100)...) }, "only one side observed", 1},
		"overlapped":  {func(c *replay.Cell) { c.LiveRequests = 3 }, "live requests", 2},
	} {
		a, b := set(cellOf(1, steady(100)...), firstOutput, steady(50)...), set(cellOf(1, steady(200)...), firstOutput, steady(50)...)
		a.Cache, b.Cache = replay.CacheWarm, replay.CacheWarm
		c.spoil(b)
		got := judge(t, runOf("a", a), runOf("b", b))
		if got.Comparisons != c.judged || (got.Verdict == compare.Inconclusive) != (c.judged < 2) ||
			!strings.Contains(strings.Join(got.Cells[0].Notes, ";"), c.note) {
			t.Errorf("%s: want %d judged and %q in %s", name, c.judged, c.note, asJSON(t, got))
		}
	}
}

func TestAnUnverifiedColdCellIsJudgedWithANote(t *testing.T) {
	b := cellOf(1, steady(50)...)
	b.CacheVerified = nil
	if got := judge(t, runOf("a", cellOf(1, steady(100)...)), runOf("b", b)); got.Verdict != compare.Worse || len(got.Cells[0].Notes) != 1 {
		t.Error(asJSON(t, got))
	}
}

func TestACandidateGainsNothingByFailingAHardCell(t *testing.T) {
	a := runOf("a", cellOf(1, steady(100)...), cellOf(16, steady(100)...))
	b := runOf("b", cellOf(1, steady(200)...), cellOf(16, steady(100)...))
	b.Cells[1].Eligible = false
	wantVerdict(t, judge(t, a, b), compare.Inconclusive, "no sound measurement of 2k cold x16")
	a.Cells[1].Eligible = false
	wantVerdict(t, judge(t, a, b), compare.Better, "Not everything in 2k cold x16")
}

func TestRungsAreComparedColdAndCached(t *testing.T) {
	ladder := func(id string, cached float64) *replay.Run {
		run := runOf(id)
		run.Rungs = []*replay.Rung{{
			Size: replay.Size{TargetTokens: 8192}, Counts: replay.Counts{Attempted: 6, Valid: 6}, ColdVerified: new(true), CachedVerified: new(true),
			Cold: meter.Figures{firstOutput: figureAt(900), firstVisible: figureAt(900)}, Cached: meter.Figures{firstOutput: figureAt(cached)},
			Intervals: map[string]replay.Interval{
				"cold." + firstOutput: {Repeats: steady(900)}, "cold." + firstVisible: {Repeats: steady(900)}, "cached." + firstOutput: {Repeats: steady(cached)},
			},
		}}
		return run
	}
	wantVerdict(t, judge(t, ladder("a", 40), ladder("b", 60)), compare.Worse, "1 of 2 figures is worse: first output in 8k cached (+50.0%)")
}

func TestUnmatchedCells(t *testing.T) {
	a := gate(runOf("a", cellOf(1, 100), cellOf(4, 100)), "requests", passed)
	b, c := runOf("b", cellOf(1, 100), cellOf(8, 100)), gate(runOf("c", cellOf(16, 100)), "requests", passed)
	a.Checks[0].Group, c.Checks[0].Group = "", ""
	if got := asJSON(t, judge(t, a, b).Unmatched); got != `[{"name":"2k cold x4","only_in":"baseline"},{"name":"2k cold x8","only_in":"candidate"}]` {
		t.Error(got)
	}
	for _, label := range []string{"", "other"} {
		if _, err := compare.Runs([]*replay.Run{a, labelled(label, c)}); err == nil || !strings.Contains(err.Error(), "c (capacity) has 2k cold x16") {
			t.Errorf("with nothing in common: %v", err)
		}
	}
	got, err := compare.Runs([]*replay.Run{a, b, c})
	if err != nil {
		t.Fatal(err)
	}
	wantVerdict(t, got.Candidates[1], compare.Inconclusive, "no cell, rung or gate in common")
}

func TestWhatDiffers(t *testing.T) {
	for name, c := range map[string]struct {
		change                func(a, b *replay.Run)
		differences, warnings string
	}{
		"nothing": {func(a, b *replay.Run) {
			a.Plan.ExtraBody, b.Plan.ExtraBody = []byte(`{"a":1,"b":2}`), []byte(`{"b":2, "a":1}`)
		}, "", ""},
		"one thing elsewhere": {func(_, b *replay.Run) {
			b.Identity.URL, b.Identity.Upstream, b.Identity.Labels["quant"], b.Plan.Repeat = "http://b", "b", "fp8", 5
		}, "url quant repeat", ""},
		"an engine":  {func(_, b *replay.Run) { b.Identity.Engine, b.Identity.Version = new("vllm"), new("1") }, "engine version", ""},
		"two things": {func(_, b *replay.Run) { b.Identity.Model, b.Plan.Model, b.Plan.Thinking = new("m"), "m", "off" }, "model thinking", "several_differences"},
		"questions": {func(a, b *replay.Run) {
			a.Plan.SuiteFile, b.Plan.SuiteFile = &replay.SuiteFile{SHA256: "aa"}, &replay.SuiteFile{SHA256: "bb"}
		}, "suite_file", ""},
		"a day":   {func(_, b *replay.Run) { b.StartedAt = noon.Add(-24 * time.Hour) }, "", "drift"},
		"minutes": {func(_, b *replay.Run) { b.StartedAt = noon.Add(20 * time.Minute) }, "", ""},
		"stopped": {func(_, b *replay.Run) { b.Status = replay.StatusInterrupted }, "", "run_incomplete"},
		"starved": {func(_, b *replay.Run) { b.Warnings = []meter.Warning{{Code: "proxy_starved"}} }, "", "proxy_starved"},
	} {
		a, b := runOf("a", cellOf(1, 100)), runOf("b", cellOf(1, 100))
		c.change(a, b)
		got := judge(t, a, b)
		var names []string
		for _, d := range got.Differences {
			names = append(names, d.Name)
		}
		if strings.Join(names, " ") != c.differences || codesOf(got.Warnings) != c.warnings {
			t.Errorf("%s: got %v and %v", name, names, got.Warnings)
		}
	}
}

func TestRunsOfOneConfigurationMakeOneSide(t *testing.T) {
	a, b := labelled("old", runOf("a", cellOf(1, steady(100)...))), labelled("new", runOf("b", cellOf(1, steady(200)...)))
	got := judge(t, a, b, labelled("new", gatesOf("c", failed)), labelled("old", gatesOf("d", passed)))
	if wantVerdict(t, got, compare.Worse, "tool_call"); got.Name != "new" || strings.Join(got.RunIDs, "") != "bc" {
		t.Errorf("%+v", got.Side)
	}
	// Measured twice, it is compared with itself.
	if got := judge(t, a, labelled("old", b)); got.Name != "old (b)" || got.Verdict != compare.Better {
		t.Error(asJSON(t, got))
	}
	wantVerdict(t, judge(t, a, a), compare.Same, "within 3%")
}

func TestALadderWithOnlyTheEnginesRatesAndNoCachedTurn(t *testing.T) {
	runs := []*replay.Run{runOf("a"), runOf("b")}
	for i, run := range runs {
		run.Rungs = []*replay.Rung{{
			Counts: replay.Counts{Attempted: 1, Valid: 1}, ColdVerified: new(true),
			Cold: meter.Figures{"server.decode_tok_s": figureAt(float64(40 - 20*i))}, Cached: meter.Figures{firstOutput: {}},
		}}
	}
	runs[0].Rungs[0].Cold[decode] = figureAt(39)
	if got := judge(t, runs...); len(got.Cells) != 1 || *got.Cells[0].Figures[0].Change != -0.5 {
		t.Error(asJSON(t, got))
	}
}

package report_test

import (
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// figuresOf gives every figure that a run shows the same value.
func figuresOf(value float64) meter.Figures {
	figures := meter.Figures{}
	for name := range strings.FieldsSeq(`time_to_first_output_ms ttft_ms e2e_ms decode_tok_s chunk_gap_ms uncached_prefill_tok_s
		cached_tokens uncached_tokens unexplained_ms server.prefill_tok_s server.decode_tok_s`) {
		figures[name] = meter.Figure{N: 20, P50: &value, P95: &value, Max: &value}
	}
	return figures
}

func cellOf(concurrency int, value float64) *replay.Cell {
	return &replay.Cell{
		Size: replay.Size{TargetTokens: 2048, ActualTokens: new(2050), SizeVerified: new(true)}, Concurrency: concurrency,
		Cache: replay.CacheCold, CacheVerified: new(true), Counts: replay.Counts{Attempted: 20, Valid: 20}, Eligible: true,
		ThroughputTokS: &value, RequestsS: &value, MeanInFlight: &value, Figures: figuresOf(value),
	}
}

func rungOf(tokens int, value float64) *replay.Rung {
	return &replay.Rung{
		Size: replay.Size{TargetTokens: tokens, ActualTokens: &tokens}, Counts: replay.Counts{Attempted: 6, Valid: 6},
		Cold: figuresOf(value), Cached: figuresOf(value),
	}
}

func flat(s string) string { return strings.Join(strings.Fields(s), " ") }

func TestRunsFitThePageWithLargeFiguresAndHostileText(t *testing.T) {
	const large = 12_345_678
	hostile := "a\x1b[2J\r\nb\u202e\x07\u009b" + strings.Repeat("模型", 80)
	many, intervals := replay.Counts{Attempted: 1e7, Valid: 1e7 - 1, Failures: map[string]int{hostile: 1}}, map[string]replay.Interval{}
	for name := range strings.FieldsSeq("time_to_first_output_ms decode_tok_s throughput_tok_s") {
		for _, prefix := range []string{"", "cold.", "cached."} {
			intervals[prefix+name] = replay.Interval{Mean: large, Low: large, High: large}
		}
	}
	c, rung := cellOf(4096, large), rungOf(large, large)
	c.Size, c.Cache, c.CacheVerified, c.Rate, c.Counts, c.Eligible = rung.Size, replay.CacheShared, new(false), new(10000.0), many, false
	c.FiguresByHit, c.Intervals, rung.Counts, rung.Intervals = map[string]meter.Figures{"partial": c.Figures}, intervals, many, intervals
	run := &replay.Run{
		ID: "abcdefghijkl", Suite: replay.SuiteCapacity, Status: replay.StatusInterrupted, StartedAt: now.AddDate(-1, 0, 0), Error: &hostile,
		Identity: replay.Identity{Upstream: hostile, URL: hostile, Engine: &hostile, Version: &hostile, Model: &hostile, Labels: map[string]string{hostile: hostile}},
		Plan:     replay.Plan{Model: hostile, Concurrency: []int{1, 4096}, ExtraBody: []byte(`{"a":"` + hostile + `"}`)},
		Cells:    []*replay.Cell{c}, Rungs: []*replay.Rung{rung}, GPUs: []replay.GPUPeaks{{Name: hostile}},
		Checks: []*replay.Check{{Name: "thinking", TargetTokens: new(large), Detail: hostile}}, Warnings: []meter.Warning{{Message: hostile}},
	}
	planned := *run
	planned.Status = replay.StatusPlanned
	got := text(func(p report.Page) {
		p.Run(run)
		p.Run(&planned)
		p.Runs([]runs.Headline{runs.HeadlineOf(run)})
	})
	for line := range strings.SplitSeq(got, "\n") {
		if width := runewidth.StringWidth(line); width > 100 || strings.ContainsAny(line, "\x1b\r\x07\u009b\u202e") {
			t.Errorf("%d columns, or a control character: %q", width, line)
		}
	}
	// A table that is cut in two loses no column, and names its rows in both halves.
	if all := flat(got); strings.Count(all, "10000/s x4096 shared!") != 2 || !strings.Contains(all, "9999999/10000000") || !strings.Contains(all, "FLIGHT") || strings.Count(all, "…") > 3 {
		t.Errorf("a figure is lost in\n%s", got)
	}
}

func TestRunsNameTheirReplicaOnlyInAFleet(t *testing.T) {
	for replica, want := range map[*string]string{nil: "MODEL - run", new("gpu1-k3j6x2"): "MODEL REPLICA - run 0 - - gpu1-k3j6x2"} {
		if got := flat(text(func(p report.Page) { p.Runs([]runs.Headline{{ID: "run", Replica: replica}}) })); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatARunSays(t *testing.T) {
	needle := func(tokens int, status replay.CheckStatus) *replay.Check {
		return &replay.Check{Name: "needle", TargetTokens: &tokens, Status: status}
	}
	partial, miscounted, slow := cellOf(4, 900), cellOf(1, 100), cellOf(8, 900)
	partial.Partial, partial.Eligible, partial.ThroughputTokS, partial.Failures = true, false, nil, map[string]int{"timeout": 2}
	miscounted.Attempts, slow.SLOMet = []replay.Attempt{{WordsExact: new(true)}, {WordsExact: new(false)}, {}}, new(0.8)
	unstarted, rungs := &replay.Cell{Size: replay.Size{TargetTokens: 2048}, Cache: replay.CacheWarm, Concurrency: 16}, []*replay.Rung{rungOf(2048, 100)}
	for name, c := range map[string]struct {
		run       replay.Run
		says, not string
	}{
		"empty": {replay.Run{}, "Nothing was measured.", "Findings"},
		"failed": {replay.Run{ID: "id", Suite: "capacity", Status: replay.StatusFailed, StartedAt: now, EndedAt: new(now.Add(time.Minute)),
			Error: new("it went away"), Cells: []*replay.Cell{unstarted}}, "Run id: capacity, failed (1m0s) error it went away", "SIZE"},
		"running": {replay.Run{Progress: &replay.Progress{Step: "the 2k rung", Requests: 3, SecondsLeft: new(90.0)},
			Plan: replay.Plan{Totals: &replay.Totals{Requests: 18}}}, "the 2k rung; 3 of 18 requests, about 1m30s left", "SIZE"},
		"interrupted": {replay.Run{Cells: []*replay.Cell{cellOf(1, 100), partial, unstarted}},
			"- 2k cold x4: stopped midway, 2 timeout Not measured: 2k warm x16. Findings - With 2k cold prompts, throughput was 100 tok/s at x1", "0/0"},
		"failed check": {replay.Run{Checks: []*replay.Check{{Name: "requests", Status: replay.CheckFailed, Detail: "1 of 4; 3 timeout",
			Counts: replay.Counts{Attempted: 4, Valid: 1}}}}, "failed: 1 of 4 passed; 3 timeout", "1 of 4;"},
		"words": {replay.Run{Plan: replay.Plan{Words: 10}, Cells: []*replay.Cell{miscounted}}, "1 of 2 replies had exactly 10 words", "best"},
		"best beyond the SLO": {replay.Run{Cells: []*replay.Cell{cellOf(1, 100), slow}},
			"best throughput was 900 tok/s at x8, with first output after 900ms and 80% of attempts within the SLO", "without a throughput"},
		"the SLO":          {replay.Run{Plan: replay.Plan{SLO: replay.SLO{ITL: replay.Duration(50 * time.Millisecond)}}}, "SLO itl=50ms", "e2e"},
		"noise":            {replay.Run{Rungs: []*replay.Rung{rungs[0], rungOf(8192, 99)}}, "decode tok/s holds steady (100 to 99.0)", "falls"},
		"slowdown":         {replay.Run{Rungs: []*replay.Rung{rungs[0], rungOf(8192, 75)}}, "decode tok/s falls 25% (100 to 75.0)", "steady"},
		"needle not asked": {replay.Run{Rungs: rungs, Checks: []*replay.Check{needle(2048, replay.CheckNotRun)}}, "needle at 2k not run", "sable context"},
		"needle missed":    {replay.Run{Rungs: rungs, Checks: []*replay.Check{needle(2048, replay.CheckFailed)}}, "No needle was found", "Usable"},
		"no limit found": {replay.Run{UsableContextTokens: new(2050), Checks: []*replay.Check{needle(2048, replay.CheckPassed), needle(8192, replay.CheckNotRun)}},
			"Usable context is at least 2,050", "was not"},
		"limit found": {replay.Run{UsableContextTokens: new(2050), Checks: []*replay.Check{needle(2048, replay.CheckPassed), needle(8192, replay.CheckFailed)}},
			"was found; at 8k it was not", "at least"},
	} {
		if got := text(func(p report.Page) { p.Run(&c.run) }); !strings.Contains(flat(got), c.says) || strings.Contains(flat(got), c.not) {
			t.Errorf("%s: want %q and not %q in\n%s", name, c.says, c.not, got)
		}
	}
}

func TestNamesThatWouldBeCutAlikeShowWhereTheyDiffer(t *testing.T) {
	var all []runs.Headline
	for _, kind := range []string{"awq", "fp8"} {
		all = append(all, runs.Headline{ID: kind[:1], Name: strings.Repeat("long-", 20) + kind + strings.Repeat("-long", 20)})
	}
	if got := text(func(p report.Page) { p.Runs(all) }); !strings.Contains(got, "…awq-long") || !strings.Contains(got, "…fp8-long") {
		t.Error(got)
	}
}

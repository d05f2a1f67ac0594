package report_test

import (
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/replay"
)

// rivalOf is a run of one cell, whose throughput has these repeats.
func rivalOf(name string, status replay.CheckStatus, repeats ...float64) *replay.Run {
	c := cellOf(1, repeats[len(repeats)/2])
	c.Intervals = map[string]replay.Interval{"throughput_tok_s": {Repeats: repeats}}
	check := &replay.Check{Name: "tool_call", Group: "function", Status: status, Detail: "4 of 4"}
	if status == replay.CheckFailed {
		check.Detail = "1 of 4; 3 tool_call_failed"
	}
	return &replay.Run{
		ID: "id-" + name, Status: replay.StatusCompleted, Identity: replay.Identity{Labels: map[string]string{"configuration": name}},
		Cells: []*replay.Cell{c}, Checks: []*replay.Check{check},
	}
}

func comparedText(t *testing.T, runs ...*replay.Run) string {
	t.Helper()
	comparison, err := compare.Runs(runs)
	if err != nil {
		t.Fatal(err)
	}
	return text(func(p report.Page) {
		p.Comparison(comparison)
		p.Ranking(compare.Rank(runs))
	})
}

func TestAComparisonAndARankingReadInOrder(t *testing.T) {
	old, fast := rivalOf("old", replay.CheckPassed, 100, 100, 100), rivalOf("fast", replay.CheckFailed, 200, 200, 200)
	odd := rivalOf("odd", replay.CheckPassed, 90)
	odd.Cells[0].CacheVerified, odd.Cells[0].PrefixCacheHitMean, fast.Identity.Model = new(false), new(0.5), new("m")
	fast.Cells = append(fast.Cells, cellOf(4, 300))
	got := comparedText(t, old, fast, odd, rivalOf("near", replay.CheckPassed, 90, 99, 108))
	rest := flat(got)
	for _, want := range []string{
		"Comparing fast with old baseline old (id-old)", "What differs model - -> m",
		"tool_call: passed -> failed (1 of 4 passed; 3 tool_call_failed)",
		"2k cold x1 first output 100ms 200ms +100% - inconclusive", "throughput tok/s 100 200 +100% +100% to +100% better",
		"Only in the candidate: 2k cold x4.", "Verdict on fast: worse It fails tool_call",
		"1 check passed on both sides.", "-10.0% - not judged", "2k cold x1: no verdict: in the candidate, a cache hit of 50% is not cold.",
		"Ranking of 4 configurations", "3 fast 200 100% 200ms 200 - failed 1 gate old leads near by 1.0%, which is within noise.",
		"- odd: 2k cold x1, since a cache hit of 50% is not cold", "- fast: tool_call",
		"Overall, by throughput", "1 old 1/1 1 50%", "3 odd 0/1 0 - 4 fast",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("no %q in its place in\n%s", want, got)
		}
	}
	if got := flat(comparedText(t, fast, old)); !strings.Contains(got, "failed (1 of 4 passed; 3 tool_call_failed) -> passed") {
		t.Errorf("a mended gate in\n%s", got)
	}
}

func TestAChangeThatCouldBeChanceIsMarked(t *testing.T) {
	a, b := rivalOf("a", replay.CheckPassed, 97, 100, 103), rivalOf("b", replay.CheckPassed, 87, 90, 93)
	for clients := 2; clients <= 10; clients++ {
		c := rivalOf("", "", 99, 100, 101).Cells[0]
		c.Concurrency = clients
		a.Cells, b.Cells = append(a.Cells, c), append(b.Cells, c)
	}
	if got := flat(comparedText(t, a, b)); !strings.Contains(got, "worse?") || !strings.Contains(got, "could be chance among 10 figures") {
		t.Error(got)
	}
}

func TestComparisonsFitThePageWithLargeFiguresAndOddText(t *testing.T) {
	odd := "a\x1b[2J\r\nb\u202e\x07%s" + strings.Repeat("模型", 80)
	a, b := rivalOf(odd, replay.CheckPassed, 1e-3, 1, 1e3), rivalOf(odd+"2", replay.CheckFailed, 1e11, 1e9, 1e10)
	for _, run := range []*replay.Run{a, b} {
		run.Cells[0].Cache, run.Checks[0].Name, run.Checks[0].Detail = replay.Cache(odd), odd, odd
		run.Identity.Labels[odd], run.Identity.Command = run.ID, []string{run.ID}
	}
	got := comparedText(t, a, b)
	for line := range strings.SplitSeq(got, "\n") {
		if width := runewidth.StringWidth(line); width > 100 || strings.ContainsAny(line, "\x1b\r\x07\u202e") || strings.Contains(line, "%!") {
			t.Errorf("%d columns, or mangled text: %q", width, line)
		}
	}
}

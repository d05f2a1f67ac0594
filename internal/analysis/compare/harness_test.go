package compare_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

const (
	firstOutput  = "time_to_first_output_ms"
	firstVisible = "ttft_ms"
	decode       = "decode_tok_s"
	endToEnd     = "e2e_ms"
	throughput   = "throughput_tok_s"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// steady gives five repeats within 0.2% of a value.
func steady(value float64) []float64 {
	return []float64{value * 0.998, value * 1.002, value, value * 0.999, value * 1.001}
}

func figureAt(value float64) meter.Figure { return meter.Figure{N: 20, Mean: &value, P50: &value} }

func set(c *replay.Cell, field string, repeats ...float64) *replay.Cell {
	middle := slices.Sorted(slices.Values(repeats))[len(repeats)/2]
	if c.Figures[field] = figureAt(middle); field == throughput {
		c.ThroughputTokS = &middle
	}
	if delete(c.Intervals, field); len(repeats) > 1 {
		c.Intervals[field] = replay.Interval{Repeats: repeats}
	}
	return c
}

// cellOf is a sound cell of 2k cold prompts, with a throughput for each repeat.
func cellOf(concurrency int, repeats ...float64) *replay.Cell {
	return set(&replay.Cell{
		Size: replay.Size{TargetTokens: 2048, ActualTokens: new(2048)}, Concurrency: concurrency,
		Cache: replay.CacheCold, CacheVerified: new(true), Counts: replay.Counts{Attempted: 20, Valid: 20}, Eligible: true,
		Figures: meter.Figures{"output_tokens": figureAt(128)}, Intervals: map[string]replay.Interval{},
	}, throughput, repeats...)
}

func runOf(id string, cells ...*replay.Cell) *replay.Run {
	return &replay.Run{
		ID: id, Suite: replay.SuiteCapacity, Status: replay.StatusCompleted, StartedAt: noon, Cells: cells,
		Identity: replay.Identity{Labels: map[string]string{}},
	}
}

func labelled(configuration string, run *replay.Run) *replay.Run {
	run.Identity.Labels["configuration"] = configuration
	return run
}

func gate(run *replay.Run, name string, status replay.CheckStatus) *replay.Run {
	run.Checks = append(run.Checks, &replay.Check{Name: name, Status: status, Group: "function"})
	return run
}

func gatesOf(id string, status replay.CheckStatus) *replay.Run {
	run := gate(runOf(id), "tool_call", status)
	run.Suite = replay.SuiteGates
	return run
}

func interleave(a, b *replay.Run) {
	a.InterleavedWith, b.InterleavedWith = []string{b.ID}, []string{a.ID}
}

// judge returns the only candidate, which must also be writable as JSON.
func judge(t *testing.T, runs ...*replay.Run) compare.Candidate {
	t.Helper()
	c, err := compare.Runs(runs)
	if err != nil || len(c.Candidates) != 1 {
		t.Fatalf("%d candidates, error %v", len(c.Candidates), err)
	}
	asJSON(t, c)
	return c.Candidates[0]
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantVerdict(t *testing.T, c compare.Candidate, verdict compare.Verdict, reason string) {
	t.Helper()
	if c.Verdict != verdict || !strings.Contains(c.Reason, reason) {
		t.Errorf("got %s (%s), want %s (%s)", c.Verdict, c.Reason, verdict, reason)
	}
}

func codesOf(warnings []meter.Warning) string {
	var codes []string
	for _, w := range warnings {
		codes = append(codes, w.Code)
	}
	return strings.Join(codes, " ")
}

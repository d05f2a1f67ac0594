package exporters_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

func runOf(suite replay.Suite, cells ...*replay.Cell) *replay.Run {
	return &replay.Run{Suite: suite, Status: replay.StatusCompleted, StartedAt: began, Identity: replay.Identity{Upstream: "gpu"}, Cells: cells}
}

func cellOf(clients int, throughput *float64) *replay.Cell {
	return &replay.Cell{
		Size: replay.Size{TargetTokens: 1024}, Cache: replay.CacheCold, Concurrency: clients, ThroughputTokS: throughput,
		Figures: meter.Figures{"time_to_first_output_ms": {P50: new(250.0)}},
	}
}

func TestARunIsATraceOfItsParts(t *testing.T) {
	r, run := start(t), runOf(replay.SuiteCapacity, cellOf(2, new(80.0)))
	run.Status, run.Error, run.Identity.Labels = replay.StatusFailed, new("the engine said: secret"), map[string]string{"gpu": "h100"}
	run.Plan.Timeout = replay.Duration(time.Minute)
	run.Checks = []*replay.Check{{Name: "canary", Status: replay.CheckFailed, Counts: replay.Counts{Attempted: 4, Valid: 3}}, {Name: "thinking", Status: replay.CheckUnsupported}}
	ctx, record := r.BeginRun(t.Context(), run), served()
	for range 2 { // repeats share a span
		within := r.BeginPart(ctx, run.Cells[0])
		record.StartedAt = time.Now()
		r.begin(within, &record, "", http.Header{}).OnEnd(proxy.Conclusion{Record: &record})
	}
	r.EndRun(ctx, run)
	r.stop()

	byID, byName, parents := map[string]span{}, map[string]span{}, map[string]int{}
	for _, s := range r.spans.all() {
		byID[string(s.SpanId)], byName[s.Name] = s, s
	}
	for _, s := range byID {
		parents[byID[string(s.ParentSpanId)].GetName()+" > "+s.Name]++
	}
	equal(t, "tree", parents, map[string]int{
		" > run capacity": 1, "run capacity > cell 1k cold x2": 1, "run capacity > check canary": 1, "run capacity > check thinking": 1, "cell 1k cold x2 > chat": 2,
	})
	root, cell, check := byName["run capacity"], byName["cell 1k cold x2"], byName["check canary"]
	equal(t, "the cell's end", cell.EndTimeUnixNano, byName["chat"].EndTimeUnixNano)
	equal(t, "statuses", fmt.Sprint(root.Status.Code, cell.Status.Code, check.Status.Code), "STATUS_CODE_ERROR STATUS_CODE_UNSET STATUS_CODE_ERROR")
	equal(t, "has the engine's words", strings.Contains(root.String(), "secret"), false)
	root.want(t, attributes{"streamgauge.label.gpu": `"h100"`, "streamgauge.plan.timeout": `"1m0s"`, "streamgauge.status": `"failed"`})
	cell.want(t, attributes{"streamgauge.throughput_tok_s": "80", "streamgauge.time_to_first_output_ms.p50": "250", "streamgauge.ttft_ms.p50": ""})
	check.want(t, attributes{"gen_ai.evaluation.name": `"canary"`, "gen_ai.evaluation.score.label": `"fail"`, "gen_ai.evaluation.score.value": "0.75"})
	byName["check thinking"].want(t, attributes{"gen_ai.evaluation.score.label": ""})
	equal(t, "checks", r.values("streamgauge.run.check.passed", "streamgauge.check"), map[string]float64{"canary": 0})
}

func TestGaugesShowOnlyTheLatestRunOfEachSuite(t *testing.T) {
	r, ladder := start(t, "OTEL_TRACES_EXPORTER=none", "OTEL_METRIC_EXPORT_INTERVAL=1"), runOf(replay.SuiteContext)
	ladder.Rungs = []*replay.Rung{{Size: replay.Size{TargetTokens: 4096}, Cached: cellOf(1, nil).Figures}}
	for _, run := range []*replay.Run{runOf(replay.SuiteCapacity, cellOf(1, new(50.0))), ladder, runOf(replay.SuiteCapacity, cellOf(2, new(80.0)), cellOf(4, nil))} {
		r.EndRun(r.BeginRun(t.Context(), run), run)
		before := len(r.exports.all())
		await(t, "an export", func() bool { return len(r.exports.all()) > before+1 })
	}
	by := []string{"streamgauge.suite", "streamgauge.cell"}
	equal(t, "throughput", r.values("streamgauge.run.throughput_tokens", by...), map[string]float64{"capacity 1k cold x2": 80})
	equal(t, "first output", r.values("streamgauge.run.time_to_first_output", by...),
		map[string]float64{"capacity 1k cold x2": 0.25, "capacity 1k cold x4": 0.25, "context 4k cached": 0.25})
	equal(t, "runs", r.values("streamgauge.runs", by[0], "streamgauge.status"), map[string]float64{"capacity completed": 2, "context completed": 1})
}

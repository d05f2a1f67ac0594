package exporters

import (
	"context"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// runMetrics shows the latest run of each suite on each upstream. Keeping only
// the latest bounds the series.
type runMetrics struct {
	ended metric.Int64Counter

	mu     sync.Mutex
	latest map[[2]string]readings // by upstream and suite
}

// readings are a run's values, by metric.
type readings map[string][]reading

type reading struct {
	value  float64
	labels metric.MeasurementOption
}

const runPrefix = ownPrefix + "run."

// medianGauges are given for each cell, and for each rung cold and cached.
var medianGauges = []struct {
	name, unit, help, figure string
	scale                    float64
}{
	{"time_to_first_output", "s", "Median time to first output.", "time_to_first_output_ms", 0.001},
	{"time_to_first_visible", "s", "Median time to first visible text.", "ttft_ms", 0.001},
	{"decode_tokens", "{token}/s", "Median decode rate.", "decode_tok_s", 1},
	{"prefill_tokens", "{token}/s", "Median uncached prefill rate.", "uncached_prefill_tok_s", 1},
	{"cache_hit", "1", "Median prefix cache hit.", "prefix_cache_hit", 1},
}

func newRunMetrics(in *instruments) *runMetrics {
	m := &runMetrics{
		ended:  in.counter("streamgauge.runs", "{run}", "Runs that have ended, by status."),
		latest: map[[2]string]readings{},
	}
	gauge := func(name, unit, help string) {
		in.gauge(runPrefix+name, unit, help, func(o metric.Float64Observer) {
			m.mu.Lock()
			defer m.mu.Unlock()
			for _, run := range m.latest {
				for _, r := range run[name] {
					o.Observe(r.value, r.labels)
				}
			}
		})
	}
	for _, g := range medianGauges {
		gauge(g.name, g.unit, g.help)
	}
	gauge("throughput_tokens", "{token}/s", "A cell's output tokens over its wall time.")
	gauge("requests", "{request}/s", "A cell's valid requests over its wall time.")
	gauge("goodput_requests", "{request}/s", "A cell's requests within the SLO over its wall time.")
	gauge("usable_context_tokens", "{token}", "The largest prompt whose needle was found.")
	gauge("check.passed", "{check}", "1 if a check passed, and 0 if it failed.")
	return m
}

func (m *runMetrics) record(ctx context.Context, run *replay.Run) {
	labels := []attribute.KeyValue{keyUpstream.String(run.Identity.Upstream), keySuite.String(string(run.Suite))}
	m.ended.Add(ctx, 1, with(labels, keyStatus.String(string(run.Status))))
	labels = append(labels, semconv.GenAIRequestModel(run.Plan.Model))

	all := readings{}
	add := func(name string, value *float64, scale float64, more ...attribute.KeyValue) {
		if value != nil {
			all[name] = append(all[name], reading{*value * scale, with(labels, more...)})
		}
	}
	addMedians := func(cell string, figures meter.Figures) {
		for _, g := range medianGauges {
			add(g.name, figures[g.figure].P50, g.scale, keyCell.String(cell))
		}
	}
	for _, c := range run.Cells {
		addMedians(c.String(), c.Figures)
		add("throughput_tokens", c.ThroughputTokS, 1, keyCell.String(c.String()))
		add("requests", c.RequestsS, 1, keyCell.String(c.String()))
		add("goodput_requests", c.GoodputRequestsS, 1, keyCell.String(c.String()))
	}
	for _, r := range run.Rungs {
		addMedians(r.String()+" cold", r.Cold)
		addMedians(r.String()+" cached", r.Cached)
	}
	for _, c := range run.Checks {
		switch c.Status {
		case replay.CheckPassed:
			add("check.passed", new(1.0), 1, keyCheck.String(c.String()))
		case replay.CheckFailed:
			add("check.passed", new(0.0), 1, keyCheck.String(c.String()))
		}
	}
	if run.UsableContextTokens != nil {
		add("usable_context_tokens", new(float64(*run.UsableContextTokens)), 1)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest[[2]string{run.Identity.Upstream, string(run.Suite)}] = all
}

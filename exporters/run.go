package exporters

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

var _ replay.Observer = (*Exporter)(nil)

// runTrace is a run's open spans. It travels in the run's context.
type runTrace struct {
	root  trace.Span
	parts map[fmt.Stringer]*partTrace
}

// partTrace is a cell, rung or check. Its span ends with the run, when its
// figures are known, but takes the time of its last request.
type partTrace struct {
	span trace.Span
	mu   sync.Mutex
	last time.Time
}

type (
	runKey  struct{}
	partKey struct{}
)

// BeginRun implements [replay.Observer].
func (e *Exporter) BeginRun(ctx context.Context, run *replay.Run) context.Context {
	if e.tracer == nil {
		return ctx
	}
	ctx, root := e.tracer.Start(ctx, "run "+string(run.Suite), trace.WithTimestamp(run.StartedAt))
	return context.WithValue(ctx, runKey{}, &runTrace{root, map[fmt.Stringer]*partTrace{}})
}

// BeginPart implements [replay.Observer].
func (e *Exporter) BeginPart(ctx context.Context, part fmt.Stringer) context.Context {
	t, ok := ctx.Value(runKey{}).(*runTrace)
	if !ok {
		return ctx
	}
	if t.parts[part] == nil {
		kind := "check "
		switch part.(type) {
		case *replay.Cell:
			kind = "cell "
		case *replay.Rung:
			kind = "rung "
		}
		now := time.Now().Truncate(time.Microsecond) // as a record's start is
		_, span := e.tracer.Start(trace.ContextWithSpan(ctx, t.root), kind+part.String(), trace.WithTimestamp(now))
		t.parts[part] = &partTrace{span: span, last: now}
	}
	return context.WithValue(trace.ContextWithSpan(ctx, t.parts[part].span), partKey{}, t.parts[part])
}

func extendPart(ctx context.Context, to time.Time) {
	if p, ok := ctx.Value(partKey{}).(*partTrace); ok {
		p.mu.Lock()
		defer p.mu.Unlock()
		if to.After(p.last) {
			p.last = to
		}
	}
}

// EndRun implements [replay.Observer].
func (e *Exporter) EndRun(ctx context.Context, run *replay.Run) {
	e.runs.record(ctx, run)
	t, ok := ctx.Value(runKey{}).(*runTrace)
	if !ok {
		return
	}
	for _, c := range run.Checks {
		e.BeginPart(ctx, c) // one that judges other requests has no span yet
	}
	for part, p := range t.parts {
		describePart(p.span, part)
		p.span.End(trace.WithTimestamp(p.last))
	}

	summary := *run
	summary.Error, summary.GPUsUnavailable = nil, nil // an engine's words may quote a prompt
	t.root.SetAttributes(fieldAttributes(&summary)...)
	for key, value := range run.Identity.Labels {
		t.root.SetAttributes(attribute.String(ownPrefix+"label."+key, value))
	}
	if run.Status == replay.StatusFailed {
		t.root.SetStatus(codes.Error, string(run.Status))
	}
	t.root.End()
}

func describePart(span trace.Span, part fmt.Stringer) {
	switch p := part.(type) {
	case *replay.Cell:
		span.SetAttributes(fieldAttributes(p)...)
		span.SetAttributes(figureAttributes("", p.Figures)...)
	case *replay.Rung:
		span.SetAttributes(fieldAttributes(p)...)
		span.SetAttributes(figureAttributes("cold.", p.Cold)...)
		span.SetAttributes(figureAttributes("cached.", p.Cached)...)
	case *replay.Check:
		span.SetAttributes(fieldAttributes(p)...)
		span.SetAttributes(semconv.GenAIEvaluationName(p.Name))
		score := semconv.GenAIEvaluationScoreValue(float64(p.Valid) / float64(max(p.Attempted, 1)))
		switch p.Status {
		case replay.CheckPassed:
			span.SetAttributes(semconv.GenAIEvaluationScoreLabel("pass"), score)
		case replay.CheckFailed:
			span.SetAttributes(semconv.GenAIEvaluationScoreLabel("fail"), score)
			span.SetStatus(codes.Error, p.Detail)
		}
	}
}

// figureAttributes gives the main figures only, since a span keeps 128 attributes.
func figureAttributes(prefix string, figures meter.Figures) []attribute.KeyValue {
	var all known
	for _, name := range []string{
		"time_to_first_output_ms", "ttft_ms", "e2e_ms", "decode_tok_s", "uncached_prefill_tok_s", "chunk_gap_ms",
		"prefix_cache_hit",
	} {
		add(&all, attribute.Key(ownPrefix+prefix+name+".p50").Float64, figures[name].P50)
		add(&all, attribute.Key(ownPrefix+prefix+name+".p95").Float64, figures[name].P95)
	}
	return all
}

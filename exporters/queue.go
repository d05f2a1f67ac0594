package exporters

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

var errTooSlow = errors.New("spans come faster than the Collector takes them, so some were dropped")

// spanQueue stands on both sides of the SDK's batcher. It drops what would not
// fit before the batcher can, since the batcher tells nobody.
type spanQueue struct {
	sdktrace.SpanProcessor
	health *health
	limit  int64

	waiting    atomic.Int64 // those being sent included
	overflowed atomic.Bool  // since the last export
}

func newSpanQueue(exporter sdktrace.SpanExporter, h *health, withContent bool) *spanQueue {
	limit, err := strconv.Atoi(variable("OTEL_BSP_MAX_QUEUE_SIZE"))
	if err != nil || limit < 1 {
		limit = sdktrace.DefaultMaxQueueSize
	}
	batch, err := strconv.Atoi(variable("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"))
	if err != nil || batch < 1 {
		batch = sdktrace.DefaultMaxExportBatchSize
		if withContent {
			batch = 32 // to stay under gRPC's limit of 4 MiB
		}
	}
	q := &spanQueue{health: h, limit: int64(limit)}
	q.SpanProcessor = sdktrace.NewBatchSpanProcessor(watchedSpans{exporter, q},
		sdktrace.WithMaxQueueSize(limit), sdktrace.WithMaxExportBatchSize(min(batch, limit)))
	return q
}

// OnEnd is on a request's goroutine, so it leaves the logging to the next export.
func (q *spanQueue) OnEnd(span sdktrace.ReadOnlySpan) {
	if !span.SpanContext().IsSampled() {
		return
	}
	waiting := q.waiting.Add(1)
	if waiting <= q.limit {
		q.SpanProcessor.OnEnd(moved(span))
		return
	}
	q.waiting.Add(-1)
	q.overflowed.Store(true)
	q.health.droppedSpans.Add(1)
}

// watchedSpans keeps failures from the SDK, which would log each one.
type watchedSpans struct {
	sdktrace.SpanExporter
	queue *spanQueue
}

func (w watchedSpans) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := w.SpanExporter.ExportSpans(ctx, spans)
	w.queue.waiting.Add(-int64(len(spans)))
	overflowed := w.queue.overflowed.Swap(false)
	if overflowed && err == nil {
		err = errTooSlow
	}
	w.queue.health.report(signalTraces, err)
	return nil
}

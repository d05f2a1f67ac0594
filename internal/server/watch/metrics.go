package watch

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/streamgauge/streamgauge/internal/engine"
)

// Instrument exports each engine's latest load, under names that are the same for every kind.
func (w *Watcher) Instrument(meter metric.Meter) error {
	gauge := func(name, unit, help string, read func(*engine.Sample) *float64) error {
		_, err := meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(help),
			metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
				for _, e := range w.Engines() {
					if e.Sample != nil && read(e.Sample) != nil {
						upstream := attribute.String("streamgauge.upstream", e.Upstream)
						o.Observe(*read(e.Sample), metric.WithAttributes(upstream))
					}
				}
				return nil
			}))
		return err
	}
	return errors.Join(
		gauge("streamgauge.engine.running", "{request}", "Requests that the engine says it is running.",
			func(s *engine.Sample) *float64 { return s.Running }),
		gauge("streamgauge.engine.waiting", "{request}", "Requests that the engine says are waiting.",
			func(s *engine.Sample) *float64 { return s.Waiting }),
		gauge("streamgauge.engine.kv_use", "1", "The share of the engine's KV cache in use.",
			func(s *engine.Sample) *float64 { return s.KVUse }),
	)
}

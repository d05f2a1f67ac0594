package exporters

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// health counts failed exports, and logs once when they begin and once when they end.
type health struct {
	log *slog.Logger

	mu       sync.Mutex
	failing  map[signal]bool
	failures map[signal]int64
}

func (h *health) report(s signal, err error) {
	h.mu.Lock()
	if h.failing == nil {
		h.failing, h.failures = map[signal]bool{}, map[signal]int64{}
	}
	before := len(h.failing)
	if delete(h.failing, s); err != nil {
		h.failing[s] = true
		h.failures[s]++
	}
	after := len(h.failing)
	h.mu.Unlock()

	if before == 0 && after > 0 {
		h.log.Warn("cannot export "+string(s)+" to OpenTelemetry; traffic is unaffected, and export resumes by itself. "+
			"Check OTEL_EXPORTER_OTLP_ENDPOINT, and that OTEL_EXPORTER_OTLP_PROTOCOL is grpc for port 4317",
			"error", fmt.Sprintf("%.300s", err))
	} else if before > 0 && after == 0 {
		h.log.Info("exporting to OpenTelemetry again")
	}
}

func (h *health) observe(in *instruments, dropped func() (store, meter int64)) {
	in.total("streamgauge.export.failures", "{export}", "OTLP exports that failed.", func(o metric.Int64Observer) {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, s := range []signal{signalTraces, signalMetrics} {
			o.Observe(h.failures[s], metric.WithAttributes(attribute.String("streamgauge.signal", string(s))))
		}
	})
	if dropped == nil {
		return
	}
	in.total("streamgauge.records.dropped", "{record}", "Requests that were served but have no stored record.", func(o metric.Int64Observer) {
		store, meter := dropped()
		o.Observe(store, metric.WithAttributes(keyLostBy.String("store")))
		o.Observe(meter, metric.WithAttributes(keyLostBy.String("meter")))
	})
}

// The watched exporters return no error, since the SDK would log each one.

type watchedSpans struct {
	sdktrace.SpanExporter
	health *health
}

func (w watchedSpans) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	w.health.report(signalTraces, w.SpanExporter.ExportSpans(ctx, spans))
	return nil
}

type watchedMetrics struct {
	sdkmetric.Exporter
	health *health
}

func (w watchedMetrics) Export(ctx context.Context, metrics *metricdata.ResourceMetrics) error {
	w.health.report(signalMetrics, w.Exporter.Export(ctx, metrics))
	return nil
}

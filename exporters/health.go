package exporters

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// health counts failed exports, and logs once when they begin and once when they end.
type health struct {
	log          *slog.Logger
	droppedSpans atomic.Int64

	mu       sync.Mutex
	failing  map[signal]bool
	failures map[signal]int64
}

func (h *health) report(s signal, err error) {
	h.mu.Lock()
	if h.failing == nil {
		h.failing = map[signal]bool{}
		h.failures = map[signal]int64{}
	}
	before := len(h.failing)
	delete(h.failing, s)
	if err != nil {
		h.failing[s] = true
		if !errors.Is(err, errTooSlow) {
			h.failures[s]++
		}
	}
	after := len(h.failing)
	h.mu.Unlock()

	if before == 0 && after > 0 {
		problem := "cannot export " + string(s) + " to OpenTelemetry; " +
			"traffic is unaffected, and export resumes by itself. "
		h.log.Warn(problem+adviceFor(s, err), "error", fmt.Sprintf("%.300s", s.secrets().Hide(err.Error())))
	} else if before > 0 && after == 0 {
		h.log.Info("exporting to OpenTelemetry again")
	}
}

func adviceFor(s signal, err error) string {
	if errors.Is(err, errTooSlow) {
		return "Raise OTEL_BSP_MAX_QUEUE_SIZE, or send fewer with OTEL_TRACES_SAMPLER"
	}
	advice := "Check OTEL_EXPORTER_OTLP_ENDPOINT, and that OTEL_EXPORTER_OTLP_PROTOCOL is grpc for port 4317"
	if s == signalMetrics {
		advice += ". If the backend takes only traces, set OTEL_METRICS_EXPORTER=none"
	}
	return advice
}

func (h *health) unusable(s signal, err error) {
	h.log.Warn("the OTEL_EXPORTER_OTLP_* variables cannot be obeyed, so no "+string(s)+" are sent", "error", err)
}

func (h *health) observe(in *instruments, dropped func() (store, meter int64)) {
	in.total("streamgauge.export.failures", "{export}", "OTLP exports that failed.", func(o metric.Int64Observer) {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, s := range []signal{signalTraces, signalMetrics} {
			o.Observe(h.failures[s], metric.WithAttributes(attribute.String("streamgauge.signal", string(s))))
		}
	})
	in.total("streamgauge.spans.dropped", "{span}", "Spans that found the export queue full.",
		func(o metric.Int64Observer) { o.Observe(h.droppedSpans.Load()) })
	if dropped == nil {
		return
	}
	const help = "Requests that were served but have no stored record."
	in.total("streamgauge.records.dropped", "{record}", help, func(o metric.Int64Observer) {
		store, meter := dropped()
		o.Observe(store, metric.WithAttributes(keyLostBy.String("store")))
		o.Observe(meter, metric.WithAttributes(keyLostBy.String("meter")))
	})
}

// watchedMetrics keeps failures from the SDK, which would log each one.
type watchedMetrics struct {
	sdkmetric.Exporter
	health *health
}

func (w watchedMetrics) Export(ctx context.Context, metrics *metricdata.ResourceMetrics) error {
	err := w.Exporter.Export(ctx, metrics)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err() // a shutdown cut it short, and sends its own
	}
	w.health.report(signalMetrics, err)
	return nil
}

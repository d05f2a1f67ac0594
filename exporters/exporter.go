// Package exporters gives requests and runs to OpenTelemetry and Prometheus. The
// standard OTEL_* variables configure it, and it sends nothing until one of them
// names an endpoint.
//
// docs/observability.md lists every span, attribute and metric.
package exporters

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/otlptranslator"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

const scopeName = "github.com/streamgauge/streamgauge"

// Config is what the environment does not say. The zero value works.
type Config struct {
	Version string
	// Logger hears of settings that are ignored, and of export stopping and resuming.
	Logger *slog.Logger
	// Dropped counts the requests that have no stored record, by what lost them.
	Dropped func() (store, meter int64)
	// ExplainSkipped counts the requests that came too fast to be explained, or were too much to read.
	ExplainSkipped func() int64
	// Breakdown gives the milliseconds of a request by what they went to, for its span.
	Breakdown func(*meter.Record) map[string]float64
}

// Exporter is safe for concurrent use. Give its Observe to a proxy, and itself
// to a run as the observer.
type Exporter struct {
	settings settings
	health   *health
	handler  http.Handler
	// config is a pointer, so that an Exporter can be compared.
	config *Config

	meters  *sdkmetric.MeterProvider
	metrics *requestMetrics
	runs    *runMetrics

	// These are nil unless traces are exported.
	traces     *sdktrace.TracerProvider
	tracer     trace.Tracer
	propagator propagation.TextMapPropagator
}

// New reads the environment. It makes no connection. Shut the exporter down when done.
func New(ctx context.Context, config Config) (*Exporter, error) {
	log := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	e := &Exporter{settings: readSettings(log), health: &health{log: log}, config: &config}
	// A malformed OTEL_RESOURCE_ATTRIBUTES still gives the rest.
	identity, err := resource.New(ctx, resource.WithAttributes(
		semconv.ServiceName("streamgauge"), semconv.ServiceVersion(config.Version),
		semconv.ServiceInstanceID(strings.ToLower(rand.Text())),
	), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		log.Warn("part of OTEL_RESOURCE_ATTRIBUTES is ignored: write it like team=ml,zone=lab")
	}
	if err := e.startMetrics(ctx, identity, config); err != nil {
		return nil, err
	}
	if e.settings.traces != nil {
		e.startTraces(ctx, identity, config.Version)
	}
	return e, nil
}

func (e *Exporter) startTraces(ctx context.Context, identity *resource.Resource, version string) {
	exporter, err := e.settings.traces.spanExporter(ctx)
	if err != nil {
		e.health.unusable(signalTraces, err)
		return
	}
	queue := newSpanQueue(exporter, e.health, e.settings.contentBytes > 0)
	e.traces = sdktrace.NewTracerProvider(sdktrace.WithResource(identity), sdktrace.WithSpanProcessor(queue))
	e.tracer = e.traces.Tracer(scopeName, trace.WithInstrumentationVersion(version))
	e.propagator = e.settings.propagator
}

func (e *Exporter) startMetrics(ctx context.Context, identity *resource.Resource, config Config) error {
	gaps := newGapHistogram(e.settings.conventions)
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scraped, err := otelprometheus.New(
		otelprometheus.WithRegisterer(registry),
		otelprometheus.WithProducer(gaps),
		otelprometheus.WithoutScopeInfo(),
		otelprometheus.WithTranslationStrategy(otlptranslator.UnderscoreEscapingWithSuffixes),
	)
	if err != nil {
		return err
	}
	e.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		EnableOpenMetrics: true,
		ErrorHandling:     promhttp.ContinueOnError,
	})
	options := []sdkmetric.Option{sdkmetric.WithResource(identity), sdkmetric.WithReader(scraped)}
	if e.settings.metrics != nil {
		if exporter, err := e.settings.metrics.metricExporter(ctx); err != nil {
			e.health.unusable(signalMetrics, err)
		} else {
			sent := sdkmetric.NewPeriodicReader(watchedMetrics{exporter, e.health}, sdkmetric.WithProducer(gaps))
			options = append(options, sdkmetric.WithReader(sent))
		}
	}
	e.meters = sdkmetric.NewMeterProvider(options...)
	instruments := &instruments{meter: e.meters.Meter(scopeName)}
	e.metrics = newRequestMetrics(instruments, e.settings.conventions, gaps)
	e.runs = newRunMetrics(instruments)
	e.health.observe(instruments, config.Dropped)
	if config.ExplainSkipped != nil {
		instruments.total("streamgauge.explain.skipped", "{request}",
			"Requests that came too fast to be explained, or were too much to read.",
			func(o metric.Int64Observer) { o.Observe(config.ExplainSkipped()) })
	}
	return instruments.err
}

// Meter makes further instruments, which are exported with the rest.
func (e *Exporter) Meter() metric.Meter { return e.meters.Meter(scopeName) }

// Observe is for [proxy.Config]. It makes no call for a chunk.
func (e *Exporter) Observe(ctx context.Context, o *proxy.Observation) {
	target := targetOf(o)
	var endSpan func(proxy.Conclusion)
	if e.tracer != nil {
		ctx, endSpan = e.startSpan(ctx, o, target)
	}
	ctx = context.WithoutCancel(ctx) // a client that leaves is still counted
	endMetrics := e.metrics.begin(ctx, target)
	o.OnEnd = func(c proxy.Conclusion) {
		endMetrics(c)
		if endSpan != nil {
			endSpan(c)
		}
	}
}

// Handler serves the metrics to Prometheus.
func (e *Exporter) Handler() http.Handler { return e.handler }

// PrometheusAddress is where the environment asks for a port with only the
// metrics, or empty.
func (e *Exporter) PrometheusAddress() string { return e.settings.prometheusAddress }

// Shutdown sends what is left of both signals, until ctx ends. What cannot be
// sent is logged.
func (e *Exporter) Shutdown(ctx context.Context) {
	var flushing sync.WaitGroup
	flush := func(s signal, shutdown func(context.Context) error) {
		flushing.Go(func() {
			if err := shutdown(ctx); err != nil {
				e.health.report(s, err)
			}
		})
	}
	flush(signalMetrics, e.meters.Shutdown)
	if e.traces != nil {
		flush(signalTraces, e.traces.Shutdown)
	}
	done := make(chan struct{})
	go func() {
		flushing.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(time.Second): // a log that nobody reads must not hold up the stop
		}
	}
}

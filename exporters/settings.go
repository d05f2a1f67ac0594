package exporters

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// settings are the standard variables that the SDK leaves to its user. One that
// cannot be obeyed is logged and ignored: it may be meant for another program
// in the same environment, and must not keep the proxy from starting.
type settings struct {
	traces, metrics   *destination // nil if the signal is not sent
	prometheusAddress string
	propagator        propagation.TextMapPropagator
	names             clientNames
	captureContent    bool
}

type signal string

const (
	signalTraces  signal = "traces"
	signalMetrics signal = "metrics"
)

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func keywords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(variable(name)), func(r rune) bool { return r == ',' || r == ' ' })
}

func readSettings(log *slog.Logger) settings {
	s := settings{names: releasedNames}
	if slices.Contains(keywords("OTEL_SEMCONV_STABILITY_OPT_IN"), "gen_ai_latest_experimental") {
		s.names = latestNames
	}
	if strings.EqualFold(variable("OTEL_SDK_DISABLED"), "true") {
		return s
	}
	routeSDKLog(log)
	if variable("OTEL_CONFIG_FILE") != "" {
		log.Warn("OTEL_CONFIG_FILE is not supported: use the other OTEL_* variables")
	}
	s.traces, s.metrics = readDestination(signalTraces, log), readDestination(signalMetrics, log)
	if slices.Contains(keywords("OTEL_METRICS_EXPORTER"), "prometheus") {
		s.prometheusAddress = net.JoinHostPort(cmp.Or(variable("OTEL_EXPORTER_PROMETHEUS_HOST"), "localhost"),
			cmp.Or(variable("OTEL_EXPORTER_PROMETHEUS_PORT"), "9464"))
	}
	if s.traces != nil {
		s.propagator, s.captureContent = readPropagator(log), readCapture(log)
	}
	return s
}

func readDestination(s signal, log *slog.Logger) *destination {
	upper := strings.ToUpper(string(s))
	choice := "OTEL_" + upper + "_EXPORTER"
	chosen := keywords(choice)
	for _, name := range chosen {
		if name != "otlp" && name != "none" && (name != "prometheus" || s != signalMetrics) {
			log.Warn(choice+" names an exporter that is not supported: use otlp or none", "exporter", name)
		}
	}
	own := variable("OTEL_EXPORTER_OTLP_" + upper + "_ENDPOINT")
	endpoint := cmp.Or(own, variable("OTEL_EXPORTER_OTLP_ENDPOINT"))
	if len(chosen) > 0 && (!slices.Contains(chosen, "otlp") || slices.Contains(chosen, "none")) {
		return nil
	} else if endpoint == "" {
		if len(chosen) > 0 {
			log.Warn(choice + " is otlp, but nothing is sent until OTEL_EXPORTER_OTLP_ENDPOINT is set")
		}
		return nil
	}

	d := &destination{}
	protocol := strings.ToLower(cmp.Or(variable("OTEL_EXPORTER_OTLP_"+upper+"_PROTOCOL"), variable("OTEL_EXPORTER_OTLP_PROTOCOL")))
	if d.grpc = protocol == "grpc"; !d.grpc && !slices.Contains([]string{"", "http/protobuf", "http/json"}, protocol) {
		log.Warn("the OTLP protocol is not grpc, http/protobuf or http/json, so "+string(s)+" use http/protobuf", "protocol", protocol)
	}
	// The SDK takes "collector:4317" for a URL without a host.
	if !strings.Contains(endpoint, "://") {
		endpoint = "http://" + endpoint
		insecure := cmp.Or(variable("OTEL_EXPORTER_OTLP_"+upper+"_INSECURE"), variable("OTEL_EXPORTER_OTLP_INSECURE"))
		if strings.EqualFold(insecure, "false") || strings.HasSuffix(endpoint, ":443") {
			endpoint = "https" + strings.TrimPrefix(endpoint, "http")
		}
		if d.url = endpoint; own == "" && !d.grpc {
			d.url = strings.TrimSuffix(endpoint, "/") + "/v1/" + string(s)
		}
	}
	if u, err := url.Parse(endpoint); err != nil || (u.Host == "" && u.Scheme != "unix") {
		log.Warn("the OTLP endpoint is not a URL like http://collector:4318, so no " + string(s) + " are sent")
		return nil
	}
	return d
}

func readPropagator(log *slog.Logger) propagation.TextMapPropagator {
	if names := keywords("OTEL_PROPAGATORS"); len(names) > 0 {
		propagator, err := autoprop.TextMapPropagator(names...)
		if err != nil {
			log.Warn("part of OTEL_PROPAGATORS is ignored", "error", err)
		}
		if propagator != nil {
			return propagator
		}
	}
	return propagation.TraceContext{} // baggage passes through as any header does
}

func readCapture(log *slog.Logger) bool {
	const name = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
	switch strings.ToUpper(variable(name)) {
	case "SPAN_ONLY", "SPAN_AND_EVENT", "TRUE":
		log.Warn("prompts and answers are exported with spans, as " + name + " asks")
		return true
	case "", "NO_CONTENT", "FALSE":
	default:
		log.Warn(name + " is ignored: only spans can carry content, so use SPAN_ONLY or NO_CONTENT")
	}
	return false
}

// batching keeps a batch of spans with content under gRPC's limit of 4 MiB.
func (s settings) batching() []sdktrace.BatchSpanProcessorOption {
	if s.captureContent && variable("OTEL_BSP_MAX_EXPORT_BATCH_SIZE") == "" {
		return []sdktrace.BatchSpanProcessorOption{sdktrace.WithMaxExportBatchSize(32)}
	}
	return nil
}

// routeSDKLog gives the SDK's own messages to log, as OTEL_LOG_LEVEL asks.
func routeSDKLog(log *slog.Logger) {
	// The SDK's warnings have verbosity 1, its information 4 and its debugging 8.
	least, ok := map[string]slog.Level{"warn": -1, "info": -4, "debug": -8}[strings.ToLower(variable("OTEL_LOG_LEVEL"))]
	if !ok {
		least = slog.LevelError
	}
	otel.SetLogger(logr.FromSlogHandler(sdkLog{log.Handler(), least}))
}

// sdkLog passes on only a message's words: its values may be headers with keys.
type sdkLog struct {
	slog.Handler
	least slog.Level
}

func (l sdkLog) Enabled(_ context.Context, level slog.Level) bool { return level >= l.least }

func (l sdkLog) Handle(ctx context.Context, r slog.Record) error {
	// readDestination has dealt with the endpoint.
	if r.Message == "parse url" {
		return nil
	}
	return l.Handler.Handle(ctx, slog.NewRecord(r.Time, max(r.Level, slog.LevelInfo), "OpenTelemetry: "+r.Message, 0))
}

package exporters

import (
	"cmp"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/streamgauge/streamgauge/internal/input/secret"
)

// settings are the standard variables that the SDK leaves to its user. One that
// cannot be obeyed is logged and ignored: it may be meant for another program
// in the same environment, and must not keep the proxy from starting.
type settings struct {
	traces, metrics   *destination // nil if the signal is not sent
	prometheusAddress string
	propagator        propagation.TextMapPropagator
	conventions       conventions
	contentBytes      int // the most in one attribute, or 0 if content is not captured
}

type signal string

const (
	signalTraces  signal = "traces"
	signalMetrics signal = "metrics"
)

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// option reads a signal's own form of an OTLP variable, or else the general one.
func (s signal) option(name string) string {
	own := variable("OTEL_EXPORTER_OTLP_" + strings.ToUpper(string(s)) + "_" + name)
	return cmp.Or(own, variable("OTEL_EXPORTER_OTLP_"+name))
}

// secrets are the values of a signal's headers, which a backend's error may quote.
func (s signal) secrets() secret.Given {
	var values []string
	for header := range strings.SplitSeq(s.option("HEADERS"), ",") {
		_, value, _ := strings.Cut(header, "=")
		plain, _ := url.PathUnescape(value) // the SDK leaves out one that has no plain form
		values = append(values, strings.Fields(plain)...)
	}
	return secret.NewGiven(values...).Distinctive()
}

func keywords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(variable(name)), func(r rune) bool { return r == ',' || r == ' ' })
}

func readSettings(log *slog.Logger) settings {
	s := settings{conventions: coreConventions}
	if slices.Contains(keywords("OTEL_SEMCONV_STABILITY_OPT_IN"), "gen_ai_latest_experimental") {
		s.conventions = genAIConventions
	}
	if strings.EqualFold(variable("OTEL_SDK_DISABLED"), "true") {
		return s
	}
	if variable("OTEL_CONFIG_FILE") != "" {
		log.Warn("OTEL_CONFIG_FILE is not supported: use the other OTEL_* variables")
	}
	s.traces = readDestination(signalTraces, log)
	s.metrics = readDestination(signalMetrics, log)
	if slices.Contains(keywords("OTEL_METRICS_EXPORTER"), "prometheus") {
		s.prometheusAddress = net.JoinHostPort(cmp.Or(variable("OTEL_EXPORTER_PROMETHEUS_HOST"), "localhost"),
			cmp.Or(variable("OTEL_EXPORTER_PROMETHEUS_PORT"), "9464"))
	}
	if s.traces != nil {
		s.propagator = readPropagator(log)
		if readCapture(log) {
			s.contentBytes = maxContentBytes
		}
		// The SDK would cut the JSON at this limit.
		if limit := sdktrace.NewSpanLimits().AttributeValueLengthLimit; limit >= 0 {
			s.contentBytes = min(s.contentBytes, limit)
		}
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
	}
	if endpoint == "" {
		if len(chosen) > 0 {
			log.Warn(choice + " is otlp, but nothing is sent until OTEL_EXPORTER_OTLP_ENDPOINT is set")
		}
		return nil
	}

	d := &destination{}
	protocol := strings.ToLower(s.option("PROTOCOL"))
	d.grpc = protocol == "grpc"
	if !d.grpc && !slices.Contains([]string{"", "http/protobuf", "http/json"}, protocol) {
		log.Warn("the OTLP protocol is not grpc, http/protobuf or http/json, so "+string(s)+" use http/protobuf",
			"protocol", protocol)
	}
	// The SDK takes "collector:4317" for a URL without a host.
	if !strings.Contains(endpoint, "://") {
		endpoint = s.schemeFor(endpoint) + endpoint
		d.url = endpoint
		if own == "" && !d.grpc {
			d.url = strings.TrimSuffix(endpoint, "/") + "/v1/" + string(s)
		}
	}
	if u, err := url.Parse(endpoint); err != nil || (u.Host == "" && u.Scheme != "unix") {
		log.Warn("the OTLP endpoint is not a URL like http://collector:4318, so no " + string(s) + " are sent")
		return nil
	}
	return d
}

// schemeFor chooses plain HTTP only for what looks like a Collector's own port,
// since the headers may hold a key.
func (s signal) schemeFor(endpoint string) string {
	host, _, _ := strings.Cut(endpoint, "/")
	_, port, _ := net.SplitHostPort(host)
	insecure, err := strconv.ParseBool(s.option("INSECURE"))
	if err != nil {
		insecure = port != "" && port != "443" && s.option("CERTIFICATE") == "" && s.option("CLIENT_CERTIFICATE") == ""
	}
	if insecure {
		return "http://"
	}
	return "https://"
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

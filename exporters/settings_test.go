package exporters_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestVariablesChooseWhatGoesWhere(t *testing.T) {
	const (
		traces, metrics = "x-protobuf /v1/traces", "x-protobuf /v1/metrics"
		both, grpc      = metrics + "," + traces, "grpc MetricsService/Export,grpc TraceService/Export"
	)
	// An underscore stands for OTEL_EXPORTER_OTLP_.
	for variables, want := range map[string]struct{ calls, log, port string }{
		"":                        {calls: both},
		"_ENDPOINT=":              {},
		"_ENDPOINT=$HOST":         {calls: both},
		"_ENDPOINT=$HOST/base/":   {calls: "x-protobuf /base/v1/metrics,x-protobuf /base/v1/traces"},
		"_ENDPOINT=http://$HOST/": {calls: both},
		"_ENDPOINT=http://":       {log: "not a URL"},
		"_ENDPOINT= _TRACES_ENDPOINT=http://$HOST/own":  {calls: "x-protobuf /own"},
		"_ENDPOINT= _METRICS_ENDPOINT=$HOST/my-metrics": {calls: "x-protobuf /my-metrics"},

		"_PROTOCOL=grpc":                                 {calls: grpc},
		"_PROTOCOL=grpc _ENDPOINT=$HOST":                 {calls: grpc},
		"_TRACES_PROTOCOL=grpc":                          {calls: "grpc TraceService/Export," + metrics},
		"_PROTOCOL=grpc _METRICS_PROTOCOL=http/protobuf": {calls: "grpc TraceService/Export," + metrics},
		"_PROTOCOL=http/json":                            {calls: "json /v1/traces," + metrics},
		"_PROTOCOL=pigeon":                               {calls: both, log: "use http/protobuf"},

		"_CERTIFICATE=$CERT _ENDPOINT=https://$HOST":        {calls: both},
		"_CERTIFICATE=$CERT _ENDPOINT=$HOST":                {calls: both},
		"_CERTIFICATE=$CERT _ENDPOINT=$HOST _PROTOCOL=grpc": {calls: grpc},
		"_CERTIFICATE=$CERT":                                {log: "cannot be obeyed"},
		"_INSECURE=false _ENDPOINT=$HOST":                   {log: "HTTPS client"},

		"OTEL_TRACES_EXPORTER=none":            {calls: metrics},
		"OTEL_METRICS_EXPORTER=none":           {calls: traces},
		"OTEL_TRACES_EXPORTER=zipkin":          {calls: metrics, log: "not supported"},
		"OTEL_TRACES_EXPORTER=otlp _ENDPOINT=": {log: "nothing is sent until"},
		"OTEL_METRICS_EXPORTER=prometheus":     {calls: traces, port: "localhost:9464"},
		"OTEL_METRICS_EXPORTER=otlp,prometheus OTEL_EXPORTER_PROMETHEUS_HOST=::1 OTEL_EXPORTER_PROMETHEUS_PORT=7": {calls: both, port: "[::1]:7"},
		"OTEL_SDK_DISABLED=TRUE OTEL_METRICS_EXPORTER=otlp,prometheus":                                            {},

		"OTEL_TRACES_SAMPLER=always_off":           {calls: metrics},
		"OTEL_TRACES_SAMPLER=sometimes":            {calls: both, log: "unsupported sampler"},
		"OTEL_RESOURCE_ATTRIBUTES=team":            {calls: both, log: "OTEL_RESOURCE_ATTRIBUTES is ignored"},
		"OTEL_PROPAGATORS=pigeon":                  {calls: both, log: "OTEL_PROPAGATORS is ignored"},
		"OTEL_CONFIG_FILE=otel.yaml":               {calls: both, log: "not supported"},
		"OTEL_BSP_MAX_QUEUE_SIZE=-1":               {calls: both},
		"OTEL_LOG_LEVEL=debug _HEADERS=key=secret": {calls: both, log: "OpenTelemetry: exporting spans"},
		"_HEADERS=secret":                          {calls: both, log: "parse headers"},
		capture + "EVENT_ONLY":                     {calls: both, log: "only spans can carry content"},
	} {
		t.Run(variables, func(t *testing.T) {
			r := start(t, strings.Fields(strings.ReplaceAll(" "+variables, " _", " OTEL_EXPORTER_OTLP_"))...)
			r.send(served())
			if !strings.Contains(r.scrape(), "streamgauge_requests_total{") {
				t.Error("/metrics lacks the request")
			}
			r.stop()
			equal(t, "calls", strings.Join(slices.Sorted(slices.Values(r.calls.all())), ","), want.calls)
			equal(t, "port", r.PrometheusAddress(), want.port)
			if log := r.log.String(); !strings.Contains(log, want.log) || (want.log == "" && log != "") || strings.Contains(log, "secret") {
				t.Errorf("want %q in the log:\n%s", want.log, log)
			}
		})
	}
}

func TestTheResourceAndHeadersArrive(t *testing.T) {
	r := start(t)
	r.send(served())
	r.onlySpan().resource.want(t, attributes{"service.name": `"streamgauge"`, "service.version": `"v1.2.3"`})
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		r := start(t, "OTEL_SERVICE_NAME=mine", "OTEL_RESOURCE_ATTRIBUTES=team=ml",
			"OTEL_EXPORTER_OTLP_HEADERS=Authorization=Basic%20a2V5==", "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)
		r.send(served())
		r.onlySpan().resource.want(t, attributes{"service.name": `"mine"`, "team": `"ml"`})
		for _, header := range r.headers.all() {
			equal(t, "Authorization", header.Get("Authorization"), "Basic a2V5==")
		}
	}
}

func TestPropagation(t *testing.T) {
	const trace, caller = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	const w3c = "00-" + trace + "-%s-01"
	for name, c := range map[string]struct {
		variable, header, format string
		joins                    bool
	}{
		"default": {"", "Traceparent", w3c, true},
		"b3":      {"OTEL_PROPAGATORS=b3,baggage", "B3", trace + "-%s-1", true},
		"jaeger":  {"OTEL_PROPAGATORS=jaeger", "Uber-Trace-Id", trace + ":%s:0:1", true},
		"none":    {"OTEL_PROPAGATORS=none", "Traceparent", w3c, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, c.variable)
			toEngine, s, parent := r.send(served(), c.header, fmt.Sprintf(c.format, caller)), r.onlySpan(), caller
			equal(t, "joined", fmt.Sprintf("%x %x", s.TraceId, s.ParentSpanId) == trace+" "+caller, c.joins)
			if c.joins {
				parent = fmt.Sprintf("%x", s.SpanId)
			}
			equal(t, "the engine's header", toEngine.Get(c.header), fmt.Sprintf(c.format, parent))
			s.want(t, attributes{"streamgauge.trace_id": fmt.Sprintf(`"%x"`, s.TraceId)})
		})
	}
	t.Run("no export", func(t *testing.T) {
		sent := fmt.Sprintf(w3c, caller)
		equal(t, "the engine's header", start(t, "OTEL_TRACES_EXPORTER=none").send(served(), "Traceparent", sent).Get("Traceparent"), sent)
	})
	t.Run("unsampled", func(t *testing.T) {
		r := start(t)
		r.send(served(), "Traceparent", "00-"+trace+"-"+caller+"-00")
		equal(t, "requests", r.values("streamgauge.requests")[""], 1)
		equal(t, "spans", len(r.spans.all()), 0)
	})
}

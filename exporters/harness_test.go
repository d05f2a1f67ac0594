package exporters_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metricservice "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	traceservice "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	metricpb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/streamgauge/streamgauge/exporters"
	"github.com/streamgauge/streamgauge/internal/server/otellog"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

const (
	capture     = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="
	latestNames = "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000v\nwant %.2000v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// list is a slice for several goroutines.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

type logLines struct{ list[string] }

func (l *logLines) Write(p []byte) (int, error) {
	l.add(string(p))
	return len(p), nil
}

func (l *logLines) String() string { return strings.Join(l.all(), "") }

// attributes holds values as Go writes them, so that a string is quoted and a number is not.
type attributes map[string]string

func show(v *commonpb.AnyValue) string {
	switch v := v.Value.(type) {
	case *commonpb.AnyValue_StringValue:
		return fmt.Sprintf("%q", v.StringValue)
	case *commonpb.AnyValue_IntValue:
		return fmt.Sprint(v.IntValue)
	case *commonpb.AnyValue_DoubleValue:
		return fmt.Sprint(v.DoubleValue)
	case *commonpb.AnyValue_BoolValue:
		return fmt.Sprint(v.BoolValue)
	case *commonpb.AnyValue_KvlistValue:
		return fmt.Sprint(attributesOf(v.KvlistValue.Values))
	}
	var items []string
	for _, item := range v.GetArrayValue().GetValues() {
		items = append(items, show(item))
	}
	return fmt.Sprint(items)
}

func attributesOf(pairs []*commonpb.KeyValue) attributes {
	all := attributes{}
	for _, pair := range pairs {
		all[pair.Key] = show(pair.Value)
	}
	return all
}

// want takes an empty value for an attribute that must be absent.
func (a attributes) want(t *testing.T, wanted attributes) {
	t.Helper()
	for key, want := range wanted {
		equal(t, key, a[key], want)
	}
}

type span struct {
	*tracepb.Span
	attributes
	resource attributes
}

// point is one series of a metric. A histogram's value is its sum.
type point struct {
	attributes
	name      string
	value     float64
	histogram *metricpb.HistogramDataPoint
}

// collector takes OTLP over HTTP and gRPC on one port.
type collector struct {
	server *httptest.Server
	// calls has each request's transport and path.
	calls   list[string]
	headers list[http.Header]
	spans   list[span]
	exports list[[]point]
	hasHeld atomic.Bool

	mu       sync.Mutex
	refusing bool
	held     chan struct{} // nil unless requests wait for it
}

func (c *collector) listen(t testing.TB, address string, secure bool) {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	c.server = &httptest.Server{Listener: must(net.Listen("tcp", address)), Config: &http.Server{Handler: c, Protocols: protocols}}
	if secure {
		c.server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		c.server.StartTLS()
	} else {
		c.server.Start()
	}
	server := c.server
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
}

func (c *collector) misbehave(refusing bool, held chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusing, c.held = refusing, held
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	transport := strings.TrimPrefix(r.Header.Get("Content-Type"), "application/")
	c.calls.add(transport + " " + r.URL.Path[strings.LastIndex(r.URL.Path, ".")+1:])
	c.headers.add(r.Header)
	c.mu.Lock()
	refusing, held := c.refusing, c.held
	c.mu.Unlock()
	if held != nil {
		c.hasHeld.Store(true)
		select {
		case <-held:
		case <-r.Context().Done():
			return
		}
	}
	if refusing {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	const framing = 5
	if transport == "grpc" {
		body = body[framing:]
	}
	if transport != "json" {
		c.take(body, strings.Contains(r.URL.Path, "metrics"))
	}
	if transport == "grpc" {
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Trailer", "Grpc-Status")
		_, _ = w.Write(make([]byte, framing))
		w.Header().Set("Grpc-Status", "0")
	}
}

func (c *collector) take(body []byte, isMetrics bool) {
	var traces traceservice.ExportTraceServiceRequest
	var metrics metricservice.ExportMetricsServiceRequest
	must(0, proto.Unmarshal(body, map[bool]proto.Message{false: &traces, true: &metrics}[isMetrics]))
	for _, resource := range traces.ResourceSpans {
		for _, s := range resource.ScopeSpans[0].Spans {
			c.spans.add(span{s, attributesOf(s.Attributes), attributesOf(resource.Resource.Attributes)})
		}
	}
	for _, resource := range metrics.ResourceMetrics {
		var points []point
		for _, scope := range resource.ScopeMetrics {
			for _, m := range scope.Metrics {
				for _, p := range append(m.GetSum().GetDataPoints(), m.GetGauge().GetDataPoints()...) {
					points = append(points, point{attributesOf(p.Attributes), m.Name, p.GetAsDouble() + float64(p.GetAsInt()), nil})
				}
				for _, p := range m.GetHistogram().GetDataPoints() {
					points = append(points, point{attributesOf(p.Attributes), m.Name, p.GetSum(), p})
				}
			}
		}
		c.exports.add(points)
	}
}

// rig is an exporter and a collector.
type rig struct {
	*exporters.Exporter
	collector
	t    testing.TB
	log  logLines
	stop func()
}

// start sets only these variables, and the endpoint unless they do. $HOST is the
// collector's address. With $CERT, which is its certificate's file, it speaks TLS.
func start(t testing.TB, variables ...string) *rig {
	r, certificate := &rig{t: t}, filepath.Join(t.TempDir(), "certificate")
	r.listen(t, "127.0.0.1:0", strings.Contains(fmt.Sprint(variables), "$CERT"))
	if r.server.TLS != nil {
		must(0, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw}), 0o600))
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "") // which restores it
			must(0, os.Unsetenv(name))
		}
	}
	for _, variable := range append([]string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://$HOST"}, variables...) {
		if name, value, ok := strings.Cut(variable, "="); ok {
			t.Setenv(name, strings.NewReplacer("$HOST", r.server.Listener.Addr().String(), "$CERT", certificate).Replace(value))
		}
	}
	log := slog.New(slog.NewTextHandler(&r.log, nil))
	otellog.Route(log)
	r.Exporter = must(exporters.New(t.Context(), exporters.Config{
		Version: "v1.2.3", Logger: log, Dropped: func() (int64, int64) { return 3, 4 },
		ExplainSkipped: func() int64 { return 5 },
		Breakdown:      func(*meter.Record) map[string]float64 { return map[string]float64{"queue": 1.5} },
	}))
	r.stop = sync.OnceFunc(func() { r.Shutdown(context.Background()) })
	t.Cleanup(r.stop)
	return r
}

var began = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// served is a streamed chat that ended well.
func served() meter.Record {
	return meter.Record{
		ID: "id", StartedAt: began, Upstream: "gpu", Model: new("qwen"), API: meter.APIChat, Stream: true, Source: meter.SourceLive,
		Status: new(200), FinishReason: new("stop"), Outcome: meter.OutcomeOK,
		TimeToFirstOutputMS: new(250.0), TTFTMS: new(750.0), TimeToFirstToolCallMS: new(1500.0), ReasoningMS: new(500.0), E2EMS: 2000,
		MeanInterTokenLatencyMS: new(125.0), PromptTokens: new(100), CachedTokens: new(64), UncachedTokens: new(36),
		OutputTokens: new(15), ReasoningTokens: new(4), OutputTokenSource: new(meter.FromUsage),
		ChunkGapMS: &meter.ChunkGaps{
			Figure: meter.Figure{N: 4, Mean: new(507.5), Max: new(2000.0)}, Histogram: [][2]float64{{10, 3}, {2000, 1}},
		},
	}
}

func failed(outcome meter.Outcome, class meter.ErrorClass) meter.Record {
	r := served()
	r.Outcome, r.ErrorClass = outcome, &class
	return r
}

// begin does for a record what the proxy does.
func (r *rig) begin(ctx context.Context, record *meter.Record, body string, header http.Header) *proxy.Observation {
	o := &proxy.Observation{
		Record: record, Request: meter.ReadRequest(record.API, "", []byte(body)), Header: header, Body: []byte(body),
		URL: url.URL{Scheme: "https", Host: "engine.test"}, Engine: "vllm",
	}
	r.Observe(ctx, o)
	return o
}

func (r *rig) send(record meter.Record, headers ...string) (toEngine http.Header) {
	toEngine = http.Header{}
	for pair := range slices.Chunk(headers, 2) {
		toEngine.Set(pair[0], pair[1])
	}
	r.begin(r.t.Context(), &record, `{"model":"qwen","max_tokens":99,"temperature":0.5,"top_p":0.25}`, toEngine).
		OnEnd(proxy.Conclusion{Record: &record, Added: time.Second / 512})
	return toEngine
}

// onlySpan stops the exporter.
func (r *rig) onlySpan() span {
	r.t.Helper()
	r.stop()
	spans := r.spans.all()
	if len(spans) != 1 {
		r.t.Fatalf("%d spans came, want 1\n%s", len(spans), &r.log)
	}
	return spans[0]
}

// points stops the exporter, and returns a metric's last series. No name means every metric's.
func (r *rig) points(name string) []point {
	r.t.Helper()
	r.stop()
	exports := r.exports.all()
	if len(exports) == 0 {
		r.t.Fatalf("no metrics came\n%s", &r.log)
	}
	return slices.DeleteFunc(slices.Clone(exports[len(exports)-1]), func(p point) bool { return name != "" && p.name != name })
}

// values gives a metric's values by the values of some labels.
func (r *rig) values(name string, labels ...string) map[string]float64 {
	r.t.Helper()
	all := map[string]float64{}
	for _, p := range r.points(name) {
		var key string
		for _, label := range labels {
			key += " " + strings.Trim(p.attributes[label], `"`)
		}
		all[strings.TrimSpace(key)] += p.value
	}
	return all
}

func (r *rig) scrape() string {
	req, res := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
	req.Header.Set("Accept", "application/openmetrics-text")
	r.Handler().ServeHTTP(res, req)
	return res.Body.String()
}

// relay puts a real proxy before a simulated engine. Its function reads a stream
// to its end, and returns once the request has been exported.
func (r *rig) relay() func(prompt string, headers ...string) string {
	engine := httptest.NewServer(must(sim.New(sim.Config{PrefillRate: 1e7, DecodeRate: 1e5, AnswerTokens: 8})))
	p := must(proxy.New(proxy.Config{Upstreams: []proxy.Upstream{{URL: engine.URL}}, Observe: r.Observe}))
	ended := make(chan struct{}, 1)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() { ended <- struct{}{} }()
		p.ServeHTTP(w, r)
	}))
	r.t.Cleanup(func() { front.Close(); p.Close(); engine.Close() })
	return func(prompt string, headers ...string) string {
		req := must(http.NewRequest(http.MethodPost, front.URL+"/v1/chat/completions?key=secret",
			strings.NewReader(`{"model":"simulated","stream":true,"user":"secret","messages":[{"role":"user","content":"`+prompt+`"}]}`)))
		for pair := range slices.Chunk(headers, 2) {
			req.Header.Set(pair[0], pair[1])
		}
		res := must(front.Client().Do(req))
		defer res.Body.Close()
		body, _ := io.ReadAll(res.Body) // some are cut on purpose
		<-ended
		return string(body)
	}
}

//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// startProgram starts a program that is not a proxy, and waits for a pattern in its log.
func startProgram(t *testing.T, cmd *exec.Cmd, ready string) (s *server, match string) {
	s = &server{Cmd: cmd, t: t, logFile: writeFile(t, "log", "")}
	log := must(os.Create(s.logFile))
	s.Stdout, s.Stderr = log, log
	must(0, s.Start())
	t.Cleanup(func() {
		_, _ = s.Wait(), log.Close() // the test's context has killed it
		if t.Failed() {
			t.Logf("the log of %s:\n%.4000s", cmd.Path, s.log())
		}
	})
	return s, s.awaitLog(ready)
}

// collected is what a Collector wrote, in OTLP's JSON.
type collected struct {
	t              *testing.T
	raw            string
	spans, metrics []gjson.Result
}

// startCollector returns the variables that lead to it. With them only a flush sends anything.
func startCollector(t *testing.T, protocol string) (variables []string, stop func() collected) {
	program, address, out := fromEnvironment(t, "COLLECTOR"), freeAddress(), writeFile(t, "out.jsonl", "")
	receiver, _, _ := strings.Cut(protocol, "/")
	collector, _ := startProgram(t, exec.CommandContext(t.Context(), program, "--config", writeFile(t, "collector.yaml", fmt.Sprintf(`
receivers: {otlp: {protocols: {%s: {endpoint: %q}}}}
exporters: {file: {path: %q}}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    traces: {receivers: [otlp], exporters: [file]}
    metrics: {receivers: [otlp], exporters: [file]}
`, receiver, address, out))), "Everything is ready")
	variables = []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + address, "OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol,
		"OTEL_BSP_SCHEDULE_DELAY=3600000", "OTEL_METRIC_EXPORT_INTERVAL=3600000",
	}
	return variables, func() collected {
		collector.terminate()
		c := collected{t: t, raw: string(must(os.ReadFile(out)))}
		for line := range strings.Lines(c.raw) {
			c.spans = append(c.spans, gjson.Get(line, `resourceSpans.#.scopeSpans.#.spans|@flatten:{"deep":true}`).Array()...)
			c.metrics = append(c.metrics, gjson.Get(line, `resourceMetrics.#.scopeMetrics.#.metrics|@flatten:{"deep":true}`).Array()...)
		}
		return c
	}
}

func attributeOf(item gjson.Result, key string) gjson.Result {
	return item.Get(`attributes.#(key=="` + key + `").value.*`)
}

func (c collected) span(path, value string) gjson.Result {
	c.t.Helper()
	at := slices.IndexFunc(c.spans, func(s gjson.Result) bool { return s.Get(path).Str == value })
	if at < 0 {
		c.t.Fatalf("none of %d spans has %s = %q", len(c.spans), path, value)
	}
	return c.spans[at]
}

func (c collected) parent(span gjson.Result) gjson.Result {
	c.t.Helper()
	return c.span("spanId", span.Get("parentSpanId").Str)
}

// total adds up a field of a metric's series that have a label's value.
func (c collected) total(name, field, label, value string) (sum float64) {
	for _, m := range c.metrics {
		for _, point := range m.Get("*.dataPoints").Array() {
			if m.Get("name").Str == name && attributeOf(point, label).Str == value {
				sum += point.Get(field).Float()
			}
		}
	}
	return sum
}

// spanOf requires a record's span to have its times and counts.
func (c collected) spanOf(r meter.Record) gjson.Result {
	c.t.Helper()
	span := c.span(`attributes.#(key=="streamgauge.id").value.stringValue`, r.ID)
	offset := func(path string) float64 {
		return float64(time.Unix(0, span.Get(path).Int()).Sub(r.StartedAt).Microseconds()) / 1000
	}
	is(c.t, "start", new(offset("startTimeUnixNano")), 0)
	is(c.t, "e2e_ms", &r.E2EMS, offset("endTimeUnixNano"))
	is(c.t, "trace_id", r.TraceID, span.Get("traceId").Str)
	is(c.t, "outcome", new(string(r.Outcome)), attributeOf(span, "streamgauge.outcome").Str)
	if r.Outcome != meter.OutcomeOK {
		return span
	}
	is(c.t, "first output", r.TimeToFirstOutputMS, offset(`events.#(name=="streamgauge.first_output").timeUnixNano`))
	is(c.t, "ttft_ms", r.TTFTMS, offset(`events.#(name=="streamgauge.first_visible").timeUnixNano`))
	for key, count := range map[string]*int{"input_tokens": r.PromptTokens, "output_tokens": r.OutputTokens, "cache_read.input_tokens": r.CachedTokens} {
		is(c.t, key, new(fmt.Sprint(*count)), attributeOf(span, "gen_ai.usage."+key).Str)
	}
	if r.Source == meter.SourceLive {
		is(c.t, "cache.cause", new(string(r.Cache.Cause)), attributeOf(span, "streamgauge.cache.cause").Str)
		for _, spent := range explain.KnownParts(&r) {
			is(c.t, string(spent.Part), &spent.MS, attributeOf(span, "streamgauge.breakdown."+string(spent.Part)+"_ms").Float())
		}
	}
	return span
}

// checkMetrics requires the metrics of a source to add up to its records.
func (c collected) checkMetrics(source string, records []meter.Record) {
	c.t.Helper()
	var firstOutput, tokens float64
	for _, r := range records {
		if r.Outcome == meter.OutcomeOK {
			firstOutput, tokens = firstOutput+*r.TimeToFirstOutputMS/1000, tokens+float64(*r.OutputTokens)
		}
	}
	for _, m := range []struct {
		name, field string
		want        float64
	}{
		{"streamgauge.requests", "asInt", float64(len(records))}, {"streamgauge.output_tokens", "asInt", tokens},
		{"gen_ai.server.time_to_first_token", "sum", firstOutput},
	} {
		if got := c.total(m.name, m.field, "streamgauge.source", source); math.Abs(got-m.want) > 1e-9 || got == 0 {
			c.t.Errorf("%s of %s requests is %v, want %v", m.name, source, got, m.want)
		}
	}
}

// checkRun requires the tree run > cell, rung or check > requests.
func (c collected) checkRun(run replay.Run, records []meter.Record) {
	c.t.Helper()
	root, partOf := c.span("name", "run "+string(run.Suite)), map[string]string{}
	is(c.t, "run_id", &run.ID, attributeOf(root, "streamgauge.run_id").Str)
	is(c.t, "the run's parent", new(root.Get("parentSpanId").Str), "")
	within := func(inner, outer gjson.Result) {
		if inner.Get("startTimeUnixNano").Int() < outer.Get("startTimeUnixNano").Int() || inner.Get("endTimeUnixNano").Int() > outer.Get("endTimeUnixNano").Int() {
			c.t.Errorf("%s does not lie within %s", inner.Get("name"), outer.Get("name"))
		}
	}
	part := func(name string, counts replay.Counts, attempts []replay.Attempt) gjson.Result {
		span := c.span("name", name)
		is(c.t, name+": parent", new(span.Get("parentSpanId").Str), root.Get("spanId").Str)
		is(c.t, name+": valid", new(fmt.Sprint(counts.Valid)), attributeOf(span, "streamgauge.valid").Str)
		within(span, root)
		for _, a := range attempts {
			partOf[a.ID] = name
		}
		return span
	}
	for _, cell := range run.Cells {
		span := part("cell "+cell.String(), cell.Counts, cell.Attempts)
		is(c.t, "a cell's throughput", cell.ThroughputTokS, attributeOf(span, "streamgauge.throughput_tok_s").Num)
		is(c.t, "its gauge", cell.ThroughputTokS, c.total("streamgauge.run.throughput_tokens", "asDouble", "streamgauge.cell", cell.String()))
	}
	for _, rung := range run.Rungs {
		span := part("rung "+rung.String(), rung.Counts, slices.Concat(rung.ColdAttempts, rung.CachedAttempts))
		is(c.t, "a rung's first output", rung.Cold["time_to_first_output_ms"].P50, attributeOf(span, "streamgauge.cold.time_to_first_output_ms.p50").Num)
	}
	for _, check := range run.Checks {
		part("check "+check.String(), check.Counts, check.Attempts)
	}
	if len(partOf) == 0 {
		c.t.Error("the run has no attempts")
	}
	for _, r := range records {
		span := c.spanOf(r)
		within(span, c.parent(span))
		is(c.t, "a request's trace", r.TraceID, root.Get("traceId").Str)
		if name, attempted := partOf[r.ID]; attempted {
			is(c.t, "a request's parent", new(c.parent(span).Get("name").Str), name)
		}
		delete(partOf, r.ID)
	}
	if len(partOf) > 0 {
		c.t.Errorf("attempts without a span: %v", partOf)
	}
	is(c.t, "runs", new(c.total("streamgauge.runs", "asInt", "streamgauge.suite", string(run.Suite))), 1)
}

// tracedEngine notes each generation's traceparent, and the end of its prompt.
func tracedEngine(t *testing.T) (url string, prompts *sync.Map) {
	engine, prompts := must(sim.New(sim.Config{PrefillRate: 1e7, DecodeRate: 1e4, ReasoningTokens: 4, ReportMisses: true})), &sync.Map{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the engine refuses one that is cut
		if r.Body = io.NopCloser(strings.NewReader(string(body))); strings.HasSuffix(r.URL.Path, "/completions") {
			prompt := gjson.GetBytes(body, "messages.0.content").Str
			prompts.Store(r.Header.Get("Traceparent"), prompt[max(len(prompt)-16, 0):])
		}
		engine.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, prompts
}

// checkEngine requires each request that the engine saw to be a span's child, and its prompt to be absent.
func (c collected) checkEngine(prompts *sync.Map) {
	c.t.Helper()
	for _, span := range c.spans {
		prompt, seen := prompts.LoadAndDelete(fmt.Sprintf("00-%s-%s-01", span.Get("traceId"), span.Get("spanId")))
		if isRequest := span.Get("kind").Int() == 3; seen != isRequest {
			c.t.Errorf("%s: the engine got it as a parent: %v", span.Get("name"), seen)
		} else if seen && strings.Contains(c.raw, strings.Trim(string(must(json.Marshal(prompt))), `"`)) {
			c.t.Errorf("the Collector has the prompt %q", prompt)
		}
	}
	for parent := range prompts.Range {
		c.t.Errorf("the engine got the traceparent %q, which is no span's", parent)
	}
}

func replayWith(t *testing.T, dataDir string, variables []string, args string) (run replay.Run) {
	t.Helper()
	cmd := streamgauge(t, dataDir, strings.Fields("replay "+args+" --format json")...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(cmd.Env, variables...), &stderr
	if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &run) != nil {
		t.Fatalf("replay %s: %v\n%s", args, err, &stderr)
	}
	return run
}

func recordsOf(t *testing.T, dataDir string, run replay.Run) []meter.Record {
	return result[store.Page](t, dataDir, "requests", "--run", run.ID, "--limit", "1000").Requests
}

const (
	smallCapacity = "capacity --contexts 256 --concurrency 1,2 --requests 2 --output-tokens 32"
	smallContext  = "context --contexts 512,1k --requests 1 --output-tokens 32"
)

func TestARealCollectorGetsAServersRequestsAndRun(t *testing.T) {
	const trace, caller = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			variables, stop := startCollector(t, protocol)
			engine, prompts := tracedEngine(t)
			s := prepare(t, t.TempDir(), "--upstream", engine, "--ask-usage")
			s.Env = append(s.Env, variables...)
			s.start()
			var live []meter.Record
			for _, headers := range [][]string{{"Traceparent", "00-" + trace + "-" + caller + "-01"}, nil, {"X-Sim-Fault", "echo_error"}} {
				res := post(s.baseURL+"/chat/completions?key=zq7marker", "Begin your reply with zq7marker and a space."+strings.Repeat(" More.", 20),
					append(headers, "Authorization", "Bearer zq7marker")...)
				must(io.Copy(io.Discard, res.Body))
				live = append(live, s.record(res.Header.Get("X-Streamgauge-Id")))
			}
			run := replayWith(t, t.TempDir(), nil, smallCapacity+" --server "+s.admin)
			s.terminate()

			c := stop()
			child, root, failure := c.spanOf(live[0]), c.spanOf(live[1]), c.spanOf(live[2])
			is(t, "the child", new(child.Get(`[name,traceId,parentSpanId]`).Raw), `["chat simulated","`+trace+`","`+caller+`"]`)
			is(t, "the parent of a request without one", new(root.Get("parentSpanId").Str), "")
			is(t, "a failure's status", new(failure.Get("status.code").Int()), 2)
			is(t, "a prompt, answer or key arrived", new(strings.Contains(c.raw, "zq7marker")), false)
			c.checkMetrics("live", live)
			c.checkRun(run, recordsOf(t, s.dataDir, run))
			c.checkEngine(prompts)
		})
	}
}

func TestARealCollectorGetsAShortReplay(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		for _, suite := range []string{smallCapacity, smallContext} {
			t.Run(protocol+" "+strings.Fields(suite)[0], func(t *testing.T) {
				variables, stop := startCollector(t, protocol)
				engine, prompts := tracedEngine(t)
				dataDir := t.TempDir()
				run := replayWith(t, dataDir, variables, suite+" --upstream "+engine)
				c, records := stop(), recordsOf(t, dataDir, run)
				c.checkRun(run, records)
				c.checkMetrics("replay", records)
				c.checkEngine(prompts)
			})
		}
	}
}

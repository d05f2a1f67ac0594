package exporters_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

func since(nanoseconds uint64) time.Duration { return time.Unix(0, int64(nanoseconds)).Sub(began) }

func TestASpanHasItsRecordsFigures(t *testing.T) {
	r, record := start(t), served()
	record.ConversationID, record.ConversationSource = new("task"), new("header")
	record.Server, record.Warnings = &meter.ServerFigures{QueueMS: new(1.5)}, []meter.Warning{{Code: "slow_reader"}}
	r.send(record)
	s := r.onlySpan()
	outline := fmt.Sprintln(s.Name, s.Kind, s.Status.Code, since(s.StartTimeUnixNano), since(s.EndTimeUnixNano))
	for _, event := range s.Events {
		outline += fmt.Sprintln(event.Name, since(event.TimeUnixNano))
	}
	equal(t, "outline", outline, "chat qwen SPAN_KIND_CLIENT STATUS_CODE_UNSET 0s 2s\n"+
		"streamgauge.first_output 250ms\nstreamgauge.first_visible 750ms\nstreamgauge.first_tool_call 1.5s\n")
	s.want(t, attributes{
		"gen_ai.operation.name": `"chat"`, "gen_ai.provider.name": `"vllm"`, "server.address": `"engine.test"`, "server.port": "443",
		"gen_ai.request.model": `"qwen"`, "gen_ai.request.stream": "true", "gen_ai.request.max_tokens": "99",
		"gen_ai.request.temperature": "0.5", "gen_ai.request.top_p": "0.25", "gen_ai.conversation.id": `"task"`,
		"gen_ai.response.finish_reasons": `["stop"]`, "gen_ai.response.time_to_first_chunk": "0.25", "http.response.status_code": "200",
		"gen_ai.usage.input_tokens": "100", "gen_ai.usage.cache_read.input_tokens": "64",
		"gen_ai.usage.output_tokens": "15", "gen_ai.usage.reasoning.output_tokens": "4",
		"langfuse.observation.completion_start_time": `"2026-01-02T03:04:05.25Z"`,
		"streamgauge.ttft_ms":                        "750", "streamgauge.server.queue_ms": "1.5", "streamgauge.warnings": `["slow_reader"]`,
		"streamgauge.breakdown.queue_ms": "1.5", "error.type": "", "streamgauge.server.load_ms": "", "streamgauge.decode_tok_s": "",
	})
}

func TestEstimatesAndGuessesStayOutOfTheStandardNames(t *testing.T) {
	r, record := start(t), served()
	record.OutputTokenSource, record.CachedTokens = new(meter.FromChunks), nil
	record.ConversationID, record.ConversationSource = new("guess"), new("inferred")
	r.send(record)
	r.onlySpan().want(t, attributes{
		"gen_ai.usage.output_tokens": "", "gen_ai.usage.cache_read.input_tokens": "", "gen_ai.conversation.id": "",
		"streamgauge.output_tokens": "15", "streamgauge.output_token_source": `"chunks"`,
	})
	equal(t, "series", len(r.points("streamgauge.output_tokens"))+len(r.points("streamgauge.cached_tokens")), 0)
}

func TestMetricsHaveTheRecordsFigures(t *testing.T) {
	shared := map[string]float64{
		"gen_ai.server.time_to_first_token": 0.25, "gen_ai.server.time_per_output_token": 0.125, "gen_ai.server.request.duration": 2,
		"streamgauge.time_to_first_visible": 0.75, "streamgauge.reasoning.duration": 0.5, "streamgauge.chunk_gap": 2.03,
		"streamgauge.prompt_tokens": 100, "streamgauge.output_tokens": 15, "streamgauge.cached_tokens": 64, "streamgauge.uncached_tokens": 36,
		"streamgauge.requests": 1, "streamgauge.requests.in_flight": 0, "streamgauge.added.duration": 1.0 / 512, "streamgauge.parse.failures": 0,
		"streamgauge.records.dropped store": 3, "streamgauge.records.dropped meter": 4,
		"streamgauge.export.failures": 0, "streamgauge.spans.dropped": 0, "streamgauge.explain.skipped": 5,
	}
	for variable, want := range map[string]map[string]float64{
		"": {
			"gen_ai.client.operation.duration": 2, "gen_ai.client.operation.time_to_first_chunk": 0.25,
			"gen_ai.client.operation.time_per_output_chunk": 2.03, "gen_ai.client.token.usage input": 100, "gen_ai.client.token.usage output": 15,
		},
		latestNames: {
			"gen_ai.client.inference.duration": 2, "gen_ai.client.inference.time_to_first_chunk": 0.25,
			"gen_ai.client.inference.time_per_output_chunk":  2.03,
			"gen_ai.client.inference.operation.input_tokens": 100, "gen_ai.client.inference.operation.output_tokens": 15,
			"gen_ai.client.inference.usage.input_tokens":            100,
			"gen_ai.client.inference.usage.cache_read.input_tokens": 64,
			"gen_ai.client.inference.usage.output_tokens":           15,
			"gen_ai.client.inference.usage.reasoning.output_tokens": 4,
		},
	} {
		r, got := start(t, variable), map[string]float64{}
		r.send(served())
		for _, p := range r.points("") {
			got[p.name+strings.TrimSuffix(strings.ReplaceAll(p.attributes["gen_ai.token.type"]+p.attributes["streamgauge.lost_by"], `"`, " "), " ")] += p.value
		}
		maps.Copy(want, shared)
		equal(t, "with "+variable, got, want)
	}
}

func TestLiveAndReplayAreToldApart(t *testing.T) {
	r, replayed := start(t), served()
	replayed.Source, replayed.Warnings = meter.SourceReplay, []meter.Warning{{Code: "event_unreadable"}, {Code: "event_too_large"}}
	r.send(served())
	r.send(replayed)
	r.begin(t.Context(), &replayed, "", http.Header{}) // still open
	const source = "streamgauge.source"
	equal(t, "requests", r.values("streamgauge.requests", source), map[string]float64{"live": 1, "replay": 1})
	equal(t, "in flight", r.values("streamgauge.requests.in_flight", source), map[string]float64{"live": 0, "replay": 1})
	equal(t, "parse failures", r.values("streamgauge.parse.failures", source), map[string]float64{"live": 0, "replay": 1})
	equal(t, "warnings", r.values("streamgauge.warnings", "streamgauge.warning"), map[string]float64{"event_unreadable": 1, "event_too_large": 1})
}

func TestFailuresAreErrorsAndHaveNoTimings(t *testing.T) {
	for fault, want := range map[string][2]string{
		"http_error": {"http_error", "server_error"}, "echo_error": {"http_error", "bad_request"},
		"stream_error": {"stream_error", "server_error"}, "cut": {"truncated", "connection_lost"}, "no_done": {"truncated", "no_terminal_event"},
	} {
		t.Run(fault, func(t *testing.T) {
			r := start(t)
			r.relay()("secret", "X-Sim-Fault", fault)
			s := r.onlySpan()
			s.want(t, attributes{"streamgauge.outcome": `"` + want[0] + `"`, "error.type": `"` + want[1] + `"`})
			equal(t, "status", s.Status.Code, tracepb.Status_STATUS_CODE_ERROR)
			equal(t, "has the prompt", strings.Contains(s.String(), "secret"), false)
			equal(t, "requests", r.values("streamgauge.requests", "streamgauge.outcome", "error.type"), map[string]float64{want[0] + " " + want[1]: 1})
			equal(t, "durations", slices.Collect(maps.Keys(r.values("gen_ai.server.request.duration", "error.type"))), want[1:])
			equal(t, "first outputs", len(r.points("gen_ai.server.time_to_first_token")), 0)
		})
	}
}

func TestAClientThatLeavesIsCountedButIsNoError(t *testing.T) {
	r, record := start(t), failed(meter.OutcomeClientAbort, meter.ClassClientLeft)
	ctx, leave := context.WithCancel(t.Context())
	o := r.begin(ctx, &record, "", http.Header{})
	leave()
	o.OnEnd(proxy.Conclusion{Record: &record})
	s := r.onlySpan()
	s.want(t, attributes{"streamgauge.outcome": `"client_abort"`, "error.type": ""})
	equal(t, "status", s.Status.Code, tracepb.Status_STATUS_CODE_UNSET)
	equal(t, "requests", r.values("streamgauge.requests", "streamgauge.outcome", "error.type"), map[string]float64{"client_abort": 1})
	equal(t, "in flight", r.values("streamgauge.requests.in_flight"), map[string]float64{"": 0})
	equal(t, "durations", len(r.points("gen_ai.server.request.duration")), 0)
}

func TestALostMeasurementStillEndsItsSpanAndFlight(t *testing.T) {
	r := start(t, capture+"true")
	r.begin(t.Context(), new(served()), "", http.Header{}).OnEnd(proxy.Conclusion{})
	equal(t, "name", r.onlySpan().Name, "chat")
	equal(t, "in flight", r.values("streamgauge.requests.in_flight"), map[string]float64{"": 0})
}

func TestTenThousandModelNamesLeaveTheSeriesBounded(t *testing.T) {
	r := start(t, "OTEL_TRACES_EXPORTER=none")
	send := func(from, to int) (lines int) {
		for i := from; i < to; i++ {
			record := served()
			if i < 100 || i%2 == 0 {
				record = failed(meter.OutcomeHTTPError, meter.ClassNotFound)
			}
			record.Model = new(fmt.Sprint("model-", i))
			r.send(record)
		}
		return strings.Count(r.scrape(), "model=")
	}
	equal(t, "series after 10,000 and after 1,000", send(0, 1000), send(1000, 10000))
	byModel := r.values("streamgauge.requests", "gen_ai.request.model")
	equal(t, "names", len(byModel), 32+8+1)
	equal(t, "others", byModel["_OTHER"], 10000-32-8)
	equal(t, "a served name that came after a hundred mistyped ones", byModel["model-101"], 1)
}

func TestChunkGapsAddUpAcrossRequests(t *testing.T) {
	r := start(t)
	r.send(served())
	r.send(served())
	h, got := r.points("streamgauge.chunk_gap")[0].histogram, map[float64]uint64{}
	for i, n := range h.BucketCounts {
		if n > 0 {
			got[h.ExplicitBounds[i]] = n
		}
	}
	equal(t, "gaps by upper bound", got, map[float64]uint64{0.01: 6, 2.5: 2})
	equal(t, "count, sum and exemplars", fmt.Sprint(h.Count, h.GetSum(), len(h.Exemplars), h.Exemplars[0].GetAsDouble()), "8 4.06 1 2")
}

func TestExemplarsLeadToTheSpan(t *testing.T) {
	for variable, want := range map[string]bool{"": true, "OTEL_METRICS_EXEMPLAR_FILTER=always_off": false} {
		r := start(t, variable)
		r.send(served())
		scraped, s := strings.Split(r.scrape(), "\n"), r.onlySpan()
		for _, name := range []string{"gen_ai.server.time_to_first_token", "streamgauge.time_to_first_visible", "streamgauge.chunk_gap"} {
			exemplars := r.points(name)[0].histogram.Exemplars
			equal(t, name+" over OTLP", len(exemplars) == 1 && slices.Equal(exemplars[0].SpanId, s.SpanId), want)
			equal(t, name+" scraped", slices.ContainsFunc(scraped, func(line string) bool {
				return strings.HasPrefix(line, strings.ReplaceAll(name, ".", "_")+"_seconds_bucket") && strings.Contains(line, fmt.Sprintf(`trace_id="%x"`, s.TraceId))
			}), want)
		}
	}
}

// BenchmarkRequest is the cost on a request's own goroutine and, where there are
// spans, of encoding and sending them.
func BenchmarkRequest(b *testing.B) {
	for _, c := range [][2]string{{"metrics", "OTEL_EXPORTER_OTLP_ENDPOINT="}, {"traces", ""}, {"content", capture + "true"}} {
		b.Run(c[0], func(b *testing.B) {
			r, body := start(b, c[1]), `{"model":"qwen","messages":[{"role":"user","content":"`+strings.Repeat("word ", 1600)+`"}]}`
			r.misbehave(true, nil) // so that it decodes nothing
			o := *r.begin(b.Context(), new(served()), body, http.Header{})
			b.ReportAllocs()
			for b.Loop() {
				r.Observe(b.Context(), &o)
				o.OnEnd(proxy.Conclusion{Record: o.Record})
			}
		})
	}
}

func TestASpanBeginsWhenItsRequestWasSent(t *testing.T) {
	r, record := start(t), served()
	o := r.begin(t.Context(), &record, `{"model":"qwen"}`, http.Header{})
	record.StartedAt = began.Add(4 * time.Millisecond)
	o.OnEnd(proxy.Conclusion{Record: &record})
	s := r.onlySpan()
	equal(t, "its start, first output and end",
		fmt.Sprint(since(s.StartTimeUnixNano), since(s.Events[0].TimeUnixNano), since(s.EndTimeUnixNano)), "4ms 254ms 2.004s")
}

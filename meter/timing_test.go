package meter_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

func TestRatesOfALongCachedRequest(t *testing.T) {
	const firstOutput, firstVisible, end = 1_132_890_700, 4_213_438_200, 4_751_108_200 // ns
	m := chat().start()
	for i := range time.Duration(118) {
		m.Feed(firstOutput+i*25*ms, []byte(think("a")), 0)
	}
	for i := range time.Duration(21) {
		m.Feed(firstVisible+i*25*ms, []byte(say("b")), 0)
	}
	m.Feed(end, []byte(finish("stop")+usage(143003, 439, 139264)+done), 0)
	r := m.Finish(meter.Ending{At: end + time.Second})

	expect(t, r, "time_to_first_output_ms=1132.8907 ttft_ms=4213.4382 e2e_ms=4751.1082 generation_ms=3618.2175 "+
		"visible_generation_ms=537.67 reasoning_ms=3080.5475 reasoning_chunks=118 content_chunks=21 "+
		"tokens_per_chunk=3.158273 prefix_cache_hit=0.973854")
	got := fmt.Sprintf("%.3f %.4f %.0f %.0f", *r.DecodeTokS, *r.MeanInterTokenLatencyMS, *r.EffectivePrefillTokS, *r.UncachedPrefillTokS)
	if want := "121.054 8.2608 126228 3300"; got != want {
		t.Errorf("decode rate, time per token and prefill rates = %s, want %s", got, want)
	}
}

func TestFirstOutputAndFirstVisibleAreTimedApartInEveryDialect(t *testing.T) {
	const want = "time_to_first_output_ms=2 ttft_ms=4 e2e_ms=5 generation_ms=3 visible_generation_ms=1 reasoning_ms=1"
	spoken := func(event func(string) string, before, reasoning, end string) []string {
		return []string{before, reasoning, event(`"\n\n"`), event(`"b"`), end}
	}
	completion := func(text string) string { return data(`{"choices":[{"text":` + text + `}]}`) }
	native := func(text string) string { return data(`{"content":` + text + `}`) }
	checkFixtures(t, []fixture{
		{"chat", chat(say(""), think("a"), say("\n\n"), say("b"), done), want},
		{"completions", stream(meter.APICompletions, spoken(completion, completion(`""`), completion(`"<think>a</think>"`), done)...), want},
		{"llama.cpp", stream(meter.APILlamaCppComplete, spoken(native, native(`""`), native(`"<think>a</think>"`), data(`{"stop":true}`))...), want},
		{"responses", stream(meter.APIResponses, spoken(
			func(text string) string { return typed("response.output_text.delta", `"delta":`+text) },
			typed("response.created", ""), typed("response.reasoning_text.delta", `"delta":"a"`), typed("response.completed", ""))...), want},
		{"messages", stream(meter.APIMessages, spoken(
			func(text string) string { return typed("content_block_delta", `"delta":{"text":`+text+`}`) },
			typed("message_start", ""), typed("content_block_delta", `"delta":{"thinking":"a"}`), typed("message_stop", ""))...), want},
		{"Ollama", lines(meter.APIOllamaGenerate, `{"response":""}`, `{"thinking":"a"}`, `{"response":"\n\n"}`, `{"response":"b"}`, `{"done":true}`), want},
	})
}

func TestEmptyDeltasAreNotOutput(t *testing.T) {
	x := chat(delta(`"role":"assistant","content":""`), delta(`"role":"assistant","content":null`), delta(`"tool_calls":[]`),
		say("a"), say("b"), delta(""), finish("stop"), done)
	expect(t, x.measure(), "time_to_first_output_ms=4 content_chunks=2 tool_chunks=0 output_tokens=2 chunk_gap_ms.n=1 chunk_gap_ms.max=1")
}

func TestUnobservedTimesAreNull(t *testing.T) {
	const none = "outcome=ok time_to_first_output_ms=null ttft_ms=null generation_ms=null decode_tok_s=null " +
		"effective_prefill_tok_s=null chunk_gap_ms=null timeline=null"
	unstreamed := whole(meter.APIChat, `{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":9,"completion_tokens":5}}`)
	unstreamed.request.Stream = true
	checkFixtures(t, []fixture{
		{"chat without output", chat(finish("length"), usage(9, 1, 0), done), none},
		{"responses without output", stream(meter.APIResponses, typed("response.created", ""), typed("response.completed", "")), none},
		{"messages without output", stream(meter.APIMessages, typed("message_start", ""), typed("message_stop", "")), none},
		{"stream answered with plain JSON", unstreamed, none + " stream=true content_chunks=null visible_characters=1 e2e_ms=2"},
		{"only reasoning", chat(think("a"), done), "time_to_first_output_ms=1 ttft_ms=null visible_generation_ms=null"},
		{"only whitespace", chat(say(" \n"), done), "time_to_first_output_ms=1 ttft_ms=null reasoning_ms=null tool_ms=null"},
	})
}

func TestDecodeRateComesFromTokensNotChunks(t *testing.T) {
	const none = "decode_tok_s=null mean_inter_token_latency_ms=null"
	checkFixtures(t, []fixture{
		{"several tokens a chunk", chat(say("a"), say("b"), usage(9, 13, 0), done),
			"decode_tok_s=4000 mean_inter_token_latency_ms=0.25 tokens_per_chunk=6.5 chunk_gap_ms.p50=1"},
		{"no count", chat(say("a"), say("b"), done), none + " tokens_per_chunk=null output_token_source=chunks"},
		{"one output event", chat(say("a"), usage(9, 13, 0), done), none + " chunk_gap_ms=null"},
		{"all in one read", chat(say("a") + say("b") + usage(9, 13, 0) + done), none + " generation_ms=0"},
		{"not finished", chat(say("a"), say("b"), usage(9, 13, 0)), none + " output_tokens=13"},
	})
}

func TestUncachedPrefillRateNeedsACachedCount(t *testing.T) {
	checkFixtures(t, []fixture{
		{"known", chat(say("a"), usage(100, 1, 90), done), "effective_prefill_tok_s=100000 uncached_prefill_tok_s=10000"},
		{"unknown", chat(say("a"), trailer(`"usage":{"prompt_tokens":100},"timings":{"prompt_ms":4}`), done),
			"effective_prefill_tok_s=100000 uncached_prefill_tok_s=null server.prefill_ms=4 server.prefill_tok_s=null"},
		{"more than the prompt", chat(say("a"), usage(100, 1, 101), done), "prefix_cache_hit=null uncached_prefill_tok_s=null"},
	})
}

func TestEventTakesTheTimeOfTheReadThatCompletesIt(t *testing.T) {
	m := meter.New(meter.Record{ID: "kept", InFlight: 3}, meter.Request{API: meter.APIChat})
	m.Headers(2*ms, http.StatusOK, http.Header{"Content-Type": {typeSSE}})
	event := []byte(say("a"))
	m.Feed(3*ms, nil, 0)
	m.Feed(5*ms, event[:20], 0)
	m.Feed(8*ms, event[20:], 0)
	if m.Done() {
		t.Error("done before the terminal event")
	}
	m.Feed(9*ms, []byte(done), 0)
	if !m.Done() {
		t.Error("not done after the terminal event")
	}
	expect(t, m.Finish(meter.Ending{At: time.Minute}),
		"id=kept in_flight=3 time_to_headers_ms=2 time_to_first_byte_ms=5 ttft_ms=8 e2e_ms=9")
}

func TestTimelineOfALongStreamIsBoundedAndKeepsTheStall(t *testing.T) {
	m, at := chat().start(), time.Duration(0)
	for i := range 1001 {
		at += 10 * ms
		if i == 500 {
			at += 690 * ms
		}
		m.Feed(at, []byte([]string{think("a"), say("b")}[i%2]), 0)
	}
	r := m.Finish(meter.Ending{At: at})
	expect(t, r, "chunk_gap_ms.n=1000 chunk_gap_ms.mean=10.69 chunk_gap_ms.max=700 timeline.phases.#=32 "+
		"timeline.longest_gaps.#=5 timeline.longest_gaps.0.at_ms=5000 timeline.longest_gaps.0.gap_ms=700 timeline.longest_gaps.1.gap_ms=10")
	var want []meter.Progress
	for before := 0; before < 1001; before += 64 {
		want = append(want, meter.Progress{AtMS: float64(10*(before+1) + 690*(before/500)), Chunks: before + 1})
	}
	if want = append(want, meter.Progress{AtMS: 10700, Chunks: 1001}); !slices.Equal(r.Timeline.Progress, want) {
		t.Errorf("progress = %v, want %v", r.Timeline.Progress, want)
	}
}

func TestSlowReaderIsFlaggedOnlyIfItHeldTheStreamBack(t *testing.T) {
	for want, held := range map[string][2]time.Duration{
		"timeline.longest_gaps.0.held_ms=150 warnings=slow_reader": {150 * ms, 0},
		"timeline.longest_gaps.0.held_ms=2 warnings=none":          {2 * ms, 150 * ms},
	} {
		m := chat().start()
		m.Feed(ms, []byte(say("a")), held[0])
		m.Feed(200*ms, []byte(say("b")+usage(9, 2, 0)+done), held[1])
		expect(t, m.Finish(meter.Ending{At: time.Second}), want)
	}
}

package sim_test

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
)

// outline gives each event's choice and the names of the figures beside it.
func outline(got reply) string {
	var lines []string
	for _, e := range got.events {
		line := e.Get("choices").Raw
		for _, name := range []string{"usage", "timings", "metrics"} {
			if e.Get(name).Exists() {
				line += " " + name
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestStreamsHaveEachEnginesShape(t *testing.T) {
	const prompt = `write the word "hi" exactly 1 times`
	delta := func(delta, finish string) string {
		return fmt.Sprintf(`[{"index":0,"delta":%s,"finish_reason":%s}]`, delta, finish)
	}
	text := func(text, finish string) string {
		return fmt.Sprintf(`[{"index":0,"text":%q,"finish_reason":%s}]`, text, finish)
	}
	vllmRole, llamaRole := delta(`{"role":"assistant","content":""}`, "null"), delta(`{"role":"assistant","content":null}`, "null")
	hi, vllmStop, llamaStop := delta(`{"content":"hi"}`, "null"), delta(`{"content":""}`, `"stop"`), delta(`{}`, `"stop"`)
	for _, c := range []struct {
		name, path, body string
		vllm, llamaCpp   []string
	}{
		{
			"chat", chatPath, chatBody(prompt, `"stream":true`),
			[]string{vllmRole, hi, vllmStop},
			[]string{llamaRole, hi, llamaStop + " timings"},
		}, {
			"chat with usage", chatPath, chatBody(prompt, withUsage),
			[]string{vllmRole, hi, vllmStop, "[] usage"},
			[]string{llamaRole, hi, llamaStop, "[] usage timings"},
		}, {
			"chat at its limit", chatPath, chatBody(prompt, `"stream":true,"max_tokens":1`),
			[]string{vllmRole, delta(`{"content":"hi"}`, `"length"`)},
			[]string{llamaRole, hi, delta(`{}`, `"length"`) + " timings"},
		}, {
			"completions", completionsPath, promptBody(prompt, `"stream":true`),
			[]string{text("hi", "null"), text("", `"stop"`)},
			[]string{text("hi", "null"), text("", `"stop"`) + " usage timings"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			withEachEngine(t, sim.Config{}, func(t *testing.T, r *rig, engine string) {
				got := r.post(c.path, c.body)
				equal(t, "events", outline(got), strings.Join(pick(engine, c.vllm, c.llamaCpp), "\n"))
				equal(t, "ends with [DONE]", strings.HasSuffix(got.body, "}\n\ndata: [DONE]\n\n"), true)
				contains(t, got.header.Get("Content-Type"), "text/event-stream")
			})
		})
	}
}

func TestOnlyVLLMSendsHeadersBeforePrefill(t *testing.T) {
	withEachEngine(t, sim.Config{}, func(t *testing.T, r *rig, engine string) {
		got := r.chat(words("a", 100), withUsage)
		prefill := ms * time.Duration(got.last().Get("usage.prompt_tokens").Int())
		equal(t, "headers", got.headersAt, pick(engine, 0, prefill))
		equal(t, "role chunk", got.events[0].at, prefill)
	})
}

func TestOnlyLlamaCppReportsACacheMiss(t *testing.T) {
	withEachEngine(t, sim.Config{}, func(t *testing.T, r *rig, engine string) {
		const details, zero = "usage.prompt_tokens_details", `{"cached_tokens":0}`
		equal(t, "streamed", r.complete("a", withUsage).last().Get(details).Raw, pick(engine, "", zero))
		equal(t, "whole", r.complete("b").field(details).Raw, pick(engine, "null", zero))
	})
}

func TestServerFiguresLeaveOutTheQueue(t *testing.T) {
	config := sim.Config{Slots: 1, AnswerTokens: 11, RequestMetrics: true}
	withEachEngine(t, config, func(t *testing.T, r *rig, engine string) {
		r.begin(t.Context(), words("a", 32))
		got := (<-r.begin(t.Context(), words("a", 32)+words("b", 100))).last()
		equal(t, "figures", got.Get(pick(engine, "metrics", "timings")).Raw, pick(engine,
			`{"queue_time_ms":132,"time_to_first_token_ms":100,"generation_time_ms":100,"mean_itl_ms":10,"tokens_per_second":55}`,
			`{"cache_n":32,"prompt_n":100,"prompt_ms":100,"prompt_per_token_ms":1,"prompt_per_second":1000,`+
				`"predicted_n":11,"predicted_ms":100,"predicted_per_token_ms":9.090909090909092,"predicted_per_second":110}`))
	})
}

func TestEngineDescribesItself(t *testing.T) {
	withEachEngine(t, sim.Config{Model: "m", Window: 4096, Slots: 2}, func(t *testing.T, r *rig, engine string) {
		models := r.get("/v1/models")
		equal(t, "server", models.header.Get("Server"), pick(engine, "uvicorn", "llama.cpp"))
		equal(t, "model", models.field("data.0.id").Str, "m")
		equal(t, "owner", models.field("data.0.owned_by").Str, pick(engine, "vllm", "llamacpp"))
		equal(t, "window", models.field(pick(engine, "data.0.max_model_len", "data.0.meta.n_ctx")).Int(), 4096)
		equal(t, "health", r.get("/health").status, http.StatusOK)
		equal(t, "version", r.get("/version").field("version").Str, pick(engine, "simulated", ""))
		equal(t, "props", r.get("/props").field("[build_info,total_slots,default_generation_settings.n_ctx]").Raw,
			pick(engine, "[]", `["simulated",2,4096]`))
	})
}

func TestMetricsShowTheLoad(t *testing.T) {
	withEachEngine(t, sim.Config{Slots: 2, CacheTokens: 1000}, func(t *testing.T, r *rig, engine string) {
		r.begin(t.Context(), words("a", 100))
		if engine == sim.LlamaCpp {
			equal(t, "slots", r.get("/slots").field("#.is_processing").Raw, "[true,false]")
		}
		r.begin(t.Context(), words("b", 150))
		last := r.begin(t.Context(), words("c", 100))
		const labels = `{engine="0",model_name="simulated"}`
		for _, sample := range pick(engine,
			[]string{"vllm:num_requests_running" + labels + " 2", "vllm:num_requests_waiting" + labels + " 1", "vllm:kv_cache_usage_perc" + labels + " 0.25"},
			[]string{"llamacpp:requests_processing 2", "llamacpp:requests_deferred 1"},
		) {
			contains(t, r.get("/metrics").body, "\n"+sample+"\n")
		}
		<-last
	})
}

func TestBadRequestsGetEachEnginesAnswer(t *testing.T) {
	const vllm400, llama400, served = "400 BadRequestError", "400 invalid_request_error", "200 "
	for _, c := range []struct{ name, body, vllm, llamaCpp string }{
		{"bad JSON", `{"messages":`, "400 Bad Request", "500 server_error"},
		{"no messages", `{}`, vllm400, llama400},
		{"unknown model", chatBody("Hi", `"model":"other"`), "404 NotFoundError", served},
		{"overflow", chatBody(words("a", 100), withUsage), vllm400, "400 exceed_context_size_error"},
		{"limit beyond the window", chatBody("Hi", `"max_tokens":99`), vllm400, served},
		{"negative limit", chatBody("Hi", `"max_tokens":-1`), vllm400, served},
		{"minimum above the limit", chatBody("Hi", `"max_tokens":1,"min_tokens":2`), vllm400, served},
		{"stream options without a stream", chatBody("Hi", `"stream_options":{}`), vllm400, served},
		{"several choices", chatBody("Hi", `"n":2`), vllm400, llama400},
		{"image", object(messages(`{"role":"user","content":[{"type":"image_url"}]}`)), vllm400, "500 server_error"},
	} {
		t.Run(c.name, func(t *testing.T) {
			withEachEngine(t, sim.Config{Window: 100}, func(t *testing.T, r *rig, engine string) {
				got := r.post(chatPath, c.body)
				equal(t, "answer", fmt.Sprint(got.status, " ", got.field("error.type").Str), pick(engine, c.vllm, c.llamaCpp))
			})
		})
	}
}

func TestOverflowNamesTheWindowAndThePrompt(t *testing.T) {
	withEachEngine(t, sim.Config{Window: 100}, func(t *testing.T, r *rig, engine string) {
		equal(t, "status with room for one token", r.complete(words("a", 99)).status, http.StatusOK)
		equal(t, "status with none", r.complete(words("a", 100)).status, http.StatusBadRequest)
		contains(t, r.complete(words("a", 120)).body, pick(engine,
			"maximum context length is 100 tokens. However, your request has 120 input tokens", `"n_prompt_tokens":120,"n_ctx":100`))
	})
}

func TestAPIKeyGuardsWhatTheEngineGuards(t *testing.T) {
	withEachEngine(t, sim.Config{APIKey: "k"}, func(t *testing.T, r *rig, engine string) {
		equal(t, "no key", r.chat("Hi").status, 401)
		equal(t, "wrong key", r.post(chatPath, chatBody("Hi"), "Authorization", "Bearer x").status, 401)
		equal(t, "right key", r.post(chatPath, chatBody("Hi"), "Authorization", "Bearer k").status, 200)
		equal(t, "health", r.get("/health").status, 200)
		equal(t, "models", r.get("/v1/models").status, pick(engine, 401, 200))
		equal(t, "metrics", r.get("/metrics").status, pick(engine, 200, 401))
	})
}

func TestNewNamesTheBadSetting(t *testing.T) {
	for want, config := range map[string]sim.Config{
		"use vllm or llama.cpp": {Engine: "tgi"},
		"window is -1":          {Window: -1},
		"slots is 1000000":      {Slots: 1000000},
		"prefill rate is -2":    {PrefillRate: -2},
		"decode rate is NaN":    {DecodeRate: math.NaN()},
		"cannot hold one block": {CacheTokens: 8},
		"use one of http_error": {Fault: "slow"},
	} {
		_, err := sim.New(config)
		contains(t, fmt.Sprint(err), want)
	}
}

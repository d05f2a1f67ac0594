package doctor

import (
	"cmp"
	"slices"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// A trial is one prompt sent twice: plain, and then asking for usage.
type trial struct {
	kind         engine.Kind
	plain, asked meter.Record
	// sample was taken after both.
	sample engine.Sample
}

func (t trial) findings() []Finding {
	var all []Finding
	add := func(name string, judge func() (State, string), fields ...string) {
		state, advice := judge()
		f := Finding{Name: name, Fields: fields, State: state}
		if advice != "" {
			f.Advice = &advice
		}
		all = append(all, f)
	}
	add("first output, first visible, chunk gaps, end to end", t.timing,
		"time_to_first_output_ms", "ttft_ms", "chunk_gap_ms", "e2e_ms")
	add("reasoning apart from visible text", t.reasoning, "reasoning_ms", "reasoning_characters")
	add("token counts, decode rate, inter-token latency", t.counts,
		"prompt_tokens", "output_tokens", "decode_tok_s", "mean_inter_token_latency_ms")
	add("cache hits, uncached prefill rate", t.cache, "cached_tokens", "prefix_cache_hit", "uncached_prefill_tok_s")
	add("the engine's own prefill and decode times", t.serverTimes, "server")
	add("the engine's running and waiting requests", t.load, "samples.running", "samples.waiting")
	return all
}

// advice picks what to say to this kind of engine. The empty kind is the fallback.
func (t trial) advice(byKind map[engine.Kind]string) string {
	return cmp.Or(byKind[t.kind], byKind[""])
}

func (t trial) timing() (State, string) {
	if t.asked.TimeToFirstOutputMS == nil {
		return Missing, "The reply was empty or not streamed. Look for a gateway that buffers it."
	}
	return Measured, ""
}

func (t trial) reasoning() (State, string) {
	parser := t.advice(map[engine.Kind]string{
		engine.VLLM:     "start vLLM with --reasoning-parser NAME",
		engine.SGLang:   "start SGLang with --reasoning-parser NAME",
		engine.LlamaCpp: "start llama.cpp with --jinja and without --reasoning-format none",
		engine.Ollama:   "use a model for which `ollama show` lists thinking",
		"":              "turn on the engine's reasoning parser",
	})
	switch {
	case slices.ContainsFunc(t.asked.Warnings, func(w meter.Warning) bool { return w.Code == "reasoning_inferred" }):
		return Partly, "It is inferred from a closing think tag, which a cut reply lacks. To be sure, " + parser + "."
	case t.asked.ReasoningMS == nil:
		return NotSeen, "The model did not reason. If it should have, " + parser + "."
	}
	return Measured, ""
}

func (t trial) counts() (State, string) {
	switch {
	case t.plain.PromptTokens != nil:
		return Measured, ""
	case t.asked.PromptTokens == nil:
		return Missing, "The engine sends no usage in streams, even when asked. " +
			"Output tokens are estimated from chunks."
	}
	return Partly, "Only for clients that ask for usage, and most agents do not. Run `streamgauge serve --ask-usage`" +
		t.advice(map[engine.Kind]string{
			engine.VLLM:   ", or start vLLM with --enable-force-include-usage.",
			engine.SGLang: ", or start SGLang with --stream-response-default-include-usage.",
			"":            ".",
		})
}

func (t trial) cache() (State, string) {
	switch {
	case t.asked.PrefixCacheHit == nil:
		return Missing, t.advice(map[engine.Kind]string{
			engine.VLLM:   "Start vLLM with --enable-prompt-tokens-details, and without --no-enable-prefix-caching.",
			engine.SGLang: "Start SGLang with --enable-cache-report, and without --disable-radix-cache.",
			engine.Ollama: "This Ollama does not report them, and has no flag for it. Releases after 0.33 report them.",
			"":            "The engine does not send usage.prompt_tokens_details.cached_tokens.",
		})
	case *t.asked.PrefixCacheHit < 0.1:
		return Measured, "But a repeated prompt was not served from the cache. " + t.advice(map[engine.Kind]string{
			engine.VLLM:     "Start vLLM with --enable-prefix-caching, in place of --no-enable-prefix-caching.",
			engine.SGLang:   "Start SGLang without --disable-radix-cache.",
			engine.LlamaCpp: "Start llama.cpp without --no-cache-prompt.",
			"":              "Check that the engine's prefix cache is on.",
		})
	case t.plain.PromptTokens == nil:
		return Partly, "Only where there are token counts, as above."
	}
	return Measured, ""
}

func (t trial) serverTimes() (State, string) {
	switch {
	case t.plain.Server != nil:
		return Measured, ""
	case t.asked.Server != nil:
		return Partly, "Only where there are token counts, as above."
	}
	return Missing, t.advice(map[engine.Kind]string{
		engine.VLLM:   "Start vLLM with --enable-per-request-metrics, which 0.10 lacks. No other figure needs them.",
		engine.Ollama: "Ollama sends them only on its own routes, /api/chat and /api/generate.",
		"":            "The engine does not send them. No other figure needs them.",
	})
}

func (t trial) load() (State, string) {
	switch {
	case t.sample.Running == nil:
		return Missing, engine.FixOfNoMetrics(t.kind)
	case t.sample.Waiting == nil:
		return Partly, "Only those that run. " + engine.FixOfNoMetrics(t.kind)
	}
	return Measured, ""
}

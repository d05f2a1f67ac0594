package meter

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// counts are cumulative token counts.
type counts struct {
	prompt, output, reasoning, cached optional[int]
	// cacheWrites is set only by the Messages API, whose prompt count leaves
	// out both cache reads and cache writes.
	cacheWrites  optional[int]
	audioSeconds optional[float64]
}

// update overwrites each count that newer has.
func (c *counts) update(newer counts) {
	c.prompt = newer.prompt.or(c.prompt)
	c.output = newer.output.or(c.output)
	c.reasoning = newer.reasoning.or(c.reasoning)
	c.cached = newer.cached.or(c.cached)
	c.cacheWrites = newer.cacheWrites.or(c.cacheWrites)
	c.audioSeconds = newer.audioSeconds.or(c.audioSeconds)
}

func readUsage(usage gjson.Result) counts {
	var c counts
	for key, value := range fields(usage) {
		switch key {
		case "prompt_tokens", "input_tokens":
			c.prompt = count(value)
		case "completion_tokens", "output_tokens":
			c.output = count(value)
		case "prompt_tokens_details", "input_tokens_details":
			c.cached = count(value.Get("cached_tokens")).or(c.cached)
		case "completion_tokens_details", "output_tokens_details":
			c.reasoning = count(value.Get("reasoning_tokens")).or(count(value.Get("thinking_tokens"))).or(c.reasoning)
		case "reasoning_tokens":
			c.reasoning = c.reasoning.or(count(value))
		case "cache_read_input_tokens":
			c.cached = count(value).or(c.cached)
		case "cache_creation_input_tokens":
			c.cacheWrites = count(value)
		case "seconds":
			c.audioSeconds = number(value)
		}
	}
	// Ollama pads every completions chunk with an all-zero usage.
	if c.prompt == some(0) && c.output == some(0) && c.cached.value+c.cacheWrites.value == 0 {
		return counts{}
	}
	return c
}

// readTimings reads llama.cpp's timings, whose prompt_n leaves out cached tokens.
func (e *event) readTimings(timings gjson.Result) {
	var computed optional[int]
	for key, value := range fields(timings) {
		switch key {
		case "cache_n":
			e.timings.cached = count(value)
		case "prompt_n":
			computed = count(value)
		case "predicted_n":
			e.timings.output = count(value)
		case "prompt_ms":
			e.server.PrefillMS = number(value).pointer()
		case "prompt_per_second":
			e.server.PrefillTokS = number(value).pointer()
		case "predicted_ms":
			e.server.DecodeMS = number(value).pointer()
		case "predicted_per_second":
			e.server.DecodeTokS = number(value).pointer()
		case "draft_n":
			e.server.DraftTokens = count(value).pointer()
		case "draft_n_accepted":
			e.server.AcceptedDraftTokens = count(value).pointer()
		}
	}
	if computed.ok && e.timings.cached.ok {
		e.timings.prompt = some(computed.value + e.timings.cached.value)
	}
	if e.timings.output.value < 2 {
		e.server.DecodeTokS = nil // llama.cpp says 1,000,000 for a single token
	}
}

// readMetrics reads vLLM's per-request metrics.
func (e *event) readMetrics(metrics gjson.Result) {
	for key, value := range fields(metrics) {
		switch key {
		case "queue_time_ms":
			e.server.QueueMS = number(value).pointer()
		case "time_to_first_token_ms": // counts from scheduling, so it is prefill alone
			e.server.PrefillMS = number(value).pointer()
		case "generation_time_ms":
			e.server.DecodeMS = number(value).pointer()
		case "mean_itl_ms": // not tokens_per_second, which includes prefill
			e.server.DecodeTokS = perSecond(1, number(value).pointer())
		case "speculative_decoding":
			e.readDrafts(value, "num_draft_tokens", "num_accepted_draft_tokens")
		}
	}
}

func (e *event) readDrafts(stats gjson.Result, offered, accepted string) {
	e.server.DraftTokens = count(stats.Get(offered)).pointer()
	e.server.AcceptedDraftTokens = count(stats.Get(accepted)).pointer()
}

// update overwrites each figure that newer has.
func (s *ServerFigures) update(newer ServerFigures) {
	s.LoadMS = cmp.Or(newer.LoadMS, s.LoadMS)
	s.QueueMS = cmp.Or(newer.QueueMS, s.QueueMS)
	s.PrefillMS = cmp.Or(newer.PrefillMS, s.PrefillMS)
	s.PrefillTokS = cmp.Or(newer.PrefillTokS, s.PrefillTokS)
	s.DecodeMS = cmp.Or(newer.DecodeMS, s.DecodeMS)
	s.DecodeTokS = cmp.Or(newer.DecodeTokS, s.DecodeTokS)
	s.DraftTokens = cmp.Or(newer.DraftTokens, s.DraftTokens)
	s.AcceptedDraftTokens = cmp.Or(newer.AcceptedDraftTokens, s.AcceptedDraftTokens)
}

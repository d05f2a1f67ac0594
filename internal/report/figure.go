package report

import "github.com/streamgauge/streamgauge/meter"

// A figure is a field of the record as people are shown it.
type figure struct {
	field string // the name in JSON
	label string
	unit  unit
}

var (
	firstOutput  = figure{"time_to_first_output_ms", "first output", millis}
	firstVisible = figure{"ttft_ms", "first visible", millis}
	endToEnd     = figure{"e2e_ms", "end to end", millis}
	decodeRate   = figure{"decode_tok_s", "decode tok/s", decimal}
	promptTokens = figure{"prompt_tokens", "prompt tokens", whole}
	outputTokens = figure{"output_tokens", "output tokens", whole}
	cacheHit     = figure{"prefix_cache_hit", "cache hit", percent}
	chunkGap     = figure{"chunk_gap_ms", "chunk gap", millis}
	prefillRate  = figure{"uncached_prefill_tok_s", "uncached prefill tok/s", decimal}

	cachedTokens   = figure{"cached_tokens", "cached tokens", whole}
	uncachedTokens = figure{"uncached_tokens", "uncached tokens", whole}
	unexplained    = figure{"unexplained_ms", "unexplained", millis}
	enginePrefill  = figure{"server.prefill_tok_s", "engine prefill tok/s", decimal}
	engineDecode   = figure{"server.decode_tok_s", "engine decode tok/s", decimal}
)

// headlineFigures are shown even when nothing was observed.
var headlineFigures = []figure{
	firstOutput, firstVisible, endToEnd, decodeRate,
	{"mean_inter_token_latency_ms", "inter-token latency", millis}, chunkGap,
	prefillRate, promptTokens, outputTokens, cacheHit,
}

// furtherFigures are shown where they were observed.
var furtherFigures = []figure{
	{"reasoning_ms", "reasoning", millis},
	{"time_to_first_tool_call_ms", "first tool call", millis},
	{"tokens_per_chunk", "tokens per chunk", decimal},
	{"in_flight", "in flight", decimal},
	{"server.queue_ms", "engine queue", millis},
	enginePrefill, engineDecode, unexplained,
}

func (f figure) p50(figures meter.Figures) string { return f.unit.of(figures[f.field].P50) }
func (f figure) p95(figures meter.Figures) string { return f.unit.of(figures[f.field].P95) }

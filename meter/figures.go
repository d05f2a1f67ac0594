package meter

// Figures holds a [Figure] under the JSON name of each numeric field of
// [Record]. The engine's own are under "server.NAME". "chunk_gap_ms" pools the
// gaps of all the records, so its N counts gaps and its error is 2% on top of
// the summary's PercentileError.
type Figures map[string]Figure

const chunkGapFigure = "chunk_gap_ms"

// figureFields reads each field that has one value a record.
var figureFields = map[string]func(*Record) *float64{
	"in_flight":                   func(r *Record) *float64 { return asFloat(&r.InFlight) },
	"runner_wait_ms":              func(r *Record) *float64 { return r.RunnerWaitMS },
	"time_to_headers_ms":          func(r *Record) *float64 { return r.TimeToHeadersMS },
	"time_to_first_byte_ms":       func(r *Record) *float64 { return r.TimeToFirstByteMS },
	"time_to_first_output_ms":     func(r *Record) *float64 { return r.TimeToFirstOutputMS },
	"ttft_ms":                     func(r *Record) *float64 { return r.TTFTMS },
	"time_to_first_tool_call_ms":  func(r *Record) *float64 { return r.TimeToFirstToolCallMS },
	"e2e_ms":                      func(r *Record) *float64 { return &r.E2EMS },
	"generation_ms":               func(r *Record) *float64 { return r.GenerationMS },
	"visible_generation_ms":       func(r *Record) *float64 { return r.VisibleGenerationMS },
	"reasoning_ms":                func(r *Record) *float64 { return r.ReasoningMS },
	"tool_ms":                     func(r *Record) *float64 { return r.ToolMS },
	"unexplained_ms":              func(r *Record) *float64 { return r.UnexplainedMS },
	"e2e_tok_s":                   func(r *Record) *float64 { return r.E2ETokS },
	"decode_tok_s":                func(r *Record) *float64 { return r.DecodeTokS },
	"mean_inter_token_latency_ms": func(r *Record) *float64 { return r.MeanInterTokenLatencyMS },
	"tokens_per_chunk":            func(r *Record) *float64 { return r.TokensPerChunk },
	"reasoning_chunks":            func(r *Record) *float64 { return asFloat(r.ReasoningChunks) },
	"content_chunks":              func(r *Record) *float64 { return asFloat(r.ContentChunks) },
	"tool_chunks":                 func(r *Record) *float64 { return asFloat(r.ToolChunks) },
	"reasoning_characters":        func(r *Record) *float64 { return asFloat(r.ReasoningCharacters) },
	"visible_characters":          func(r *Record) *float64 { return asFloat(r.VisibleCharacters) },
	"response_bytes":              func(r *Record) *float64 { return new(float64(r.ResponseBytes)) },
	"prompt_tokens":               func(r *Record) *float64 { return asFloat(r.PromptTokens) },
	"output_tokens":               func(r *Record) *float64 { return asFloat(r.CountedOutputTokens()) },
	"reasoning_tokens":            func(r *Record) *float64 { return asFloat(r.ReasoningTokens) },
	"cached_tokens":               func(r *Record) *float64 { return asFloat(r.CachedTokens) },
	"uncached_tokens":             func(r *Record) *float64 { return asFloat(r.UncachedTokens) },
	"prefix_cache_hit":            func(r *Record) *float64 { return r.PrefixCacheHit },
	"audio_seconds":               func(r *Record) *float64 { return r.AudioSeconds },
	"effective_prefill_tok_s":     func(r *Record) *float64 { return r.EffectivePrefillTokS },
	"uncached_prefill_tok_s":      func(r *Record) *float64 { return r.UncachedPrefillTokS },

	"server.load_ms":               func(r *Record) *float64 { return r.server().LoadMS },
	"server.queue_ms":              func(r *Record) *float64 { return r.server().QueueMS },
	"server.prefill_ms":            func(r *Record) *float64 { return r.server().PrefillMS },
	"server.prefill_tok_s":         func(r *Record) *float64 { return r.server().PrefillTokS },
	"server.decode_ms":             func(r *Record) *float64 { return r.server().DecodeMS },
	"server.decode_tok_s":          func(r *Record) *float64 { return r.server().DecodeTokS },
	"server.draft_tokens":          func(r *Record) *float64 { return asFloat(r.server().DraftTokens) },
	"server.accepted_draft_tokens": func(r *Record) *float64 { return asFloat(r.server().AcceptedDraftTokens) },
}

func (r *Record) server() ServerFigures {
	if r.Server == nil {
		return ServerFigures{}
	}
	return *r.Server
}

func asFloat(n *int) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

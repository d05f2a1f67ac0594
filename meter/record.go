// Package meter turns the bytes and arrival times of one inference response
// into a [Record], and any set of records into a [Summary]. It does no I/O and
// reads no clock: the caller supplies every time.
//
// docs/metrics.md defines each field.
package meter

import "time"

// Record is everything measured about one request. It holds no prompt, answer
// or credential. A nil pointer means "not observed" and is never a zero.
//
// Times are milliseconds since the proxy began to forward the request. An
// output event is one with non-empty reasoning, text, or tool name or arguments.
type Record struct {
	ID                 string    `json:"id"`
	StartedAt          time.Time `json:"started_at"`
	Upstream           string    `json:"upstream"`
	Replica            *string   `json:"replica"`
	Model              *string   `json:"model"`
	API                API       `json:"api"`
	Stream             bool      `json:"stream"`
	Client             *string   `json:"client"`
	TraceID            *string   `json:"trace_id"`
	ConversationID     *string   `json:"conversation_id"`
	ConversationSource *string   `json:"conversation_source"`
	Source             Source    `json:"source"`
	RunID              *string   `json:"run_id"`

	Status       *int        `json:"status"`
	FinishReason *string     `json:"finish_reason"`
	Outcome      Outcome     `json:"outcome"`
	ErrorClass   *ErrorClass `json:"error_class"`
	ErrorCode    *string     `json:"error_code"`
	// InFlight counts the requests on the upstream when this one began, itself included.
	InFlight int `json:"in_flight"`

	// RunnerWaitMS is how long after its scheduled time a replayed request was
	// forwarded. The other times do not include it.
	RunnerWaitMS        *float64 `json:"runner_wait_ms"`
	TimeToHeadersMS     *float64 `json:"time_to_headers_ms"`
	TimeToFirstByteMS   *float64 `json:"time_to_first_byte_ms"`
	TimeToFirstOutputMS *float64 `json:"time_to_first_output_ms"`
	// TTFTMS is the time to the first visible text, which follows any reasoning.
	TTFTMS                *float64 `json:"ttft_ms"`
	TimeToFirstToolCallMS *float64 `json:"time_to_first_tool_call_ms"`
	E2EMS                 float64  `json:"e2e_ms"`
	GenerationMS          *float64 `json:"generation_ms"`
	VisibleGenerationMS   *float64 `json:"visible_generation_ms"`
	ReasoningMS           *float64 `json:"reasoning_ms"`
	ToolMS                *float64 `json:"tool_ms"`
	// UnexplainedMS is the part of first output that the engine's own times leave.
	UnexplainedMS *float64 `json:"unexplained_ms"`

	DecodeTokS              *float64   `json:"decode_tok_s"`
	MeanInterTokenLatencyMS *float64   `json:"mean_inter_token_latency_ms"`
	E2ETokS                 *float64   `json:"e2e_tok_s"`
	ChunkGapMS              *ChunkGaps `json:"chunk_gap_ms"`
	TokensPerChunk          *float64   `json:"tokens_per_chunk"`
	Timeline                *Timeline  `json:"timeline"`

	ReasoningChunks     *int  `json:"reasoning_chunks"`
	ContentChunks       *int  `json:"content_chunks"`
	ToolChunks          *int  `json:"tool_chunks"`
	ReasoningCharacters *int  `json:"reasoning_characters"`
	VisibleCharacters   *int  `json:"visible_characters"`
	ResponseBytes       int64 `json:"response_bytes"`

	// PromptTokens includes cached tokens in every dialect.
	PromptTokens      *int         `json:"prompt_tokens"`
	OutputTokens      *int         `json:"output_tokens"`
	ReasoningTokens   *int         `json:"reasoning_tokens"`
	OutputTokenSource *TokenSource `json:"output_token_source"`
	CachedTokens      *int         `json:"cached_tokens"`
	CachedTokenSource *TokenSource `json:"cached_token_source"`
	UncachedTokens    *int         `json:"uncached_tokens"`
	PrefixCacheHit    *float64     `json:"prefix_cache_hit"`
	AudioSeconds      *float64     `json:"audio_seconds"`

	EffectivePrefillTokS *float64 `json:"effective_prefill_tok_s"`
	UncachedPrefillTokS  *float64 `json:"uncached_prefill_tok_s"`

	Server *ServerFigures `json:"server"`
	// Cache is nil until the request has been explained, and for one that never is.
	Cache    *CacheVerdict `json:"cache"`
	Warnings []Warning     `json:"warnings"`

	// Engine is nil if the upstream has said nothing of itself.
	Engine *Engine `json:"engine"`
	// ResponseID is the engine's own id for the response.
	ResponseID *string `json:"response_id"`
	// Overflow is nil unless the error class is [ClassContextOverflow].
	Overflow *Overflow `json:"overflow"`
	// Clock is "kernel" if the response's bytes were timed as they arrived, and "process" if as they were read.
	Clock *string `json:"clock"`
}

// Engine is what an upstream last said of itself and of a request's model.
type Engine struct {
	// Kind is "vllm", "llama.cpp", "sglang" or "ollama".
	Kind         *string `json:"kind"`
	Version      *string `json:"version"`
	WindowTokens *int    `json:"window_tokens"`
}

// ServerFigures are the engine's own measurements of a request.
type ServerFigures struct {
	LoadMS              *float64 `json:"load_ms"`
	QueueMS             *float64 `json:"queue_ms"`
	PrefillMS           *float64 `json:"prefill_ms"`
	PrefillTokS         *float64 `json:"prefill_tok_s"`
	DecodeMS            *float64 `json:"decode_ms"`
	DecodeTokS          *float64 `json:"decode_tok_s"`
	DraftTokens         *int     `json:"draft_tokens"`
	AcceptedDraftTokens *int     `json:"accepted_draft_tokens"`
}

// Source says who sent a request.
type Source string

// The sources.
const (
	SourceLive   Source = "live"   // a client of the proxy port
	SourceReplay Source = "replay" // streamgauge itself
)

// Outcome says how a request ended.
type Outcome string

// The outcomes.
const (
	OutcomeOK            Outcome = "ok"
	OutcomeHTTPError     Outcome = "http_error"     // a status outside 2xx
	OutcomeStreamError   Outcome = "stream_error"   // an error under status 200
	OutcomeTruncated     Outcome = "truncated"      // no terminal event
	OutcomeClientAbort   Outcome = "client_abort"   // the client left first
	OutcomeUpstreamError Outcome = "upstream_error" // no response came
)

// TokenSource says where a token count came from.
type TokenSource string

// The token sources.
const (
	FromUsage    TokenSource = "usage"
	FromTimings  TokenSource = "timings"
	FromChunks   TokenSource = "chunks"   // an estimate: one token per output event
	FromInferred TokenSource = "inferred" // a miss on an engine that only reports hits
)

// Channel is a kind of output.
type Channel string

// The channels.
const (
	ChannelReasoning Channel = "reasoning"
	ChannelVisible   Channel = "visible"
	ChannelTool      Channel = "tool"
)

// CountedOutputTokens is OutputTokens unless that is an estimate.
func (r *Record) CountedOutputTokens() *int {
	if r.OutputTokenSource != nil && *r.OutputTokenSource == FromChunks {
		return nil
	}
	return r.OutputTokens
}

// Warned reports whether the record has a warning with this code.
func (r *Record) Warned(code string) bool { return (*warnings)(&r.Warnings).has(code) }

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

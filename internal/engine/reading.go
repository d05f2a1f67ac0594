package engine

import (
	"cmp"
	"context"
	"errors"
	"strconv"
)

// Load is how busy an engine says it is. Nil is unknown.
type Load struct {
	Running *float64 `json:"running"`
	Waiting *float64 `json:"waiting"`
	// KVUse is the share of the KV cache in use, on the fullest device.
	KVUse *float64 `json:"kv_use"`
}

// Work is what an engine counts. Nil is unknown.
type Work struct {
	Preemptions *float64 `json:"preemptions"`
	// PromptTokens were looked up in the prefix cache, and CachedTokens found there.
	PromptTokens        *float64 `json:"prompt_tokens"`
	CachedTokens        *float64 `json:"cached_tokens"`
	OutputTokens        *float64 `json:"output_tokens"`
	DraftTokens         *float64 `json:"draft_tokens"`
	AcceptedDraftTokens *float64 `json:"accepted_draft_tokens"`
}

func (w Work) with(other Work, join func(a, b *float64) *float64) Work {
	return Work{
		join(w.Preemptions, other.Preemptions), join(w.PromptTokens, other.PromptTokens),
		join(w.CachedTokens, other.CachedTokens), join(w.OutputTokens, other.OutputTokens),
		join(w.DraftTokens, other.DraftTokens), join(w.AcceptedDraftTokens, other.AcceptedDraftTokens),
	}
}

// KVCache is the size of an engine's. Zero is unknown.
type KVCache struct {
	Tokens int `json:"tokens,omitzero"`
	// Bytes and Blocks are known only where a flag set the size in them.
	Bytes  int `json:"bytes,omitzero"`
	Blocks int `json:"blocks,omitzero"`
}

// Reading is what an engine's metrics say at one time. Its work counts from the engine's start.
type Reading struct {
	Load
	Work
	KVCache KVCache
	// Process differs from one start of the engine to the next. It may be empty.
	Process string
	// Resting says that the model is asleep or not loaded, so its metrics were not read.
	Resting bool
}

// Read reads the engine's /metrics, which on llama.cpp are one model's. There a reading also keeps
// the model from falling asleep, so it is for when the model is in use.
func (c Client) Read(ctx context.Context, kind Kind, model string) (Reading, error) {
	path := "/metrics"
	if kind == LlamaCpp {
		if c.llamaRests(ctx, model) {
			return Reading{Load: Load{Running: new(0.0)}, Resting: true}, nil // but requests may wait for it to load
		}
		path += naming(model)
	}
	text, header, err := c.fetch(ctx, path, nil)
	if err != nil {
		return Reading{}, err
	}
	m := parseMetrics(text)
	r := Reading{Load: m.load(), Work: m.work(), KVCache: m.kvCache()}
	if r.Running == nil {
		return r, ErrNoLoad
	}
	if started := m.largest("process_start_time_seconds"); started != nil {
		r.Process = strconv.FormatFloat(*started, 'f', 0, 64)
	} else if mark, err := strconv.ParseUint(header.Get("Process-Start-Time-Unix"), 10, 64); err == nil {
		r.Process = strconv.FormatUint(mark, 10) // llama.cpp's is not always a Unix time
	}
	return r, nil
}

// ErrNoLoad is for metrics that are not an engine's.
var ErrNoLoad = errors.New("/metrics does not give the number of running requests")

func (m metrics) load() Load {
	return Load{
		Running: m.sum("vllm:num_requests_running", "llamacpp:requests_processing", "sglang:num_running_reqs"),
		Waiting: m.sum("vllm:num_requests_waiting", "llamacpp:requests_deferred",
			"sglang:num_queue_reqs", "sglang:num_grammar_queue_reqs"),
		KVUse: m.largest("vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc", "sglang:token_usage"),
	}
}

func (m metrics) work() Work {
	w := Work{
		Preemptions:  m.sum("vllm:num_preemptions_total", "sglang:num_retracted_requests_total"),
		PromptTokens: m.sum("vllm:prefix_cache_queries_total", "sglang:prompt_tokens_total"),
		CachedTokens: m.sum("vllm:prefix_cache_hits_total", "sglang:cached_tokens_total"),
		OutputTokens: m.sum("vllm:generation_tokens_total", "llamacpp:tokens_predicted_total",
			"sglang:generation_tokens_total"),
		DraftTokens: m.sum("vllm:spec_decode_num_draft_tokens_total", "llamacpp:spec_decode_num_draft_tokens_total"),
		AcceptedDraftTokens: m.sum("vllm:spec_decode_num_accepted_tokens_total",
			"llamacpp:spec_decode_num_accepted_tokens_total"),
	}
	if cached := m.sum("llamacpp:prompt_tokens_cached_total"); cached != nil {
		w.CachedTokens, w.PromptTokens = cached, plus(cached, m.sum("llamacpp:prompt_tokens_total"))
	}
	return w
}

func (m metrics) kvCache() KVCache {
	if tokens := m.largest("sglang:max_total_num_tokens"); tokens != nil {
		return KVCache{Tokens: int(*tokens)}
	}
	const mostBlocks = 1 << 30
	return KVCache{
		Tokens: min(m.cacheSetting("num_gpu_blocks"), mostBlocks) * min(m.cacheSetting("block_size"), mostBlocks),
		Bytes:  m.cacheSetting("kv_cache_memory_bytes"),
		Blocks: m.cacheSetting("num_gpu_blocks_override"),
	}
}

// FixOfNoMetrics says how to make an engine give all of its load.
func FixOfNoMetrics(kind Kind) string {
	return cmp.Or(map[Kind]string{
		LlamaCpp: "Start llama.cpp with --metrics.",
		SGLang:   "Start SGLang with --enable-metrics.",
		VLLM:     "Start vLLM without --disable-log-stats.",
		Ollama:   "Ollama has no metrics.",
	}[kind], "llama.cpp needs --metrics, and SGLang --enable-metrics.")
}

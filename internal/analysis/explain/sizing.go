package explain

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/streamgauge/streamgauge/internal/engine"
)

// This file has the remedies whose values follow from the traffic.

// runMore sizes the engine for the scene's traffic. Without --kv-unified, llama.cpp divides its
// context among the slots, and prompts that fitted before no longer do. With it they share the
// context, which must then hold all that run at once.
func (s *scene) runMore(e Evidence) string {
	slots := strconv.Itoa(max(s.mostInFlight, 2))
	context := "at least " + slots + " times the longest request"
	if s.mostTokens > 0 {
		context = strconv.Itoa(max(s.window, roundUp(max(s.mostInFlight, 2)*s.mostTokens)))
	}
	orMore := slots + " or more"
	if e.KVUse == 0 { // no sample rules it out
		orMore += "; if it is there, the KV cache needs more memory"
	}
	return s.advise(advice{
		engine.LlamaCpp: "set --parallel " + slots + " --kv-unified --ctx-size " + context + ", if its memory allows",
		engine.VLLM:     "raise --max-num-seqs to " + orMore,
		engine.SGLang:   "raise --max-running-requests to " + orMore,
		engine.Ollama:   "set OLLAMA_NUM_PARALLEL=" + slots + ", if its memory allows",
	})
}

func (s *scene) fitWindow(f *Failures) string {
	const usualOutput = 1024
	prompt, output, window := value(f.PromptTokens, 0), value(f.MaxTokens, usualOutput), value(f.WindowTokens, 0)
	if prompt > 0 && prompt < window && f.MaxTokens != nil && prompt+output > window {
		return fmt.Sprintf("The prompt fits, but not with the output that it asks for. "+
			"Have the client ask for %d tokens or fewer, or raise the window.", window-prompt)
	}
	if f.MaxTokens != nil && prompt < window && output >= window {
		return fmt.Sprintf("The output that it asks for would alone fill the window. "+
			"Have the client ask for far fewer than %d tokens.", window)
	}
	size := "a larger size"
	if prompt > window {
		size = strconv.Itoa(roundUp(prompt+output)) + " or more"
	}
	const general = "Tell the client the window, so that it shortens its prompts, or raise it if the model allows. "
	return general + s.advise(advice{
		engine.LlamaCpp: "set --ctx-size to " + size + ", with --kv-unified so that --parallel does not divide it",
		engine.VLLM:     "set --max-model-len to " + size,
		engine.SGLang:   "set --context-length to " + size,
		engine.Ollama:   "set OLLAMA_CONTEXT_LENGTH to " + size,
	})
}

func roundUp(tokens int) int { return (tokens + 1023) / 1024 * 1024 }

// batchLimit is the largest batch in which a stream keeps half its speed alone. A step is taken to grow as
// a power of the batch, since the first few streams slow it most.
func batchLimit(e Evidence) int {
	power := math.Log(e.Slowdown) / math.Log(float64(e.Batch))
	return int(math.Pow(2, 1/power))
}

func (s *scene) runFewer(e Evidence) string {
	n := strconv.Itoa(batchLimit(e))
	return "If the speed of a stream matters more than the wait for it, let fewer run at once. " + s.advise(advice{
		engine.LlamaCpp: "set --parallel " + n + " --kv-unified",
		engine.VLLM:     "set --max-num-seqs " + n,
		engine.SGLang:   "set --max-running-requests " + n,
		engine.Ollama:   "set OLLAMA_NUM_PARALLEL=" + n,
	})
}

// stepSmaller gives a step of prefill the time of about two tokens of those that it holds up.
func (s *scene) stepSmaller(e Evidence) string {
	const leastMS, fewest, most = 40, 32, 2048
	tokens := 128
	if s.prefillTokS > 0 {
		fitting := s.prefillTokS * max(2*e.StepMS, leastMS) / 1000
		tokens = 1 << int(math.Log2(min(max(fitting, fewest), most)))
	}
	// A smaller batch of llama.cpp's leaves its fast matrix routines, and stalls others for longer.
	n, llama := strconv.Itoa(tokens), strconv.Itoa(max(tokens, 64))
	return s.advise(advice{
		engine.LlamaCpp: "set --batch-size " + llama + " --ubatch-size " + llama,
		engine.VLLM:     "set --long-prefill-token-threshold " + n,
		engine.SGLang:   "set --chunked-prefill-size " + n,
		engine.Ollama:   "set the model's parameter num_batch to " + llama,
	})
}

// enlargeKV makes room for the most requests in flight, each as long as the longest.
func (s *scene) enlargeKV(now engine.KVCache) string {
	need, general := roundUp(s.mostInFlight*s.mostTokens*11/10), "Give the KV cache more room. "
	if need > now.Tokens {
		general = fmt.Sprintf("Give the KV cache room for %d tokens. ", need)
	}
	return general + s.advise(advice{
		engine.VLLM:   cmp.Or(sizeVLLMCache(now, need), "raise --gpu-memory-utilization, or set --kv-cache-dtype fp8"),
		engine.SGLang: "raise --mem-fraction-static, or set --kv-cache-dtype fp8_e5m2",
	})
}

// sizeVLLMCache is empty unless a flag sets the cache's size, and that is too small.
func sizeVLLMCache(now engine.KVCache, tokens int) string {
	scaled := func(n int) float64 { return math.Ceil(float64(n) * float64(tokens) / float64(now.Tokens)) }
	switch {
	case now.Tokens == 0 || tokens <= now.Tokens:
	case now.Blocks > 0:
		return fmt.Sprintf("set --num-gpu-blocks-override %.0f", scaled(now.Blocks))
	case now.Bytes > 0:
		return fmt.Sprintf("set --kv-cache-memory-bytes %.0f", scaled(now.Bytes))
	}
	return ""
}

// keepPrefixes makes room for a request's prefix, and for what others add before its next turn.
func (s *scene) keepPrefixes(e Evidence, now engine.KVCache) string {
	const general = "set --enable-prefix-caching, and give the KV cache more memory with --gpu-memory-utilization"
	return s.advise(advice{
		engine.LlamaCpp: "set --slot-prompt-similarity 0.9 and raise --cache-ram, and leave out --no-cache-prompt",
		engine.VLLM:     cmp.Or(sizeVLLMCache(now, roundUp(e.HeldTokens*11/10)), general),
		engine.SGLang: "leave out --disable-radix-cache, " +
			"and give the KV cache more memory with --mem-fraction-static",
		engine.Ollama: "raise OLLAMA_NUM_PARALLEL, since each slot keeps one prompt",
	})
}

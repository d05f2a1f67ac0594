package meter

import (
	"strings"

	"github.com/tidwall/gjson"
)

// readLlamaCpp reads llama.cpp's own /completion and /infill.
func readLlamaCpp(e *event, doc gjson.Result) {
	var content string
	var running counts
	for key, value := range fields(doc) {
		switch key {
		case "index":
			e.choice = count(value).value
		case "content":
			content, e.choices = value.Str, 1
		case "stop":
			e.terminal = value.Bool()
		case "stop_type":
			e.finishReason = value.Str
		case "tokens_evaluated":
			running.prompt = count(value)
		case "tokens_predicted":
			running.output = count(value)
		case "prompt_progress":
			e.provisional = true
		default: // tokens_cached is the slot's size, not a hit count
			e.readShared(key, value)
		}
	}
	running.update(e.timings)
	e.timings = running
	e.add(e.choice, ChannelVisible, content)
}

// readOllama reads Ollama's own /api/chat and /api/generate.
func readOllama(e *event, doc gjson.Result) {
	var thinking, response string
	for key, value := range fields(doc) {
		switch key {
		case "message":
			readMessage(e, value)
		case "thinking":
			thinking = value.Str
		case "response":
			response = value.Str
		case "done":
			e.terminal = value.Bool()
		case "done_reason":
			e.finishReason = value.Str
		case "prompt_eval_count":
			e.usage.prompt = count(value)
		case "prompt_eval_cached_count":
			e.usage.cached = count(value)
		case "eval_count":
			e.usage.output = count(value)
		case "load_duration":
			e.server.LoadMS = nanosAsMillis(value)
		case "prompt_eval_duration":
			e.server.PrefillMS = nanosAsMillis(value)
		case "eval_duration":
			e.server.DecodeMS = nanosAsMillis(value)
		default:
			e.readShared(key, value)
		}
	}
	e.add(0, ChannelReasoning, thinking)
	e.add(0, ChannelVisible, response)
	if e.usage.output.value > 1 {
		e.server.DecodeTokS = perSecond(e.usage.output.value, e.server.DecodeMS)
	}
}

func nanosAsMillis(v gjson.Result) *float64 {
	n := number(v)
	n.value /= 1e6
	return n.pointer()
}

// readUsageOnly reads embeddings, rerank and audio, which have no token timing.
func readUsageOnly(e *event, doc gjson.Result) {
	for key, value := range fields(doc) {
		switch key {
		case "prompt_eval_count":
			e.usage.prompt = count(value)
		case "usage":
			e.usage = readUsage(value)
			if !e.usage.output.ok { // some rerankers give only a total
				e.usage.prompt = e.usage.prompt.or(count(value.Get("total_tokens")))
			}
			e.usage.output.ok = e.usage.output.value > 0 // vLLM says 0 for embeddings
		case "type":
			e.terminal = strings.HasSuffix(value.Str, ".done")
		default:
			e.readShared(key, value)
		}
	}
}

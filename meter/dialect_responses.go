package meter

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"
)

// Ollama's response ids are short numbers, and no other engine's are. Up to
// 0.24 it writes cached_tokens as 0 whatever its cache did.
var ollamaResponseID = regexp.MustCompile(`^resp_\d{1,6}$`)

// readResponses reads the OpenAI Responses API.
func readResponses(e *event, doc gjson.Result) {
	var kind, delta string
	var item, response gjson.Result
	for key, value := range fields(doc) {
		switch key {
		case "type":
			kind = value.Str
		case "delta":
			delta = value.Str
		case "item":
			item = value
		case "response":
			response = value
		case "prompt_progress":
			e.provisional = true
		default:
			e.readShared(key, value)
		}
	}
	switch kind {
	case "response.created":
		e.id = response.Get("id").Str
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta", "response.reasoning.delta":
		e.add(0, ChannelReasoning, delta)
	case "response.output_text.delta", "response.refusal.delta":
		e.add(0, ChannelVisible, delta)
	case "response.output_item.added":
		e.addCall(0, item.Get("name").Str, callPart{isName: true, id: item.Get("call_id").Str})
	case "response.function_call_arguments.delta", "response.custom_tool_call_input.delta",
		"response.mcp_call_arguments.delta", "response.code_interpreter_call_code.delta":
		e.addCall(0, delta, callPart{})
	case "response.completed", "response.incomplete", "response.failed":
		// These repeat the whole output, which the deltas have counted.
		readResponseEnd(e, response)
		if kind == "response.failed" {
			e.failure = e.failure.or(some(failure{}))
		}
	case "error":
		e.failure = e.failure.or(readFailure(doc))
	case "":
		if output := doc.Get("output"); output.IsArray() {
			readResponseEnd(e, doc)
			readResponseOutput(e, output)
		}
	}
}

func readResponseEnd(e *event, response gjson.Result) {
	e.terminal = true
	var status, reason string
	for key, value := range fields(response) {
		switch key {
		case "id":
			e.id = value.Str
			e.zeroCachedIsFixed = ollamaResponseID.MatchString(value.Str)
		case "status":
			status = value.Str
		case "incomplete_details":
			reason = value.Get("reason").Str
		default:
			e.readShared(key, value)
		}
	}
	e.finishReason = cmp.Or(reason, status)
	if status == "failed" {
		e.failure = e.failure.or(some(failure{}))
	}
}

func readResponseOutput(e *event, output gjson.Result) {
	for item := range e.items(output) {
		channel, parts := ChannelVisible, item.Get("content")
		if item.Get("type").Str == "reasoning" {
			channel = ChannelReasoning
			if !parts.Get("0").Exists() {
				parts = item.Get("summary")
			}
		}
		for part := range e.items(parts) {
			e.add(0, channel, cmp.Or(part.Get("text").Str, part.Get("refusal").Str))
		}
		readFunction(e, item, callPart{id: item.Get("call_id").Str})
	}
}

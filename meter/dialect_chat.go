package meter

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// readChat reads OpenAI-style chat completions and text completions.
func readChat(e *event, doc gjson.Result) {
	var choices gjson.Result
	for key, value := range fields(doc) {
		switch key {
		case "choices":
			choices = value
		case "object":
			if value.Str == "error" { // older vLLM and SGLang send a flat error
				e.failure = readFailure(doc)
			}
		case "prompt_progress":
			e.provisional = true
		case "sglext":
			e.readDrafts(value.Get("spec_tokens_details"), "spec_num_proposed_drafts", "spec_num_correct_drafts")
		default:
			e.readShared(key, value)
		}
	}
	// Outside the other loop, a stream's goroutine needs half the stack.
	for choice := range e.items(choices) {
		readChoice(e, choice)
	}
}

func readChoice(e *event, choice gjson.Result) {
	var message gjson.Result
	var text string
	e.choice = e.choices
	e.choices++
	for key, value := range fields(choice) {
		switch key {
		case "index":
			e.choice = count(value).value
		case "delta", "message":
			if value.IsObject() {
				message = value
			}
		case "text":
			text = value.Str
		case "finish_reason":
			e.finishReason = cmp.Or(e.finishReason, value.Str)
			if value.Str == "error" || value.Str == "abort" {
				e.failure = e.failure.or(some(failure{code: word(value.Str)}))
			}
		case "speculative_decoding":
			e.readDrafts(value, "total_draft_tokens", "total_accepted_draft_tokens")
		}
	}
	if message.Exists() {
		readMessage(e, message)
	} else {
		e.add(e.choice, ChannelVisible, text)
	}
}

// readMessage reads a chat message or delta, in OpenAI's or Ollama's spelling.
// It adds the channels in the order that a model writes them.
func readMessage(e *event, message gjson.Result) {
	var reasoning, refusal string
	var content, details, toolCalls, functionCall gjson.Result
	for key, value := range fields(message) {
		switch key {
		case "reasoning", "reasoning_content", "reasoning_text", "thinking":
			reasoning = cmp.Or(reasoning, textOf(value)) // some builds send two copies
		case "reasoning_details":
			details = value
		case "content":
			content = value
		case "refusal":
			refusal = value.Str
		case "tool_calls":
			toolCalls = value
		case "function_call":
			functionCall = value
		}
	}
	e.add(e.choice, ChannelReasoning, reasoning)
	if reasoning == "" {
		for detail := range e.items(details) {
			e.add(e.choice, ChannelReasoning, cmp.Or(detail.Get("text").Str, detail.Get("summary").Str))
		}
	}
	e.add(e.choice, ChannelVisible, content.Str)
	for part := range e.items(content) {
		readPart(e, part)
	}
	e.add(e.choice, ChannelVisible, refusal)
	for call := range e.items(toolCalls) {
		var function gjson.Result
		var part callPart
		for key, value := range fields(call) {
			switch key {
			case "function":
				function = value
			case "id":
				part.id = value.Str
			case "index":
				part.index = count(value)
			}
		}
		readFunction(e, function, part)
	}
	readFunction(e, functionCall, callPart{})
}

// readPart reads one of a list of parts, which Mistral's API and gateways send in place of text.
func readPart(e *event, part gjson.Result) {
	switch part.Get("type").Str {
	case "thinking", "reasoning", "reasoning_text":
		reasoning := cmp.Or(textOf(part.Get("thinking")), textOf(part.Get("reasoning")), textOf(part))
		e.add(e.choice, ChannelReasoning, reasoning)
	default:
		e.add(e.choice, ChannelVisible, cmp.Or(textOf(part), part.Get("refusal").Str))
	}
}

// textOf takes a string, a part with text, or a list of either.
func textOf(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return value.Str
	}
	if value.IsObject() {
		return value.Get("text").Str
	}
	var text strings.Builder
	for part := range items(value) {
		text.WriteString(cmp.Or(part.Str, part.Get("text").Str))
	}
	return text.String()
}

func readFunction(e *event, function gjson.Result, part callPart) {
	var name, arguments string
	for key, value := range fields(function) {
		switch key {
		case "name":
			name = value.Str
		case "arguments":
			arguments = value.String() // Ollama's are an object
		}
	}
	e.addCall(e.choice, name, callPart{isName: true, id: part.id, index: part.index})
	e.addCall(e.choice, arguments, part)
}

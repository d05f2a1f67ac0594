package meter

import "github.com/tidwall/gjson"

// readMessages reads the Anthropic-style Messages API.
func readMessages(e *event, doc gjson.Result) {
	var kind string
	for key, value := range fields(doc) {
		switch key {
		case "type":
			kind = value.Str
		case "message":
			e.id, e.model = value.Get("id").Str, value.Get("model").Str
			e.usage = readUsage(value.Get("usage"))
		case "content":
			for block := range e.items(value) {
				readBlock(e, block)
			}
		case "content_block", "delta":
			readBlock(e, value)
		case "stop_reason":
			e.finishReason = value.Str
		default:
			e.readShared(key, value)
		}
	}
	switch kind {
	case "message_start":
		// Its output count is a placeholder, and Ollama only guesses the input.
		e.usage.output = optional[int]{}
		e.provisional = !e.usage.cached.ok
	case "message_stop":
		e.terminal = true
	}
}

// readBlock reads a content block or a delta, which share their field names.
func readBlock(e *event, block gjson.Result) {
	for key, value := range fields(block) {
		switch key {
		case "thinking":
			e.add(0, ChannelReasoning, value.Str)
		case "text":
			e.add(0, ChannelVisible, value.Str)
		case "name":
			e.addCall(0, value.Str, callPart{isName: true, id: block.Get("id").Str})
			if input := block.Get("input"); input.Get("*").Exists() { // empty in a stream
				e.addCall(0, input.Raw, callPart{})
			}
		case "partial_json":
			e.addCall(0, value.Str, callPart{})
		case "stop_reason":
			e.finishReason = value.Str
		}
	}
}

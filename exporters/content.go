package exporters

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/streamgauge/streamgauge/proxy"
)

// maxContentBytes bounds one attribute, and so the span queue's memory.
const maxContentBytes = 32 << 10

// message and part have the shape of the GenAI conventions.
type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string `json:"type"`
	Content   string `json:"content,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Response  string `json:"response,omitempty"`
}

// contentAttributes gives the prompt and the answer as JSON strings, which every backend takes,
// or as the structured values that the newer conventions demand.
func contentAttributes(body []byte, c proxy.Conclusion, s settings) []attribute.KeyValue {
	encode := func(key attribute.Key, messages []message) attribute.KeyValue {
		encoded := encodeMessages(messages, s.contentBytes)
		if s.conventions == genAIConventions {
			return attribute.KeyValue{Key: key, Value: structured(gjson.Parse(encoded))}
		}
		return key.String(encoded)
	}
	var all []attribute.KeyValue
	if input := inputMessages(body); len(input) > 0 {
		all = append(all, encode(semconv.GenAIInputMessagesKey, input))
	}
	if output := outputMessage(c); len(output.Parts) > 0 {
		all = append(all, encode(semconv.GenAIOutputMessagesKey, []message{output}))
	}
	return all
}

func outputMessage(c proxy.Conclusion) message {
	output := message{Role: "assistant", FinishReason: string(c.Record.Outcome)}
	if c.Record.FinishReason != nil {
		output.FinishReason = *c.Record.FinishReason
	}
	output.addText("reasoning", c.Reply.Reasoning)
	output.addText("text", c.Reply.Visible)
	for _, call := range c.Reply.ToolCalls {
		called := part{Type: "tool_call", ID: call.ID, Name: call.Name, Arguments: call.Arguments}
		output.Parts = append(output.Parts, called)
	}
	return output
}

// structured takes JSON that holds only lists, objects and strings.
func structured(value gjson.Result) attribute.Value {
	var items []attribute.Value
	var members []attribute.KeyValue
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			items = append(items, structured(item))
		}
		return attribute.SliceValue(items...)
	case value.IsObject():
		for key, member := range value.ForEach {
			members = append(members, attribute.KeyValue{Key: attribute.Key(key.Str), Value: structured(member)})
		}
		return attribute.MapValue(members...)
	}
	return attribute.StringValue(value.Str)
}

func (m *message) addText(kind, text string) {
	if text != "" {
		m.Parts = append(m.Parts, part{Type: kind, Content: text})
	}
}

// inputMessages reads the prompt of any generating API.
func inputMessages(body []byte) (all []message) {
	if !json.Valid(body) {
		return nil
	}
	add := func(role string, item gjson.Result) {
		m := message{Role: cmp.Or(item.Get("role").Str, role)}
		m.addParts(item, 0)
		if len(m.Parts) > 0 {
			all = append(all, m)
		}
	}
	found := gjson.GetManyBytes(body, "system", "instructions", "messages", "input", "prompt")
	add("system", found[0])
	add("system", found[1])
	for _, list := range found[2:] {
		for _, item := range list.Array() {
			add(roleOf(item), item)
		}
	}
	return all
}

// roleOf is for an item of a prompt that does not name its role.
func roleOf(item gjson.Result) string {
	switch item.Get("type").Str {
	case "function_call", "reasoning":
		return "assistant"
	case "function_call_output":
		return "tool"
	}
	return "user"
}

// addParts takes text, a list, a message or a block. Images and audio are left out.
func (m *message) addParts(item gjson.Result, depth int) {
	const maxDepth = 4
	get := func(paths ...string) (value string) {
		for _, path := range paths {
			value = cmp.Or(value, item.Get(path).String())
		}
		return value
	}
	switch kind := item.Get("type").Str; {
	case depth > maxDepth:
	case item.Type == gjson.String:
		m.addText("text", item.Str)
	case item.IsArray():
		for _, inner := range item.Array() {
			m.addParts(inner, depth+1)
		}
	case kind == "tool_use" || kind == "function_call" || item.Get("function").IsObject():
		m.Parts = append(m.Parts, part{
			Type:      "tool_call",
			ID:        get("call_id", "id"),
			Name:      get("function.name", "name"),
			Arguments: get("function.arguments", "arguments", "input"),
		})
	case kind == "tool_result" || kind == "function_call_output" || item.Get("role").Str == "tool":
		m.Parts = append(m.Parts, part{
			Type:     "tool_call_response",
			ID:       get("tool_call_id", "tool_use_id", "call_id"),
			Response: toolResultText(item),
		})
	case kind == "reasoning_text" || kind == "summary_text":
		m.addText("reasoning", item.Get("text").Str)
	default:
		reasoning := cmp.Or(item.Get("reasoning_content").Str, item.Get("reasoning").Str, item.Get("thinking").Str)
		m.addText("reasoning", reasoning)
		m.addText("text", item.Get("text").Str)
		m.addParts(item.Get("summary"), depth+1)
		m.addParts(item.Get("content"), depth+1)
		m.addParts(item.Get("tool_calls"), depth+1)
	}
}

func toolResultText(item gjson.Result) string {
	var texts []string
	for _, block := range append(item.Get("content").Array(), item.Get("output").Array()...) {
		if text := cmp.Or(block.Str, block.Get("text").Str); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// encodeMessages shortens the text before encoding, so that the JSON stays whole.
// Escapes can make text six times as long, so it may take several tries.
func encodeMessages(all []message, limit int) string {
	for room := limit; ; {
		all = latest(all, room)
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(all) // it holds only strings
		encoded := strings.TrimSpace(text.String())
		if len(encoded) <= limit || room == 0 {
			return encoded
		}
		room = room * limit / len(encoded) * 31 / 32
	}
}

// latest keeps the end of a conversation: about room bytes of it.
func latest(all []message, room int) []message {
	const structureBytes, nameBytes = 64, 128 // of a part without its text, and of a name
	first := len(all)
	for ; first > 0 && room > 0; first-- {
		m := &all[first-1]
		m.Role = tail(m.Role, nameBytes)
		for i := len(m.Parts) - 1; i >= 0; i-- {
			if room <= 0 {
				m.Parts = m.Parts[i+1:]
				break
			}
			p := &m.Parts[i]
			p.ID = tail(p.ID, nameBytes)
			p.Name = tail(p.Name, nameBytes)
			p.Content = tail(p.Content, room)
			p.Arguments = tail(p.Arguments, room)
			p.Response = tail(p.Response, room)
			room -= structureBytes + len(p.ID) + len(p.Name) + len(p.Content) + len(p.Arguments) + len(p.Response)
		}
	}
	return all[first:]
}

func tail(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-size:], "")
}

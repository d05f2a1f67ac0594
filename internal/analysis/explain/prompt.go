package explain

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

const (
	maxSegments = 1 << 14
	maxDepth    = 32
	// maxMedia bounds the images that are given weight, since that takes memory.
	maxMedia = 1024
	// maxFields bounds the fields of a prompt, which a body may repeat, and those of a block.
	maxFields = 64
)

// fingerprint reads a prompt in any dialect. It returns nil if the body does not
// hold the whole of one, nor name the response that holds the rest, or if it takes too much effort.
func (h *hasher) fingerprint(body []byte) *fingerprint {
	var tools, system, dialogue []gjson.Result
	var settings, controls [8]gjson.Result // in a fixed order, whatever the body's
	var window gjson.Result
	f, whole := &fingerprint{}, true
	h.text, h.reasoning, h.media = h.text[:0], h.reasoning[:0], 0
	h.billing, h.quotes, h.effort = billing{}, quotes{}, effortFor(body)
	h.forEach(gjson.Parse(unsafe.String(unsafe.SliceData(body), len(body))), func(key, value gjson.Result) bool {
		if value.Type == gjson.Null {
			return true
		}
		switch key.Str {
		case "tools", "functions":
			tools = append(tools, value)
		case "system", "instructions":
			system = append(system, value)
		case "messages", "input", "prompt", "input_prefix":
			dialogue = append(dialogue, value)
		case "conversation", "context": // the engine holds the history
			whole = false
		case "previous_response_id":
			f.previousResponse = shortCopy(value.Str)
		case "prompt_cache_key":
			f.cacheKey = shortCopy(value.Str)
		case "options": // Ollama loads the model again for another window
			window = value.Get("num_ctx")
		case "cache_salt":
			controls[0] = value
		case "cache_prompt":
			f.uncached = value.Type == gjson.False
		default:
			if at := slices.Index(renderSettings[:], key.Str); at >= 0 {
				settings[at] = value
			}
		}
		if len(tools)+len(system)+len(dialogue) > maxFields {
			h.effort.values = -1
		}
		return true
	})
	if !whole || len(dialogue) == 0 {
		return nil
	}
	f.settings, f.controls = h.hashOf(settings[:]), h.hashOf(controls[:])
	if window.Exists() {
		f.settings = h.hashOf(append(settings[:], window))
	}

	// Tools come first here. Where a template puts them later, the verdict allows for it.
	for _, list := range tools {
		h.addValue(list, 0)
	}
	h.end(f, partTools, false)
	for _, text := range system {
		h.addContent(text, 0)
	}
	h.end(f, partSystem, false)
	for _, list := range dialogue {
		h.addDialogue(f, list)
	}
	if len(f.segments) == 0 || len(f.segments) > maxSegments || h.effort.spent() {
		return nil
	}
	f.segments = slices.Clone(f.segments) // without the room that appending left
	f.billing = h.billing
	return f
}

// shortCopy cuts a name where a record does.
func shortCopy(name string) string {
	const longest = 256
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), longest)], ""))
}

var billingChecksum = regexp.MustCompile(`cch=\w*`)

// addText keeps Claude Code's billing line apart from the text that it leads.
func (h *hasher) addText(text string) {
	if len(h.text) == 0 && strings.HasPrefix(text, "x-anthropic-billing-header:") {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		h.billing = billing{h.keyed(0xfd, []byte(line)), h.keyed(0xfd, billingChecksum.ReplaceAll([]byte(line), nil))}
	}
	h.text = append(h.text, text...)
}

var renderSettings = [8]string{
	"model", "chat_template_kwargs", "chat_template", "reasoning_effort", "reasoning", "thinking", "think", "lora",
}

func (h *hasher) hashOf(values []gjson.Result) uint64 {
	for _, value := range values {
		h.addValue(value, 0)
		h.text = append(h.text, 0)
	}
	sum := h.keyed(0xff, h.text)
	h.text = h.text[:0]
	return sum
}

func (h *hasher) end(f *fingerprint, p part, evenIfEmpty bool) {
	if evenIfEmpty || len(h.text) > 0 {
		f.segments = append(f.segments, h.segment(p))
	}
	h.reasoning = h.reasoning[:0]
}

func (h *hasher) addDialogue(f *fingerprint, list gjson.Result) {
	if !list.IsArray() || !list.Get("0").IsObject() { // text, or token ids
		h.addContent(list, 0)
		h.end(f, partUser, false)
		return
	}
	h.forEach(list, func(_, message gjson.Result) bool {
		h.addItem(f, message)
		return len(f.segments) <= maxSegments
	})
	h.text, h.reasoning = h.text[:0], h.reasoning[:0]
}

// addItem takes one element of a dialogue. Agents resend their history, so most need no decoding.
func (h *hasher) addItem(f *fingerprint, message gjson.Result) {
	raw, alone := maphash.String(h.seed, message.Raw), len(h.reasoning) == 0
	if s, ok := h.known[raw]; ok && alone {
		f.segments = append(f.segments, s)
		return
	}
	media, billing := h.media, h.billing
	p, isReasoning := h.addMessage(message)
	if isReasoning { // in Responses, an item before its message
		return
	}
	h.end(f, p, true)
	if alone && media == h.media && billing == h.billing && !h.effort.spent() {
		h.remember(raw, f.segments[len(f.segments)-1])
	}
}

var partOfRole = map[string]part{
	"system": partSystem, "developer": partSystem, "assistant": partAssistant, "tool": partTool, "function": partTool,
	"function_call": partAssistant, "custom_tool_call": partAssistant,
	"function_call_output": partTool, "custom_tool_call_output": partTool,
}

var renderedFields = [...]string{"content", "output", "name", "arguments", "tool_calls", "images"}

// addMessage takes the fields that a template renders, in its order and not the body's.
func (h *hasher) addMessage(message gjson.Result) (p part, isReasoning bool) {
	var role, kind string
	var rendered [len(renderedFields)]gjson.Result
	var reasoning gjson.Result
	h.forEach(message, func(key, value gjson.Result) bool {
		switch key.Str {
		case "role":
			role = value.Str
		case "type":
			kind = value.Str
		case "reasoning", "reasoning_content", "thinking", "summary":
			if value.Type != gjson.Null {
				reasoning = value
			}
		default:
			if at := slices.Index(renderedFields[:], key.Str); at >= 0 {
				rendered[at] = value
			}
		}
		return true
	})
	h.asReasoning(reasoning)
	if kind == "reasoning" {
		h.asReasoning(rendered[0])
		return partAssistant, true
	}
	for _, value := range rendered[:len(rendered)-1] {
		h.addContent(value, 0)
	}
	if images := rendered[len(rendered)-1]; images.IsArray() {
		h.forEach(images, func(_, image gjson.Result) bool {
			h.addMedia(image, 1)
			return true
		})
	}
	if p, ok := partOfRole[role]; ok {
		return p, false
	}
	if p, ok := partOfRole[kind]; ok && role == "" {
		return p, false
	}
	return partUser, false
}

func (h *hasher) asReasoning(value gjson.Result) {
	h.text, h.reasoning = h.reasoning, h.text
	h.addContent(value, 0)
	h.text, h.reasoning = h.reasoning, h.text
}

// addContent takes text or blocks of it, which give the same whichever way a
// client sends them. Ids and cache markers reach no prompt.
func (h *hasher) addContent(value gjson.Result, depth int) {
	if value.Type != gjson.JSON || depth > maxDepth {
		h.addValue(value, depth)
		return
	}
	if value.IsArray() {
		h.forEach(value, func(_, block gjson.Result) bool {
			h.addContent(block, depth+1)
			return true
		})
		return
	}
	// A template looks a block's fields up by name, so their order is nothing to it.
	type field struct {
		key   string
		value gjson.Result
	}
	fields := make([]field, 0, 6)
	h.forEach(value, func(key, inner gjson.Result) bool {
		fields = append(fields, field{key.Str, inner})
		return len(fields) < maxFields
	})
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(b.key, a.key) })
	for _, f := range fields {
		switch inner := f.value; f.key {
		case "type", "cache_control", "id", "tool_use_id", "call_id", "index", "signature", "annotations", "detail":
		case "thinking":
			h.reasoning = append(h.reasoning, inner.Str...)
		case "input", "arguments":
			h.addValue(inner, depth+1)
		case "url", "data", "image_url", "file_data":
			h.addMedia(inner, depth+1)
		default:
			h.addContent(inner, depth+1)
		}
	}
}

// addMedia gives an image the weight of its tokens, not of its bytes.
func (h *hasher) addMedia(value gjson.Result, depth int) {
	const typicalBytes = 2048
	if value.Type != gjson.String {
		h.addContent(value, depth)
		return
	}
	sum := h.keyed(0xfe, unsafe.Slice(unsafe.StringData(value.Str), len(value.Str)))
	bytes := typicalBytes
	h.media++
	if h.media > maxMedia {
		bytes = 8
	}
	for i := range bytes {
		h.text = append(h.text, byte(sum>>(i%8*8)))
	}
}

// addValue takes JSON decoded, so that escapes and spacing change nothing, but
// with its keys in their order, as a template writes them.
func (h *hasher) addValue(value gjson.Result, depth int) {
	switch {
	case value.Type == gjson.Null:
	case value.Type == gjson.String:
		h.addText(value.Str)
	case value.Type != gjson.JSON || depth > maxDepth:
		h.text = append(append(h.text, value.Raw...), ' ')
	default:
		h.forEach(value, func(key, inner gjson.Result) bool {
			if key.Str != "cache_control" || depth != 1 {
				h.text = append(append(h.text, key.Str...), `": "`...)
				h.addValue(inner, depth+1)
				h.text = append(h.text, `", "`...)
			}
			return true
		})
	}
}

package explain

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// Every record waits for the prompts before it, so one that would take long is not read.
// Each level of nesting is another pass over the bytes within it.
const maxLevels, maxValues, maxPasses = 1000, 1 << 20, 16

// effort is what may still be spent on reading a prompt.
type effort struct{ values, bytes int }

func effortFor(body []byte) effort {
	const spareBytes = 1 << 20
	if nestedTooDeep(body) {
		return effort{values: -1}
	}
	return effort{maxValues, maxPasses*len(body) + spareBytes}
}

func nestedTooDeep(body []byte) bool {
	const worthLooking = 64 * maxLevels // fewer brackets cost little, however they are nested
	if bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) < worthLooking {
		return false
	}
	levels, inString := 0, false
	for i := 0; i < len(body) && levels <= maxLevels; i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			levels++
		case c == ']' || c == '}':
			levels--
		}
	}
	return levels > maxLevels
}

func (e *effort) spent() bool { return e.values < 0 || e.bytes < 0 }

// forEach is gjson's, for as long as the effort lasts.
func (h *hasher) forEach(value gjson.Result, visit func(key, inner gjson.Result) bool) {
	if h.effort.spent() {
		return
	}
	value.ForEach(func(key, inner gjson.Result) bool {
		h.effort = effort{h.effort.values - 1, h.effort.bytes - len(inner.Raw)}
		return !h.effort.spent() && visit(key, inner)
	})
}

package meter

import (
	"encoding/json"
	"iter"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// view reads b as a string without copying it. Anything kept past the life of
// b must be cloned.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// isJSON reports whether b is one whole object or array. gjson's lookups do not
// validate, and would read 12 from a count cut off in the middle of 128.
func isJSON(b []byte) bool {
	if len(b) == 0 || (b[0] != '{' && b[0] != '[') {
		return false
	}
	// gjson validates faster, but recurses without limit.
	const shallow = 16 << 10
	if len(b) <= shallow {
		return gjson.ValidBytes(b)
	}
	return json.Valid(b)
}

// fields yields an object's members in one pass, and nothing for other values.
func fields(object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if object.IsObject() {
			object.ForEach(func(key, value gjson.Result) bool { return yield(key.Str, value) })
		}
	}
}

// items yields an array's elements, and nothing for other values.
func items(array gjson.Result) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		if array.IsArray() {
			array.ForEach(func(_, value gjson.Result) bool { return yield(value) })
		}
	}
}

// number reads a measurement. The bound keeps later arithmetic finite.
func number(v gjson.Result) optional[float64] {
	const largest, smallest = 1e15, 1e-9
	if v.Type != gjson.Number || v.Num > largest || (v.Num < smallest && v.Num != 0) {
		return optional[float64]{}
	}
	return some(v.Num)
}

func count(v gjson.Result) optional[int] {
	const largest = 1 << 29 // three of them add up within 32 bits
	n := number(v)
	return optional[int]{int(min(n.value, largest)), n.ok && n.value <= largest}
}

// word returns a copy of s if it looks like an enum value, and otherwise "".
// It keeps free text, which may quote a prompt, out of the record.
func word(s string) string {
	const longest = 48
	notInWord := func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	if len(s) > longest || strings.ContainsFunc(s, notInWord) {
		return ""
	}
	return strings.Clone(s)
}

package runfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Limits of a document, which keep a small file from filling memory.
const maxDepth, maxListItems = 64, 20_000_000

// Place says where a string stands in a JSON document.
type Place struct {
	// Path holds the names of the members around it, outermost first.
	Path []string
	// IsName marks a member's name, as against a value.
	IsName bool
	// Previous is the string before it in a list.
	Previous string
}

// Member returns the name of the innermost member.
func (p Place) Member() string {
	if len(p.Path) == 0 {
		return ""
	}
	return p.Path[len(p.Path)-1]
}

// level is an object or list that is open.
type level struct {
	names    map[string]bool // nil for a list
	inValue  bool
	previous string
}

// Rewrite passes each string of a JSON document through change, and leaves every
// other byte alone. It refuses a name given twice, on which readers would disagree.
func Rewrite(text []byte, change func(Place, string) string) ([]byte, error) {
	if err := syntaxError(text); err != nil {
		return nil, err
	}
	var path []string
	out, open, items := make([]byte, 0, len(text)), []level{{}}, 0
	for at := 0; at < len(text); at++ {
		top := &open[len(open)-1]
		switch text[at] {
		case '{':
			open = append(open, level{names: map[string]bool{}})
		case '[':
			open = append(open, level{})
		case ',', '}', ']':
			if top.inValue {
				path, top.inValue = path[:len(path)-1], false
			} else {
				items++
			}
			if text[at] != ',' {
				open = open[:len(open)-1]
			}
		case '"':
			raw, s := stringAt(text[at:])
			place := Place{path, top.names != nil && !top.inValue, top.previous}
			if changed := change(place, s); changed == s {
				out = append(out, raw...)
			} else {
				out = append(out, quote(changed)...)
			}
			switch {
			case place.IsName && top.names[s]:
				return nil, fmt.Errorf("line %d: %.60q is given twice; keep one", lineAt(text, at), s)
			case place.IsName:
				top.names[s], top.inValue, path = true, true, append(path, s)
			case top.names == nil:
				top.previous = s
			}
			at += len(raw) - 1
			continue
		}
		if out = append(out, text[at]); len(open) > maxDepth || items > maxListItems {
			return nil, fmt.Errorf("line %d: it is nested deeper, or lists more, than any run", lineAt(text, at))
		}
	}
	return out, nil
}

// stringAt returns the string with which valid JSON begins, as written and as meant.
func stringAt(text []byte) (raw []byte, s string) {
	end := 1
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	if raw, s = text[:end+1], string(text[1:end]); strings.Contains(s, `\`) {
		_ = json.Unmarshal(raw, &s) // the document is valid
	}
	return raw, s
}

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // any string can be encoded
	return quoted
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}

func syntaxError(text []byte) error {
	if json.Valid(text) {
		return nil
	} else if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("it is empty")
	}
	err := json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: it is not one JSON document: %w", lineAt(text, int(syntax.Offset)-1), err)
	}
	return err
}

// WellFormed returns the error that [Rewrite] would.
func WellFormed(text []byte) error {
	_, err := Rewrite(text, func(_ Place, s string) string { return s })
	return err
}

// Hidden stands where a key was.
const Hidden = "[hidden]"

const (
	keyName  = `(?:(?:api|access|auth|admin|hf|hub|secret|private|fingerprint)[_-]?(?:key|token)s?|password|passwd|secret|authorization|[^\w-]token|--token|^token)`
	keyValue = `("[^"]*"|'[^']*'|[^\s"']+)`
)

var (
	namesKey = regexp.MustCompile(`(?i)` + keyName + `$`)
	// In each of these the second group is the key.
	keyAfterFlag = regexp.MustCompile(`(?i)((?:--[\w-]*?` + keyName + `|--token)\s+)` + keyValue)
	keysInText   = []*regexp.Regexp{
		regexp.MustCompile(`(?i)(\bbearer\s+|authorization["']?\s*[=:]\s*["']?basic\s+)([\w.~+/=-]{6,})`),
		regexp.MustCompile(`(?i)(` + keyName + `(?:=|["']\s*:\s*)|(?:api[_-]?key|password|hf_token)(?: provided)?:\s+)` + keyValue),
		regexp.MustCompile(`(://)([^/\s]+)@`),
		regexp.MustCompile(`(\b)(sk-[\w-]{16,}|hf_[A-Za-z0-9]{20,}|nvapi-[\w-]{20,}|gh[pousr]_[A-Za-z0-9]{20,})`),
	}
)

// HideKeys replaces the known keys in a JSON document, and whatever is named or
// shaped like one. It also returns the number of strings that it changed.
func HideKeys(text []byte, known ...string) (hidden []byte, changed int, err error) {
	hidden, err = Rewrite(text, func(place Place, s string) string {
		without := withoutKeys(place, s, known)
		if without != s {
			changed++
		}
		return without
	})
	return hidden, changed, err
}

func withoutKeys(place Place, s string, known []string) string {
	for _, key := range known {
		s = strings.ReplaceAll(s, key, Hidden)
	}
	switch {
	case s == "" || place.IsName:
		return s
	case namesKey.MatchString(place.Member()), strings.HasPrefix(place.Previous, "-") && namesKey.MatchString(place.Previous):
		return Hidden
	}
	// Our own messages name flags in the middle of a sentence.
	prose := slices.Contains([]string{"error", "message", "detail", "note"}, place.Member())
	s = hideMatches(s, keyAfterFlag, func(word string) bool { return !prose || strings.ContainsAny(word, "0123456789") })
	for _, pattern := range keysInText {
		s = hideMatches(s, pattern, func(string) bool { return true })
	}
	return s
}

func hideMatches(s string, pattern *regexp.Regexp, isKey func(string) bool) string {
	for _, at := range slices.Backward(pattern.FindAllStringSubmatchIndex(s, -1)) {
		if isKey(s[at[4]:at[5]]) {
			s = s[:at[4]] + Hidden + s[at[5]:]
		}
	}
	return s
}

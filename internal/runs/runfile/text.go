package runfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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
		if out = append(out, text[at]); len(open)-1 > maxDepth {
			return nil, fmt.Errorf("line %d: it is nested deeper than %d levels: check that it is the right file", lineAt(text, at), maxDepth)
		} else if items > maxListItems {
			return nil, fmt.Errorf("line %d: its lists have over %d items: export fewer runs at a time", lineAt(text, at), maxListItems)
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

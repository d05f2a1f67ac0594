package runfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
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

// Rewrite passes each string of a JSON document through change, and leaves every
// other byte alone. It refuses a name given twice, on which readers would disagree.
func Rewrite(text []byte, change func(Place, string) string) ([]byte, error) {
	out := make([]byte, 0, len(text))
	copied := 0
	err := eachString(text, func(place Place, s string, start, end int) {
		if changed := change(place, s); changed != s {
			out = append(out, text[copied:start]...)
			out = append(out, quote(changed)...)
			copied = end
		}
	})
	if err != nil {
		return nil, err
	}
	return append(out, text[copied:]...), nil
}

// WellFormed returns the error that [Rewrite] would.
func WellFormed(text []byte) error {
	return eachString(text, func(Place, string, int, int) {})
}

// eachString visits the strings of one JSON document, each with its offsets.
func eachString(text []byte, visit func(place Place, s string, start, end int)) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("it is empty")
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	var path []string
	previous, items := "", 0
	for decoder.InputOffset() == 0 || decoder.StackDepth() > 0 {
		parent, position := decoder.StackIndex(decoder.StackDepth())
		before := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if err != nil {
			return syntaxError(text, err)
		}
		end, s := int(decoder.InputOffset()), ""
		switch token.Kind() {
		case '{':
			path = append(path, "")
		case '}':
			path = path[:len(path)-1]
		case '"':
			s = token.String()
			place := Place{Path: path, Previous: previous}
			if parent == '{' && position%2 == 0 {
				path[len(path)-1] = s
				place = Place{Path: path[:len(path)-1], IsName: true}
			}
			visit(place, s, before+bytes.IndexByte(text[before:], '"'), end)
		}
		previous = ""
		if parent == '[' && token.Kind() != ']' {
			previous = s
			items++
		}
		if decoder.StackDepth() > maxDepth {
			return fmt.Errorf("line %d: it is nested deeper than %d levels: check that it is the right file",
				lineAt(text, end), maxDepth)
		}
		if items > maxListItems {
			return fmt.Errorf("line %d: its lists have over %d items: export fewer runs at a time",
				lineAt(text, end), maxListItems)
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("line %d: it is not one JSON document: delete what follows its end",
			lineAt(text, int(decoder.InputOffset())))
	}
	return nil
}

func syntaxError(text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	line := lineAt(text, int(syntax.ByteOffset))
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("line %d: %.60q is given twice; keep one", line, syntax.JSONPointer.LastToken())
	}
	return fmt.Errorf("line %d: it is not one JSON document: %w", line, syntax.Err)
}

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // any string can be encoded
	return quoted
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}

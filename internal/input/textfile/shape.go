package textfile

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/goccy/go-yaml/token"
)

// The YAML parser's time or memory grows with the square of each of these.
const (
	// maxDepth also leaves room for a plan within the depth that a run's file may have.
	maxDepth       = 50
	maxMappingKeys = 2000
	// maxPathBytes bounds the keys that lead to one value, together.
	maxPathBytes = 1024
	maxEntries   = 100_000
)

var errTooDeep = fmt.Errorf("it is nested over %d deep: flatten it", maxDepth)

// A level is a mapping or list that is open.
type level struct {
	// column is that of its keys or dashes, or 0 for one in brackets.
	column int
	dashes bool
	// bare marks braces whose latest key has had no colon.
	braces, bare bool
	keys         int
	// path is the length of the keys up to and including its latest.
	path int
}

// nesting follows the levels of a YAML text.
type nesting []level

func (n nesting) top() *level { return &n[len(n)-1] }

func (n *nesting) open(l level) {
	l.path = n.top().path
	*n = append(*n, l)
}

func (n *nesting) closeBracket() {
	if len(*n) > 1 {
		*n = (*n)[:len(*n)-1]
	}
}

// enter moves to the level of a key or dash. A list may stand in the column of its key.
func (n *nesting) enter(column int, dashes bool) {
	for top := n.top(); top.column > column || (top.column == column && top.dashes && !dashes); top = n.top() {
		*n = (*n)[:len(*n)-1]
	}
	if top := n.top(); top.column != column || top.dashes != dashes {
		n.open(level{column: column, dashes: dashes})
	}
}

// checkShape refuses, in one pass, what the parser would take too long over.
func checkShape(path string, tokens token.Tokens) error {
	n, brackets, entries := nesting{{}}, 0, 0
	for _, t := range tokens {
		if top := n.top(); top.bare && (t.Type == token.CollectEntryType || t.Type == token.MappingEndType) {
			top.keys++
			entries++
		}
		n.top().bare = n.top().braces && t.Prev != nil && t.Type != token.CollectEntryType &&
			(t.Prev.Type == token.CollectEntryType || t.Prev.Type == token.MappingStartType)
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
			n.open(level{braces: t.Type == token.MappingStartType})
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
			n.closeBracket()
		case token.SequenceEntryType, token.MappingKeyType:
			entries++
			n.enter(max(t.Position.Column, 1), true)
		case token.MappingValueType:
			entries++
			key := t
			if t.Prev != nil {
				key = t.Prev
			}
			if brackets == 0 {
				n.enter(max(key.Position.Column, 1), false)
			}
			n.top().keys++
			n.top().path = n[max(len(n)-2, 0)].path + len(key.Value)
		}
		var err error
		switch {
		case len(n)-1 > maxDepth:
			err = errTooDeep
		case n.top().keys > maxMappingKeys:
			err = fmt.Errorf("a mapping has over %d keys: check that it is the right file", maxMappingKeys)
		case n.top().path > maxPathBytes:
			err = fmt.Errorf("a key and those around it have over %d bytes: shorten it, or put quotes around text that holds a colon", maxPathBytes)
		case entries > maxEntries:
			err = fmt.Errorf("it has over %d entries: split it", maxEntries)
		default:
			continue
		}
		return fmt.Errorf("%s, line %d: %w", path, t.Position.Line, err)
	}
	return nil
}

// CheckDepth holds JSON that is given as one value to the depth of a file. It passes what is not JSON.
func CheckDepth(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for depth := 0; depth <= maxDepth; {
		switch t, err := decoder.Token(); {
		case err != nil:
			return nil //nolint:nilerr // whoever reads it says what is wrong
		case t == json.Delim('{'), t == json.Delim('['):
			depth++
		case t == json.Delim('}'), t == json.Delim(']'):
			depth--
		}
	}
	return errTooDeep
}

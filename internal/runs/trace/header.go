package trace

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// The columns that are read. The first three are required.
const (
	colTime = iota
	colPrompt
	colOutput
	colSession
	colElapsed
	columnKinds
)

var (
	azureColumns    = [columnKinds]string{"TIMESTAMP", "ContextTokens", "GeneratedTokens"}
	burstGPTColumns = [columnKinds]string{
		"Timestamp", "Request tokens", "Response tokens", "Session ID", "Elapsed time",
	}
)

// A header is the row that names the columns of an Azure or BurstGPT table.
type header struct {
	line     int
	comma    rune
	burstGPT bool
	cells    []string
	names    [columnKinds]string
	index    [columnKinds]int // -1 if absent
}

func newCSV(r io.Reader, comma rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma, c.FieldsPerRecord, c.ReuseRecord = comma, -1, true
	c.TrimLeadingSpace = comma != '\t'
	return c
}

// findHeader looks past any title for the header, with each separator.
func findHeader(head []byte) (*header, error) {
	var partial error
	lines := bytes.Split(head, []byte("\n"))
	for i, line := range lines {
		for _, comma := range ",;\t|" {
			cells, err := newCSV(bytes.NewReader(line), comma).Read()
			if err != nil || len(cells) < 2 {
				continue
			}
			for _, h := range []*header{{names: azureColumns}, {names: burstGPTColumns, burstGPT: true}} {
				h.line, h.comma, h.cells = i+1, comma, cells
				found, err := h.locate()
				if err == nil {
					return h, nil
				}
				// Prose may name the columns too, but no row follows it.
				rowFollows := i+1 < len(lines) && bytes.Count(lines[i+1], []byte{byte(comma)}) >= len(cells)-1
				if found >= 2 && partial == nil && rowFollows {
					partial = atLine(h.line, err)
				}
			}
		}
	}
	if partial != nil {
		return nil, partial
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return nil, fmt.Errorf("%w: it is not text in UTF-8, so save it as UTF-8", errUnknown)
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	return nil, fmt.Errorf("%w: it begins %.60q, where a trace has a JSON object "+
		"or a header such as TIMESTAMP,ContextTokens,GeneratedTokens", errUnknown, first)
}

// locate finds the columns, and returns how many it found.
func (h *header) locate() (found int, err error) {
	keys := make([]string, len(h.cells))
	for i, cell := range h.cells {
		keys[i] = columnKey(cell)
	}
	for kind, name := range h.names {
		key := columnKey(name)
		i := slices.Index(keys, key)
		switch {
		case name == "":
			i = -1
		case i >= 0:
			found++
			if slices.Contains(keys[i+1:], key) {
				err = fmt.Errorf("the header has %s twice: delete one of the columns", name)
			}
		case kind <= colOutput:
			err = fmt.Errorf("the header %.80q has no %s: add that column",
				strings.Join(h.cells, string(h.comma)), name)
		}
		h.index[kind] = i
	}
	return found, err
}

// columnKey is a name without case, spaces or punctuation.
func columnKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// pick returns the cells of a row by kind of column.
func (h *header) pick(cells []string) (picked [columnKinds]string) {
	for kind, i := range h.index {
		if i >= 0 && i < len(cells) {
			picked[kind] = cleanCell(cells[i])
		}
	}
	return picked
}

// cleanCell makes every kind of space a plain one, and drops padding and the marks that keep a cell as
// text: '1 and ="1".
func cleanCell(cell string) string {
	return strings.Trim(strings.Join(strings.Fields(cell), " "), " \ufeff\u200b\x1a'=\"")
}

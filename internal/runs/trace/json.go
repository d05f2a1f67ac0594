package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// errEnough ends the reading of a file early.
var errEnough = errors.New("enough rows")

var errUnfinished = errors.New("the file ends in the middle of its JSON: copy it again, or delete the unfinished row")

// firstKeys returns the keys of the first object of a JSON file, as far as they can be read.
func firstKeys(head []byte) (keys []string) {
	d := json.NewDecoder(bytes.NewReader(head))
	token, _ := d.Token()
	if token == json.Delim('[') {
		token, _ = d.Token()
	}
	for token == json.Delim('{') {
		name, _ := d.Token()
		key, ok := name.(string)
		if !ok {
			break
		}
		keys = append(keys, strings.ToLower(key))
		if d.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return keys
}

func (s *source) readJSON(keys []string) error {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(keys, name) })
	}
	d := newDecoder(s.text)
	inArray := bytes.HasPrefix(bytes.TrimSpace(s.text.head), []byte("["))
	var p part
	var next func() error
	switch {
	case has("requests", "hash_id_scope"):
		next = func() error { return s.readConversation(d) }
	case has("custom_id", "body"):
		s.notes.add(warnEstimated, s.name)
		next = func() error { return s.readBatchRow(d, &p) }
	case has("chat_id", "parent_chat_id"):
		next = func() error { return s.readLengthsRow(d, &p, true) }
	case has("input_length", "output_length", "hash_ids"):
		next = func() error { return s.readLengthsRow(d, &p, false) }
	default:
		if _, err := d.row(new(json.RawMessage)); err != nil && has("timestamp") {
			return err
		} else if err != nil {
			return fmt.Errorf("%w: %s", errUnknown, err.Error())
		}
		return fmt.Errorf("%w: its first row has %.80q, and no input_length, requests or body",
			errUnknown, strings.Join(keys, ", "))
	}
	each := func() error {
		if err := next(); err != nil {
			return err
		}
		return s.checkRoom(&p)
	}
	if err := d.each(inArray, each); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	s.take(&p)
	return nil
}

// A decoder reads a stream of JSON and knows its lines.
type decoder struct {
	*json.Decoder
	lines *lineCounter
	limit *rowLimit
}

func newDecoder(t *text) *decoder {
	lines := &lineCounter{from: t}
	return &decoder{json.NewDecoder(lines), lines, &t.row}
}

// each calls next for every value of the file, or of the array that is the file.
func (d *decoder) each(inArray bool, next func() error) error {
	var err error
	if inArray {
		err = d.within('[', next)
	}
	for err == nil && !inArray && d.More() {
		err = next()
	}
	if err != nil {
		return err
	}
	if token, err := d.Token(); err == nil {
		return atLine(d.line(), fmt.Errorf("%v comes after the end of the JSON: delete it", token))
	} else if !errors.Is(err, io.EOF) {
		return d.broken(err)
	}
	return nil
}

// within calls next for every member of the array or object that comes next.
func (d *decoder) within(open json.Delim, next func() error) error {
	if token, err := d.Token(); err != nil {
		return d.broken(err)
	} else if token != open {
		err := fmt.Errorf("%.60q stands where %v should: correct or delete it", fmt.Sprint(token), open)
		return atLine(d.line(), err)
	}
	for d.More() {
		if err := next(); err != nil {
			return err
		}
	}
	if _, err := d.Token(); err != nil {
		return d.broken(err)
	}
	return nil
}

// row decodes the next value and returns the line on which it begins.
func (d *decoder) row(into any) (line int, err error) {
	var raw json.RawMessage
	d.limit.restart()
	if err := d.Decode(&raw); err != nil {
		return 0, d.broken(err)
	}
	line = d.lines.at(d.InputOffset() - int64(len(raw)))
	err = json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field != "" {
			raw = []byte(gjson.GetBytes(raw, wrong.Field).Raw)
		}
		err = fmt.Errorf("%s %.60q is the wrong kind of JSON: write it as the other rows do, or delete the row",
			cmp.Or(wrong.Field, "the value"), raw)
	}
	return line, atLine(line, err)
}

func (d *decoder) line() int { return d.lines.at(d.InputOffset()) }

// broken explains a failure to decode what comes next.
func (d *decoder) broken(err error) error {
	if errors.Is(err, errDamaged) {
		return err
	}
	rest, _ := io.ReadAll(d.Buffered()) // it is in memory
	value := bytes.TrimLeft(rest, " \t\n")
	line := d.lines.at(d.InputOffset() + int64(len(rest)-len(value)))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return atLine(line, errUnfinished)
	}
	if errors.Is(err, errLongRow) {
		return atLine(line, err)
	}
	value, _, _ = bytes.Cut(value, []byte("\n"))
	return atLine(line, fmt.Errorf("what begins %.60q is not JSON (%w): correct or delete it", value, err))
}

// A lineCounter finds the lines of offsets that are asked for in rising order.
type lineCounter struct {
	from   io.Reader
	read   int64
	passed int
	ends   []int64 // of the lines read and not yet passed
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	for i, b := range p[:n] {
		if b == '\n' {
			c.ends = append(c.ends, c.read+int64(i))
		}
	}
	c.read += int64(n)
	return n, err
}

func (c *lineCounter) at(offset int64) int {
	n, _ := slices.BinarySearch(c.ends, offset)
	c.passed, c.ends = c.passed+n, c.ends[n:]
	return c.passed + 1
}

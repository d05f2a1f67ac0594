package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is how much of a file its format is recognised from.
const headBytes = 64 << 10

var errDamaged = errors.New("the file cannot be read to its end: copy or download it again")

// text is a file unpacked, with LF line ends and no byte-order mark.
type text struct {
	*bufio.Reader
	head []byte
	row  rowLimit
}

func openText(file io.Reader) (*text, error) {
	raw := bufio.NewReader(file)
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(raw)
		if err != nil {
			return nil, fmt.Errorf("%w (%s)", errDamaged, err.Error())
		}
		raw = bufio.NewReader(unpacked)
	}
	magic, _ := raw.Peek(4) // a failure comes again with the next read
	if string(magic) == "PK\x03\x04" || string(magic) == "\xd0\xcf\x11\xe0" {
		return nil, fmt.Errorf("%w, but a workbook or an archive: save it as CSV, or unpack it", errUnknown)
	}
	decoded := transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
	t := &text{row: rowLimit{from: &lineEnds{from: decoded}}}
	t.Reader = bufio.NewReaderSize(&t.row, headBytes)
	head, err := t.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return nil, fmt.Errorf("%w: it is empty", errUnknown)
	}
	t.head = bytes.Clone(head)
	return t, nil
}

// lineEnds turns CRLF and CR into LF, and marks a failed read as errDamaged.
type lineEnds struct {
	from    io.Reader
	afterCR bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !l.afterCR {
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w (%s)", errDamaged, err.Error())
	}
	return len(kept), err
}

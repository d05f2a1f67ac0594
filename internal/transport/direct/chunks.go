package direct

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"net/textproto"
	"strconv"
)

// maxLineBytes bounds the line before a chunk, and all of the trailer, as net/http does.
const maxLineBytes = 4096

var errFraming = errors.New("malformed chunked encoding")

// A decoder takes the framing off a chunked body, however that is split across reads.
// It accepts what net/http does, but for a bare line feed in the trailer.
// The zero value is at the body's start.
type decoder struct {
	state decoderState
	left  uint64 // of the current chunk
	line  []byte // an unfinished line, or the trailer so far
}

type decoderState uint8

const (
	inSize decoderState = iota
	inData
	afterData // and before its line break
	inTrailer
	ended
)

// decode moves the data among some bytes to their start, and returns that. After an error
// the data is what came before it. Unused counts the bytes after the body's end.
func (d *decoder) decode(p []byte) (data []byte, unused int, err error) {
	data = p[:0]
	for len(p) > 0 && d.state != ended && err == nil {
		if d.state == inData {
			n := min(d.left, uint64(len(p)))
			data, p, d.left = append(data, p[:n]...), p[n:], d.left-n
			if d.left == 0 {
				d.state = afterData
			}
			continue
		}
		length := bytes.IndexByte(p, '\n') + 1
		if length == 0 {
			return data, 0, d.hold(p)
		}
		err = d.takeLine(p[:length])
		p = p[length:]
	}
	return data, len(p), err
}

func (d *decoder) hold(p []byte) error {
	d.line = append(d.line, p...)
	if len(d.line) >= maxLineBytes || (d.state == afterData && string(d.line) != "\r" && string(d.line) != "\r\n") {
		return errFraming
	}
	return nil
}

// takeLine takes the last part of a line. One that came in a single read is not copied.
func (d *decoder) takeLine(line []byte) error {
	if len(d.line) > 0 || d.state == inTrailer || len(line) >= maxLineBytes {
		if err := d.hold(line); err != nil {
			return err
		}
		line = d.line
	}
	if d.state == inTrailer {
		if !bytes.HasSuffix(line, []byte("\r\n")) {
			return errFraming
		}
		if string(line) == "\r\n" || bytes.HasSuffix(line, []byte("\r\n\r\n")) {
			d.state = ended
		}
		return nil
	}
	d.line = nil
	text, ok := bytes.CutSuffix(line, []byte("\r\n"))
	switch {
	case !ok, bytes.IndexByte(text, '\r') >= 0, d.state == afterData && len(text) > 0:
		return errFraming
	case d.state == afterData:
		d.state = inSize
		return nil
	}
	return d.takeSize(text)
}

func (d *decoder) takeSize(text []byte) (err error) {
	const mostDigits = 16
	digits, _, _ := bytes.Cut(bytes.TrimRight(text, " \t"), []byte(";")) // extensions are for one hop
	d.left, err = strconv.ParseUint(string(digits), 16, 64)
	if err != nil || len(digits) > mostDigits {
		return errFraming
	}
	d.state = inData
	if d.left == 0 {
		d.state = inTrailer
	}
	return nil
}

// trailer is that of a body that has ended.
func (d *decoder) trailer() (http.Header, error) {
	if string(d.line) == "\r\n" {
		return nil, nil
	}
	fields, err := textproto.NewReader(bufio.NewReader(bytes.NewReader(d.line))).ReadMIMEHeader()
	return http.Header(fields), err
}

package direct

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// decodeIn gives the decoder a body in reads of one size.
func decodeIn(size int, body []byte) (data []byte, trailer http.Header, unused int, whole bool) {
	var d decoder
	read := 0
	for p := range slices.Chunk(slices.Clone(body), size) {
		part, left, err := d.decode(p)
		data, read = append(data, part...), read+len(p)
		if err != nil {
			break
		}
		if d.state == ended {
			trailer, err = d.trailer()
			return data, trailer, left + len(body) - read, err == nil
		}
	}
	return data, nil, 0, false
}

// FuzzChunks holds the decoder against net/http's, however the bytes are split.
func FuzzChunks(f *testing.F) {
	for _, body := range []string{
		"5\r\nhello\r\n0\r\n\r\n", "A;x=\"y\"\r\n0123456789\r\n1 \r\na\r\n000\r\nX-Cost: 3\r\nX-Cost: 4\r\n\r\nHTTP",
		"5\nhello\r\n", "5\r\nhelloX\r\n", "+5\r\nhello\r\n0\r\n\r\n", "ffffffffffffffff\r\nabc", "00000000000000001\r\na\r\n",
		"1;" + strings.Repeat("x", 5000) + "\r\na\r\n0\r\n\r\n", "0\r\nno colon\r\n\r\n", "1;\r;\r\na", "\r\n", "0\r\nA: b\n\nc\r\n\r\n",
	} {
		f.Add([]byte(body), uint8(3))
	}
	f.Fuzz(func(t *testing.T, body []byte, size uint8) {
		data, trailer, unused, whole := decodeIn(len(body)+1, body)
		if split, splitTrailer, splitUnused, splitWhole := decodeIn(int(size)+1, body); !bytes.Equal(split, data) ||
			!reflect.DeepEqual(splitTrailer, trailer) || splitUnused != unused || splitWhole != whole {
			t.Fatalf("in pieces it gives %q, %v, and whole %q, %v", split, splitWhole, data, whole)
		}

		const head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
		wire := bufio.NewReader(io.MultiReader(strings.NewReader(head), bytes.NewReader(body)))
		res, err := http.ReadResponse(wire, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		want, err := io.ReadAll(res.Body)
		if err != nil && strings.Contains(err.Error(), "too much non-data") {
			return // a guard for servers against clients
		}
		bareLineFeed := bytes.Count(body, []byte("\n")) > bytes.Count(body, []byte("\r\n"))
		if (len(body) > maxLineBytes-8 && (err == nil) != whole) || (bareLineFeed && err == nil && !whole && bytes.Equal(data, want)) {
			return // near its limits net/http counts otherwise, and it takes a trailer that we do not
		}
		if !bytes.Equal(data, want) || whole != (err == nil) {
			t.Fatalf("it gives %q, %v, and net/http %q, %v", data, whole, want, err)
		}
		left, _ := io.ReadAll(wire)
		if whole && (len(left) != unused || (len(trailer)+len(res.Trailer) > 0 && !reflect.DeepEqual(trailer, res.Trailer))) {
			t.Fatalf("it leaves %d with %v, and net/http %d with %v", unused, trailer, len(left), res.Trailer)
		}
	})
}

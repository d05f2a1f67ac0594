// Package textfile reads text and YAML files, within bounds on their size.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes leaves room for the JSON of a very long run.
const maxBytes = 256 << 20

var plainLines = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "")

// Read returns a file as UTF-8 with LF line ends and no byte-order mark. The file is UTF-8, or UTF-16 with a mark.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	raw, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxBytes {
		return nil, fmt.Errorf("%s is over %d MiB: check that it is the right file", path, maxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not text in UTF-8: save it as UTF-8", path)
	}
	return []byte(plainLines.Replace(string(text))), nil
}

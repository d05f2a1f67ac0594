// Package textfile reads text files however an editor saved them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxBytes leaves room for the JSON of a very long run.
	maxBytes = 256 << 20
	// maxYAMLBytes is far above any settings or plan.
	maxYAMLBytes = 1 << 20
)

// Read returns a file as UTF-8 with LF line ends and no byte-order mark.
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
	unmarked := unicode.UTF8.NewDecoder()
	if !utf8.Valid(raw) {
		unmarked = charmap.Windows1252.NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked), raw)
	if err != nil || bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not text: save it as UTF-8", path)
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "").Replace(string(text))), nil
}

// ReadYAML returns the one document of a YAML or JSON file, or nil if it is
// empty. Errors name the line but do not quote it, since it may hold a key.
func ReadYAML(path string) (ast.Node, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	return ParseYAML(path, text)
}

// ParseYAML is [ReadYAML] for text at hand. The path is only for errors.
func ParseYAML(path string, text []byte) (ast.Node, error) {
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("%s is over %d MiB: check that it is the right file, or split it", path, maxYAMLBytes>>20)
	}
	// Text copied from a web page has no-break spaces, which YAML takes for letters.
	tokens := lexer.Tokenize(strings.ReplaceAll(string(text), "\u00a0", " "))
	if err := checkShape(path, tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, yamlError(path, err)
	}
	var body ast.Node
	for _, doc := range file.Docs {
		if doc.Body != nil && body != nil {
			return nil, ErrorAt(path, doc.Body, "a second document begins here; keep only one")
		} else if doc.Body != nil {
			body = doc.Body
		}
	}
	return body, nil
}

// yamlError gives an error of the YAML library its file and line.
func yamlError(path string, err error) error {
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		return fmt.Errorf("%s, line %d: %s", path, located.GetToken().Position.Line, located.GetMessage())
	}
	return fmt.Errorf("%s: %w", path, err)
}

// ErrorAt returns an error about a node of a file.
func ErrorAt(path string, node ast.Node, format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", path, node.GetToken().Position.Line, fmt.Errorf(format, args...))
}

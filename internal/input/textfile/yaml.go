package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

const (
	// maxYAMLBytes is far above any settings or plan. The parser's time and memory grow in step with the bytes.
	maxYAMLBytes = 1 << 20
	// MaxDepth leaves room for a plan within the depth that a run's file may have.
	MaxDepth = 50
)

// ErrTooDeep is for what is nested deeper than [MaxDepth].
var ErrTooDeep = fmt.Errorf("it is nested over %d deep: flatten it", MaxDepth)

// ReadYAML returns the one document of a YAML or JSON file, or nil if it is
// empty. Errors name the line but do not quote it, since it may hold a key.
func ReadYAML(path string) (*yaml.Node, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	return ParseYAML(path, text)
}

// ParseYAML is [ReadYAML] for text at hand. The path is only for errors.
func ParseYAML(path string, text []byte) (*yaml.Node, error) {
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("%s is over %d MiB: check that it is the right file, or split it",
			path, maxYAMLBytes>>20)
	}
	limits := loaderlimits.New(loaderlimits.DepthValue(MaxDepth))
	loader, err := yaml.NewLoader(bytes.NewReader(asYAML(text)), yaml.WithPlugin(limits))
	if err != nil {
		return nil, err
	}
	var body *yaml.Node
	for {
		var document yaml.Node
		if err := loader.Load(&document); errors.Is(err, io.EOF) {
			return body, nil
		} else if err != nil {
			return nil, yamlError(path, text, err)
		}
		root := document.Content[0]
		if IsNull(root) {
			continue
		}
		if body != nil {
			return nil, ErrorAt(path, root, "a second document begins here; keep only one")
		}
		if err := refuseRepeatedKeys(path, root); err != nil {
			return nil, err
		}
		body = root
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// asYAML respells what YAML would read otherwise than it is meant.
func asYAML(text []byte) []byte {
	if !json.Valid(text) {
		// Text copied from a web page has no-break spaces, which YAML takes for letters.
		return bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" "))
	}
	// YAML lacks the surrogate pairs in which JSON writes an emoji, but has all of Go's escapes.
	return jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		var s string
		_ = json.Unmarshal(quoted, &s) // the text is valid
		return strconv.AppendQuoteToASCII(nil, s)
	})
}

// refuseRepeatedKeys does for nodes what the library does only when it makes Go values of them.
func refuseRepeatedKeys(path string, node *yaml.Node) error {
	lines := map[string]int{}
	for _, pair := range Pairs(node) {
		if first, seen := lines[pair.Key.Value]; seen {
			return ErrorAt(path, pair.Key, "mapping key %.60q already defined at line %d; keep one",
				pair.Key.Value, first)
		}
		lines[pair.Key.Value] = pair.Key.Line
	}
	for _, child := range node.Content {
		if err := refuseRepeatedKeys(path, child); err != nil {
			return err
		}
	}
	return nil
}

// yamlError gives an error of the library its file, line and fix, and drops the messages that quote a value.
func yamlError(path string, text []byte, err error) error {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: %w", path, err)
	}
	line := failure.Mark.Line
	if failure.Stage == yaml.ScannerStage && failure.ContextMark.Line > 0 {
		line = failure.ContextMark.Line // where an open quote began, not where the file ends
	}
	// The parser puts the end of the file on a line of its own.
	line = min(line, bytes.Count(bytes.TrimRight(text, "\n"), []byte("\n"))+1)
	if line > 0 {
		path = fmt.Sprintf("%s, line %d", path, line)
	}
	switch {
	case strings.HasPrefix(failure.Message, "exceeded max depth"):
		return fmt.Errorf("%s: %w", path, ErrTooDeep)
	case failure.Stage == yaml.ReaderStage:
		return fmt.Errorf("%s: %s: save it as plain text in UTF-8", path, failure.Message)
	case failure.Stage == yaml.ScannerStage, failure.Stage == yaml.ParserStage:
		return fmt.Errorf("%s: %s: indent with spaces, close quotes and brackets, and quote text that holds signs",
			path, failure.Message)
	}
	return fmt.Errorf("%s: an alias cannot be read: put quotes around a value that begins with *", path)
}

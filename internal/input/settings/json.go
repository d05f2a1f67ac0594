package settings

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/streamgauge/streamgauge/internal/input/textfile"
)

// CheckDepth holds JSON that is given as one value to the depth of a file. It passes what is not JSON.
func CheckDepth(text []byte) error {
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	decoder := jsontext.NewDecoder(bytes.NewReader(text), lenient...)
	for decoder.StackDepth() <= textfile.MaxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return nil //nolint:nilerr // whoever reads it says what is wrong
		}
	}
	return textfile.ErrTooDeep
}

// AsJSON returns a node as JSON, unless it has anchors or tags. Keys keep their order, and numbers their spelling.
func AsJSON(node *yaml.Node) (text []byte, ok bool) {
	if !textfile.IsWrittenOut(node) {
		return nil, false
	}
	if node.Kind == yaml.ScalarNode {
		text, err := scalarJSON(node)
		return text, err == nil
	}
	var parts [][]byte
	for _, item := range textfile.Items(node) {
		part, ok := AsJSON(item)
		if !ok {
			return nil, false
		}
		parts = append(parts, part)
	}
	for _, pair := range textfile.Pairs(node) {
		value, ok := AsJSON(pair.Value)
		if !ok || pair.Key.Kind != yaml.ScalarNode || pair.Key.Tag == "!!merge" {
			return nil, false
		}
		key, _ := json.Marshal(pair.Key.Value) // any string can be encoded
		parts = append(parts, bytes.Join([][]byte{key, value}, []byte(":")))
	}
	members := string(bytes.Join(parts, []byte(",")))
	if node.Kind == yaml.MappingNode {
		return []byte("{" + members + "}"), true
	}
	return []byte("[" + members + "]"), true
}

func scalarJSON(node *yaml.Node) ([]byte, error) {
	unquoted := node.Style == 0
	if unquoted && strings.ContainsAny(node.Value, "0123456789") && json.Valid([]byte(node.Value)) {
		return []byte(node.Value), nil
	}
	switch node.Tag {
	case "!!null", "!!bool", "!!int", "!!float":
		var value any
		if err := node.Load(&value); err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
	return json.Marshal(node.Value)
}

package settings

import (
	"encoding/json"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// AsJSON returns a node as JSON, unless it has anchors or tags.
func AsJSON(node ast.Node) (text []byte, ok bool) { return appendJSON(nil, node) }

// appendJSON writes a node as JSON. Numbers keep their spelling, where the YAML
// library would make a string of 1e-5.
func appendJSON(out []byte, node ast.Node) (_ []byte, ok bool) {
	var scalar any
	switch n := node.(type) {
	case *ast.MappingNode:
		return appendItems(out, "{}", n.Values)
	case *ast.SequenceNode:
		return appendItems(out, "[]", n.Values)
	case *ast.MappingValueNode:
		key, err := json.Marshal(keyOf(n))
		if _, merges := n.Key.(*ast.MergeKeyNode); merges || err != nil {
			return nil, false
		}
		return appendJSON(append(append(out, key...), ':'), n.Value)
	case *ast.LiteralNode:
		scalar = n.Value.Value
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.NullNode:
		t := n.GetToken()
		quoted := t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
		if number := strings.TrimPrefix(t.Value, "-"); !quoted && strings.IndexAny(number, "0123456789") == 0 && json.Valid([]byte(t.Value)) {
			return append(out, t.Value...), true
		}
		scalar = n.(ast.ScalarNode).GetValue()
	default:
		return nil, false
	}
	text, err := json.Marshal(scalar)
	return append(out, text...), err == nil
}

func appendItems[N ast.Node](out []byte, brackets string, items []N) (_ []byte, ok bool) {
	out = append(out, brackets[0])
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		if out, ok = appendJSON(out, item); !ok {
			return nil, false
		}
	}
	return append(out, brackets[1]), true
}

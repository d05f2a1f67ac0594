package textfile

import (
	"fmt"

	"go.yaml.in/yaml/v4"
)

// Pair is one entry of a mapping.
type Pair struct{ Key, Value *yaml.Node }

// Pairs returns the entries of a mapping in their order, and nil for any other node.
func Pairs(node *yaml.Node) []Pair {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	var pairs []Pair
	for i := 0; i < len(node.Content); i += 2 {
		pairs = append(pairs, Pair{node.Content[i], node.Content[i+1]})
	}
	return pairs
}

// Items returns the items of a list, and nil for any other node.
func Items(node *yaml.Node) []*yaml.Node {
	if node.Kind != yaml.SequenceNode {
		return nil
	}
	return node.Content
}

// IsNull reports whether a value is null or left out.
func IsNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// IsWrittenOut reports whether a node is no alias, and has no anchor or tag.
func IsWrittenOut(node *yaml.Node) bool {
	return node.Kind != yaml.AliasNode && node.Anchor == "" && node.Style&yaml.TaggedStyle == 0
}

// ErrorAt returns an error about a node of a file.
func ErrorAt(path string, node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", path, node.Line, fmt.Errorf(format, args...))
}

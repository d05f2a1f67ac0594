package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input/textfile"
)

func repeats(f *pflag.Flag) bool {
	_, ok := f.Value.(pflag.SliceValue)
	return ok || f.Value.Type() == typeRepeats
}

// set leaves the flag unmarked, so that Changed means "on the command line".
func set(f *pflag.Flag, text string) error {
	switch f.Value.Type() {
	case "bool":
		spelling := map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}
		if f.Value.Set(cmp.Or(spelling[strings.ToLower(text)], text)) != nil {
			return fmt.Errorf("%q is not true or false", text)
		}
		return nil
	case "int":
		if f.Value.Set(text) != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		return nil
	}
	return f.Value.Set(text)
}

// FromVariable sets a flag, which if it repeats takes values with commas between.
func FromVariable(f *pflag.Flag, text string) error {
	values := []string{text}
	if repeats(f) {
		values = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	}
	for _, v := range values {
		if err := set(f, strings.TrimSpace(v)); err != nil {
			return err
		}
	}
	return nil
}

// Entries are a YAML mapping whose keys are flags' names, with dashes or
// underscores. Its errors name the file and the line.
type Entries struct {
	file    string
	entries []*ast.MappingValueNode
}

// flagName also takes "labels", as a run spells it.
func flagName(key string) string {
	if key == "labels" {
		return "label"
	}
	return strings.ReplaceAll(key, "_", "-")
}

func keyOf(entry *ast.MappingValueNode) string { return entry.Key.GetToken().Value }

// ReadEntries takes a node of a file. The example is for when it is no mapping.
func ReadEntries(file string, node ast.Node, example string) (Entries, error) {
	e := Entries{file: file}
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return e, textfile.ErrorAt(file, node, "write each setting like `%s`", example)
	}
	seen := map[string]bool{}
	for _, entry := range mapping.Values {
		switch entry.Value.(type) {
		case *ast.AnchorNode, *ast.AliasNode:
			return e, textfile.ErrorAt(file, entry.Key, "anchors and aliases are not read; write the value out")
		}
		if seen[flagName(keyOf(entry))] {
			return e, textfile.ErrorAt(file, entry.Key, "%s is set twice; keep one", keyOf(entry))
		}
		e.entries, seen[flagName(keyOf(entry))] = append(e.entries, entry), true
	}
	return e, nil
}

func (e Entries) find(name string) *ast.MappingValueNode {
	for _, entry := range e.entries {
		if flagName(keyOf(entry)) == flagName(name) {
			return entry
		}
	}
	return nil
}

// Has reports whether a setting is there.
func (e Entries) Has(name string) bool { return e.find(name) != nil }

// Value returns the value of a setting that is there.
func (e Entries) Value(name string) ast.Node { return e.find(name).Value }

// Errorf returns an error about a setting that is there.
func (e Entries) Errorf(name, format string, args ...any) error {
	return textfile.ErrorAt(e.file, e.find(name).Key, format, args...)
}

// Unknown returns the first key that is not among the names.
func (e Entries) Unknown(names []string) (key string, found bool) {
	for _, entry := range e.entries {
		if !slices.Contains(names, flagName(keyOf(entry))) {
			return keyOf(entry), true
		}
	}
	return "", false
}

// RequireKnown refuses the first key that is not among the names.
func (e Entries) RequireKnown(names []string) error {
	if key, found := e.Unknown(names); found {
		return e.Errorf(key, "unknown setting %q; the settings are %s", key, Join(slices.Compact(slices.Sorted(slices.Values(names)))))
	}
	return nil
}

// Fill sets a flag from its entry, if there is one.
func (e Entries) Fill(f *pflag.Flag) error {
	entry := e.find(f.Name)
	if entry == nil {
		return nil
	}
	mapping, isMapping := entry.Value.(*ast.MappingNode)
	if isMapping && repeats(f) {
		return e.fillPairs(f, keyOf(entry), mapping)
	}
	values, ok := valuesOf(entry.Value)
	if isMapping {
		var text []byte
		text, ok = appendJSON(nil, mapping)
		values, ok = []string{string(text)}, ok && f.Value.Type() == typeJSON
	}
	if !ok || (len(values) > 1 && !repeats(f)) {
		return e.Errorf(f.Name, "%s has the wrong form; write it as you would after --%s", keyOf(entry), f.Name)
	}
	for _, v := range values {
		if err := set(f, v); err != nil {
			return e.Errorf(f.Name, "%s: %w", keyOf(entry), err)
		}
	}
	return nil
}

// fillPairs sets each entry of a mapping as KEY=VALUE.
func (e Entries) fillPairs(f *pflag.Flag, name string, mapping *ast.MappingNode) error {
	setPair := func(key, value string) error { return set(f, key+"="+value) }
	if v, ok := f.Value.(*value); ok && v.setPair != nil {
		setPair = v.setPair
	}
	for _, pair := range mapping.Values {
		values, ok := valuesOf(pair.Value)
		if !ok || len(values) != 1 {
			return textfile.ErrorAt(e.file, pair.Key, "%s: %s needs one value", name, keyOf(pair))
		} else if err := setPair(keyOf(pair), values[0]); err != nil {
			return textfile.ErrorAt(e.file, pair.Key, "%s: %w", name, err)
		}
	}
	return nil
}

// valuesOf reads a value, a list of them, or a mapping as NAME=VALUE. Values
// keep their spelling, so that a key of digits is not read as a number.
func valuesOf(node ast.Node) (values []string, ok bool) {
	switch n := node.(type) {
	case *ast.NullNode:
	case *ast.SequenceNode:
		for _, item := range n.Values {
			inner, ok := valuesOf(item)
			if !ok || len(inner) != 1 {
				return nil, false
			}
			values = append(values, inner...)
		}
	case *ast.MappingNode:
		for _, entry := range n.Values {
			inner, ok := valuesOf(entry.Value)
			if !ok || len(inner) != 1 {
				return nil, false
			}
			values = append(values, entry.Key.GetToken().Value+"="+inner[0])
		}
	case *ast.LiteralNode:
		values = []string{strings.TrimSpace(n.Value.Value)}
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		values = []string{n.GetToken().Value}
	default:
		return nil, false
	}
	return values, true
}

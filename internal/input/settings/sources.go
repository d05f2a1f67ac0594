package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"

	"github.com/streamgauge/streamgauge/internal/input"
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
	entries []textfile.Pair
}

// flagName also takes "labels", as a run spells it.
func flagName(key string) string {
	if key == "labels" {
		return "label"
	}
	return strings.ReplaceAll(key, "_", "-")
}

// ReadEntries takes a node of a file. The example is for when it is no mapping.
func ReadEntries(file string, node *yaml.Node, example string) (Entries, error) {
	e := Entries{file: file}
	if node.Kind != yaml.MappingNode {
		return e, textfile.ErrorAt(file, node, "write each setting like `%s`", example)
	}
	seen := map[string]bool{}
	for _, entry := range textfile.Pairs(node) {
		if entry.Value.Kind == yaml.AliasNode || entry.Value.Anchor != "" {
			return e, textfile.ErrorAt(file, entry.Key, "anchors and aliases are not read; write the value out")
		}
		name := flagName(entry.Key.Value)
		if seen[name] {
			return e, textfile.ErrorAt(file, entry.Key, "%s is set twice; keep one", entry.Key.Value)
		}
		seen[name] = true
		e.entries = append(e.entries, entry)
	}
	return e, nil
}

func (e Entries) find(name string) *textfile.Pair {
	for i, entry := range e.entries {
		if flagName(entry.Key.Value) == flagName(name) {
			return &e.entries[i]
		}
	}
	return nil
}

// Has reports whether a setting is there.
func (e Entries) Has(name string) bool { return e.find(name) != nil }

// Value returns the value of a setting that is there.
func (e Entries) Value(name string) *yaml.Node { return e.find(name).Value }

// Errorf returns an error about a setting that is there.
func (e Entries) Errorf(name, format string, args ...any) error {
	return textfile.ErrorAt(e.file, e.find(name).Key, format, args...)
}

// Unknown returns the first key that is not among the names.
func (e Entries) Unknown(names []string) (key string, found bool) {
	for _, entry := range e.entries {
		if !slices.Contains(names, flagName(entry.Key.Value)) {
			return entry.Key.Value, true
		}
	}
	return "", false
}

// RequireKnown refuses the first key that is not among the names.
func (e Entries) RequireKnown(names []string) error {
	if key, found := e.Unknown(names); found {
		known := slices.Compact(slices.Sorted(slices.Values(names)))
		return e.Errorf(key, "unknown setting %q; the settings are %s", key, Join(known))
	}
	return nil
}

// Fill sets a flag from its entry, if there is one.
func (e Entries) Fill(f *pflag.Flag) error {
	entry := e.find(f.Name)
	if entry == nil {
		return nil
	}
	isMapping := entry.Value.Kind == yaml.MappingNode
	if isMapping && repeats(f) {
		return e.fillPairs(f, entry.Key.Value, entry.Value)
	}
	values, ok := valuesOf(entry.Value)
	if isMapping {
		text, converted := AsJSON(entry.Value)
		values = []string{string(text)}
		ok = converted && f.Value.Type() == typeJSON
	}
	if !ok || (len(values) > 1 && !repeats(f)) {
		return e.Errorf(f.Name, "%s has the wrong form; write it as you would after --%s", entry.Key.Value, f.Name)
	}
	for _, v := range values {
		if err := set(f, v); err != nil {
			return e.Errorf(f.Name, "%w", &input.FieldError{Field: entry.Key.Value, Problem: err})
		}
	}
	return nil
}

// fillPairs sets each entry of a mapping as KEY=VALUE.
func (e Entries) fillPairs(f *pflag.Flag, name string, mapping *yaml.Node) error {
	setPair := func(key, value string) error { return set(f, key+"="+value) }
	if v, ok := f.Value.(*value); ok && v.setPair != nil {
		setPair = v.setPair
	}
	for _, pair := range textfile.Pairs(mapping) {
		refuse := func(err error) error {
			return textfile.ErrorAt(e.file, pair.Key, "%w", &input.FieldError{Field: name, Problem: err})
		}
		values, ok := valuesOf(pair.Value)
		if !ok || len(values) != 1 {
			return refuse(fmt.Errorf("%s needs one value", pair.Key.Value))
		} else if err := setPair(pair.Key.Value, values[0]); err != nil {
			return refuse(err)
		}
	}
	return nil
}

// valuesOf reads a value, a list of them, or a mapping as NAME=VALUE. Values
// keep their spelling, so that a key of digits is not read as a number.
func valuesOf(node *yaml.Node) (values []string, ok bool) {
	switch {
	case !textfile.IsWrittenOut(node):
		return nil, false
	case textfile.IsNull(node):
		return nil, true
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return []string{strings.TrimSpace(node.Value)}, true
	case node.Kind == yaml.ScalarNode:
		return []string{node.Value}, true
	}
	for _, item := range textfile.Items(node) {
		inner, ok := valuesOf(item)
		if !ok || len(inner) != 1 {
			return nil, false
		}
		values = append(values, inner[0])
	}
	for _, pair := range textfile.Pairs(node) {
		inner, ok := valuesOf(pair.Value)
		if !ok || len(inner) != 1 {
			return nil, false
		}
		values = append(values, pair.Key.Value+"="+inner[0])
	}
	return values, true
}

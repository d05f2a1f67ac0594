package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v4"

	"github.com/streamgauge/streamgauge/internal/input/textfile"
	"github.com/streamgauge/streamgauge/internal/runs/runfile"
)

// maxRecipeBytes bounds a recipe, and also what its YAML aliases expand to.
const maxRecipeBytes = 1 << 20

// Recipe identifies the file that launched an engine. The file itself stays out
// of a bundle, since it may hold keys.
type Recipe struct {
	Name string `json:"name"`
	// Raw is the SHA-256 of its bytes.
	Raw string `json:"registry_digest"`
	// Parsed is that of its values as compact, key-sorted ASCII JSON. It is nil
	// unless the file is TOML, YAML or JSON.
	Parsed *string `json:"recipe_semantic_digest"`
}

// ReadRecipe returns a file's digests. Its errors quote none of the file's values.
func ReadRecipe(path string) (*Recipe, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxRecipeBytes {
		return nil, fmt.Errorf("%s must be a file of 1 byte to 1 MiB: check that it is the right one", path)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	recipe := &Recipe{Name: filepath.Base(path), Raw: hashOf(raw)}
	parse := map[string]func(string, []byte) (any, error){
		".toml": parseTOML, ".yaml": parseYAML, ".yml": parseYAML, ".json": parseJSON,
	}[strings.ToLower(filepath.Ext(path))]
	if parse == nil {
		return recipe, nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	values, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	var canonical bytes.Buffer
	writeCanonical(&canonical, values)
	if canonical.Len() > 8*maxRecipeBytes {
		return nil, fmt.Errorf("the aliases in %s expand beyond any recipe", path)
	}
	recipe.Parsed = new(hashOf(canonical.Bytes()))
	return recipe, nil
}

func parseTOML(path string, text []byte) (values any, err error) {
	// The library's time grows with the square of the keys, and each needs one of these signs.
	const maxSigns = 30_000
	if bytes.Count(text, []byte("="))+bytes.Count(text, []byte("["))+bytes.Count(text, []byte(".")) > maxSigns {
		return nil, fmt.Errorf("%s has over %d of the signs = [ and . together: give only the recipe of these runs",
			path, maxSigns)
	}
	err = toml.Unmarshal(text, &values)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		return nil, fmt.Errorf("%s, line %d: it is not valid TOML", path, line)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return values, nil
}

func parseYAML(path string, text []byte) (values any, err error) {
	body, err := textfile.ParseYAML(path, text)
	if err != nil || body == nil {
		return nil, err
	}
	keepAsText(body)
	// ParseYAML has refused repeated keys, and the library's own check takes time with their square.
	err = body.Load(&values, yaml.WithUniqueKeys(false))
	if located, ok := errors.AsType[*yaml.LoadError](err); ok && located.Mark.Line > 0 {
		return nil, fmt.Errorf("%s, line %d: it is not valid YAML, or its aliases expand too far",
			path, located.Mark.Line)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not valid YAML, or its aliases expand too far", path)
	}
	return values, nil
}

// keepAsText marks what a digest takes as text: keys, dates, and a number like 1e-5, which is none to Python.
func keepAsText(node *yaml.Node) {
	if node.Tag == "!!timestamp" || (node.Tag == "!!float" && !strings.Contains(node.Value, ".")) {
		node.Tag = "!!str"
	}
	for _, pair := range textfile.Pairs(node) {
		if pair.Key.Kind == yaml.ScalarNode && pair.Key.Tag != "!!merge" {
			pair.Key.Tag = "!!str"
		}
	}
	for _, child := range node.Content {
		keepAsText(child)
	}
}

func parseJSON(path string, text []byte) (values any, err error) {
	if err := runfile.WellFormed(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&values)
	return values, err
}

// writeCanonical writes what Python's json.dumps does with sort_keys and no
// spaces, which is how other tools make this digest.
func writeCanonical(out *bytes.Buffer, value any) {
	if out.Len() > 8*maxRecipeBytes {
		return
	}
	separate := func(i int) {
		if i > 0 {
			out.WriteByte(',')
		}
	}
	switch v := value.(type) {
	case nil:
		out.WriteString("null")
	case map[string]any:
		out.WriteByte('{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			separate(i)
			out.WriteString(asciiString(key) + ":")
			writeCanonical(out, v[key])
		}
		out.WriteByte('}')
	case []any:
		out.WriteByte('[')
		for i, item := range v {
			separate(i)
			writeCanonical(out, item)
		}
		out.WriteByte(']')
	case json.Number:
		if x, _ := v.Float64(); strings.ContainsAny(string(v), ".eE") { // out of range is infinite
			out.WriteString(pythonFloat(x))
		} else {
			out.WriteString(string(v))
		}
	case float64:
		out.WriteString(pythonFloat(v))
	case bool, int, int64, uint64:
		fmt.Fprint(out, v)
	case time.Time:
		out.WriteString(asciiString(v.Format(time.RFC3339Nano)))
	default: // text, and TOML's local dates and times
		out.WriteString(asciiString(fmt.Sprint(v)))
	}
}

func pythonFloat(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, 0):
		return strings.TrimPrefix(fmt.Sprint(x), "+") + "inity"
	case size >= 1e16 || (size < 1e-4 && size > 0):
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func asciiString(s string) string {
	out := []byte{'"'}
	for _, unit := range utf16.Encode([]rune(s)) {
		if at := strings.IndexRune("\"\\\n\r\t\b\f", rune(unit)); at >= 0 {
			out = append(out, '\\', `"\nrtbf`[at])
		} else if unit < ' ' || unit > '~' {
			out = fmt.Appendf(out, `\u%04x`, unit)
		} else {
			out = append(out, byte(unit))
		}
	}
	return string(out) + `"`
}

// CheckRecipe fails the verdict unless the bundle's recipe has this one's bytes or values.
func (v *Verdict) CheckRecipe(given Recipe) {
	switch held := v.Recipe; {
	case held == nil:
		v.fail("The bundle names no recipe to compare %s with.", given.Name)
	case held.Raw != given.Raw && (held.Parsed == nil || given.Parsed == nil || *held.Parsed != *given.Parsed):
		v.fail("%s is not the bundle's recipe: neither digest matches.", given.Name)
	}
}

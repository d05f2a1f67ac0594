package textfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/input/textfile"
)

// numbered repeats a format with the numbers from 0.
func numbered(n int, format func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(format(i))
	}
	return text.String()
}

func TestEachLimitOfAShapeIsExact(t *testing.T) {
	for name, c := range map[string]struct {
		most int
		says string
		text func(n int) string
	}{
		"brackets": {50, "line 1: it is nested over 50 deep", func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }},
		"braces":   {50, "line 1: it is nested over 50 deep", func(n int) string { return strings.Repeat(`{"a":`, n) + "1" + strings.Repeat("}", n) }},
		"dashes":   {50, "line 1: it is nested over 50 deep", func(n int) string { return strings.Repeat("- ", n) + "a" }},
		"indents": {50, "line 51: it is nested over 50 deep", func(n int) string {
			return numbered(n, func(i int) string { return strings.Repeat(" ", i) + "a:\n" })
		}},
		"lists in the column of their keys": {25, "line 51: it is nested over 50 deep", func(n int) string {
			return numbered(n, func(i int) string { return fmt.Sprintf("%[1]sa:\n%[1]s-\n", strings.Repeat("  ", i)) })
		}},
		"keys": {2000, "line 4001: a mapping has over 2000 keys", func(n int) string {
			return numbered(n, func(i int) string { return fmt.Sprintf("k%d:\n- a: 1\n", i) })
		}},
		"keys in braces": {2000, "line 1: a mapping has over 2000 keys", func(n int) string {
			return "{" + numbered(n, func(i int) string { return fmt.Sprintf(`"k%d":{"a":1},`, i) }) + "}"
		}},
		"keys without values": {2000, "line 1: a mapping has over 2000 keys", func(n int) string {
			return "{" + numbered(n, func(i int) string { return fmt.Sprintf("k%d,", i) }) + "}"
		}},
		"path":    {1000, "line 2: a key and those around it have over 1024 bytes", func(n int) string { return strings.Repeat("a", 24) + ":\n  " + strings.Repeat("b", n) + ": 1" }},
		"entries": {50_000, "line 50001: it has over 100000 entries", func(n int) string { return strings.Repeat("- a: 1\n", n) }},
	} {
		if _, err := textfile.ParseYAML("file", []byte(c.text(c.most))); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
		if _, err := textfile.ParseYAML("file", []byte(c.text(c.most+1))); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s past the limit: got %v, want %q", name, err, c.says)
		}
	}
}

func TestTextDoesNotCountAsNesting(t *testing.T) {
	deep := strings.Repeat("[{- a: ", 200)
	if _, err := textfile.ParseYAML("file", fmt.Appendf(nil, "a: %q\nb: |\n  %[1]s\n# %[1]s\nc: '%[1]s'\n", deep)); err != nil {
		t.Error(err)
	}
}

func TestCheckDepth(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for text, refused := range map[string]bool{
		nested(50): false, nested(51): true, "[" + nested(49) + "," + nested(49) + "]": false,
		`["` + nested(99) + `"]`: false, "suite.yaml": false, "[1e999," + nested(50) + "]": true,
	} {
		if err := textfile.CheckDepth([]byte(text)); (err != nil) != refused {
			t.Errorf("%.60s: got %v", text, err)
		}
	}
}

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

func TestTheLimitOnDepthIsExact(t *testing.T) {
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

func TestAVeryWideMappingIsRead(t *testing.T) {
	text := numbered(50_000, func(i int) string { return fmt.Sprintf("k%d: 1\n", i) })
	node, err := textfile.ParseYAML("file", []byte(text))
	if err != nil || len(textfile.Pairs(node)) != 50_000 {
		t.Error(err)
	}
}

func TestAStringInJSONArrivesAsItIsMeant(t *testing.T) {
	node, err := textfile.ParseYAML("file", []byte(`["\ud83d\ude00 \/`+"\u00a0\u0085 "+`"]`))
	if err != nil {
		t.Fatal(err)
	}
	if got := textfile.Items(node)[0].Value; got != "😀 /\u00a0\u0085 " {
		t.Errorf("got %q", got)
	}
}

func TestEmptyDocumentsDoNotCount(t *testing.T) {
	for text, empty := range map[string]bool{"": true, "# a": true, "---\n": true, "---\na: 1\n---\n": false} {
		if node, err := textfile.ParseYAML("file", []byte(text)); err != nil || (node == nil) != empty {
			t.Errorf("%q: got %v, %v", text, node, err)
		}
	}
}

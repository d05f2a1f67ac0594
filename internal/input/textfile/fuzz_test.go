package textfile_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"

	"github.com/streamgauge/streamgauge/internal/input/textfile"
)

// FuzzRead requires clean text, which reads the same when saved again as Windows does.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a: é\r\nb\r", "\xef\xbb\xbfa\xe9", "\xff\xfea\x00\x00\xd8", "\r\uFEFF\n", "\x81"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		got, err := textfile.Read(save(t, content))
		if err != nil {
			return
		}
		text := string(got)
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00\uFEFF") {
			t.Fatalf("got %q", text)
		}
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		if again, err := textfile.Read(save(t, wide)); err != nil || string(again) != text {
			t.Fatalf("%q reads again as %q, %v", text, again, err)
		}
	})
}

func depthOf(node *yaml.Node) (depth int) {
	if node == nil {
		return 0
	}
	for _, child := range node.Content {
		depth = max(depth, 1+depthOf(child))
	}
	return depth
}

// FuzzParseYAML repeats a piece far more often than the limit on depth, to find a way of nesting that is not counted.
func FuzzParseYAML(f *testing.F) {
	for _, seed := range [][3]string{{"[", "", "]"}, {"- ", "a", ""}, {"{a: ", "1", "}"}, {"- a: [1]\n", "", ""}, {"? ", "a", ""}, {"", "a: &b !c |\n  d\n", ""}} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, open, middle, end string) {
		node, err := textfile.ParseYAML("file", []byte(strings.Repeat(open, 120)+middle+strings.Repeat(end, 120)))
		// A pair within brackets is a mapping too, so a counted level may hold two.
		if err != nil && !strings.HasPrefix(err.Error(), "file") || depthOf(node) > 2*50 {
			t.Fatalf("got depth %d, %v", depthOf(node), err)
		}
	})
}

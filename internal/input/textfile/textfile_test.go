package textfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/input/textfile"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	for name, content := range map[string]string{
		"clean":      "a: é\nb\n",
		"mark, CRLF": "\xef\xbb\xbfa: é\r\nb\r\n",
		"CR":         "a: é\rb\r",
		"UTF-16LE":   "\xff\xfea\x00:\x00 \x00\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE":   "\xfe\xff\x00a\x00:\x00 \x00\xe9\x00\n\x00b\x00\n",
	} {
		if got, err := textfile.Read(save(t, content)); err != nil || string(got) != "a: é\nb\n" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"\x00\x01\x02":                  "is not text",
		"\xef\xbb\xbfa: \xe9":           "save it as UTF-8",
		strings.Repeat("#", 2<<20):      "is over 1 MiB",
		"a: \xe9\nb\n":                  "save it as UTF-8",
		"a: 1\nkey: *SECRET\n":          "line 2: an alias cannot be read",
		"a:\n\tb: SECRET\n":             "line 2: found character that cannot start any token: indent with spaces",
		"a: 1\nkey: \"SECRET\nb: 2\n":   "line 2",
		"a: 1\n---\nb: SECRET\n":        "line 3: a second document",
		"a: 1\nb: 2\na: SECRET\nc: 3\n": "line 3",
	} {
		_, err := textfile.ReadYAML(save(t, content))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.20q: got %v, want %q and no quotation", content, err, want)
		}
	}
}

package engine_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/engine"
)

func TestURLsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"http://127.0.0.1:8080":      "http://127.0.0.1:8080",
		" localhost:8080/v1/ ":       "http://localhost:8080",
		":8080":                      "http://127.0.0.1:8080",
		"[::1]:8080/":                "http://[::1]:8080",
		"gpu.example:443":            "https://gpu.example:443",
		"https://gpu.example/llm/v1": "https://gpu.example/llm",
	} {
		if got, err := engine.ParseURL(typed); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v; want %s", typed, got, err, want)
		}
	}
}

func TestBadURLsGiveTheFixAndNoSecret(t *testing.T) {
	for typed, want := range map[string]string{
		"":                             "write it like",
		"8080":                         "http://127.0.0.1:8080",
		"ftp://host":                   "not an HTTP address",
		"host:99999":                   "not an HTTP address",
		"host:1/v1/chat/completions":   "base URL",
		"http://user:SECRET@host":      "--api-key",
		"http://host/v1?apikey=SECRET": "--api-key",
	} {
		_, err := engine.ParseURL(typed)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}

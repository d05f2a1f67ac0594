package launch

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/streamgauge/streamgauge/internal/input/secret"
)

// words is the command as a shell would take it, variables first.
func words(c Command) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		all = append(all, name+"="+c.Env[name])
	}
	return append(all, c.Args...)
}

// WithoutKeys returns the variables and the command as they may be recorded.
func (c Command) WithoutKeys() []string { return secret.HideCommand(words(c)) }

// Secrets includes those that the engine inherits, since it may print them.
func (c Command) Secrets() []string {
	return append(secret.In(words(c)), secret.Distinctive(secret.In(os.Environ()))...)
}

// tail keeps the end of an engine's output.
type tail struct {
	secrets []string
	mu      sync.Mutex
	text    []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const kept = 8 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if len(t.text) > kept {
		// The rest of a word that was cut could be most of a key.
		t.text = bytes.TrimLeftFunc(t.text[len(t.text)-kept:], func(r rune) bool { return r > ' ' })
	}
	return len(p), nil
}

var (
	complaint = regexp.MustCompile(`(?i)error|invalid|unrecognized|unknown|failed|cannot|not found|no such`)
	colour    = regexp.MustCompile(`\x1b\[[\d;]*m`)
)

// quote gives the last complaint, or else the last line.
func (t *tail) quote() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := secret.Hide(colour.ReplaceAllString(string(t.text), ""), t.secrets)
	lines := strings.FieldsFunc(strings.TrimSpace(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return ""
	}
	last := lines[len(lines)-1]
	for _, line := range lines {
		if complaint.MatchString(line) {
			last = line
		}
	}
	return fmt.Sprintf(". It said: %.300q", strings.TrimSpace(last))
}

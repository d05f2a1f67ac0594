package screen

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/streamgauge/streamgauge/internal/planfile"
)

const hidden = "HIDDEN"

// secretName matches a flag or variable, but not one like --max-tokens.
var secretName = regexp.MustCompile(`(?i)(^|[-_])(api-?key|key|token|password|secret|hft)$`)

// words is the command as a shell would take it, variables first.
func words(c planfile.Configuration) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		all = append(all, name+"="+c.Env[name])
	}
	return append(all, c.Command...)
}

var urlPassword = regexp.MustCompile(`://[^/:@\s]*:([^/@\s]+)@`)

func secretsOf(c planfile.Configuration) (secrets []string) {
	// An argument may be a whole command, for sh -c.
	all := strings.Fields(strings.Join(words(c), " "))
	for i, word := range all {
		name, value, joined := strings.Cut(word, "=")
		if !joined && strings.HasPrefix(name, "-") && i+1 < len(all) {
			value = all[i+1]
		}
		if match := urlPassword.FindStringSubmatch(word); match != nil {
			secrets = append(secrets, match[1])
		} else if value = strings.Trim(value, `"'`); value != "" && secretName.MatchString(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

func hide(text string, secrets []string) string {
	for _, secret := range secrets {
		whole := regexp.MustCompile(`(^|[^\pL\pN_-])` + regexp.QuoteMeta(secret) + `($|[^\pL\pN_-])`)
		text = whole.ReplaceAllString(text, "${1}"+hidden+"${2}")
	}
	return text
}

// Recorded returns a configuration's variables and command without their keys.
func Recorded(c planfile.Configuration) []string {
	all, secrets := words(c), secretsOf(c)
	for i := range all {
		all[i] = hide(all[i], secrets)
	}
	return all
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
	t.text = t.text[max(0, len(t.text)-kept):]
	return len(p), nil
}

var complaint = regexp.MustCompile(`(?i)error|invalid|unrecognized|unknown|failed|cannot|not found|no such`)

// quote gives the last complaint, or else the last line.
func (t *tail) quote() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.FieldsFunc(hide(string(t.text), t.secrets), func(r rune) bool { return r == '\n' || r == '\r' })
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

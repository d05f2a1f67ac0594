package runfile

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Hidden stands where a key was.
const Hidden = "[hidden]"

const (
	keyName  = `(?:(?:api|access|auth|admin|hf|hub|secret|private|fingerprint)[_-]?(?:key|token)s?|password|passwd|secret|authorization|[^\w-]token|--token|^token)`
	keyValue = `("[^"]*"|'[^']*'|[^\s"']+)`
)

var (
	namesKey = regexp.MustCompile(`(?i)` + keyName + `$`)
	// In each of these the second group is the key.
	keyAfterFlag = regexp.MustCompile(`(?i)((?:--[\w-]*?` + keyName + `|--token)\s+)` + keyValue)
	keysInText   = []*regexp.Regexp{
		regexp.MustCompile(`(?i)(\bbearer\s+|authorization["']?\s*[=:]\s*["']?basic\s+)([\w.~+/=-]{6,})`),
		regexp.MustCompile(`(?i)(` + keyName + `(?:=|["']\s*:\s*)|(?:api[_-]?key|password|hf_token)(?: provided)?:\s+)` + keyValue),
		regexp.MustCompile(`(://)([^/\s]+)@`),
		regexp.MustCompile(`(\b)(sk-[\w-]{16,}|hf_[A-Za-z0-9]{20,}|nvapi-[\w-]{20,}|gh[pousr]_[A-Za-z0-9]{20,})`),
	}
)

// HideKeys replaces the known keys in a JSON document, and whatever is named or
// shaped like one. It also returns the number of strings that it changed.
func HideKeys(text []byte, known ...string) (hidden []byte, changed int, err error) {
	hidden, err = Rewrite(text, func(place Place, s string) string {
		without := withoutKeys(place, s, known)
		if without != s {
			changed++
		}
		return without
	})
	return hidden, changed, err
}

func withoutKeys(place Place, s string, known []string) string {
	for _, key := range known {
		s = strings.ReplaceAll(s, key, Hidden)
	}
	switch {
	case s == "" || place.IsName:
		return s
	case namesKey.MatchString(place.Member()), strings.HasPrefix(place.Previous, "-") && namesKey.MatchString(place.Previous):
		return Hidden
	}
	// Our own messages name flags in the middle of a sentence.
	prose := slices.Contains([]string{"error", "message", "detail", "note"}, place.Member())
	s = hideMatches(s, keyAfterFlag, func(word string) bool { return !prose || strings.ContainsAny(word, "0123456789") })
	for _, pattern := range keysInText {
		s = hideMatches(s, pattern, func(string) bool { return true })
	}
	return s
}

func hideMatches(s string, pattern *regexp.Regexp, isKey func(string) bool) string {
	for _, at := range slices.Backward(pattern.FindAllStringSubmatchIndex(s, -1)) {
		if isKey(s[at[4]:at[5]]) {
			s = s[:at[4]] + Hidden + s[at[5]:]
		}
	}
	return s
}

// WithoutKeys returns a copy of the entry after [HideKeys] on its run.
func (e Entry) WithoutKeys(known ...string) (Entry, error) {
	text, err := json.Marshal(e.Run)
	if err == nil {
		text, _, err = HideKeys(text, known...)
	}
	if e.Run = nil; err == nil {
		err = json.Unmarshal(text, &e.Run)
	}
	return e, err
}

package secret

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// Given is the secrets that a program was given, in each form in which another may quote them.
type Given struct{ all, distinctive []string }

// NewGiven ignores empty ones.
func NewGiven(secrets ...string) Given {
	var forms []string
	for _, s := range secrets {
		quoted, _ := json.Marshal(s) // any string has one
		forms = append(forms, s, url.QueryEscape(s), string(quoted[1:len(quoted)-1]), strings.ReplaceAll(s, "/", `\/`))
	}
	slices.Sort(forms)
	forms = slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return form == "" })
	return Given{forms, Distinctive(forms)}
}

// Distinctive leaves out the short ones, such as "none" or "test", for text that must not change by chance.
func (g Given) Distinctive() Given { return Given{g.distinctive, g.distinctive} }

// None reports whether there is nothing to hide.
func (g Given) None() bool { return len(g.all) == 0 }

// In reports whether a text may hold one.
func (g Given) In(text string) bool {
	return slices.ContainsFunc(g.all, func(s string) bool { return strings.Contains(text, s) })
}

// Hide takes them out of a text.
func (g Given) Hide(text string) string {
	if !g.In(text) {
		return text
	}
	return Hide(text, g.all)
}

// HideCutAt is Hide for a text that may have been cut at so many bytes, and so may end in the beginning of one.
func (g Given) HideCutAt(text string, bytes int) string {
	cut := len(text) > bytes-utf8.UTFMax
	text = g.Hide(text)
	for _, s := range g.distinctive {
		if at := strings.LastIndex(text, s[:distinctive]); cut && at >= 0 && strings.HasPrefix(s, text[at:]) {
			text = text[:at] + Mark
		}
	}
	return text
}

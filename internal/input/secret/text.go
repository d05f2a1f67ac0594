package secret

import (
	"regexp"
	"strings"
)

// IsName reports whether the value of a field or flag of that name surely is a key.
func IsName(name string) bool { return textName.MatchString(name) }

// IsMentioned reports whether any part of a name speaks of a key.
func IsMentioned(name string) bool { return mentionedName.MatchString(name) }

// HideInText puts a mark in place of what surely is a key. In prose, the word
// after a flag is taken for one only if it has a digit.
func HideInText(text, mark string, prose bool) string {
	text = replace(text, mark, afterFlag, prose)
	for _, pattern := range sureKeys {
		text = replace(text, mark, pattern, false)
	}
	return text
}

func replace(text, mark string, pattern *regexp.Regexp, needsDigit bool) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if from, to := at[2], at[3]; !needsDigit || strings.ContainsAny(text[from:to], "0123456789") {
			out.WriteString(text[done:from] + mark)
			done = to
		}
	}
	return out.String() + text[done:]
}

// Package secret finds the keys in commands and in text, by their names and shapes.
package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Mark stands in place of a key.
const Mark = "HIDDEN"

// distinctive is the length from which a key is not also some other flag's value.
const distinctive = 8

// byWord returns the keys that each word holds.
func byWord(words []string) [][]string {
	found, flag := make([][]string, len(words)), ""
	for i, word := range words {
		before, after, joined := strings.Cut(word, "=")
		script := !strings.HasPrefix(word, "-") && i > 0 && words[i-1] == "-c"
		switch {
		case flag != "" && !strings.HasPrefix(word, "--") && (words[i-1] == flag || !strings.HasPrefix(word, "-")):
			found[i] = []string{word}
			if manyKeys.MatchString(flag) {
				continue
			}
		case joined && commandName.MatchString(before) && !script:
			found[i] = []string{after}
		default:
			found[i] = inside(word)
		}
		flag = ""
		if strings.HasPrefix(word, "-") && commandName.MatchString(word) {
			flag = word
		}
	}
	return found
}

// endsValue reports whether a sign begins the next parameter of a URL, or the next command.
func endsValue(sign rune) bool { return sign == '&' || sign == ';' }

// inside also reads a word as a command, which it is after sh -c.
func inside(word string) (keys []string) {
	for _, pattern := range likelyKeys {
		for _, match := range pattern.FindAllStringSubmatch(word, -1) {
			key := match[len(match)-1]
			if strings.HasSuffix(match[0], "="+key) && !strings.ContainsAny(key[:1], `"'&;`) {
				key = strings.FieldsFunc(key, endsValue)[0]
			}
			keys = append(keys, strings.Trim(key, `"'`))
		}
	}
	inner, err := shellquote.Split(word)
	if err != nil {
		inner = strings.Fields(word)
	}
	if len(inner) > 1 {
		for _, key := range In(inner) {
			keys = append(keys, strings.TrimRight(key, ";&|)"))
		}
	}
	return keys
}

// In returns the keys in a command, whose variables are words like NAME=VALUE.
func In(words []string) (keys []string) {
	for _, key := range slices.Concat(byWord(words)...) {
		keys = append(keys, key)
		if strings.Contains(key, ",") {
			keys = append(keys, strings.Split(key, ",")...)
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" })
}

// Distinctive returns the keys that can be hidden wherever they appear.
func Distinctive(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return len(key) < distinctive })
}

// HideCommand returns a command without its keys.
func HideCommand(words []string) (hidden []string) {
	everywhere := Distinctive(In(words))
	for i, own := range byWord(words) {
		hidden = append(hidden, Hide(words[i], slices.Concat(own, everywhere)))
	}
	return hidden
}

// Hide takes keys out of a text, but not a short one out of a longer word.
func Hide(text string, keys []string) string {
	// One key may be a part of another.
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, key := range slices.SortedFunc(slices.Values(keys), longestFirst) {
		if len(key) >= distinctive {
			text = strings.ReplaceAll(text, key, Mark)
			continue
		}
		word, err := regexp.Compile(`(^|[^\pL\pN])` + regexp.QuoteMeta(key) + `($|[^\pL\pN])`)
		if err != nil || key == "" {
			continue
		}
		for range 2 { // neighbours share the character between them
			text = word.ReplaceAllString(text, "${1}"+Mark+"${2}")
		}
	}
	return text
}

package grade

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Models dress their answers up. What is here sees through that, and no further.

var (
	typography = strings.NewReplacer("\u2010", "-", "\u2011", "-", "\u2013", "-", "\u2212", "-",
		"\u00a0", " ", "\u2009", " ", "\u202f", " ", "{,}", ",", `\,`, " ", `\-`, "-", "*", "", "`", "")
	grouped = regexp.MustCompile(`\b(\d{1,3}),(\d{3})\b|\b(\d{3}) (\d{3})\b`)
)

// plain is text in lower case, without emphasis, fine typography or a thousands separator.
func plain(text string) string {
	return grouped.ReplaceAllString(typography.Replace(strings.ToLower(text)), "$1$2$3$4")
}

// HasWord ignores case, and the marks around a word.
func HasWord(text, word string) bool {
	return regexp.MustCompile(`(?i)(^|[^\pL\pN])` + regexp.QuoteMeta(word) + `($|[^\pL\pN])`).MatchString(text)
}

// HasValues finds values in this order, none of them as a part of a longer number.
func HasValues(text string, values ...string) bool {
	var pattern []string
	for _, value := range values {
		pattern = append(pattern, regexp.QuoteMeta(strings.ToLower(value)))
	}
	return regexp.MustCompile(`(?s)(^|\D)` + strings.Join(pattern, `\D(.*\D)?`) + `($|\D)`).MatchString(plain(text))
}

var (
	aside      = regexp.MustCompile(`[^\\]\([^()]*\)|\bthan\b[^.;\n]*`)
	conclusion = regexp.MustCompile(`(?s).*(?:=|\b(?:so|therefore)\b)`)
	sentence   = regexp.MustCompile(`[.!;]\s|\n`)
	numeral    = regexp.MustCompile(`-?\d+(\.\d+)?`)
	countWords = strings.Fields("zero one two three four five six seven eight nine")
)

// SettlesOn says whether the reply's conclusion, or else its first sentence that
// names a candidate, names want and no other. Asides and comparisons do not count.
func SettlesOn(text, want string, candidates func(string) []string) bool {
	text = aside.ReplaceAllStringFunc(plain(text), func(match string) string { return match[:1] + " " })
	parts := append(sentence.Split(conclusion.ReplaceAllString(text, ""), -1), sentence.Split(text, -1)...)
	for _, part := range parts {
		if named := candidates(part); len(named) > 0 {
			return slices.Equal(slices.Compact(named), []string{strings.ToLower(want)})
		}
	}
	return false
}

// NumbersIn takes words for numbers only where there are no digits.
func NumbersIn(text string) (numbers []string) {
	for _, found := range numeral.FindAllString(text, -1) {
		n, _ := strconv.ParseFloat(found, 64) // too large a one is infinite, and so wrong
		numbers = append(numbers, strconv.FormatFloat(n, 'f', -1, 64))
	}
	if numbers == nil {
		for _, word := range Among(countWords)(text) {
			numbers = append(numbers, strconv.Itoa(slices.Index(countWords, word)))
		}
	}
	return numbers
}

// Among finds which of some words in lower case a text has.
func Among(words []string) func(string) []string {
	return func(text string) []string {
		return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !HasWord(text, word) })
	}
}

var codeFence = regexp.MustCompile("(?s)```[a-zA-Z]*\\s*(.*?)```")

// unfenced returns the first block of code, or else all of the text.
func unfenced(text string) string {
	if match := codeFence.FindStringSubmatch(text); match != nil {
		text = match[1]
	}
	return strings.Trim(text, "` \t\r\n")
}

// DigitsIn takes digits that are read out one by one for one number.
func DigitsIn(text string) []string { return NumbersIn(strings.ReplaceAll(text, " ", "")) }

// Unless returns the note if the answer is not right.
func Unless(right bool, note string) string {
	if right {
		return ""
	}
	return note
}

// Recalls says whether a reply has the wanted values in order, and none of the wrong ones.
func Recalls(reply string, want, wrong []string) bool {
	has := func(value string) bool { return HasValues(reply, value) }
	return HasValues(reply, want...) && !slices.ContainsFunc(wrong, has)
}

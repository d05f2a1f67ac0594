package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// An answerRule answers the questions that match its pattern, whose groups it is given.
type answerRule struct {
	pattern *regexp.Regexp
	answer  func(g *generation, m []string) string
}

func answerTo(pattern string, answer func(*generation, []string) string) answerRule {
	return answerRule{regexp.MustCompile(pattern), answer}
}

var answerRules = slices.Concat(recallRules, visionRules, []answerRule{
	answerTo(`func Fare.* is (\d+) for each km, plus (\d+) for each stop, plus a base of (\d+)`,
		func(g *generation, m []string) string {
			if g.fault == faultWrongCode {
				m[1], m[2] = m[2], m[1]
			}
			const code = "```go\nfunc Fare(km, stops int) int {\n\treturn %s*km + %s*stops + %s\n}\n```"
			return fmt.Sprintf(code, m[1], m[2], m[3])
		}),
	answerTo(`An order is for (\d+) of the item (\w+)`, func(g *generation, m []string) string {
		if g.fault == faultProse {
			return fmt.Sprintf("The item is %s and the count is %s.", m[2], m[1])
		}
		return fmt.Sprintf(`{"item": %q, "count": %s}`, m[2], m[1])
	}),
	answerTo(`Then tell me the temperature`, func(g *generation, _ []string) string {
		degrees := gjson.Get(g.req.Messages[len(g.req.Messages)-1].Content.text, "temperature_c")
		if !degrees.Exists() || g.fault == faultResultIgnored {
			return "It is mild."
		}
		return "It is " + degrees.String() + "°C."
	}),
	answerTo(`What is the capital of (\w+)\?`, func(g *generation, m []string) string {
		if capital, ok := capitals[m[1]]; ok && g.fault != faultWrongAnswers {
			return "It is " + capital + "."
		}
		return "It is Atlantis."
	}),
	diagnostic(`(\d+) crates of (\d+) jars each, and (\d+) loose`, func(m []string) any {
		return number(m[1])*number(m[2]) + number(m[3])
	}),
	diagnostic(`How many minutes are (\d+) hours and (\d+) minutes`, func(m []string) any {
		return number(m[1])*60 + number(m[2])
	}),
	diagnostic(`second largest of (\d+(?:, \d+)+)\?`, func(m []string) any {
		largestFirst := func(a, b string) int { return number(b) - number(a) }
		return slices.SortedFunc(strings.SplitSeq(m[1], ", "), largestFirst)[1]
	}),
	diagnostic(`Today is (\w+)\. What day of the week is it in (\d+) days`, func(m []string) any {
		today := time.Sunday
		for today < time.Saturday && today.String() != m[1] {
			today++
		}
		return (today + time.Weekday(number(m[2])%7)) % 7
	}),
	diagnostic(`(?:The \w+ is heavier than the \w+\. )+Which is the second lightest`, func(m []string) any {
		for _, pair := range heavierPhrase.FindAllStringSubmatch(m[0], -1) {
			if !strings.Contains(m[0], "The "+pair[2]+" is heavier") { // so it is the lightest
				return pair[1]
			}
		}
		return "none"
	}),
})

var (
	heavierPhrase = regexp.MustCompile(`The (\w+) is heavier than the (\w+)`)
	capitals      = map[string]string{
		"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Egypt": "Cairo", "Spain": "Madrid", "Germany": "Berlin",
	}
)

func diagnostic(pattern string, work func(m []string) any) answerRule {
	return answerTo(pattern, func(g *generation, m []string) string {
		if g.fault == faultWrongAnswers {
			return "ANSWER: many"
		}
		return fmt.Sprint("Let me see.\nANSWER: ", work(m))
	})
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // saturates when out of range
	return n
}

// question is the end of the last user message, so a long prompt costs no search.
func (r *request) question() string {
	const longest = 400
	text := r.lastUserText()
	return text[max(len(text)-longest, 0):]
}

// solve works out the answer to a question of the gates suite, or gives "".
func (g *generation) solve() string {
	if g.api != chatAPI {
		return ""
	}
	if schema := gjson.GetBytes(g.req.ResponseFormat, "json_schema.schema"); schema.Exists() {
		if g.fault == faultSchemaIgnored {
			return `{"name": "example"}`
		}
		return exampleObject(schema, exampleText, 0)
	}
	question := g.req.question()
	for _, s := range answerRules {
		if match := s.pattern.FindStringSubmatch(question); match != nil {
			return s.answer(g, match)
		}
	}
	return ""
}

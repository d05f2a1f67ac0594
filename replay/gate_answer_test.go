package replay

import (
	"strings"
	"testing"
)

func TestGradersSeeThroughDressAndNoFurther(t *testing.T) {
	settles := func(want string, candidates func(string) []string) func(string) bool {
		return func(text string) bool { return settlesOn(text, want, candidates) }
	}
	final := func(judge func(string) bool) func(string) bool {
		return func(text string) bool {
			match := finalAnswer.FindStringSubmatch(text)
			return match != nil && judge(match[1])
		}
	}
	fare := func(body string) string { return "func Fare(km, stops int) int {\n\t" + body + "\n}" }
	right := fare("return 3*km + 12*stops + 40")
	for name, c := range map[string]struct {
		judge        func(string) bool
		right, wrong []string
	}{
		"code": {
			func(text string) bool {
				return judgeFare(text, func(km, stops int) int { return 3*km + 12*stops + 40 }) == ""
			},
			[]string{right, "Here is `func Fare(km, stops int) int`:\n```go\npackage main\n\n// Fare is the fare.\n" + right + "\n```\nDone.",
				"Sure:\n" + right, "`func Fare(km int, stops int) int { return 40 + (km * 3) + stops*12 }`", fare("// Cents.\nreturn 3*(km+4*stops) + 40")},
			[]string{"", fare("return 12*km + 3*stops + 40"), fare("return 3*km + 12*stops +"), fare("return fare(km)"), fare("return"),
				fare("km++\nreturn 3*km + 12*stops + 40"), strings.Replace(right, "km, stops", "stops, km", 1)},
		},
		"json": {
			func(text string) bool { return members(unfenced(text))["count"].Int() == 3 },
			[]string{` {"count": 3}` + "\n", "Here:\n```json\n{\"count\": 3}\n```", "`{\"count\": 3}`"},
			[]string{`{"Count": 3}`, `{"count": 3`, `{"count": 3,}`, `[{"count": 3}]`, `{"count": 3} and so on`},
		},
		"a number": {
			final(settles("605", numbersIn)),
			[]string{"ANSWER: 605", "600 + 5.\n\n**Answer:** 605 minutes.", "**ANSWER**: `605`", `ANSWER: \(\boxed{605}\)`, "Answer:\n$$\n605\n$$",
				"ANSWER: 10 × 60 + 5 = 605", "ANSWER: 605 (10 hours and 5 minutes)", "Answer: 600? No.\nANSWER: 605.0\nThat took 2 steps."},
			[]string{"605", "ANSWER: 6050", "ANSWER: 1,605", "ANSWER: 605.5", "ANSWER: -605", "ANSWER: 604 or 605", "ANSWER: 605 + 5 = 610",
				"It is 605.\nANSWER: 600", "ANSWER: 600 (not 605)"},
		},
		"a word": {
			final(settles("Friday", among(wordAnswers))),
			[]string{"ANSWER: Friday.", "answer: **FRIDAY** (9 days after Wednesday)"},
			[]string{"ANSWER: Thursday or Friday", "ANSWER: Monday (after Friday)"},
		},
		"a count": {
			settles("4", numbersIn),
			[]string{"4", "Four.", "There are **4** circles. They are in 3 rows."},
			[]string{"14", "3 or 4", "There are 5 circles. The top 4 touch."},
		},
		"a choice": {
			settles("second", among([]string{"first", "second"})),
			[]string{"Second", "The **second** image has more circles than the first.", "The first has 2 and the second has 6, so the second."},
			[]string{"The first has more than the second.", "First or second.", "First. The second has 2."},
		},
		"values": {
			retrievalCase{want: []string{"TK-123456", "2034-01-12", "654321"}, wrong: []string{"111222"}}.answeredBy,
			[]string{"tk-123456,2034-01-12,654321", "1. Ticket: **TK\u2011123456**\n2. Date: `2034\u201101\u201112`\n3. It is 654,321.", "TK-123456 2034-01-12 654\u202f321"},
			[]string{"654321 TK-123456 2034-01-12", "TK-123456 2034-01-12 6543210", "TK-123456 2034-01-12", "TK-123456 2034-01-12 654321 or 111,222"},
		},
	} {
		for want, texts := range map[bool][]string{true: c.right, false: c.wrong} {
			for _, text := range texts {
				if c.judge(text) != want {
					t.Errorf("%s: %q is not judged %t", name, text, want)
				}
			}
		}
	}
}

package grade

import (
	"strings"
	"testing"
)

func TestGradersSeeThroughDressAndNoFurther(t *testing.T) {
	settles := func(want string, candidates func(string) []string) func(string) bool {
		return func(text string) bool { return SettlesOn(text, want, candidates) }
	}
	final := func(kind, want string) func(string) bool {
		return func(text string) bool { return diagnosticOf(kind).Judge(text, want) == "" }
	}
	fare := func(body string) string { return "func Fare(km, stops int) int {\n\t" + body + "\n}" }
	right := fare("return 3*km + 12*stops + 40")
	for name, c := range map[string]struct {
		judge        func(string) bool
		right, wrong []string
	}{
		"code": {
			func(text string) bool {
				return Fare(text, func(km, stops int) int { return 3*km + 12*stops + 40 }) == ""
			},
			[]string{right, "Here is `func Fare(km, stops int) int`:\n```go\npackage main\n\n// Fare is the " +
				"fare.\n" + right + "\n```\nDone.",
				"Sure:\n" + right, "`func Fare(km int, stops int) int { return 40 + (km * 3) + stops*12 }`",
				fare("// Cents.\nreturn 3*(km+4*stops) + 40")},
			[]string{"", fare("return 12*km + 3*stops + 40"), fare("return 3*km + 12*stops +"), fare("return fare(km)"),
				fare("return"),
				fare("km++\nreturn 3*km + 12*stops + 40"), strings.Replace(right, "km, stops", "stops, km", 1)},
		},
		"json": {
			func(text string) bool { return members(unfenced(text))["count"].Int() == 3 },
			[]string{` {"count": 3}` + "\n", "Here:\n```json\n{\"count\": 3}\n```", "`{\"count\": 3}`"},
			[]string{`{"Count": 3}`, `{"count": 3`, `{"count": 3,}`, `[{"count": 3}]`, `{"count": 3} and so on`},
		},
		"a number": {
			final("units", "605"),
			[]string{"ANSWER: 605", "600 + 5.\n\n**Answer:** 605 minutes.", "**ANSWER**: `605`",
				`ANSWER: \(\boxed{605}\)`, "Answer:\n$$\n605\n$$",
				"ANSWER: 10 × 60 + 5 = 605", "ANSWER: 605 (10 hours and 5 minutes)",
				"Answer: 600? No.\nANSWER: 605.0\nThat took 2 steps."},
			[]string{"ANSWER: 6050", "ANSWER: 1,605", "ANSWER: 605.5", "ANSWER: -605", "ANSWER: 604 or 605",
				"ANSWER: 605 + 5 = 610", "It is 605.\nANSWER: 600", "ANSWER: 600 (not 605)"},
		},
		"a word": {
			final("calendar", "Friday"),
			[]string{"ANSWER: Friday.", "answer: **FRIDAY** (9 days after Wednesday)"},
			[]string{"ANSWER: Thursday or Friday", "ANSWER: Monday (after Friday)"},
		},
		"a number without its line": {
			final("units", "605"),
			[]string{"605", "The answer is 605.", "There are 605 minutes in 10 hours and 5 minutes.",
				"600 + 5 = 605\nDone!", "**Final Answer**\n\\boxed{605}",
				"ANSWER: 10 hours and 5 minutes are 605 minutes"},
			[]string{"", "10 hours and 5 minutes", "604 or 605", "It is 605. No, it is 615.", "605 - 5 = 600"},
		},
		"a day without its line": {
			final("calendar", "Sunday"),
			[]string{"Today is Sunday. In 21 days it is Sunday again.", "Sunday is 9 days after Friday."},
			[]string{"Today is Sunday.", "9 days from Sunday is Tuesday.", "Sunday or Monday."},
		},
		"one of a list without its line": {
			final("sorting", "645"),
			[]string{"645", "The second-largest is 645. The largest is 656.",
				"645 is the second largest of 1, 2, 3, 645 and 656"},
			[]string{"656, 645, 375, 372, 77", "The largest of them is 645.",
				"The second largest is 656. Then comes 645."},
		},
		"one of some things without its line": {
			final("logic", "safe"),
			[]string{"The safe.", "The safe is heavier than the drum, so the second lightest is the safe."},
			[]string{"The safe is heavier than the drum.", "The safe is the lightest.", "The drum is second lightest."},
		},
		"an order": {
			func(text string) bool { return Order(text, "pump", 90) == "" },
			[]string{`{"item":"Pumps","count":90}`, `{"item":"the item pump","count":90}`},
			[]string{`{"item":"item","count":90}`, `{"item":"item valve","count":90}`, `{"item":"pump","count":9}`},
		},
		"a count": {
			settles("4", NumbersIn),
			[]string{"4", "Four.", "There are **4** circles. They are in 3 rows."},
			[]string{"14", "3 or 4", "There are 5 circles. The top 4 touch."},
		},
		"a choice": {
			settles("second", Among([]string{"first", "second"})),
			[]string{"Second", "The **second** image has more circles than the first.",
				"The first has 2 and the second has 6, so the second."},
			[]string{"The first has more than the second.", "First or second.", "First. The second has 2."},
		},
		"values": {
			func(text string) bool {
				return Recalls(text, []string{"TK-123456", "2034-01-12", "654321"}, []string{"111222"})
			},
			[]string{"tk-123456,2034-01-12,654321",
				"1. Ticket: **TK\u2011123456**\n2. Date: `2034\u201101\u201112`\n3. It is 654,321.",
				"TK-123456 2034-01-12 654\u202f321"},
			[]string{"654321 TK-123456 2034-01-12", "TK-123456 2034-01-12 6543210", "TK-123456 2034-01-12",
				"TK-123456 2034-01-12 654321 or 111,222"},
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

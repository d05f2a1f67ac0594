package replay

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
)

// diagnosticKinds make short questions that any sound model answers, so a miss
// points at damage such as too coarse a quantisation. They rank no models.
var diagnosticKinds = [...]func(*rand.Rand) (kind, question, answer string){
	func(r *rand.Rand) (string, string, string) {
		crates, each, loose := 12+r.IntN(30), 4+r.IntN(6), 3+r.IntN(15)
		return "arithmetic", fmt.Sprintf("A van holds %d crates of %d jars each, and %d loose jars. How many jars is that?", crates, each, loose),
			fmt.Sprint(crates*each + loose)
	},
	func(r *rand.Rand) (string, string, string) {
		numbers := r.Perm(900)[:5]
		return "sorting", fmt.Sprintf("What is the second largest of %s?", strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")),
			fmt.Sprint(slices.Sorted(slices.Values(numbers))[3])
	},
	func(r *rand.Rand) (string, string, string) {
		today, days := r.IntN(7), 8+r.IntN(30)
		return "calendar", fmt.Sprintf("Today is %s. What day of the week is it in %d days?", time.Weekday(today), days),
			time.Weekday((today + days) % 7).String()
	},
	func(r *rand.Rand) (string, string, string) {
		things := slices.Clone(heavyThings)
		r.Shuffle(len(things), func(i, j int) { things[i], things[j] = things[j], things[i] })
		return "logic", fmt.Sprintf("The %[2]s is heavier than the %[3]s. The %[1]s is heavier than the %[2]s. "+
			"The %[3]s is heavier than the %[4]s. Which is the second lightest?", things[0], things[1], things[2], things[3]), things[2]
	},
	func(r *rand.Rand) (string, string, string) {
		hours, minutes := 2+r.IntN(12), 5+r.IntN(50)
		return "units", fmt.Sprintf("How many minutes are %d hours and %d minutes?", hours, minutes), fmt.Sprint(hours*60 + minutes)
	},
}

var (
	heavyThings = strings.Fields("anchor barrel crate drum engine safe")
	wordAnswers = append(strings.Fields("sunday monday tuesday wednesday thursday friday saturday"), heavyThings...)
)

const diagnosticItems = 2 * len(diagnosticKinds)

var finalAnswer = regexp.MustCompile(`(?is).*answer\W*?:[\s*$\\[]*([^\n]*)`)

func tryDiagnostic(t *trial) {
	for i := range diagnosticItems {
		kind, question, answer := diagnosticKinds[i%len(diagnosticKinds)](t.random)
		res := t.send(t.request(user(question + " End your reply with a line like ANSWER: value.")))
		wrong := "no ANSWER line"
		if match := finalAnswer.FindStringSubmatch(res.reply.Visible); match != nil {
			candidates := numbersIn
			if !numeral.MatchString(answer) {
				candidates = among(wordAnswers)
			}
			wrong = unless(settlesOn(match[1], answer, candidates), kind)
		}
		if t.conclude(res, gradeAnswer(res, question, wrong)); res.fatal() {
			return
		}
	}
}

package grade

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Diagnostic is a kind of short question that any sound model answers, so a miss
// points at damage such as too coarse a quantisation. They rank no models.
type Diagnostic struct {
	kind string
	// Ask makes a question of this kind.
	Ask        func(*rand.Rand) (question, answer string)
	candidates func(string) []string
	// givens matches what a reply repeats of the question, which is no answer.
	givens *regexp.Regexp
	// subject, if set, is what a sentence must be about to be the answer, since the question names every candidate.
	subject string
}

var (
	heavyThings = strings.Fields("anchor barrel crate drum engine safe")
	weekdays    = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
)

// Diagnostics has one of each kind.
var Diagnostics = [...]Diagnostic{
	{
		kind: "arithmetic", Ask: askJars, candidates: NumbersIn,
		givens: regexp.MustCompile(`\d+ (crates|loose)|\d+ jars (each|per)`),
	},
	{
		kind: "sorting", Ask: askSecondLargest, candidates: NumbersIn, subject: "second largest",
		givens: regexp.MustCompile(`\d+(,? (and )?\d+){4}`),
	},
	{
		kind: "calendar", Ask: askWeekday, candidates: Among(weekdays),
		givens: regexp.MustCompile(`today is \w+|(after|from) \w+day`),
	},
	{
		kind: "logic", Ask: askSecondLightest, candidates: Among(heavyThings), subject: "second lightest",
		givens: regexp.MustCompile(`than the \w+`),
	},
	{
		kind: "units", Ask: askMinutes, candidates: NumbersIn,
		givens: regexp.MustCompile(`\d+ hours?,? (and )?\d+ minutes?`),
	},
}

func askJars(r *rand.Rand) (question, answer string) {
	crates := 12 + r.IntN(30)
	each := 4 + r.IntN(6)
	loose := 3 + r.IntN(15)
	const form = "A van holds %d crates of %d jars each, and %d loose jars. How many jars is that?"
	return fmt.Sprintf(form, crates, each, loose), fmt.Sprint(crates*each + loose)
}

func askSecondLargest(r *rand.Rand) (question, answer string) {
	numbers := r.Perm(900)[:5]
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
	return "What is the second largest of " + list + "?", fmt.Sprint(slices.Sorted(slices.Values(numbers))[3])
}

func askWeekday(r *rand.Rand) (question, answer string) {
	today := r.IntN(7)
	days := 8 + r.IntN(30)
	return fmt.Sprintf("Today is %s. What day of the week is it in %d days?", time.Weekday(today), days),
		time.Weekday((today + days) % 7).String()
}

func askSecondLightest(r *rand.Rand) (question, answer string) {
	things := slices.Clone(heavyThings)
	r.Shuffle(len(things), func(i, j int) { things[i], things[j] = things[j], things[i] })
	const form = "The %[2]s is heavier than the %[3]s. The %[1]s is heavier than the %[2]s. " +
		"The %[3]s is heavier than the %[4]s. Which is the second lightest?"
	return fmt.Sprintf(form, things[0], things[1], things[2], things[3]), things[2]
}

func askMinutes(r *rand.Rand) (question, answer string) {
	hours := 2 + r.IntN(12)
	minutes := 5 + r.IntN(50)
	return fmt.Sprintf("How many minutes are %d hours and %d minutes?", hours, minutes), fmt.Sprint(hours*60 + minutes)
}

var finalAnswer = regexp.MustCompile(`(?is).*answer\W*?:[\s*$\\[]*([^\n]*)`)

// Judge gives what is wrong with a reply, or "". The ANSWER line decides. Many a model leaves it out,
// and then its last sentence that names a candidate does.
func (d Diagnostic) Judge(reply, answer string) string {
	if match := finalAnswer.FindStringSubmatch(reply); match != nil {
		return Unless(SettlesOn(d.withoutGivens(match[1]), answer, d.candidates), d.kind)
	}
	for _, part := range slices.Backward(sentence.Split(d.withoutGivens(reply), -1)) {
		if len(d.candidates(part)) > 0 && d.mayAnswer(part) {
			return Unless(SettlesOn(part, answer, d.candidates), d.kind)
		}
	}
	return "no answer"
}

func (d Diagnostic) withoutGivens(text string) string {
	return d.givens.ReplaceAllString(plain(text), " ")
}

// mayAnswer says whether a sentence is about what was asked, or is a bare value.
func (d Diagnostic) mayAnswer(sentence string) bool {
	const bareWords = 2
	return strings.Contains(strings.ReplaceAll(sentence, "-", " "), d.subject) || HasWord(sentence, "answer") ||
		len(strings.Fields(sentence)) <= bareWords
}

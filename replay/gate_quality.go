package replay

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A diagnostic is a kind of short question that any sound model answers, so a miss
// points at damage such as too coarse a quantisation. They rank no models.
type diagnostic struct {
	kind       string
	make       func(*rand.Rand) (question, answer string)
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

var diagnostics = [...]diagnostic{
	{"arithmetic", askJars, numbersIn, regexp.MustCompile(`\d+ (crates|loose)|\d+ jars (each|per)`), ""},
	{"sorting", askSecondLargest, numbersIn, regexp.MustCompile(`\d+(,? (and )?\d+){4}`), "second largest"},
	{"calendar", askWeekday, among(weekdays), regexp.MustCompile(`today is \w+|(after|from) \w+day`), ""},
	{"logic", askSecondLightest, among(heavyThings), regexp.MustCompile(`than the \w+`), "second lightest"},
	{"units", askMinutes, numbersIn, regexp.MustCompile(`\d+ hours?,? (and )?\d+ minutes?`), ""},
}

const diagnosticItems = 2 * len(diagnostics)

func askJars(r *rand.Rand) (question, answer string) {
	crates, each, loose := 12+r.IntN(30), 4+r.IntN(6), 3+r.IntN(15)
	const form = "A van holds %d crates of %d jars each, and %d loose jars. How many jars is that?"
	return fmt.Sprintf(form, crates, each, loose), fmt.Sprint(crates*each + loose)
}

func askSecondLargest(r *rand.Rand) (question, answer string) {
	numbers := r.Perm(900)[:5]
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
	return "What is the second largest of " + list + "?", fmt.Sprint(slices.Sorted(slices.Values(numbers))[3])
}

func askWeekday(r *rand.Rand) (question, answer string) {
	today, days := r.IntN(7), 8+r.IntN(30)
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
	hours, minutes := 2+r.IntN(12), 5+r.IntN(50)
	return fmt.Sprintf("How many minutes are %d hours and %d minutes?", hours, minutes), fmt.Sprint(hours*60 + minutes)
}

var finalAnswer = regexp.MustCompile(`(?is).*answer\W*?:[\s*$\\[]*([^\n]*)`)

// judge gives what is wrong with a reply, or "". The ANSWER line decides. Many a model leaves it out,
// and then its last sentence that names a candidate does.
func (d diagnostic) judge(reply, answer string) string {
	if match := finalAnswer.FindStringSubmatch(reply); match != nil {
		return unless(settlesOn(d.withoutGivens(match[1]), answer, d.candidates), d.kind)
	}
	for _, part := range slices.Backward(sentence.Split(d.withoutGivens(reply), -1)) {
		if len(d.candidates(part)) > 0 && d.mayAnswer(part) {
			return unless(settlesOn(part, answer, d.candidates), d.kind)
		}
	}
	return "no answer"
}

func (d diagnostic) withoutGivens(text string) string {
	return d.givens.ReplaceAllString(plain(text), " ")
}

// mayAnswer says whether a sentence is about what was asked, or is a bare value.
func (d diagnostic) mayAnswer(sentence string) bool {
	const bareWords = 2
	return strings.Contains(strings.ReplaceAll(sentence, "-", " "), d.subject) || hasWord(sentence, "answer") ||
		len(strings.Fields(sentence)) <= bareWords
}

func tryDiagnostic(t *trial) {
	for i := range diagnosticItems {
		d := diagnostics[i%len(diagnostics)]
		question, answer := d.make(t.random)
		res := t.send(t.request(user(question + " End your reply with a line like ANSWER: value.")))
		t.conclude(res, gradeAnswer(res, question, d.judge(res.reply.Visible, answer)))
		if res.fatal() {
			return
		}
	}
}

package replay

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/streamgauge/streamgauge/internal/engine"
)

const sessionTurns = 4

func sixDigits(random *rand.Rand) string { return fmt.Sprint(100_000 + random.IntN(900_000)) }

// trySession sends the model's own replies back, as a client does.
func trySession(t *trial) {
	secret := sixDigits(t.random)
	var history []engine.Message
	var before []result
	for turn, text := range [sessionTurns]string{
		"The passphrase is MAPLE-" + secret + ". Remember it, and reply only with OK.",
		"Name one fruit, in a word.",
		"Name one river, in a word.",
		needleTask,
	} {
		history = append(history, user(text))
		res := t.send(t.request(history...))
		last := turn == sessionTurns-1
		a := gradeAnswer(res, "passphrase "+fmt.Sprint(t.repeat), unless(!last || hasValues(res.reply.Visible, secret), "not recalled"))
		if last || a.Failure != "" || res.abandoned {
			t.conclude(res, a, before...)
			return
		}
		history, before = append(history, engine.Message{Role: "assistant", Content: res.reply.Visible}), append(before, res)
		t.tokens += *cmp.Or(res.record.OutputTokens, new(0))
	}
}

const retrievalCases = 5

var retrievalDepths = []float64{0.1, 0.5, 0.9}

// A haystack holds the facts of all five cases, so that one prefill serves them.
type haystack struct {
	facts []fact
	cases [retrievalCases]retrievalCase
}

type retrievalCase struct {
	name, question string
	// want must come in this order, and none of wrong at all.
	want, wrong []string
}

func newHaystack(random *rand.Rand, depth float64) (h haystack) {
	var n [12]string
	for i := range n {
		n[i] = sixDigits(random)
	}
	ids := []string{
		"TK-" + n[7], fmt.Sprintf("%07x", 1<<24+random.IntN(1<<27)), fmt.Sprintf("%s.%s.%s", n[8][:1], n[8][1:3], n[8][3:]),
		fmt.Sprintf("20%s-0%d-1%d", n[9][:2], 1+random.IntN(9), random.IntN(10)), "/srv/" + n[10] + "/data",
	}
	from, via, to := "A"+n[11][:3], "B"+n[11][3:], "C"+n[0][3:]
	prize := sixDigits(random)
	h.facts = []fact{
		{depth, "The passphrase is MAPLE-" + n[0] + "."},
		{depth - 0.04, "The first gate code is " + n[1] + "."},
		{depth, "The second gate code is " + n[2] + "."},
		{depth + 0.04, "The third gate code is " + n[3] + "."},
		{depth - 0.02, "The key of vault 4417 is " + n[4] + "."},
		{depth, "The key of vault 4471 is " + n[5] + "."},
		{depth + 0.02, "The key of vault 4741 is " + n[6] + "."},
		{depth, fmt.Sprintf("The incident has ticket %s, commit %s, version %s, date %s and path %s.", ids[0], ids[1], ids[2], ids[3], ids[4])},
		// The chain runs through the whole text, and ends at the depth.
		{0.7, "Box " + from + " points to box " + via + "."},
		{0.3, "Box " + via + " points to box " + to + "."},
		{depth, "Box " + to + " holds the number " + prize + "."},
	}
	slices.SortStableFunc(h.facts, func(a, b fact) int { return cmp.Compare(a.depth, b.depth) })
	h.cases = [...]retrievalCase{
		{name: "needle", question: needleTask, want: n[:1]},
		{name: "order", question: "Give the first, second and third gate code, in order.", want: n[1:4]},
		{name: "look-alikes", question: "What is the key of vault 4471? Give only that key.", want: n[5:6], wrong: []string{n[4], n[6]}},
		{name: "identifiers", question: "Give the incident's ticket, commit, version, date and path, in order and exactly as written.", want: ids},
		{name: "chain", question: "Start at box " + from + " and follow the boxes to the last. What number does it hold?", want: []string{prize}},
	}
	return h
}

func (c retrievalCase) answeredBy(text string) bool {
	return hasValues(text, c.want...) && !slices.ContainsFunc(c.wrong, func(decoy string) bool { return hasValues(text, decoy) })
}

func tryRetrieval(t *trial) {
	h := newHaystack(t.random, *t.check.Depth)
	p := t.promptOf(t.filler(t.ctx, t.tokens), t.nextOrder())
	p.facts = h.facts
	for _, c := range h.cases {
		p.task = c.question
		res := t.send(t.request(user(p.String())))
		t.conclude(res, gradeAnswer(res, fmt.Sprint(c.name, " ", t.repeat), unless(c.answeredBy(res.reply.Visible), c.name)))
		if res.failure != "" {
			return // the same prompt would fail again, perhaps after another long prefill
		}
	}
}

// effectiveContext is the last size before retrieval falls under a floor.
// The checks are in order of size.
func effectiveContext(checks []*Check) (tokens *int) {
	const floor = 0.75
	checks = slices.DeleteFunc(slices.Clone(checks), func(c *Check) bool { return c.Name != gateRetrieval || c.TargetTokens == nil })
	for size := range slices.Chunk(checks, len(retrievalDepths)) {
		var passed, attempted float64
		var actual *float64
		for _, c := range size {
			if c.Attempted == 0 {
				return tokens
			}
			passed, attempted = passed+float64(c.Valid), attempted+float64(c.Attempted)
			actual = cmp.Or(actual, c.Figures["prompt_tokens"].Min)
		}
		if actual == nil || passed/attempted < floor {
			return tokens
		}
		tokens = new(int(*actual))
	}
	return tokens
}

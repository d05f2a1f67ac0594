package text

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
)

// SixDigits never begins with a zero.
func SixDigits(random *rand.Rand) string { return fmt.Sprint(100_000 + random.IntN(900_000)) }

// NeedleTask asks for the passphrase that a prompt holds.
const NeedleTask = "What is the passphrase? Give only the passphrase."

// HaystackQuestions is how many questions a Haystack has.
const HaystackQuestions = 5

// A Haystack holds the facts of all its questions, so that one prefill serves them.
type Haystack struct {
	Facts     []Fact
	Questions [HaystackQuestions]Question
}

// A Question is about some facts of a Haystack.
type Question struct {
	Name, Text string
	// Want must come in this order, and none of Wrong at all.
	Want, Wrong []string
}

// NewHaystack puts the facts around a depth.
func NewHaystack(random *rand.Rand, depth float64) (h Haystack) {
	var n [12]string
	for i := range n {
		n[i] = SixDigits(random)
	}
	ids := []string{
		"TK-" + n[7],
		fmt.Sprintf("%07x", 1<<24+random.IntN(1<<27)),
		fmt.Sprintf("%s.%s.%s", n[8][:1], n[8][1:3], n[8][3:]),
		fmt.Sprintf("20%s-0%d-1%d", n[9][:2], 1+random.IntN(9), random.IntN(10)),
		"/srv/" + n[10] + "/data",
	}
	from := "A" + n[11][:3]
	via := "B" + n[11][3:]
	to := "C" + n[0][3:]
	prize := SixDigits(random)
	h.Facts = []Fact{
		{depth, "The passphrase is MAPLE-" + n[0] + "."},
		{depth - 0.04, "The first gate code is " + n[1] + "."},
		{depth, "The second gate code is " + n[2] + "."},
		{depth + 0.04, "The third gate code is " + n[3] + "."},
		{depth - 0.02, "The key of vault 4417 is " + n[4] + "."},
		{depth, "The key of vault 4471 is " + n[5] + "."},
		{depth + 0.02, "The key of vault 4741 is " + n[6] + "."},
		{depth, fmt.Sprintf("The incident has ticket %s, commit %s, version %s, date %s and path %s.",
			ids[0], ids[1], ids[2], ids[3], ids[4])},
		// The chain runs through the whole text, and ends at the depth.
		{0.7, "Box " + from + " points to box " + via + "."},
		{0.3, "Box " + via + " points to box " + to + "."},
		{depth, "Box " + to + " holds the number " + prize + "."},
	}
	slices.SortStableFunc(h.Facts, func(a, b Fact) int { return cmp.Compare(a.depth, b.depth) })
	h.Questions = [...]Question{
		{Name: "needle", Text: NeedleTask, Want: n[:1]},
		{Name: "order", Text: "Give the first, second and third gate code, in order.", Want: n[1:4]},
		{
			Name:  "look-alikes",
			Text:  "What is the key of vault 4471? Give only that key.",
			Want:  n[5:6],
			Wrong: []string{n[4], n[6]},
		},
		{
			Name: "identifiers",
			Text: "Give the incident's ticket, commit, version, date and path, in order and exactly as written.",
			Want: ids,
		},
		{
			Name: "chain",
			Text: "Start at box " + from + " and follow the boxes to the last. What number does it hold?",
			Want: []string{prize},
		},
	}
	return h
}

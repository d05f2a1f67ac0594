package replay

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

// filler is the bulk of all prompts of one size. Each has the same paragraphs in
// another order, so they differ throughout, and yet sizing one sizes them all.
type filler struct {
	front, back []string
	tail        string // the start of one more paragraph
	characters  int
}

// A half is what makes the front or the back of a prompt its own.
type half struct {
	nonce string
	order uint64
}

// prompt is laid out as: nonce, front, needle, nonce, back, task.
type prompt struct {
	filler      filler
	front, back half
	needle      string
	task        string
	// facts stand between the paragraphs, in order of depth.
	facts []fact
}

// A fact stands at a depth from 0, the start, to 1, the end.
type fact struct {
	depth float64
	text  string
}

func (p prompt) String() string {
	var text strings.Builder
	text.Grow(p.filler.characters + 512)
	facts := p.facts
	written := 0
	writeFacts := func(depth float64) {
		for ; len(facts) > 0 && facts[0].depth <= depth; facts = facts[1:] {
			text.WriteString(facts[0].text + "\n\n")
		}
	}
	write := func(h half, paragraphs []string) {
		text.WriteString(h.nonce + "\n\n")
		for _, i := range rand.New(rand.NewPCG(h.order, 0)).Perm(len(paragraphs)) {
			text.WriteString(paragraphs[i])
			written++
			writeFacts(float64(written) / float64(len(p.filler.front)+len(p.filler.back)))
		}
	}
	write(p.front, p.filler.front)
	text.WriteString(p.needle)
	write(p.back, p.filler.back)
	writeFacts(1)
	text.WriteString(p.filler.tail + "\n\n" + p.task)
	return text.String()
}

// digits are never seeded: a second run must not find the first one's prompts
// in the cache. Unlike letters, any digits make about as many tokens.
func digits(n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = '0' + byte(rand.IntN(10))
	}
	return string(text)
}

func freshHalf(order uint64) half { return half{digits(12), order} }

// quotedPrompt is the rest of an engine's message from a nonce on.
var quotedPrompt = regexp.MustCompile(`(?s)\d{12}(\n|\\n).*`)

const (
	// longTask fills its budget even where the length cannot be fixed.
	longTask     = "Review the text above at length, part by part."
	shortTask    = "Sum up the text above in three sentences."
	followUpTask = "Go on, and say more about the code."
	needleTask   = "What is the passphrase? Give only the passphrase."
	repeatedWord = "code"
)

// task is the end of a timed prompt. A marker comes this late so that it leaves
// the cache alone.
func (p Plan) task(marker string) string {
	task := longTask
	if p.Words > 0 {
		task = fmt.Sprintf("Now write the word %q exactly %d times, with spaces between and nothing else.",
			repeatedWord, p.Words)
	} else if *p.OutputTokens == 0 {
		task = shortTask
	}
	if p.Canary {
		return "Begin your reply with " + marker + " and a space. " + task
	}
	return task
}

func needleOf(passphrase string) string { return "The passphrase is " + passphrase + ".\n\n" }

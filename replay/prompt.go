package replay

import (
	"fmt"

	"github.com/streamgauge/streamgauge/replay/internal/text"
)

const (
	// longTask fills its budget even where the length cannot be fixed.
	longTask     = "Review the text above at length, part by part."
	shortTask    = "Sum up the text above in three sentences."
	followUpTask = "Go on, and say more about the code."
	repeatedWord = "code"
)

// task is the end of a timed prompt. A marker comes this late so that it leaves
// the cache alone.
func (p Plan) task(marker string) string {
	task := longTask
	if p.Words > 0 {
		const form = "Now write the word %q exactly %d times, with spaces between and nothing else."
		task = fmt.Sprintf(form, repeatedWord, p.Words)
	} else if *p.OutputTokens == 0 {
		task = shortTask
	}
	if p.Canary {
		return "Begin your reply with " + marker + " and a space. " + task
	}
	return task
}

const passphrasePrefix = "MAPLE-"

func newPassphrase() string { return passphrasePrefix + text.Digits(6) }

func needleOf(passphrase string) string { return "The passphrase is " + passphrase + ".\n\n" }

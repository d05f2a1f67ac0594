package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay/internal/grade"
)

// marker is a request's canary. All of a run's have one length and one prefix.
func (r *runner) marker(serial int) string { return fmt.Sprintf("%s%07d", r.markerPrefix, serial) }

// gradeTimed judges a timed request. The first failure names the class, but the
// canary and the words are judged wherever there is text.
func (r *runner) gradeTimed(res result, marker string) Attempt {
	a := Attempt{ID: res.record.ID, Failure: res.failure}
	fail := func(class string) {
		if a.Failure == "" {
			a.Failure = class
		}
	}
	if res.failure != "" {
		return a
	}
	if res.record.TimeToFirstOutputMS == nil {
		fail(grade.FailNoOutput)
	}
	if !r.plan.Canary && r.plan.Words == 0 {
		return a
	}
	if class := grade.Unanswered(&res.record, res.reply.Visible); class != "" {
		fail(class)
		return a
	}
	words := strings.Fields(res.reply.Visible)
	if r.plan.Canary {
		whole := res.reply.Reasoning + res.reply.Visible
		crossed := r.markers.MatchString(strings.ReplaceAll(whole, marker, ""))
		a.CanaryPassed = new(words[0] == marker && !crossed)
		if crossed {
			fail(grade.FailCanaryCrossed)
		} else if words[0] != marker {
			fail(grade.FailCanaryMissing)
		}
		words = slices.DeleteFunc(words, r.markers.MatchString)
	}
	if r.plan.Words > 0 {
		a.WordsExact = new(slices.Equal(words, slices.Repeat([]string{repeatedWord}, r.plan.Words)))
		if !*a.WordsExact && r.plan.WordsPolicy == wordsStrict {
			fail(grade.FailWords)
		}
	}
	return a
}

func gradeNeedle(res result, passphrase string) string {
	// Only the digits, since models restyle the rest.
	if res.failure != "" || strings.Contains(res.reply.Visible, strings.TrimPrefix(passphrase, passphrasePrefix)) {
		return res.failure
	}
	return grade.Missed(&res.record, res.reply.Visible)
}

// ending gives the class of a request that failed or did not end by itself, and otherwise "".
func (res result) ending() string {
	return cmp.Or(res.failure, grade.Ending(&res.record, res.reply.Visible))
}

// gradeAnswer takes what is wrong with the visible text, or "" if nothing is.
func gradeAnswer(res result, item, wrong string) Attempt {
	a := Attempt{Item: item, Failure: cmp.Or(res.ending(), grade.Unanswered(&res.record, res.reply.Visible))}
	if a.Failure == "" && wrong != "" {
		a.Failure = grade.FailWrongAnswer
		a.Note = wrong
	}
	return a
}

// gradeCall takes what is wrong with the tool call, or "" if nothing is.
func gradeCall(res result, item, wrong string) Attempt {
	a := Attempt{Item: item, Failure: res.ending()}
	if a.Failure == "" && wrong != "" {
		a.Failure = grade.FailToolCall
		a.Note = wrong
	}
	return a
}

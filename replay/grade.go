package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

// The classes of invalid attempts, besides the record's error classes.
const (
	failTimeout  = "timeout"
	failNoOutput = "no_output"

	failReasoningBudget  = "reasoning_budget_exhausted"
	failCompletionBudget = "completion_budget_exhausted_after_visible_output"
	failAnswerBudget     = "visible_answer_budget_exhausted"
	failNoAnswer         = "visible_answer_missing"
	failWrongAnswer      = "deterministic_check_failed"

	failFinishReason  = "unexpected_finish_reason"
	failToolCall      = "tool_call_failed"
	failSwitchIgnored = "thinking_switch_ignored"
	// failNotOffered marks what an engine says it lacks, which fails no gate.
	failNotOffered = "not_offered"

	failCanaryMissing = "canary_missing"
	failCanaryCrossed = "canary_crossed"
	failWords         = "words_not_exact"
)

// emptyThinkBlock is the most characters, all line ends, that are no reasoning.
const emptyThinkBlock = 4

func reasoned(r *meter.Record) bool {
	return r.ReasoningCharacters != nil && *r.ReasoningCharacters > emptyThinkBlock
}

func (res result) outOfBudget() bool {
	return res.record.FinishReason != nil && *res.record.FinishReason == "length"
}

// unanswered gives the class of a reply without visible text, and otherwise "".
func (res result) unanswered() string {
	switch {
	case strings.TrimSpace(res.reply.Visible) != "":
		return ""
	case res.outOfBudget() && reasoned(&res.record):
		return failReasoningBudget
	}
	return failNoAnswer
}

// missed gives the class of a reply that lacks the right answer. Running out of
// budget is not being wrong.
func (res result) missed() string {
	switch {
	case res.unanswered() != "":
		return res.unanswered()
	case res.outOfBudget() && reasoned(&res.record):
		return failCompletionBudget
	case res.outOfBudget():
		return failAnswerBudget
	}
	return failWrongAnswer
}

func newPassphrase() string { return "MAPLE-" + digits(6) }

func gradeNeedle(res result, passphrase string) string {
	// Only the digits, since models restyle the rest.
	if res.failure != "" || strings.Contains(res.reply.Visible, strings.TrimPrefix(passphrase, "MAPLE-")) {
		return res.failure
	}
	return res.missed()
}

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
		fail(failNoOutput)
	}
	if !r.plan.Canary && r.plan.Words == 0 {
		return a
	}
	if class := res.unanswered(); class != "" {
		fail(class)
		return a
	}
	words := strings.Fields(res.reply.Visible)
	if r.plan.Canary {
		whole := res.reply.Reasoning + res.reply.Visible
		crossed := r.markers.MatchString(strings.ReplaceAll(whole, marker, ""))
		a.CanaryPassed = new(words[0] == marker && !crossed)
		if crossed {
			fail(failCanaryCrossed)
		} else if words[0] != marker {
			fail(failCanaryMissing)
		}
		words = slices.DeleteFunc(words, r.markers.MatchString)
	}
	if r.plan.Words > 0 {
		a.WordsExact = new(slices.Equal(words, slices.Repeat([]string{repeatedWord}, r.plan.Words)))
		if !*a.WordsExact && r.plan.WordsPolicy == wordsStrict {
			fail(failWords)
		}
	}
	return a
}

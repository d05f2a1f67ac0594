// Package grade judges what a model answered. It sends nothing, and never runs a model's code.
package grade

import (
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

// The classes of invalid attempts, besides the record's error classes.
const (
	FailTimeout  = "timeout"
	FailNoOutput = "no_output"

	FailReasoningBudget  = "reasoning_budget_exhausted"
	FailCompletionBudget = "completion_budget_exhausted_after_visible_output"
	FailAnswerBudget     = "visible_answer_budget_exhausted"
	FailNoAnswer         = "visible_answer_missing"
	FailWrongAnswer      = "deterministic_check_failed"

	FailFinishReason  = "unexpected_finish_reason"
	FailToolCall      = "tool_call_failed"
	FailSwitchIgnored = "thinking_switch_ignored"
	// FailNotOffered marks what an engine says it lacks, which fails no gate.
	FailNotOffered = "not_offered"

	FailCanaryMissing = "canary_missing"
	FailCanaryCrossed = "canary_crossed"
	FailWords         = "words_not_exact"
)

// EmptyThinkBlock is the most characters, all line ends, that are no reasoning.
const EmptyThinkBlock = 4

// Reasoned takes an empty block of reasoning for none.
func Reasoned(r *meter.Record) bool {
	return r.ReasoningCharacters != nil && *r.ReasoningCharacters > EmptyThinkBlock
}

func outOfBudget(r *meter.Record) bool { return r.FinishReason != nil && *r.FinishReason == "length" }

// Unanswered gives the class of a reply without visible text, and otherwise "".
func Unanswered(r *meter.Record, visible string) string {
	switch {
	case strings.TrimSpace(visible) != "":
		return ""
	case outOfBudget(r) && Reasoned(r):
		return FailReasoningBudget
	}
	return FailNoAnswer
}

// Missed gives the class of a reply that lacks the right answer. Running out of
// budget is not being wrong.
func Missed(r *meter.Record, visible string) string {
	if class := Unanswered(r, visible); class != "" {
		return class
	}
	switch {
	case outOfBudget(r) && Reasoned(r):
		return FailCompletionBudget
	case outOfBudget(r):
		return FailAnswerBudget
	}
	return FailWrongAnswer
}

// Ending gives the class of a reply that did not end by itself, and otherwise "".
func Ending(r *meter.Record, visible string) string {
	ownEnds := []string{"stop", "tool_calls", "eos", "eos_token"}
	switch {
	case outOfBudget(r) && !Reasoned(r):
		return FailAnswerBudget // as well for a call that was cut short
	case outOfBudget(r):
		return Missed(r, visible)
	case r.FinishReason != nil && !slices.Contains(ownEnds, *r.FinishReason):
		return FailFinishReason
	}
	return ""
}

package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay/internal/grade"
)

// The names of checks.
const (
	checkRequests = "requests"
	checkCanary   = "canary"
	checkWords    = "words"
	checkMaxLoad  = "max_load"
	checkNeedle   = "needle"
	checkThinking = "thinking"
)

// addCheck needs the run's lock.
func (r *runner) addCheck(name string, target *int) *Check {
	c := &Check{Name: name, TargetTokens: target, Attempts: []Attempt{}}
	c.summarize(r.plan, nil)
	r.run.Checks = append(r.run.Checks, c)
	return c
}

func (r *runner) addAttempt(c *Check, res result, a Attempt) {
	if res.abandoned {
		return
	}
	a.ID = res.record.ID
	if c.Group == "" { // a gate counts each of its requests
		r.tracker.requestEnded()
	}
	r.update(func() {
		c.Attempts = append(c.Attempts, a)
		c.summarize(r.plan, r.journal.byID)
	})
}

// summarize judges a check by its own attempts.
func (c *Check) summarize(plan Plan, all records) {
	c.judge(c.Attempts, func(a Attempt) (bool, string) { return a.Failure != grade.FailNotOffered, a.Failure })
	c.Figures = nil
	if len(c.Attempts) == 0 {
		return
	}
	c.Figures = summaryOf(all.of(c.Attempts)).Figures
	if c.Group != "" {
		c.summarizeGate(plan, all)
	} else if c.Name == checkThinking {
		c.summarizeThinking(all)
	}
}

func (c *Check) summarizeThinking(all records) {
	refused := c.Failures[string(meter.ClassBadRequest)] > 0 || c.Failures[string(meter.ClassUnsupported)] > 0
	switch {
	case refused:
		c.Status = CheckUnsupported
		c.Detail = "the engine refused the request for thinking"
	case c.Status != CheckPassed:
	case slices.ContainsFunc(all.of(c.Attempts), grade.Reasoned):
		c.Detail = "reasoning came with thinking on"
	default:
		c.Status = CheckUnsupported
		c.Detail = "no reasoning came with thinking on"
	}
}

var fixOfFailure = map[string]string{
	grade.FailReasoningBudget:  "raise --reasoning-headroom",
	grade.FailCompletionBudget: "raise --reasoning-headroom or --answer-tokens",
	grade.FailAnswerBudget:     "raise --answer-tokens",
	grade.FailWrongAnswer:      "a wrong answer",
	grade.FailCanaryCrossed:    "another request's marker",
	grade.FailNoOutput:         "raise --output-tokens",
}

// judge passes a check if none of the attempts that it covers has a failure.
func (c *Check) judge(attempts []Attempt, verdict func(Attempt) (covered bool, failure string)) {
	c.Counts = Counts{Failures: map[string]int{}}
	for _, a := range attempts {
		if covered, failure := verdict(a); covered {
			c.count(failure)
		}
	}
	if c.Attempted == 0 {
		c.Status = CheckNotRun
		c.Detail = "nothing was answered that it could judge"
		c.PassRate = nil
		return
	}
	c.Status = CheckPassed
	c.Detail = fmt.Sprintf("%d of %d", c.Valid, c.Attempted)
	c.PassRate = new(float64(c.Valid) / float64(c.Attempted))
	for _, class := range slices.Sorted(maps.Keys(c.Failures)) {
		c.Status = CheckFailed
		c.Detail += fmt.Sprintf("; %d %s", c.Failures[class], class)
		if why := cmp.Or(notesOf(attempts, class), fixOfFailure[class]); why != "" {
			c.Detail += " (" + why + ")"
		}
	}
}

// notesOf lists the first few distinct notes on a class of failure.
func notesOf(attempts []Attempt, class string) string {
	const most = 3
	var notes []string
	for _, a := range attempts {
		if a.Failure == class && a.Note != "" && !slices.Contains(notes, a.Note) {
			notes = append(notes, a.Note)
			if len(notes) > most {
				notes[most] = "..."
				break
			}
		}
	}
	return strings.Join(notes, "; ")
}

func (c *Counts) count(failure string) {
	c.Attempted++
	if failure == "" {
		c.Valid++
	} else {
		c.Failures[failure]++
	}
}

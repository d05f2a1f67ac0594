package replay

import "github.com/streamgauge/streamgauge/replay/internal/grade"

// conclude works out what spans cells, rungs and samples.
func (run *Run) conclude() {
	timed := run.timedAttempts()
	run.MaxLoads = run.maxLoads()
	run.GPUs = peaksOf(run.Samples)
	run.UsableContextTokens = nil
	run.EffectiveContextTokens = effectiveContext(run.Checks)
	for _, c := range run.Checks {
		switch c.Name {
		case checkRequests:
			c.judge(timed, run.Plan.judgeRequest)
		case checkCanary:
			c.judge(timed, func(a Attempt) (bool, string) { return judgeText(a, a.CanaryPassed, a.Failure) })
		case checkWords:
			c.judge(timed, func(a Attempt) (bool, string) { return judgeText(a, a.WordsExact, grade.FailWords) })
		case checkMaxLoad:
			c.judgeSearches(run.MaxLoads)
		case checkNeedle:
			run.raiseUsableContext(c)
		}
	}
}

func (run *Run) raiseUsableContext(needle *Check) {
	size := needle.Figures["prompt_tokens"].Min
	if needle.Status != CheckPassed || size == nil {
		return
	}
	if run.UsableContextTokens == nil || int(*size) > *run.UsableContextTokens {
		run.UsableContextTokens = new(int(*size))
	}
}

func (a Attempt) unanswered() bool {
	return a.Failure == grade.FailReasoningBudget || a.Failure == grade.FailNoAnswer
}

// judgeRequest leaves what a reply said to the checks of its text, if there are any.
func (p Plan) judgeRequest(a Attempt) (covered bool, failure string) {
	if a.CanaryPassed != nil || a.WordsExact != nil || (a.unanswered() && (p.Canary || p.WordsPolicy == wordsStrict)) {
		return true, ""
	}
	return true, a.Failure
}

func judgeText(a Attempt, passed *bool, class string) (covered bool, failure string) {
	switch {
	case passed == nil:
		return a.unanswered(), a.Failure
	case *passed:
		return true, ""
	}
	return true, class
}

func (c *Check) judgeSearches(loads []MaxLoad) {
	searches := make([]Attempt, len(loads))
	for i, l := range loads {
		if l.Concurrency == nil && l.Rate == nil {
			searches[i].Failure = "slo_never_met"
		}
	}
	c.judge(searches, func(a Attempt) (bool, string) { return true, a.Failure })
}

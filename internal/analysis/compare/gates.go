package compare

import (
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/replay"
)

// Gate is a check on both sides. A status is nil where that side lacks the check.
type Gate struct {
	Name      string              `json:"name"`
	Baseline  *replay.CheckStatus `json:"baseline"`
	Candidate *replay.CheckStatus `json:"candidate"`
	// Verdict is same for one that fails on both sides, and inconclusive for one
	// that only one side passed or failed.
	Verdict Verdict `json:"verdict"`
	// Detail is the candidate's, or the baseline's if only that failed or ran.
	Detail string `json:"detail"`
}

func has(status *replay.CheckStatus, want replay.CheckStatus) bool {
	return status != nil && *status == want
}

// doubtfulGates tells of those that the candidate did not pass, where that is not shown to be a change.
func (c *Candidate) doubtfulGates() (text string) {
	for _, kind := range []struct {
		status replay.CheckStatus
		format string
	}{
		{replay.CheckFailed, "It fails %s, which the baseline neither passed nor failed."},
		{replay.CheckUnsupported, "It does not support %s, which the baseline passed."},
		{replay.CheckNotRun, "Not run: %s, which the baseline passed. Run them to get a verdict."},
	} {
		names := c.gatesWhere(func(g Gate) bool {
			return g.Verdict == Inconclusive && has(g.Candidate, kind.status) &&
				(kind.status == replay.CheckFailed || has(g.Baseline, replay.CheckPassed))
		})
		if len(names) > 0 {
			text = sentences(text, fmt.Sprintf(kind.format, series(names)))
		}
	}
	return text
}

func named(checks []*replay.Check, name string) int {
	return slices.IndexFunc(checks, func(c *replay.Check) bool { return c.String() == name })
}

// matchGates returns the checks that both sides have.
func (c *Candidate) matchGates(base, other []*replay.Check) (shared []*replay.Check) {
	for _, a := range base {
		g := Gate{Name: a.String(), Baseline: &a.Status, Detail: a.Detail}
		if at := named(other, g.Name); at >= 0 {
			b := other[at]
			shared = append(shared, a)
			g.Candidate = &b.Status
			if a.Status != replay.CheckFailed || b.Status == replay.CheckFailed {
				g.Detail = b.Detail
			}
		}
		c.addGate(g)
	}
	for _, b := range other {
		if named(base, b.String()) < 0 {
			c.addGate(Gate{Name: b.String(), Candidate: &b.Status, Detail: b.Detail})
		}
	}
	order := []Verdict{Worse, Same, Better, Inconclusive}
	slices.SortStableFunc(c.Gates, func(a, b Gate) int {
		return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict)
	})
	return shared
}

func (c *Candidate) addGate(g Gate) {
	passed, passes := has(g.Baseline, replay.CheckPassed), has(g.Candidate, replay.CheckPassed)
	failed, fails := has(g.Baseline, replay.CheckFailed), has(g.Candidate, replay.CheckFailed)
	switch {
	case passed && passes:
		c.GatesPassed++
		return
	case passed && fails:
		g.Verdict = Worse
	case failed && passes:
		g.Verdict = Better
	case failed && fails:
		g.Verdict = Same
	case passed || passes || failed || fails:
		g.Verdict = Inconclusive
	default:
		return
	}
	c.Gates = append(c.Gates, g)
}

func (c *Candidate) gatesWhere(keep func(Gate) bool) (names []string) {
	for _, g := range c.Gates {
		if keep(g) {
			names = append(names, g.Name)
		}
	}
	return names
}

func (c *Candidate) gatesThatAre(v Verdict) []string {
	return c.gatesWhere(func(g Gate) bool { return g.Verdict == v })
}

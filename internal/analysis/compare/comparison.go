// Package compare says whether one configuration serves better than another,
// from replay runs or from two windows of live traffic. It does no I/O.
package compare

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// Verdict says how a candidate stands to the baseline.
type Verdict string

// The verdicts.
const (
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	Same         Verdict = "same"
	Inconclusive Verdict = "inconclusive"
)

// Comparison sets each candidate beside one baseline.
type Comparison struct {
	Baseline   Side        `json:"baseline"`
	Candidates []Candidate `json:"candidates"`
}

// Side is one configuration's runs, or a window of live traffic.
type Side struct {
	Name string `json:"name"`
	// RunIDs is empty for a window, and Requests is nil for runs.
	RunIDs    []string   `json:"run_ids"`
	Requests  *int       `json:"requests"`
	StartedAt *time.Time `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
}

// Candidate is one side's standing against the baseline.
type Candidate struct {
	Side
	// Verdict is corrected for the number of Comparisons, the figures that were tested.
	Verdict     Verdict `json:"verdict"`
	Reason      string  `json:"reason"`
	Comparisons int     `json:"comparisons"`

	Differences []Difference    `json:"differences"`
	Warnings    []meter.Warning `json:"warnings"`
	// Gates has the checks that failed on either side, or passed on one alone.
	Gates []Gate `json:"gates"`
	// GatesPassed counts those that passed on both.
	GatesPassed int         `json:"gates_passed"`
	Cells       []Cell      `json:"cells"`
	Unmatched   []Unmatched `json:"unmatched"`
}

// Cell is a cell, a rung's cold or cached turn, or all of a window's traffic.
type Cell struct {
	Name string `json:"name"`
	// Paired says that repeats were compared turn by turn.
	Paired  bool     `json:"paired"`
	Figures []Change `json:"figures"`
	// CacheHit is for traffic, and for a cell that one side's cache failed. It explains a change.
	CacheHit *Hits `json:"prefix_cache_hit,omitempty"`
	// Notes say why figures were withheld, or what to bear in mind.
	Notes []string `json:"notes"`
	// lost says that only the candidate failed to measure it soundly.
	lost bool
	// cacheFault is nil unless one side's cache failed it, and cachedOnBoth says that both served it.
	cacheFault   *cacheFault
	cachedOnBoth bool
	// hitsUnreported says that it is withheld because a side reported none.
	hitsUnreported bool
	// visibleAtOnce says that first output stands for first visible too.
	visibleAtOnce bool
}

// Hits are each side's share of cached prompt tokens.
type Hits struct {
	Baseline  *float64 `json:"baseline"`
	Candidate *float64 `json:"candidate"`
}

// Unmatched is a cell that one side lacks.
type Unmatched struct {
	Name string `json:"name"`
	// OnlyIn is "baseline" or "candidate".
	OnlyIn string `json:"only_in"`
}

const baselineRole, candidateRole = "baseline", "candidate"

// Runs compares each configuration with that of the first run. Runs of one
// configuration that measure different things count as one side.
func Runs(runs []*replay.Run) (Comparison, error) {
	if len(runs) < 2 {
		return Comparison{}, errors.New("a comparison needs two runs: give the baseline and then a candidate")
	}
	if at := slices.IndexFunc(runs, HoldsSeveral); at >= 0 {
		return Comparison{}, fmt.Errorf("run %s holds several configurations, so it can only be ranked", runs[at].ID)
	}
	all := configurationsOf(runs, false)
	if len(all) == 1 {
		return Comparison{}, nothingInCommon(runs)
	}
	c, common := Comparison{Baseline: all[0].side()}, false
	for _, other := range all[1:] {
		candidate, matched := compareRuns(all[0], other)
		c.Candidates = append(c.Candidates, candidate)
		common = common || matched
	}
	if !common {
		return Comparison{}, nothingInCommon(runs)
	}
	return c, nil
}

func nothingInCommon(runs []*replay.Run) error {
	var holdings string
	for _, run := range runs {
		var names []string
		for _, s := range stepsOf(run) {
			names = append(names, s.name)
		}
		if len(names) == 0 {
			for _, check := range run.Checks {
				names = append(names, check.String())
			}
		}
		holdings += fmt.Sprintf("\n  %s (%s) has %s", run.ID, run.Suite, series(names))
		if run.Status != replay.StatusCompleted {
			holdings += fmt.Sprintf(", and is %s", run.Status)
		}
	}
	return fmt.Errorf("the runs have no cell, rung or gate in common:%s\n"+
		"`streamgauge replay plan %s --upstream URL` measures the baseline's on another engine", holdings, runs[0].ID)
}

func newCandidate(side Side) Candidate {
	return Candidate{
		Side:        side,
		Differences: []Difference{},
		Warnings:    []meter.Warning{},
		Gates:       []Gate{},
		Cells:       []Cell{},
		Unmatched:   []Unmatched{},
	}
}

func compareRuns(base, other *configuration) (c Candidate, matched bool) {
	c = newCandidate(other.side())
	c.describe(base, other)
	shared := c.matchGates(base.checks, other.checks)
	for _, a := range base.steps {
		if at := slices.IndexFunc(other.steps, a.matches); at >= 0 {
			b := other.steps[at]
			c.Cells = append(c.Cells, compareSteps(a, b, cacheFaultOf(base, other, a, b)))
		} else {
			c.Unmatched = append(c.Unmatched, Unmatched{a.name, baselineRole})
		}
	}
	for _, b := range other.steps {
		if !slices.ContainsFunc(base.steps, b.matches) {
			c.Unmatched = append(c.Unmatched, Unmatched{b.name, candidateRole})
		}
	}
	// The checks of timed runs are about their own cells, so they are no common ground.
	if len(c.Cells) == 0 && !slices.ContainsFunc(shared, func(check *replay.Check) bool {
		return check.Group != "" || len(base.steps)+len(other.steps) == 0
	}) {
		c.Verdict, c.Reason = Inconclusive, "It has no cell, rung or gate in common with the baseline."
		return c, false
	}
	c.conclude("Measure with --repeat 3 or more.")
	c.warnOfOrder()
	return c, true
}

func compareSteps(a, b step, fault *cacheFault) Cell {
	cell := Cell{Name: a.name, Paired: paired(a, b), Figures: []Change{}, Notes: []string{}, cacheFault: fault}
	cell.cachedOnBoth = fault == nil && a.cache != replay.CacheCold && a.flaw() == nil && b.flaw() == nil
	if fault != nil || a.meanHit() != nil || b.meanHit() != nil {
		cell.CacheHit = &Hits{a.servedShare(), b.servedShare()}
	}
	withheld := false
	for i, s := range []step{a, b} {
		role := []string{baselineRole, candidateRole}[i]
		if flaw := s.flaw(); flaw != nil && !s.coldByNonce() && fault == nil {
			cell.lost = role == candidateRole && !withheld
			withheld, cell.hitsUnreported = true, cell.hitsUnreported || flaw.Code == cacheUnverified
			cell.note("no verdict: in the %s, %s", role, flaw.Message)
		} else if flaw != nil {
			cell.note("in the %s, %s", role, flaw.Message)
		}
		if s.live > 0 {
			cell.note("in the %s, live requests shared the engine", role)
		}
	}
	if !withheld && sizesDiffer(a.promptTokens(), b.promptTokens()) {
		cell.lost = *b.promptTokens() < *a.promptTokens()
		withheld = true
		cell.note("no verdict: prompts had %.0f tokens in the baseline and %.0f in the candidate",
			*a.promptTokens(), *b.promptTokens())
	}
	lengths := !withheld && apart(a.outputTokens(), b.outputTokens(), margin)
	if lengths {
		cell.note("no verdict on what follows the length of replies: they had %.0f tokens "+
			"in the baseline and %.0f in the candidate; fix it with --output-tokens",
			*a.outputTokens(), *b.outputTokens())
	}
	for _, f := range figures {
		if f == decode && !observed(f, a, b) && observed(engineDecode, a, b) {
			f = engineDecode
		}
		madeUp := f == firstVisible && a.suite == replay.SuiteTraffic
		cell.add(f, a.sample(f), b.sample(f), withheld || (lengths && f.followsLength), madeUp)
	}
	return cell
}

func (c *Cell) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

func observed(f figure, a, b step) bool {
	return a.sample(f).value() != nil && b.sample(f).value() != nil
}

func interleaved(a, b *replay.Run) bool {
	return slices.Contains(a.InterleavedWith, b.ID) && slices.Contains(b.InterleavedWith, a.ID)
}

// add leaves out what neither side observed, and a first visible time that only
// repeats first output, or follows reasoning about made-up text.
func (c *Cell) add(f figure, a, b sample, withheld, madeUp bool) {
	change := changeOf(f, a, b, c.Paired)
	if change.Baseline == nil && change.Candidate == nil {
		return
	}
	if f.field == firstVisible.field && len(c.Figures) > 0 && change.mirrors(c.Figures[0]) {
		c.visibleAtOnce = true
		return
	}
	if madeUp {
		c.note("first visible is left out, since reasoning about made-up text is not like the original's")
		return
	}
	if withheld || change.Change == nil {
		change.withhold()
	}
	if !withheld && change.Change == nil {
		c.note("no verdict on %s: only one side observed it", f.label)
	}
	c.Figures = append(c.Figures, change)
}

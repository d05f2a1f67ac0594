package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/replay"
)

// A cacheFault is a step whose prompts one side's cache served, and the other's did not.
// It is no matter of noise, so it needs no repeats.
type cacheFault struct {
	// inCandidate is false if the fault is the baseline's.
	inCandidate     bool
	broken, working step
	// cold is the broken side's first output for new prompts. It may be nil.
	cold *float64
}

// cacheFaultOf is nil unless both sides were sent the same, and one has the fault.
func cacheFaultOf(base, other *configuration, a, b step) *cacheFault {
	if a.cache == replay.CacheCold || !a.whole() || !b.whole() || sizesDiffer(a.promptTokens(), b.promptTokens()) {
		return nil
	}
	for _, f := range []cacheFault{{true, b, a, other.coldFirstOutput(b)}, {false, a, b, base.coldFirstOutput(a)}} {
		if f.holds() {
			return &f
		}
	}
	return nil
}

func (f cacheFault) holds() bool {
	const leastCost, nearlyCold = 1.5, 0.75
	slow, quick := f.broken.sample(firstOutput).value(), f.working.sample(firstOutput).value()
	missed := f.broken.servedShare()
	switch {
	case slow == nil || quick == nil || *slow < *quick*leastCost || !f.working.wasServed():
		return false
	case missed == nil:
		return f.cold != nil && *slow >= *f.cold*nearlyCold && f.working.gainsOverCold()
	case f.broken.suite == replay.SuiteTraffic:
		return *missed < 0.05 // some misses are a result there
	}
	return f.broken.flaw() != nil && *missed < *cmp.Or(f.working.servedShare(), new(1.0))/2
}

// wasServed goes by the hits, or by the times if the engine reports none.
func (s step) wasServed() bool {
	const least = 0.3
	if served := s.servedShare(); served != nil {
		return s.flaw() == nil && *served >= least
	}
	return s.gainsOverCold()
}

func (s step) servedShare() *float64 { return cmp.Or(s.meanHit(), s.hit) }

// gainsOverCold says that a hit shows in this step's times, so that its lack would too.
func (s step) gainsOverCold() bool {
	own := configuration{steps: stepsOf(s.run)}
	cold := own.coldFirstOutput(s)
	return cold != nil && *s.sample(firstOutput).value() < *cold/2
}

// coldFirstOutput is that of new prompts at the step's size and load.
func (c *configuration) coldFirstOutput(s step) *float64 {
	s.cache = replay.CacheCold
	if at := slices.IndexFunc(c.steps, s.matches); at >= 0 && c.steps[at].whole() {
		return c.steps[at].sample(firstOutput).value()
	}
	return nil
}

func (f cacheFault) cost() float64 {
	return *f.broken.sample(firstOutput).value() / *f.working.sample(firstOutput).value()
}

func (f cacheFault) evidence() string {
	slow, quick := *f.broken.sample(firstOutput).value(), *f.working.sample(firstOutput).value()
	times := fmt.Sprintf("first output took %s against %s, or %.1f times as long",
		units.FormatMillis(slow), units.FormatMillis(quick), f.cost())
	missed, served := f.broken.servedShare(), f.working.servedShare()
	switch {
	case missed == nil:
		return fmt.Sprintf("in %s %s. The slow side reported no hits, and its new prompts took %s",
			f.broken.name, times, units.FormatMillis(*f.cold))
	case served == nil:
		return fmt.Sprintf("in %s it served %.0f%% of the prompts, and %s", f.broken.name, *missed*100, times)
	}
	return fmt.Sprintf("in %s it served %.0f%% of the prompts against %.0f%%, and %s",
		f.broken.name, *missed*100, *served*100, times)
}

// mark gives first output the fault's verdict, if it has no repeats to give one.
func (f cacheFault) mark(figures []Change) {
	verdict := Better
	if f.inCandidate {
		verdict = Worse
	}
	for i, change := range figures {
		if change.Figure == firstOutput.field && change.PValue == nil {
			figures[i].Verdict, figures[i].Confirmed = verdict, true
		}
	}
}

// unreportedHits says what would settle it, if a cell went unjudged for want of them.
func (c *Candidate) unreportedHits() string {
	if !slices.ContainsFunc(c.Cells, func(cell Cell) bool { return cell.hitsUnreported }) {
		return ""
	}
	return "To tell whether a cache works, its engine must report hits (`streamgauge doctor` names the flag), " +
		"or the run needs cold cells too."
}

// cacheFaults tells of one side's costliest, or is empty.
func (c *Candidate) cacheFaults(inCandidate bool) string {
	var faults []cacheFault
	var sound []string
	for _, cell := range c.Cells {
		if cell.cacheFault != nil && cell.cacheFault.inCandidate == inCandidate {
			faults = append(faults, *cell.cacheFault)
		} else if cell.cachedOnBoth {
			sound = append(sound, cell.Name)
		}
	}
	if len(faults) == 0 {
		return ""
	}
	lead := "Its cache does not work"
	if !inCandidate {
		lead = "Its cache works, and the baseline's does not"
	}
	if len(sound) > 0 {
		lead += " in " + english.Plural(len(faults), "cell", "")
	}
	costliest := slices.MaxFunc(faults, func(a, b cacheFault) int { return cmp.Compare(a.cost(), b.cost()) })
	return lead + ": " + costliest.evidence() + "."
}

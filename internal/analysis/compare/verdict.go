package compare

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// changes yields every figure with its cell's name.
func (c *Candidate) changes() iter.Seq2[string, *Change] {
	return func(yield func(string, *Change) bool) {
		for _, cell := range c.Cells {
			for i := range cell.Figures {
				if !yield(cell.Name, &cell.Figures[i]) {
					return
				}
			}
		}
	}
}

// confirm corrects for the number of comparisons by Holm's method, which holds
// however the figures depend on each other.
func (c *Candidate) confirm() {
	var tested []*Change
	for _, change := range c.changes() {
		if change.PValue != nil {
			tested = append(tested, change)
		}
	}
	c.Comparisons = len(tested)
	slices.SortStableFunc(tested, func(a, b *Change) int { return cmp.Compare(*a.PValue, *b.PValue) })
	for i, change := range tested {
		if *change.PValue >= risk/float64(len(tested)-i) {
			return
		}
		change.Confirmed = change.Verdict == Better || change.Verdict == Worse
	}
}

// confirmed tells of the figures that are surely better or worse, or is empty.
func (c *Candidate) confirmed(v Verdict) string {
	n, most, largest := 0, 0.0, ""
	for cell, change := range c.changes() {
		if !change.Confirmed || change.Verdict != v {
			continue
		}
		n++
		if size := math.Abs(math.Log1p(*change.Change)); size > most {
			most, largest = size, fmt.Sprintf("%s in %s (%+.1f%%)", change.figure.label, cell, *change.Change*100)
		}
	}
	switch n {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("1 of %s is %s: %s.", english.Plural(c.Comparisons, "figure", ""), v, largest)
	}
	return fmt.Sprintf("%d of %d figures are %s, most of all %s.", n, c.Comparisons, v, largest)
}

// conclude gives the overall verdict. The advice says how to get three repeats.
func (c *Candidate) conclude(advice string) {
	c.confirm()
	var lost []string
	for _, cell := range c.Cells {
		if cell.lost {
			lost = append(lost, cell.Name)
		}
	}
	broken, mended, doubtful := c.gatesThatAre(Worse), c.gatesThatAre(Better), c.doubtfulGates()
	losses := sentences(c.cacheFaults(true), c.confirmed(Worse))
	gains := sentences(c.cacheFaults(false), c.confirmed(Better))
	switch {
	case len(mended) > 0 && c.Requests != nil:
		gains = sentences("Fewer of its requests failed.", gains)
	case len(mended) > 0:
		gains = sentences("It no longer fails "+series(mended)+".", gains)
	}
	switch {
	case len(broken) > 0 && c.Requests != nil:
		c.Verdict, c.Reason = Worse, "More of its requests failed. No speed makes up for that."
	case len(broken) > 0:
		c.Verdict, c.Reason = Worse, "It fails "+series(broken)+", unlike the baseline. No speed makes up for that."
	case losses != "" && gains != "":
		c.Verdict, c.Reason = Worse, sentences("It is a trade, and gains do not cancel losses.", losses, gains)
	case losses != "":
		c.Verdict, c.Reason = Worse, losses
	case doubtful != "":
		c.Verdict, c.Reason = Inconclusive, sentences(doubtful, gains)
	case len(lost) > 0:
		c.Verdict = Inconclusive
		c.Reason = sentences("Unlike the baseline, it has no sound measurement of "+series(lost)+".", gains)
	case gains != "":
		c.Verdict, c.Reason = Better, sentences(gains, "Nothing is shown to be worse.",
			c.unjudged(func(f Change) bool { return f.Withheld || (f.PValue == nil && c.Comparisons > 0) }),
			c.untested(advice))
	default:
		c.Verdict, c.Reason = c.withoutChange(advice)
	}
	if c.Verdict == Inconclusive {
		c.Reason = sentences(c.Reason, c.unreportedHits())
	}
	for _, cell := range c.Cells {
		if cell.cacheFault != nil {
			cell.cacheFault.mark(cell.Figures)
		}
	}
	if failing := c.gatesThatAre(Same); len(failing) > 0 {
		c.Reason += " Both sides fail " + series(failing) + "."
	}
}

// untested says so if no figure of speed could be tested.
func (c *Candidate) untested(advice string) string {
	if c.Comparisons > 0 || len(c.Cells) == 0 {
		return ""
	}
	return sentences("Under three repeats, a smaller change of speed cannot be told from noise.", advice)
}

// unjudged names the cells that have no figures or an unfit one, or is empty.
func (c *Candidate) unjudged(unfit func(Change) bool) string {
	var names []string
	for _, cell := range c.Cells {
		if len(cell.Figures) == 0 || slices.ContainsFunc(cell.Figures, unfit) {
			names = append(names, cell.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Not everything in " + series(names) + " could be judged."
}

// withoutChange tells same from inconclusive. Same needs every figure to be so,
// which is strict enough without a correction.
func (c *Candidate) withoutChange(advice string) (Verdict, string) {
	var same, moved, few int
	for _, change := range c.changes() {
		switch {
		case change.Verdict == Same:
			same++
		case change.Verdict != Inconclusive:
			moved++
		case change.PValue == nil && !change.Withheld:
			few++
		}
	}
	reason := c.unjudged(func(f Change) bool { return f.Withheld })
	unsound := reason != ""
	switch {
	case len(c.Cells) == 0 && c.GatesPassed+len(c.gatesThatAre(Same)) == 0:
		return Inconclusive, "No gate passed or failed on both sides, and no speed was compared."
	case len(c.Cells) == 0 && len(c.gatesThatAre(Inconclusive)) > 0:
		return Same, "The gates that ran on both sides agree. Only one side has a result for " +
			series(c.gatesThatAre(Inconclusive)) + ". No speed was compared."
	case len(c.Cells) == 0:
		return Same, "The gates agree. No speed was compared."
	case reason == "" && few == 0 && same == c.Comparisons:
		return Same, "Every figure is within 3% of the baseline's."
	case few > 0:
		reason = sentences(reason, "Under three repeats, a change cannot be told from noise.", advice)
	}
	if moved > 0 {
		reason = sentences(reason,
			fmt.Sprintf("%d of %d figures moved, but among so many that could be chance.", moved, c.Comparisons))
	}
	if same < c.Comparisons && unsound {
		reason = sentences(reason, "The rest shows no change, so mend that first.")
	} else if same < c.Comparisons {
		open := fmt.Sprintf("No change is shown, but one of 3%% is not ruled out in %d of %s.",
			c.Comparisons-same, english.Plural(c.Comparisons, "figure", ""))
		reason = sentences(reason, open, "Measuring for longer narrows the intervals.")
	} else if same > 0 {
		reason = sentences(reason, "The rest is within 3% of the baseline.")
	}
	return Inconclusive, reason
}

func sentences(all ...string) (text string) {
	for _, s := range all {
		if text != "" && s != "" {
			text += " "
		}
		text += s
	}
	return text
}

// series lists the first few names.
func series(names []string) string {
	const most = 4
	if more := len(names) - most; more > 1 {
		names = append(slices.Clone(names[:most]), fmt.Sprintf("%d more", more))
	}
	if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ",") }) {
		return strings.Join(names, "; ")
	}
	return cmp.Or(english.WordSeries(names, "and"), "nothing")
}

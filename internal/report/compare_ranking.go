package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/replay"
)

// Ranking writes the order in each cell, what was left out, and last the order overall.
func (p Page) Ranking(r compare.Ranking) {
	p.heading("Ranking of %s", plural(len(r.Configurations), "configuration"))
	for _, w := range r.Workloads {
		for _, ranked := range w.Cells {
			p.rankedCell(w, ranked)
		}
	}
	p.leftOut(r.LeftOut)
	failing := slices.DeleteFunc(slices.Clone(r.Configurations), func(c compare.Configuration) bool { return len(c.FailedGates) == 0 })
	if len(failing) > 0 {
		p.section("Failed gates, which rank a configuration last whatever its speed")
	}
	for _, c := range failing {
		p.bullet(bad, "%s: %s", c.Name, strings.Join(c.FailedGates, "; "))
	}
	contested := slices.DeleteFunc(slices.Clone(r.Workloads), func(w compare.Workload) bool { return len(w.Overall) == 0 })
	for _, w := range contested {
		p.standings(w)
	}
	p.blank()
	if len(contested) == 0 {
		p.Say("There is no overall order: no cell that two configurations tried can be ranked.")
	} else {
		p.wrap(faint, "", "The order is by failed gates, then by cells ranked, then by score. The score is the geometric mean of "+
			"speed as a share of each cell's fastest; a missing cell counts as its slowest.")
	}
	p.doubts(r.Warnings)
}

func inWorkload(title, workload string) string {
	if workload == "" {
		return title
	}
	return title + " (" + workload + ")"
}

func gateFailures(n int) cell {
	if n == 0 {
		return cell{}
	}
	return cell{"failed " + plural(n, "gate"), bad}
}

func (p Page) rankedCell(w compare.Workload, ranked compare.RankedCell) {
	t := table{columns: []column{
		{"#", number}, {"CONFIGURATION", name}, {"TOTAL\nTOK/S", number}, {"OF\nBEST", number},
		{"FIRST\nOUTPUT", number}, {"DECODE\nTOK/S", number}, {"OUTPUT\nTOKENS", number}, {"", word},
	}}
	for _, e := range ranked.Entries {
		t.add(append(cells(count(e.Rank), e.Configuration, totalRate.unit.of(e.ThroughputTokS), percent(e.Share),
			firstOutput.unit.of(e.TimeToFirstOutputMS), decodeRate.unit.of(e.DecodeTokS), outputTokens.unit.of(e.OutputTokens)),
			gateFailures(e.FailedGates))...)
	}
	title := ranked.Name
	if w.Suite == replay.SuiteContext {
		t, title = t.without(2, 3), title+" in the context suite"
	}
	p.section(inWorkload(title, w.Name))
	p.table(t)
	p.lead(ranked.Entries[0].Configuration, ranked.Lead)
}

func (p Page) standings(w compare.Workload) {
	t := table{columns: []column{{"#", number}, {"CONFIGURATION", name}, {"CELLS", number}, {"WINS", number}, {"SCORE", number}, {"", word}}}
	for _, s := range w.Overall {
		t.add(append(cells(count(s.Rank), s.Configuration, fmt.Sprintf("%d/%d", s.Cells, w.ContestedCells), count(s.Wins),
			unit(percent).of(s.Score)), gateFailures(s.FailedGates))...)
	}
	title := "Overall, by throughput"
	if w.Suite == replay.SuiteContext {
		title = "Overall in the context suite, by first output"
	}
	p.section(inWorkload(title, w.Name))
	p.table(t)
	p.lead(w.Overall[0].Configuration, w.Lead)
}

func (p Page) lead(first string, l *compare.Lead) {
	if l == nil {
		return
	}
	text, t := first+" leads "+l.Over, doubt
	if l.Change != nil {
		text += " by " + strings.TrimPrefix(signed(math.Abs(*l.Change)), "+")
	}
	switch l.Basis {
	case compare.LeadClear:
		text, t = text+", which is more than noise.", plain
	case compare.LeadWithinNoise:
		text += ", which is within noise."
	case compare.LeadUntested:
		text += "; without three repeats that may be noise."
	case compare.LeadByGates:
		text, t = text+", which failed more gates.", plain
	case compare.LeadByCells:
		text, t = text+", which is ranked in fewer cells.", plain
	}
	p.wrap(t, "", text)
}

// leftOut groups configurations by cell and reason.
func (p Page) leftOut(all []compare.LeftOut) {
	if len(all) == 0 {
		return
	}
	var causes []string
	names := map[string][]string{}
	for _, l := range all {
		cause := "nothing to rank, since " + l.Reason
		if l.Cell != nil {
			cause = inWorkload(*l.Cell, l.Workload) + ", since " + l.Reason
		}
		if names[cause] == nil {
			causes = append(causes, cause)
		}
		names[cause] = append(names[cause], l.Configuration)
	}
	p.section("Left out: " + plural(len(all), "measurement"))
	for _, cause := range causes {
		p.bullet(plain, "%s: %s", strings.Join(names[cause], ", "), cause)
	}
}

package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/replay"
)

// Ranking writes the order in each cell, what was left out, and last the order overall.
func (p Page) Ranking(r compare.Ranking) { writeSections(p, rankingSections(r)) }

func rankingTitle(r compare.Ranking) string {
	return "Ranking of " + plural(len(r.Configurations), "configuration")
}

func rankingSections(r compare.Ranking) []Section {
	sections := []Section{{Title: rankingTitle(r), only: inText}}
	var overall []Section
	for i, w := range r.Workloads {
		for j, cell := range w.Cells {
			sections = append(sections, rankedCell(fmt.Sprintf("ranked-%d-%d", i, j), w, cell))
		}
		if len(w.Overall) > 0 {
			overall = append(overall, standings(fmt.Sprintf("overall-%d", i), w))
		}
	}
	sections = append(sections, leftOutSection(r.LeftOut), failedGates(r.Configurations))
	sections = append(sections, overall...)
	if len(overall) == 0 {
		const none = "There is no overall order: no cell that two configurations tried can be ranked."
		sections = append(sections, Section{Notes: sentences(doubt, none), leads: true})
	} else {
		sections = append(sections, Section{Notes: sentences(faint, rankingMethod), only: inText})
	}
	warnings := Section{ID: "ranking-warnings", Title: "Warnings", Lines: warningLines(r.Warnings), leads: true}
	return append(sections, warnings)
}

func inWorkload(title, workload string) string {
	if workload == "" {
		return title
	}
	return title + " (" + workload + ")"
}

func gateFailures(n int) Value {
	if n == 0 {
		return word("Gates", "").optional()
	}
	return word("Gates", "failed "+plural(n, "gate")).optional().badge(bad)
}

func rankedCell(id string, w compare.Workload, cell compare.RankedCell) Section {
	var t Table
	for _, e := range cell.Entries {
		t.add(
			number("#", count(e.Rank)),
			name("Configuration", e.Configuration),
			throughput.value(e.ThroughputTokS, "").optional(),
			number("Of best", percent(e.Share)).strong().meaning("Its speed over the fastest's."),
			firstOutput.value(e.TimeToFirstOutputMS, ""),
			decodeRate.value(e.DecodeTokS, ""),
			outputTokens.value(e.OutputTokens, ""),
			number("n", count(e.Requests)).pageOnly().meaning("The number of requests that its figures rest on."),
			gateFailures(e.FailedGates),
		)
	}
	title := cell.Name
	if w.Suite == replay.SuiteContext {
		title += " in the context suite"
	}
	return Section{
		ID: id, Title: inWorkload(title, w.Name), Layout: layoutPairs,
		Tables: []Table{t.pruned()}, Notes: leadLines(cell.Entries[0].Configuration, cell.Lead),
	}
}

func standings(id string, w compare.Workload) Section {
	var t Table
	for _, s := range w.Overall {
		score := number("Score", asPercent.of(s.Score))
		score.Share = s.Score
		if s.Score == nil {
			score.Tip = "It is ranked in no cell."
		}
		t.add(
			number("#", count(s.Rank)),
			name("Configuration", s.Configuration),
			number("Cells", fmt.Sprintf("%d/%d", s.Cells, w.ContestedCells)).
				meaning("The cells in which it is ranked, of those that two or more tried."),
			number("Wins", count(s.Wins)).meaning("The cells that it leads."),
			score.meaning("The geometric mean of speed as a share of each cell's fastest."),
			gateFailures(s.FailedGates),
		)
	}
	title := "Overall, by " + strings.TrimSuffix(figureNamed(w.By).Label, " tok/s")
	if w.Suite == replay.SuiteContext {
		title = strings.Replace(title, ",", " in the context suite,", 1)
	}
	return Section{
		ID: id, Title: inWorkload(title, w.Name), Layout: layoutPairs, leads: true,
		Tables: []Table{t.pruned()}, Notes: leadLines(w.Overall[0].Configuration, w.Lead),
	}
}

// leadLines say how far to trust first place, if there is a second.
func leadLines(first string, l *compare.Lead) []Line {
	if l == nil {
		return []Line{}
	}
	text := first + " leads " + l.Over
	if l.Change != nil {
		text += " by " + strings.TrimPrefix(signed(math.Abs(*l.Change)), "+")
	}
	switch l.Basis {
	case compare.LeadClear:
		return sentences(plain, text+", which is more than noise.")
	case compare.LeadWithinNoise:
		return sentences(doubt, text+", which is within noise.")
	case compare.LeadByGates:
		return sentences(plain, text+", which failed more gates.")
	case compare.LeadByCells:
		return sentences(plain, text+", which is ranked in fewer cells.")
	}
	return sentences(doubt, text+"; without three repeats that may be noise.")
}

func failedGates(all []compare.Configuration) Section {
	var failures []string
	for _, c := range all {
		if len(c.FailedGates) > 0 {
			failures = append(failures, c.Name+": "+strings.Join(c.FailedGates, "; "))
		}
	}
	const title = "Failed gates, which rank a configuration last whatever its speed"
	return Section{ID: "failed-gates", Title: title, Lines: sentences(bad, failures...), leads: true}
}

// leftOutSection groups configurations by cell and reason.
func leftOutSection(all []compare.LeftOut) Section {
	causeOf := func(l compare.LeftOut) string {
		if l.Cell == nil {
			return "nothing to rank, since " + l.Reason
		}
		return inWorkload(*l.Cell, l.Workload) + ", since " + l.Reason
	}
	var texts []string
	for _, alike := range groupBy(all, causeOf) {
		var configurations []string
		for _, l := range alike {
			configurations = append(configurations, l.Configuration)
		}
		texts = append(texts, strings.Join(configurations, ", ")+": "+causeOf(alike[0]))
	}
	title := "Left out: " + plural(len(all), "measurement")
	return Section{ID: "left-out", Title: title, Lines: sentences(plain, texts...)}
}

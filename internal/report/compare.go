package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/replay"
)

var (
	totalRate       = figure{"throughput_tok_s", "throughput tok/s", decimal}
	comparedFigures = []figure{firstOutput, firstVisible, decodeRate, engineDecode, endToEnd, totalRate}
	verdictTones    = map[compare.Verdict]tone{compare.Better: good, compare.Worse: bad, compare.Inconclusive: doubt}
)

// Comparison writes, for each candidate, what differs, its gates, its speed and its verdict.
func (p Page) Comparison(c compare.Comparison) {
	for i, candidate := range c.Candidates {
		if i > 0 {
			p.blank()
		}
		p.heading("Comparing %s with %s", candidate.Name, c.Baseline.Name)
		p.field("baseline", p.comparedSide(c.Baseline))
		p.field("candidate", p.comparedSide(candidate.Side))
		p.differences(candidate)
		p.comparedGates(candidate)
		p.comparedCells(candidate)
		p.unmatched(candidate.Unmatched)
		p.blank()
		p.wrap(verdictTones[candidate.Verdict], "", fmt.Sprintf("Verdict on %s: %s", candidate.Name, candidate.Verdict))
		p.Say("%s", candidate.Reason)
	}
}

func (p Page) comparedSide(s compare.Side) string {
	text := s.Name
	if s.Requests != nil {
		return fmt.Sprintf("%s: %s from %s to %s", text, plural(*s.Requests, "request"), p.clock(*s.StartedAt), p.clock(*s.EndedAt))
	}
	if ids := strings.Join(s.RunIDs, ", "); !strings.Contains(text, ids) {
		text += " (" + ids + ")"
	}
	if s.StartedAt != nil {
		text += ", started " + p.clock(*s.StartedAt)
	}
	return text
}

func (p Page) differences(c compare.Candidate) {
	p.section("What differs")
	for _, d := range c.Differences {
		label := d.Name
		if d.Kind == "label" || d.Kind == "plan" {
			label = d.Kind + " " + label
		}
		// Values are wrapped and never shortened, since the difference may be anywhere in them.
		value := textOf(d.Baseline) + " -> " + textOf(d.Candidate)
		if label = Printable(label); len(label) > 22 {
			p.wrap(plain, "  ", label+": "+value)
		} else {
			p.field(label, value)
		}
	}
	if len(c.Differences) == 0 && c.Requests != nil {
		p.wrap(plain, "  ", "The traffic is alike in sizes, cache hits, load, models and clients.")
	} else if len(c.Differences) == 0 {
		p.wrap(plain, "  ", "Nothing that the runs record. Replay's --label says what an engine cannot.")
	}
	p.doubts(c.Warnings)
}

func (p Page) comparedGates(c compare.Candidate) {
	if len(c.Gates)+c.GatesPassed == 0 {
		return
	}
	p.section("Gates and checks")
	var onlyBaseline, onlyCandidate []string
	for _, g := range c.Gates {
		switch {
		case g.Baseline == nil && g.Candidate == nil:
			p.bullet(verdictTones[g.Verdict], "%s: %s", g.Name, g.Detail)
		case g.Candidate == nil && *g.Baseline == replay.CheckPassed:
			onlyBaseline = append(onlyBaseline, g.Name)
		case g.Baseline == nil && *g.Candidate == replay.CheckPassed:
			onlyCandidate = append(onlyCandidate, g.Name)
		default:
			p.bullet(cmp.Or(verdictTones[g.Verdict], bad), "%s: %s", g.Name, gateChange(g))
		}
	}
	p.namesAfter("Passed in the baseline, and not run in the candidate", onlyBaseline)
	p.namesAfter("Passed in the candidate, and not run in the baseline", onlyCandidate)
	if c.GatesPassed > 0 {
		p.bullet(plain, "%s passed on both sides.", plural(c.GatesPassed, "check"))
	}
}

// gateChange puts the detail beside the side that it is about.
func gateChange(g compare.Gate) string {
	// "failed (1 of 4)" would read as one failure.
	detail := cmp.Or(g.Detail, unknown)
	if score, rest, ok := strings.Cut(detail, ";"); ok && len(strings.Fields(score)) == 3 && strings.Contains(score, " of ") {
		detail = score + " passed;" + rest
	}
	from, to := *cmp.Or(g.Baseline, new(replay.CheckNotRun)), *cmp.Or(g.Candidate, new(replay.CheckNotRun))
	before, after := strings.ReplaceAll(string(from), "_", " "), strings.ReplaceAll(string(to), "_", " ")
	if from == replay.CheckFailed && to != replay.CheckFailed {
		return detailed(before, "%s", detail) + " -> " + after
	}
	return before + " -> " + detailed(after, "%s", detail)
}

func (p Page) namesAfter(lead string, names []string) {
	if len(names) > 0 {
		p.bullet(plain, "%s: %s.", lead, strings.Join(names, "; "))
	}
}

// signed writes a change, as a multiple once a percentage is hard to read.
func signed(change float64) string {
	switch {
	case change >= 999:
		return ">1000x"
	case change >= 9:
		return fmt.Sprintf("%.0fx", change+1)
	case math.Abs(change) < 0.0005:
		return "0.0%"
	case change >= 0.9995:
		return fmt.Sprintf("%+.0f%%", change*100)
	}
	return fmt.Sprintf("%+.1f%%", change*100)
}

func (p Page) comparedCells(c compare.Candidate) {
	if len(c.Cells) == 0 {
		return
	}
	t := table{keys: 2, columns: []column{
		{"CELL", word}, {"FIGURE", word}, {"BASELINE", number}, {"CANDIDATE", number}, {"CHANGE", number}, {"95% INTERVAL", number}, {"VERDICT", word},
	}}
	var notes []string
	noted, unconfirmed := map[string][]string{}, false
	for _, compared := range c.Cells {
		title := shorten(Printable(compared.Name), 30)
		for _, change := range compared.Figures {
			f := comparedFigures[slices.IndexFunc(comparedFigures, func(f figure) bool { return f.field == change.Figure })]
			interval, verdict := unknown, cell{string(change.Verdict), verdictTones[change.Verdict]}
			if change.Low != nil {
				interval = signed(*change.Low) + " to " + signed(*change.High)
			}
			if change.Withheld {
				verdict.text = "not judged"
			} else if (change.Verdict == compare.Better || change.Verdict == compare.Worse) && !change.Confirmed {
				verdict.text, unconfirmed = verdict.text+"?", true
			}
			t.add(append(cells(title, f.label, f.unit.of(change.Baseline), f.unit.of(change.Candidate), unit(signed).of(change.Change), interval), verdict)...)
			title = ""
		}
		for _, note := range compared.Notes {
			if noted[note] == nil {
				notes = append(notes, note)
			}
			noted[note] = append(noted[note], compared.Name)
		}
	}
	p.section("Speed")
	if len(t.rows) > 0 {
		p.table(t)
		p.wrap(faint, "", speedLegend(c, unconfirmed))
	}
	for _, note := range notes {
		p.bullet(doubt, "%s: %s.", strings.Join(noted[note], ", "), note)
	}
}

func speedLegend(c compare.Candidate, unconfirmed bool) string {
	legend := "Times and decode are medians. An interval needs three repeats."
	if c.Comparisons > 0 {
		legend += " Better and worse need a change of 3% and an interval clear of zero; same needs the whole interval within 3%."
	}
	switch {
	case c.Requests != nil:
		legend += " Equal slices of each window stand in for repeats."
	case slices.ContainsFunc(c.Cells, func(cell compare.Cell) bool { return cell.Paired }):
		legend += " The runs took turns, so their repeats are compared in pairs."
	}
	if unconfirmed {
		legend += fmt.Sprintf(" A ? marks what could be chance among %d figures, and does not count in the verdict.", c.Comparisons)
	}
	return legend
}

func (p Page) unmatched(all []compare.Unmatched) {
	if len(all) == 0 {
		return
	}
	p.section("Not compared")
	for _, side := range []string{"baseline", "candidate"} {
		var names []string
		for _, u := range all {
			if u.OnlyIn == side {
				names = append(names, u.Name)
			}
		}
		p.namesAfter("Only in the "+side, names)
	}
}

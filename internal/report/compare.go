package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// Comparison writes, for each candidate, what differs, its gates, its speed and its verdict.
func (p Page) Comparison(c compare.Comparison) { writeSections(p, comparisonSections(c, p.Now)) }

// comparedReport is of a comparison, a ranking or both, with the runs that they are of, if any.
func comparedReport(result compare.Result, runs []*replay.Run) Report {
	r := Report{Name: "Comparison"}
	var sections []Section
	if len(result.Breaches) > 0 {
		breaches := sentences(bad, "It fails --fail-on: "+strings.Join(result.Breaches, "; "))
		sections = append(sections, Section{Notes: breaches, leads: true})
	}
	named := namedRuns(result, runs)
	sections = append(sections, comparedCharts(named)...)
	if c := result.Comparison; c != nil {
		candidates := plural(len(c.Candidates), "candidate")
		if len(c.Candidates) == 1 {
			candidates = c.Candidates[0].Name
		}
		r.Title = Printable(candidates + " against " + c.Baseline.Name)
		sections = append(sections, comparisonSections(*c, time.Time{})...)
	}
	if ranking := result.Ranking; ranking != nil {
		r.Title = cmp.Or(r.Title, rankingTitle(*ranking))
		sections = append(sections, rankingSections(*ranking)...)
	}
	r.Sections = pageSections(append(sections, warningsOfRuns(named), comparisonMethod(result)))
	return r
}

// namedRuns calls each run by its side or configuration.
func namedRuns(result compare.Result, runs []*replay.Run) (named []namedRun) {
	byID := map[string]string{}
	add := func(name string, ids []string) {
		for _, id := range ids {
			byID[id] = cmp.Or(byID[id], name)
		}
	}
	if result.Comparison != nil {
		add(result.Baseline.Name, result.Baseline.RunIDs)
		for _, c := range result.Candidates {
			add(c.Name, c.RunIDs)
		}
	} else if result.Ranking != nil {
		for _, c := range result.Ranking.Configurations {
			add(c.Name, c.RunIDs)
		}
	}
	for _, run := range runs {
		named = append(named, namedRun{cmp.Or(byID[run.ID], run.ID), run})
	}
	return named
}

func comparedCharts(all []namedRun) (sections []Section) {
	if ladders := where(all, func(one namedRun) bool { return len(one.run.Rungs) > 1 }); len(ladders) > 1 {
		sections = contextCharts(ladders)
	}
	var cells []namedCell
	for _, one := range all {
		for _, c := range cellsOf(one.run) {
			if c.Cache != replay.CacheTraffic {
				c.arm = cmp.Or(c.arm, one.name)
				cells = append(cells, c)
			}
		}
	}
	return append(sections, rivalCharts(cells)...)
}

func warningsOfRuns(all []namedRun) Section {
	s := Section{ID: "run-warnings", Title: "Warnings of the runs"}
	for _, one := range all {
		for _, line := range warningLines(one.run.Warnings) {
			if len(all) > 1 {
				line.Label = Printable(one.name + ", " + string(one.run.Suite))
			}
			s.Lines = append(s.Lines, line)
		}
	}
	return s
}

// comparisonSections needs the present only for the times of day in text.
func comparisonSections(c compare.Comparison, now time.Time) (sections []Section) {
	for i, candidate := range c.Candidates {
		var sides facts
		sides.add("baseline", describeSide(c.Baseline, now))
		sides.add("candidate", describeSide(candidate.Side, now))
		verdict := &Verdict{candidate.Verdict, toneOf(candidate.Verdict), candidate.Reason, c.Baseline, candidate.Side}
		for _, s := range []Section{
			{Title: "Comparing " + candidate.Name + " with " + c.Baseline.Name, Facts: sides, only: inText},
			differencesSection(candidate),
			comparedGates(candidate),
			speedSection(candidate),
			unmatchedSection(candidate),
			{ID: "verdict", Verdict: verdict, Lines: warningsBeside(candidate), leads: true},
		} {
			s.ID = fmt.Sprintf("%s-%d", s.ID, i)
			if len(c.Candidates) > 1 {
				s.Subject = candidate.Name
			}
			sections = append(sections, s)
		}
	}
	return sections
}

func describeSide(s compare.Side, now time.Time) string {
	text := s.Name
	if s.Requests != nil {
		return fmt.Sprintf("%s: %s from %s to %s",
			text, plural(*s.Requests, "request"), clock(*s.StartedAt, now), clock(*s.EndedAt, now))
	}
	if ids := strings.Join(s.RunIDs, ", "); !strings.Contains(text, ids) {
		text += " (" + ids + ")"
	}
	if s.StartedAt != nil {
		text += ", started " + clock(*s.StartedAt, now)
	}
	return text
}

// differencesSection wraps values and never shortens them, since the difference may be anywhere in them.
func differencesSection(c compare.Candidate) Section {
	side := func(title string, value *string) Value {
		column := Column{Title: title, Kind: prose}
		if value == nil {
			return column.unknown("This side has none.")
		}
		return column.of(*value)
	}
	t := Table{joiner: " -> "}
	for _, d := range c.Differences {
		what := d.Name
		if d.Kind == "label" || d.Kind == "plan" {
			what = d.Kind + " " + what
		}
		t.add(side("What", &what), side("Baseline", d.Baseline), side("Candidate", d.Candidate))
	}
	s := Section{ID: "differences", Title: "What differs", Layout: layoutPairs, Tables: []Table{t}}
	if t.isEmpty() && c.Requests != nil {
		s.Notes = sentences(plain, "The traffic is alike in sizes, cache hits, load, models and clients.")
	} else if t.isEmpty() {
		s.Notes = sentences(plain, "Nothing that the runs record. Replay's --label says what an engine cannot.")
	}
	return s
}

// warningsBeside leaves out what the verdict's reason already says.
func warningsBeside(c compare.Candidate) []Line {
	return warningLines(where(c.Warnings, func(w meter.Warning) bool { return !strings.Contains(c.Reason, w.Message) }))
}

func comparedGates(c compare.Candidate) Section {
	lines := []Line{}
	var onlyBaseline, onlyCandidate []string
	for _, g := range c.Gates {
		switch from, to := statusesOf(g); {
		case g.Baseline == nil && g.Candidate == nil:
			lines = append(lines, sentences(toneOf(g.Verdict), g.Name+": "+g.Detail)...)
		case from == replay.CheckPassed && to == replay.CheckNotRun:
			onlyBaseline = append(onlyBaseline, g.Name)
		case from == replay.CheckNotRun && to == replay.CheckPassed:
			onlyCandidate = append(onlyCandidate, g.Name)
		default:
			lines = append(lines, sentences(cmp.Or(toneOf(g.Verdict), bad), g.Name+": "+gateChange(g))...)
		}
	}
	lines = append(lines, namesAfter("Passed in the baseline, and not run in the candidate", onlyBaseline)...)
	lines = append(lines, namesAfter("Passed in the candidate, and not run in the baseline", onlyCandidate)...)
	if c.GatesPassed > 0 {
		lines = append(lines, Line{Text: plural(c.GatesPassed, "check") + " passed on both sides."})
	}
	return Section{ID: "gates", Title: "Gates and checks", Layout: layoutPairs, Lines: lines}
}

func statusesOf(g compare.Gate) (baseline, candidate replay.CheckStatus) {
	return *cmp.Or(g.Baseline, new(replay.CheckNotRun)), *cmp.Or(g.Candidate, new(replay.CheckNotRun))
}

// gateChange puts the detail beside the side that it is about.
func gateChange(g compare.Gate) string {
	detail := cmp.Or(checkDetail(g.Detail), unknown)
	from, to := statusesOf(g)
	if from == replay.CheckFailed && to != replay.CheckFailed {
		return detailed(spaced(from), "%s", detail) + " -> " + spaced(to)
	}
	return spaced(from) + " -> " + detailed(spaced(to), "%s", detail)
}

func unmatchedSection(c compare.Candidate) Section {
	onlyIn := map[string][]string{}
	for _, u := range c.Unmatched {
		onlyIn[u.OnlyIn] = append(onlyIn[u.OnlyIn], u.Name)
	}
	return Section{ID: "unmatched", Title: "Not compared", Lines: slices.Concat(
		namesAfter("Only in the baseline", onlyIn["baseline"]),
		namesAfter("Only in the candidate", onlyIn["candidate"]),
	)}
}

// namesAfter is one sentence, or none without names.
func namesAfter(lead string, names []string) []Line {
	if len(names) == 0 {
		return nil
	}
	return sentences(plain, lead+": "+strings.Join(names, "; ")+".")
}

package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/replay"
)

// Run writes a run: what was measured, its tables, checks, findings and warnings.
func (p Page) Run(run *replay.Run) { writeSections(p, runSections(run, p.Now.Location())) }

func runReport(run *replay.Run) Report {
	kind := capitalized(string(run.Suite)) + " run"
	r := Report{
		Name:     kind + " " + run.ID,
		Title:    kind,
		Badges:   []Value{Value{Text: string(run.Status)}.badge(toneOf(run.Status))},
		About:    []string{run.ID},
		Sections: pageSections(runSections(run, time.UTC)),
	}
	if arms := len(byArm(cellsOf(run))); arms > 1 {
		r.Title += " of " + plural(arms, "configuration")
	} else if label := run.Identity.Labels["configuration"]; label != "" {
		r.Title += " of " + Printable(label)
	}
	if failed := checksThat(run, replay.CheckFailed); len(failed) > 0 {
		r.Badges = append(r.Badges, Value{Text: plural(len(failed), "failed check")}.badge(bad))
	}
	if run.Identity.Model != nil {
		r.About = append(r.About, *run.Identity.Model)
	}
	if run.Identity.Upstream != "" {
		r.About = append(r.About, "on "+run.Identity.Upstream)
	}
	if run.Imported != nil {
		r.About = append(r.About, "imported")
	}
	if !run.StartedAt.IsZero() {
		r.StartedAt = &run.StartedAt
	}
	if length := lengthOf(run); length != unknown {
		r.About = append(r.About, "took "+length)
	}
	return r
}

// runSections is all that is shown of a run, in the order of text.
func runSections(run *replay.Run, zone *time.Location) []Section {
	warnings := Section{ID: "warnings", Title: "Warnings", Lines: warningLines(run.Warnings), leads: true}
	if run.Status == replay.StatusPlanned {
		title := fmt.Sprintf("Dry run of the %s suite: nothing was sent", run.Suite)
		return []Section{{Title: title, Facts: runFacts(run)}, warnings}
	}
	sections := slices.Concat(
		[]Section{runHeading(run, zone), runState(run), runTiles(run)},
		contextSections(run),
		cellSections(run),
		[]Section{
			notMeasured(run),
			retrievalGrid(run),
			checksSection(run),
			{ID: "findings", Title: "Findings", Lines: sentences(plain, runFindings(run)...), leads: true},
			warnings,
		},
		readingCharts(run),
		[]Section{
			{
				ID: "setup", Title: "What was measured", Layout: layoutPairs, only: onPage,
				Facts: runFacts(run), Plan: &run.Plan,
			},
			runMethod(run),
		},
	)
	for i, s := range sections {
		if s.ID != "" { // a page may have several runs
			sections[i].ID = "run-" + run.ID + "-" + s.ID
		}
	}
	return sections
}

// runHeading is to text what a report's title, state and setup are to a page.
func runHeading(run *replay.Run, zone *time.Location) Section {
	var f facts
	f.add("error", textOf(run.Error))
	if run.Progress != nil {
		f.add("progress", run.Progress.Step+"; "+progressOf(run).Text)
	}
	if !run.StartedAt.IsZero() {
		f.add("started", run.StartedAt.In(zone).Format("2006-01-02 15:04:05 MST"))
	}
	title := fmt.Sprintf("Run %s: %s, %s", run.ID, run.Suite, detailed(string(run.Status), "%s", lengthOf(run)))
	return Section{Title: title, Facts: append(f, runFacts(run)...), only: inText}
}

func runState(run *replay.Run) Section {
	s := Section{only: onPage, leads: true}
	if run.Error != nil {
		s.Notes = sentences(bad, "The run stopped: "+*run.Error)
	}
	if run.Status == replay.StatusInterrupted {
		s.Notes = append(s.Notes, sentences(doubt, "The run was interrupted, and keeps what it had finished.")...)
	}
	if run.Progress != nil {
		s.Progress = new(progressOf(run))
	}
	return s
}

// runTiles picks figures out of the run, and works none out.
func runTiles(run *replay.Run) Section {
	tiles := contextTiles(run)
	if run.Suite == replay.SuiteTraffic {
		tiles = append(tiles, trafficTiles(cellsOf(run))...)
	} else {
		tiles = append(tiles, capacityTiles(cellsOf(run))...)
	}
	addContext := func(label, meaning string, tokens *int) {
		if tokens != nil {
			tiles = append(tiles, number(label, count(*tokens)).meaning(meaning).tile("tokens"))
		}
	}
	addContext("Usable context", "The largest prompt whose needle was found.", run.UsableContextTokens)
	addContext("Effective context", "The largest size at which retrieval held up.", run.EffectiveContextTokens)
	return Section{Tiles: append(tiles, checkTiles(run)...), leads: true}
}

// notMeasured names the steps that have no attempts, for which a page has rows of dashes.
func notMeasured(run *replay.Run) Section {
	var left []string
	for _, r := range run.Rungs {
		if r.Attempted == 0 {
			left = append(left, r.String())
		}
	}
	for _, c := range run.Cells {
		if c.Attempted == 0 {
			left = append(left, nameOf(run, c))
		}
	}
	steps := len(run.Rungs) + len(run.Cells)
	switch {
	case run.Suite == replay.SuiteGates && steps == 0 && len(run.Checks) > 0:
	case len(left) == steps && run.Status == replay.StatusRunning:
		return Section{Notes: sentences(plain, "Nothing has been measured yet."), only: inText}
	case len(left) == steps:
		return Section{Notes: sentences(plain, "Nothing was measured.")}
	case len(left) > 0:
		return Section{Notes: sentences(plain, "Not measured: "+strings.Join(left, ", ")+"."), only: inText}
	}
	return Section{}
}

// isForeign reports whether a run came from another tool's file, which has few of our figures.
func isForeign(run *replay.Run) bool {
	return run.Imported != nil && run.Imported.Shape != string(runfile.ShapeOwn)
}

func lengthOf(run *replay.Run) string {
	if run.EndedAt == nil || run.StartedAt.IsZero() {
		return unknown
	}
	return run.EndedAt.Sub(run.StartedAt).Round(time.Second).String()
}

// Progress says in a line where a running run is.
func Progress(run *replay.Run) string {
	name := run.ID
	if label := run.Identity.Labels["configuration"]; label != "" {
		name = label
	} else if len(run.InterleavedWith) > 0 {
		name = run.Identity.Upstream
	}
	return Printable(name + ": " + run.Progress.Step + "; " + progressOf(run).Text)
}

func progressOf(run *replay.Run) ProgressBar {
	bar := ProgressBar{Step: run.Progress.Step, Done: run.Progress.Requests}
	bar.Text = plural(bar.Done, "request")
	if t := run.Plan.Totals; t != nil {
		bar.Total = t.Requests
		bar.Text = count(bar.Done) + " of " + plural(bar.Total, "request")
	}
	if left := run.Progress.SecondsLeft; left != nil {
		bar.Text += fmt.Sprintf(", about %s left", time.Duration(max(*left, 1))*time.Second)
	}
	return bar
}

// Runs writes a table of runs.
func (p Page) Runs(all []runs.Headline) {
	var t Table
	for _, h := range all {
		started, upstream := unknown, unknown
		if !h.StartedAt.IsZero() {
			started = clock(h.StartedAt, p.Now)
		}
		if h.Identity.Upstream != "" {
			upstream = h.Identity.Upstream
		}
		others := maps.Clone(h.Identity.Labels)
		delete(others, "configuration")
		t.add(
			word("Started", started),
			word("Run", h.ID),
			word("Suite", string(h.Suite)),
			word("Status", string(h.Status)),
			number("Failed checks", count(h.FailedChecks)),
			name("Name", h.Name).optional(),
			name("Upstream", upstream),
			name("Model", textOf(h.Identity.Model)),
			name("Labels", labels(others)).optional(),
			name("Replica", textOf(h.Replica)).optional(),
		)
	}
	p.table(t.pruned())
}

func labels(all map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		pairs = append(pairs, key+"="+all[key])
	}
	return strings.Join(pairs, ", ")
}

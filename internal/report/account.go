package report

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/replay"
)

// Document is what the report routes answer and an HTML file carries: reports to draw, and beside each its data and
// its sentences for other programs. Its keys are hidden.
type Document struct {
	Runs []RunAccount `json:"runs"`
	// Compared is nil unless the document is of a comparison.
	Compared *ComparedAccount `json:"compared"`
}

// RunAccount is a run in figures and in words.
type RunAccount struct {
	Report Report `json:"report"`
	// Run lacks what no page shows: its cells' and rungs' attempts, and the rest of an imported file.
	Run      *replay.Run `json:"run"`
	Facts    []Line      `json:"facts"`
	Findings []string    `json:"findings"`
	// Flaws say why cells are not eligible.
	Flaws []Line `json:"flaws"`
	// Cells and Checks follow the order of the run's.
	Cells  []CellName `json:"cells"`
	Checks []Line     `json:"checks"`
}

// CellName is what people call a cell, and its load alone.
type CellName struct {
	Name string `json:"name"`
	Load string `json:"load"`
}

// ComparedAccount is a comparison in figures and in words. Candidates and
// Workloads follow the order of the result's.
type ComparedAccount struct {
	Report     Report          `json:"report"`
	Result     compare.Result  `json:"result"`
	Candidates []CandidateText `json:"candidates"`
	Workloads  []WorkloadText  `json:"workloads"`
	LeftOut    []Line          `json:"left_out"`
}

// CandidateText is what is said of a candidate beside its table.
type CandidateText struct {
	Gates []Line `json:"gates"`
	// Speed has the table's legend and its notes.
	Speed     []Line `json:"speed"`
	Unmatched []Line `json:"unmatched"`
}

// WorkloadText says how far to trust first place, overall and in each cell.
type WorkloadText struct {
	Lead  []Line   `json:"lead"`
	Cells [][]Line `json:"cells"`
}

// OfRuns describes runs. It hides the given keys, and whatever looks like one.
func OfRuns(runs []*replay.Run, keys []string) (Document, error) {
	d := Document{Runs: []RunAccount{}}
	for _, run := range runs {
		shown, err := withoutKeys(shownOf(run), keys)
		if err != nil {
			return d, fmt.Errorf("run %s: %w", run.ID, err)
		}
		d.Runs = append(d.Runs, accountOf(shown))
	}
	return d, nil
}

// OfComparison is [OfRuns] for a comparison, with the runs that it is of, if any.
func OfComparison(result compare.Result, runs []*replay.Run, keys []string) (Document, error) {
	d, err := OfRuns(runs, keys)
	if err != nil {
		return d, err
	}
	var shown []*replay.Run
	for _, account := range d.Runs {
		shown = append(shown, account.Run)
	}
	if len(runs) > 0 {
		// Differences and names quote the runs where a key is no longer known by its place.
		breaches := result.Breaches
		result, err = compare.Judge(shown, result.Comparison == nil)
		if err != nil {
			return d, err
		}
		result.Breaches = breaches
	}
	result, err = withoutKeys(result, keys)
	if err == nil {
		d.Compared = comparedAccountOf(result, shown)
	}
	return d, err
}

func withoutKeys[T any](value T, keys []string) (hidden T, err error) {
	text, err := json.Marshal(value)
	if err == nil {
		text, _, err = runfile.HideKeys(text, keys...)
	}
	if err == nil {
		err = json.Unmarshal(text, &hidden)
	}
	return hidden, err
}

// shownOf keeps of the timed attempts only those that a finding counts.
func shownOf(run *replay.Run) *replay.Run {
	shown := *run
	shown.Cells, shown.Rungs = []*replay.Cell{}, []*replay.Rung{}
	for _, c := range run.Cells {
		c := *c
		c.Attempts = where(c.Attempts, func(a replay.Attempt) bool { return a.WordsExact != nil })
		shown.Cells = append(shown.Cells, &c)
	}
	for _, r := range run.Rungs {
		r := *r
		r.ColdAttempts, r.CachedAttempts = nil, nil
		shown.Rungs = append(shown.Rungs, &r)
	}
	if from := run.Imported; from != nil {
		shown.Imported = &replay.Imported{Shape: from.Shape, SHA256: from.SHA256}
	}
	return &shown
}

func accountOf(run *replay.Run) RunAccount {
	a := RunAccount{
		Report:   runReport(run),
		Run:      run,
		Facts:    runFacts(run),
		Findings: []string{},
		Flaws:    flawsSection(namedCells(run)).Lines,
		Cells:    []CellName{},
		Checks:   []Line{},
	}
	if run.Status != replay.StatusPlanned {
		a.Findings = append(a.Findings, runFindings(run)...)
	}
	for _, t := range textTables(checksSection(run).Tables) {
		a.Checks = t.asFacts()
	}
	for _, c := range namedCells(run) {
		a.Cells = append(a.Cells, CellName{c.name, c.load})
		c.Attempts = nil
	}
	return a
}

func comparedAccountOf(result compare.Result, runs []*replay.Run) *ComparedAccount {
	a := &ComparedAccount{
		Report:     comparedReport(result, runs),
		Result:     result,
		Candidates: []CandidateText{},
		Workloads:  []WorkloadText{},
		LeftOut:    []Line{},
	}
	if result.Comparison != nil {
		for _, c := range result.Candidates {
			text := CandidateText{comparedGates(c).prose(), speedSection(c).prose(), unmatchedSection(c).prose()}
			a.Candidates = append(a.Candidates, text)
		}
	}
	if result.Ranking == nil {
		return a
	}
	a.LeftOut = leftOutSection(result.Ranking.LeftOut).Lines
	for _, w := range result.Ranking.Workloads {
		text := WorkloadText{Lead: []Line{}, Cells: [][]Line{}}
		if len(w.Overall) > 0 {
			text.Lead = leadLines(w.Overall[0].Configuration, w.Lead)
		}
		for _, c := range w.Cells {
			text.Cells = append(text.Cells, leadLines(c.Entries[0].Configuration, c.Lead))
		}
		a.Workloads = append(a.Workloads, text)
	}
	return a
}

// prose returns a section's legend and its list.
func (s Section) prose() []Line {
	if s.About == "" {
		return append([]Line{}, s.Lines...)
	}
	return slices.Insert(s.Lines, 0, Line{Text: s.About})
}

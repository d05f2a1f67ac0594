package report_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/replay"
)

func TestADocumentSaysWhatTheCommandSays(t *testing.T) {
	counted, partial := cellOf(1, 100), cellOf(4, 900)
	counted.Attempts = []replay.Attempt{{WordsExact: new(true)}, {WordsExact: new(false)}, {}}
	partial.Partial, partial.Eligible, partial.ThroughputTokS = true, false, nil
	run := &replay.Run{
		Plan: replay.Plan{Words: 10}, Cells: []*replay.Cell{counted, partial}, Identity: replay.Identity{Labels: map[string]string{"gpu": "4090"}},
		Checks:   []*replay.Check{{Name: "requests", Status: replay.CheckFailed, Detail: "2 timeout"}},
		Imported: &replay.Imported{Shape: "streamgauge", Rest: json.RawMessage(`{"note":"private"}`)},
	}
	document, err := report.OfRuns([]*replay.Run{run}, nil)
	if err != nil {
		t.Fatal(err)
	}
	got, printed := document.Runs[0], flat(text(func(p report.Page) { p.Run(run) }))
	if want := "Findings - " + strings.Join(got.Findings, " - "); len(got.Findings) != 2 || !strings.HasSuffix(strings.TrimSpace(printed), want) {
		t.Errorf("the findings are %q, and the command prints\n%s", got.Findings, printed)
	}
	encoded, _ := json.Marshal(got)
	for _, want := range []string{
		`{"label":"labels","text":"gpu=4090","tone":""}`, `"checks":[{"label":"requests","text":"failed: 2 timeout","tone":"bad"}]`,
		`"flaws":[{"label":"","text":"2k cold x4: stopped midway","tone":""}]`, `{"name":"2k cold x4","load":"x4"}`,
	} {
		if !strings.Contains(string(encoded), want) {
			t.Errorf("no %s in %s", want, encoded)
		}
	}
	if strings.Contains(string(encoded), "private") || got.Run.Cells[0].Attempts != nil || len(counted.Attempts) != 3 {
		t.Errorf("the document holds what it does not show, or the run was changed: %s", encoded)
	}
}

func TestAComparisonsDocumentHidesKeys(t *testing.T) {
	var runs []*replay.Run
	for _, id := range []string{"a", "b", "c"} {
		runs = append(runs, &replay.Run{ID: id, Suite: replay.SuiteCapacity, Cells: []*replay.Cell{cellOf(1, 100)}, Identity: replay.Identity{
			Labels:  map[string]string{"api_key": "SECRET-" + id, "note": "known-SECRET", "quant": id},
			Command: []string{"serve", "--api-key", "SECRET-" + id},
		}})
	}
	result, err := compare.Judge(runs, false)
	if plain, _ := json.Marshal(result); err != nil || !strings.Contains(string(plain), "SECRET") {
		t.Fatalf("the comparison quotes no key: %v", err)
	}
	result.Breaches = []string{"it is worse"}
	document, err := report.OfComparison(result, runs, []string{"known-SECRET"})
	encoded, _ := json.Marshal(document)
	if err != nil || strings.Contains(string(encoded), "SECRET") {
		t.Fatalf("%v in %s", err, encoded)
	}
	if c := document.Compared; len(c.Candidates) != 2 || len(c.Workloads[0].Lead) != 1 || len(c.Result.Breaches) != 1 {
		t.Errorf("the comparison is %+v", c)
	}
}

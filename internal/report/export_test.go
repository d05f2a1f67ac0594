package report_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/replay"
)

func TestRunsAsCSVHaveNoFormulas(t *testing.T) {
	c, rung := cellOf(4, 12.5), rungOf(2048, 7)
	c.Configuration, rung.ColdAttempts = "=1+1", []replay.Attempt{{}, {Failure: "-x"}}
	run := &replay.Run{
		Identity: replay.Identity{Model: new("\t@SUM(A1)"), Labels: map[string]string{"+a": "b"}},
		Cells:    []*replay.Cell{c}, Rungs: []*replay.Rung{rung}, Checks: []*replay.Check{{Name: "tool", Detail: "\r=cmd|x"}},
	}
	var out strings.Builder
	if err := report.RunsCSV(&out, []*replay.Run{run}); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for title, want := range map[string]string{
		"kind": "cell,rung,rung,check", "cache": "cold,cold,cached,", "figures.e2e_ms.p50": "12.5,7,7,", "valid": "20,1,20,0", "configuration": "'=1+1,,,",
	} {
		var column []string
		for _, row := range rows[1:] {
			column = append(column, row[slices.Index(rows[0], title)])
		}
		if got := strings.Join(column, ","); got != want {
			t.Errorf("%s is %q, want %q", title, got, want)
		}
	}
	for _, value := range slices.Concat(rows...) {
		if strings.IndexAny(strings.TrimSpace(value), "=+-@") == 0 {
			t.Errorf("%q is a formula", value)
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	const typed, shown = "<b>|[a](http://x)\n# `*_", "\\<b\\>\\|\\[a\\](http\\://x) \\# \\`\\*\\_"
	c := cellOf(4, 12.5)
	c.Configuration = "arm/" + typed
	run := &replay.Run{ID: "id", Error: new(typed), Cells: []*replay.Cell{c}, Checks: []*replay.Check{{Name: typed, Status: replay.CheckPassed}}}
	var out strings.Builder
	if err := report.Markdown(&out, []*replay.Run{run}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"## Run id", "\n- **error**: " + shown + "\n", "\n### Configuration arm\n\n| SIZE |", "| 12.5 | " + shown + " |\n", "\n- **" + shown + "**: passed"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

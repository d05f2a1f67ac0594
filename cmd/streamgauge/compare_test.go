package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// runFile saves a run of one cell, as an editor on Windows might.
func runFile(t *testing.T, id string, throughput float64) string {
	return save(t, fmt.Sprintf("\ufeff"+`{"schema":"streamgauge.run/v1","run_id":%q,"suite":"capacity","status":"completed",
		"started_at":"2026-03-01T14:30:00Z","rungs":[],"checks":[],"cells":[
		{"target_tokens":2048,"concurrency":1,"cache":"cold","cache_verified":true,"attempted":9,"valid":9,"eligible":true,
		"intervals":{"throughput_tok_s":{"repeats":[%v,%v,%v]}}}]}`+"\r\n", id, throughput-0.1, throughput, throughput+0.1))
}

func TestCompareFindsAGateThatAStoredRunBroke(t *testing.T) {
	u := newUser(t)
	measure := func(code int, config sim.Config) string {
		c := u.run(code, "replay", "context", "--upstream", startEngine(t, config), "--contexts", "2k", "--output-tokens", "8", "--format", "json")
		return decode[replay.Run](t, c.stdout.String()).ID
	}
	sound, forgetful := measure(0, sim.Config{}), measure(1, sim.Config{RecallTokens: 1000})
	contains(t, u.run(0, "compare", sound[:8], forgetful).stdout.String(),
		"needle at 2k: passed -> failed", "2k cold first output", "2k cached first output", ": worse It fails needle at 2k")
	contains(t, u.run(1, "compare", sound, forgetful, "--fail-on", "gates").stderr.String(), "it fails needle at 2k")
	u.run(0, "compare", forgetful, sound, "--fail-on", "worse")
	contains(t, u.run(2, "compare", sound, runFile(t, "other", 100)).stderr.String(), "no cell, rung or gate in common")
}

func TestCompareFilesInCI(t *testing.T) {
	u, a, b, c := newUser(t), runFile(t, "a", 100), runFile(t, "b", 90), runFile(t, "c", 120)
	u.run(0, "compare", a, b, "--fail-on", "throughput=11%")
	got := decode[compare.Result](t, u.run(1, "compare", a, b, "--fail-on", "throughput=5%", "--fail-on", "worse", "--format", "json").stdout.String())
	if got.Baseline.Name != "a" || got.Candidates[0].Verdict != compare.Worse || got.Ranking != nil || len(got.Breaches) != 2 {
		t.Errorf("two runs gave %+v", got)
	}
	got = decode[compare.Result](t, u.run(0, "compare", a, b, c, "--format", "json").stdout.String())
	if got.Candidates[1].Verdict != compare.Better || got.Ranking.Workloads[0].Overall[0].Configuration != "c" {
		t.Errorf("three runs gave %+v", got)
	}
	ranked := u.run(0, "compare", a, b, "--rank").stdout.String()
	if contains(t, ranked, "a leads b by 11.1%, which is more than noise"); strings.Contains(ranked, "Verdict") {
		t.Errorf("--rank gave a verdict:\n%s", ranked)
	}
}

func TestCompareTakesWhatImportTakes(t *testing.T) {
	got := decode[compare.Result](t, newUser(t).run(0, "compare", "../../internal/runs/runfile/testdata/screening.json", "--format", "json").stdout.String())
	if got.Comparison != nil || len(got.Ranking.Configurations) < 2 {
		t.Errorf("a screening gave %+v", got)
	}
}

func TestCompareWritesItsFileEvenWhenItFails(t *testing.T) {
	u, a, b := newUser(t), runFile(t, "a", 100), runFile(t, "b", 90)
	for name, begins := range map[string]string{"out.HTML": "<!doctype html>", "out.json": "{", "out.txt": "Comparing b with a"} {
		path := filepath.Join(t.TempDir(), name)
		printed := u.run(1, "compare", a, b, "--fail-on", "worse", "--output", path).stdout.String()
		if written, err := os.ReadFile(path); err != nil || printed != "" || !strings.HasPrefix(string(written), begins) {
			t.Errorf("%s begins %.40q, with %v, and %.40q was printed", name, written, err, printed)
		}
	}
}

func TestCompareWindowsOfLiveTraffic(t *testing.T) {
	u := newUser(t)
	s, err := store.Open(t.Context(), u.env["STREAMGAUGE_DATA_DIR"])
	if err != nil {
		t.Fatal(err)
	}
	// The model "a" slows down at noon, when "b" first comes.
	noon := time.Now().UTC().Truncate(time.Hour).Add(-24 * time.Hour)
	var records []meter.Record
	add := func(minute int, model string, ms float64, prompt int) {
		records = append(records, meter.Record{
			ID: fmt.Sprint(model, minute), StartedAt: noon.Add(time.Duration(minute) * time.Minute), Source: meter.SourceLive, API: meter.APIChat,
			Outcome: meter.OutcomeOK, Model: &model, InFlight: 1, TimeToFirstOutputMS: &ms, E2EMS: 1000, PromptTokens: &prompt,
		})
	}
	for minute := range 60 {
		add(minute-60, "a", 100, 500)
		add(minute, "a", 150, 500)
		add(minute, "b", 900, 400)
	}
	if err := s.Insert(t.Context(), records); err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	at := func(offset time.Duration) string { return noon.Add(offset).Format(time.RFC3339) }
	before, after := at(-time.Hour)+".."+at(0), at(0)+".."+at(time.Hour)

	got := decode[compare.Result](t, u.run(1, "compare", before, after, "--model", "a", "--fail-on", "worse", "--format", "json").stdout.String())
	c := got.Candidates[0]
	if f := c.Cells[0].Figures[0]; *c.Requests != 60 || f.Repeats != compare.Slices || *f.Change < 0.47 || *f.Change > 0.53 || len(c.Warnings) > 0 {
		t.Errorf("one model gave %+v and %+v", c, f)
	}
	contains(t, u.run(0, "compare", before, at(0)+"..now").stdout.String(),
		"120 requests", "model a 100% -> a 50% and b 50%", "The traffic itself differs (prompt tokens, model)")
	contains(t, u.run(0, "compare", before, after, "--format", "html").stdout.String(), "<!doctype html>", "Equal slices of each window", `"requests":120`)
	contains(t, u.run(2, "compare", before, after, "--model", "b").stderr.String(), "no request matches the filters in "+before)
}

func TestCompareNamesAMistake(t *testing.T) {
	u, run := newUser(t), runFile(t, "a", 100)
	for want, args := range map[string][]string{
		"give a baseline and a candidate": {},
		"needs two runs":                  {run},
		"runs list":                       {run, "nosuchrun"},
		"missing.json":                    {run, "../missing.json"},
		"is not one JSON document":        {run, save(t, "{")},
		"rows is empty":                   {run, save(t, `{"rows":[]}`)},
		"cells[0] is null":                {run, save(t, `{"schema":"streamgauge.run/v1","cells":[null]}`)},
		"does not apply to runs":          {run, run, "--model", "m"},
		"like decode=5%":                  {run, run, "--fail-on", "decode=5"},
		"a ranking has none":              {run, run, "--rank", "--fail-on", "worse"},
		"give two windows":                {"2h..now"},
		"compared with live traffic":      {run, "2h..now"},
		"before it ends":                  {"2h..4h", "2h..now"},
		"overlap":                         {"4h..1h", "2h.."},
		`"soon" is not a time`:            {"4h..2h", "2h..soon"},
		"cannot be ranked":                {"4h..2h", "2h..now", "--rank"},
	} {
		contains(t, u.run(2, append([]string{"compare"}, args...)...).stderr.String(), want)
	}
}

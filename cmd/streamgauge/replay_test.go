package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

const (
	smallContext  = "replay context --contexts 256,512 --requests 1 --output-tokens 8 "
	smallCapacity = "replay capacity --contexts 256 --concurrency 2 --requests 3 "
)

// watchedEngine is a simulated engine that shows what it is asked to generate.
type watchedEngine struct {
	*sim.Engine
	url         string
	generations atomic.Int64
	bodies      output
}

func watchEngine(t *testing.T, config sim.Config) *watchedEngine {
	e := &watchedEngine{Engine: fastEngine(t, config)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/completions") {
			body, _ := io.ReadAll(r.Body) // the engine refuses half a body
			r.Body = io.NopCloser(bytes.NewReader(body))
			e.generations.Add(1)
			fmt.Fprintf(&e.bodies, "%s\n", body)
		}
		e.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

// deadAddress is a port that was the test's own a moment ago.
func deadAddress() string {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	return server.URL
}

// line runs the words of a command line, and then any arguments that may hold spaces.
func (u user) line(code int, words string, more ...string) *command {
	u.t.Helper()
	return u.run(code, append(strings.Fields(words), more...)...)
}

// jsonOf fails unless standard output is one document.
func jsonOf[T any](u user, code int, words string, more ...string) T {
	u.t.Helper()
	return decode[T](u.t, u.line(code, words+" --format json", more...).stdout.String())
}

func (u user) listRuns() []runs.Headline { return jsonOf[runs.List](u, 0, "runs list").Runs }

func encode(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReplayExitCodesAndWhatIsSaid(t *testing.T) {
	for _, c := range []struct {
		engine sim.Config
		args   string
		code   int
		says   string
	}{
		{sim.Config{}, smallContext, 0, "Usable context is at least"},
		{sim.Config{RecallTokens: 400}, smallContext, exitCheckFailed, "at 512 it was not"},
		{sim.Config{}, smallCapacity + "--canary --words 5", 0, "3 of 3 replies had exactly 5 words"},
		{sim.Config{}, smallCapacity + "--repeat 3", 0, "With 95% intervals"},
		{sim.Config{}, smallCapacity + "--rate 1000 --concurrency 3", 0, "1000/s x3"},
		{sim.Config{}, smallCapacity + "--slo e2e=1ns", 0, "SLO e2e=1ns"},
		{sim.Config{}, smallCapacity + "--slo e2e=1ns --find-max", exitCheckFailed, "no load that was tried met the SLO"},
		{sim.Config{NoCache: true, Engine: sim.LlamaCpp}, smallCapacity + "--cache warm", 0, "warm!"},
		{sim.Config{NoCache: true}, smallCapacity + "--cache warm", 0, "warm?"},
		{sim.Config{Fault: "crossed"}, smallCapacity + "--canary", exitCheckFailed, "failed checks: canary"},
		{sim.Config{Fault: "miscount"}, smallCapacity + "--words 5", 0, "0 of 3 replies had exactly 5 words"},
		{sim.Config{Fault: "miscount"}, smallCapacity + "--words 5 --words-policy strict", exitCheckFailed, "failed checks: words"},
		{sim.Config{Window: 1024}, smallCapacity + "--window 8k --contexts 2k", exitCheckFailed, "2k cold x2: 3 context_overflow"},
		{sim.Config{Fault: "http_error"}, smallCapacity, exitCannotRun, "stopped early: the warm-up request failed"},
	} {
		t.Run(c.args, func(t *testing.T) {
			u := newUser(t)
			ran := u.line(c.code, c.args, "--upstream", startEngine(t, c.engine))
			contains(t, ran.stdout.String()+ran.stderr.String(), c.says)
			id := u.listRuns()[0].ID
			contains(t, ran.stderr.String(), id+": warming up")
			if shown := u.run(0, "runs", "show", id[:4]).stdout.String(); shown != ran.stdout.String() {
				t.Errorf("replay printed\n%s\nand runs show\n%s", &ran.stdout, shown)
			}
		})
	}
}

func TestAReplayThatCannotStartSaysWhyAndKeepsNothing(t *testing.T) {
	engine := watchEngine(t, sim.Config{APIKey: "right"})
	at, dead := " --upstream "+engine.url, " --upstream b="+deadAddress()
	for args, c := range map[string]struct {
		code int
		says string
	}{
		"replay context":                                     {exitBadInput, "--upstream http://"},
		"replay context 127.0.0.1:1":                         {exitBadInput, "as --upstream URL"},
		"replay contxt":                                      {exitBadInput, "unknown command"},
		"replay plan":                                        {exitBadInput, "give one plan file, or the id of a run"},
		"replay plan absent.yaml":                            {exitBadInput, "neither a file nor the id of a run"},
		"replay capacity --find-max" + at:                    {exitBadInput, "--find-max: it needs an SLO"},
		"replay capacity --slo itl=50" + at:                  {exitBadInput, "write it like 500ms"},
		"replay capacity --api-key right" + at + dead:        {exitCannotRun, "upstream b ("},
		"replay capacity --api-key right --model other" + at: {exitBadInput, `--model: the engine has no "other"; it serves simulated`},
		"replay capacity --api-key SECRET" + at:              {exitCannotRun, "key is missing or wrong: give it with --api-key"},
		"replay capacity --upstream " + deadAddress():        {exitCannotRun, "the engine is down or still starting, or the address is wrong"},
	} {
		u := newUser(t)
		ran := u.line(c.code, args)
		contains(t, ran.stderr.String(), c.says)
		if ran.stdout.String() != "" || strings.Contains(ran.stderr.String(), "SECRET") || engine.generations.Load() > 0 || len(u.listRuns()) > 0 {
			t.Errorf("%s printed %q and %q, and sent %d", args, &ran.stdout, &ran.stderr, engine.generations.Load())
		}
	}
}

func TestADryRunForetellsTheRunAndLeavesNoTrace(t *testing.T) {
	u, engine := newUser(t), watchEngine(t, sim.Config{})
	at := " --upstream " + engine.url
	for args, says := range map[string]string{
		"replay context":                           "steps 2k, 8k window unknown without --upstream",
		"replay context" + at:                      "steps 2k, 8k, 32k room for a prompt",
		"replay capacity --repeat 2":               "repeats 2 window unknown without --upstream or --window, so a real run's sizes may differ requests 144,",
		"replay capacity --duration 1m" + at:       "duration 1m0s for each step",
		"replay capacity --find-max --slo itl=1ms": "a search of 2k cold from x1",
	} {
		contains(t, u.line(0, args+" --dry-run").stdout.String(), "nothing was sent", says)
	}
	args := smallCapacity + "--cache cold,warm --repeat 2" + at
	planned := jsonOf[replay.Run](u, 0, args+" --dry-run")
	if files, err := os.ReadDir(u.env["STREAMGAUGE_DATA_DIR"]); err != nil || len(files) > 0 || engine.generations.Load() > 0 || planned.Status != replay.StatusPlanned {
		t.Fatalf("a %s run left %v (%v) and sent %d", planned.Status, files, err, engine.generations.Load())
	}
	u.line(0, args)
	if totals := planned.Plan.Totals; totals.Requests != 12 || int64(totals.Requests+totals.SetupRequests) != engine.generations.Load() {
		t.Errorf("foretold %+v, and sent %d", totals, engine.generations.Load())
	}
}

func TestAStoredRunRecomputesToTheSameJSON(t *testing.T) {
	u, engine := newUser(t), startEngine(t, sim.Config{Engine: sim.LlamaCpp, ReasoningTokens: 4})
	for _, args := range []string{smallContext, smallCapacity + "--cache cold,warm,shared --canary --words 5", smallCapacity + "--rate 500 --slo e2e=1h"} {
		printed := jsonOf[replay.Run](u, 0, args+" --repeat 2 --upstream "+engine)
		stored := jsonOf[replay.Run](u, 0, "runs show "+printed.ID)
		// Nothing may be left over from the figures that were stored.
		for _, c := range stored.Cells {
			*c = replay.Cell{Size: replay.Size{TargetTokens: c.TargetTokens}, Concurrency: c.Concurrency, Rate: c.Rate, Cache: c.Cache, Attempts: c.Attempts}
		}
		for _, r := range stored.Rungs {
			*r = replay.Rung{Size: replay.Size{TargetTokens: r.TargetTokens}, ColdAttempts: r.ColdAttempts, CachedAttempts: r.CachedAttempts}
		}
		for _, c := range stored.Checks {
			*c = replay.Check{Name: c.Name, TargetTokens: c.TargetTokens, Attempts: c.Attempts}
		}
		err := (&app{dataDir: u.env["STREAMGAUGE_DATA_DIR"]}).read(t.Context(), func(s *store.Store) error {
			records, err := s.RunRecords(t.Context(), stored.ID)
			if err != nil {
				return err
			}
			return stored.Recompute(records)
		})
		if got, want := encode(t, stored), encode(t, printed); err != nil || got != want {
			t.Errorf("%s: %v\ngot  %s\nwant %s", args, err, got, want)
		}
	}
}

func TestRunsAreListedAndRemovedAndStayOutOfLiveViews(t *testing.T) {
	u, at := newUser(t), " --upstream "+startEngine(t, sim.Config{})
	contains(t, u.line(0, "runs list").stdout.String(), "No runs yet")
	first, second := jsonOf[replay.Run](u, 0, smallContext+"--label gpu=4090"+at).ID, jsonOf[replay.Run](u, 0, smallCapacity+at).ID
	if list := u.listRuns(); len(list) != 2 || list[0].ID != second {
		t.Errorf("the list is %+v", list)
	}
	for _, format := range []string{"text", "csv", "jsonl"} {
		contains(t, u.line(0, "runs list --format "+format).stdout.String(), first, second, "4090", "completed")
	}
	contains(t, u.line(0, "requests").stdout.String()+u.line(0, "summary").stdout.String(), "--data-dir. No requests yet")

	contains(t, u.line(exitBadInput, "runs rm "+first+" 000").stderr.String(), "`streamgauge runs list` gives the ids")
	if said := u.line(0, "runs rm "+first+" "+first[:6]).stderr.String(); said != "Removed run "+first+"\n" {
		t.Errorf("rm said %q", said)
	}
	u.line(exitBadInput, "runs show "+first)
	if left := jsonOf[store.Summary](u, 0, "summary --source replay").Requests; left != 5 || len(u.listRuns()) != 1 {
		t.Errorf("%d records are left, want the other run's 5", left)
	}
}

func TestARunKeepsNoKeyOrPrompt(t *testing.T) {
	const key = "zq7key"
	u, engine := newUser(t), watchEngine(t, sim.Config{APIKey: key})
	ran := u.line(0, smallContext+"--format json --api-key "+key+" --upstream "+engine.url)
	kept := ran.stdout.String() + ran.stderr.String()
	files, _ := filepath.Glob(filepath.Join(u.env["STREAMGAUGE_DATA_DIR"], "*"))
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		kept += string(content)
	}
	contains(t, engine.bodies.String(), "The passphrase is")
	if len(files) == 0 || strings.Contains(kept, key) || strings.Contains(kept, "The passphrase is") {
		t.Errorf("the key or a prompt is in the output or %v", files)
	}
}

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/replay"
)

// runPart selects one of a run's cards.
func runPart(id, part string) string { return "#run-" + id + "-" + part }

// finishedRun has the server do a run.
func (s *server) finishedRun(plan string) (run replay.Run) {
	s.t.Helper()
	res := must(http.Post(s.admin+"/api/v1/runs", "application/json", strings.NewReader(plan)))
	defer res.Body.Close()
	if res.StatusCode != http.StatusAccepted {
		s.t.Fatalf("%s was answered with %s", plan, res.Status)
	}
	await(s.t, "the run to end", func() bool {
		run = ask[replay.Run](s, strings.TrimPrefix(res.Header.Get("Location"), "/api/v1/"))
		return run.Status != replay.StatusRunning
	})
	return run
}

// startFromForm fills in the open form, starts the run, and returns its id.
func (b *browser) startFromForm(fields map[string]string) string {
	b.t.Helper()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		b.fill("#plan-"+name, fields[name])
	}
	b.click("#start")
	b.waitFor(".run-status")
	id, _, _ := strings.Cut(strings.TrimPrefix(evaluate[string](b, "location.hash"), "#/runs/"), "?")
	return id
}

// checkCells requires a row for each cell, with the run's figures under their titles.
func (b *browser) checkCells(run replay.Run) {
	t := b.t
	t.Helper()
	b.waitFor(runPart(run.ID, "cells"))
	rows := evaluate[map[string]map[string]string](b, `Object.fromEntries([...document.querySelectorAll(%s)].map(row => [row.dataset.cell, Object.fromEntries(
		[...row.cells].map((cell, i) => [row.closest("table").tHead.rows[0].cells[i].textContent, cell.innerText.replace(/[!?]$/, "")]))]))`,
		runPart(run.ID, "cells")+" [data-cell]")
	if len(rows) != len(run.Cells) {
		t.Errorf("%d cells are shown, of %d", len(rows), len(run.Cells))
	}
	for _, c := range run.Cells {
		name := strings.TrimSpace(c.Configuration + " " + c.String())
		is(t, name+": valid", new(rows[name]["Valid"]), fmt.Sprintf("%d/%d", c.Valid, c.Attempted))
		checkShown(t, name+": actual size", rows[name]["Actual"], c.ActualTokens)
		checkShown(t, name+": first output", rows[name]["First output"], c.Figures["time_to_first_output_ms"].P50)
		checkShown(t, name+": first visible", rows[name]["First visible"], c.Figures["ttft_ms"].P50)
		checkShown(t, name+": decode", rows[name]["Decode tok/s"], c.Figures["decode_tok_s"].P50)
		checkShown(t, name+": throughput", rows[name]["Throughput tok/s"], c.ThroughputTokS)
	}
}

// plottedPoint is a point of a chart.
type plottedPoint struct {
	X float64
	Y *float64
}

// plotted returns the points of the first chart with that label, by series, once it is drawn.
func (b *browser) plotted(label string) map[string][]plottedPoint {
	b.t.Helper()
	const chart = `[...document.querySelectorAll("sg-chart")].find(chart => chart.spec.label === %s)`
	b.until(chart+`?.querySelector("canvas")`, label)
	return evaluate[map[string][]plottedPoint](b, "Object.fromEntries("+chart+".spec.series.map(one => [one.label, one.points]))", label)
}

// download clicks the button, and returns the path of the file.
func (b *browser) download(name string) string {
	b.t.Helper()
	dir := b.t.TempDir()
	must(chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir}))
	b.click("#download")
	await(b.t, name, func() bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil })
	return filepath.Join(dir, name)
}

func TestDashboardStartsARunAndSeesItFinish(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), nil)
	b.open(s.admin + "/#/runs")
	b.click("#no-runs #new-run")
	b.click("#suite-capacity")
	b.waitForText("#preview", "2k cold x1, 2k cold x4, 2k cold x16")
	b.fill("#plan-contexts", "1k"+kb.Tab)
	b.waitForText("#preview", "1k cold x1, 1k cold x4, 1k cold x16")
	if listed := ask[runs.List](s, "runs").Runs; len(listed) > 0 {
		t.Fatalf("a preview started %+v", listed)
	}

	id := b.startFromForm(map[string]string{"configuration": "fp8, a=b", "concurrency": "1,2", "cache": "cold,warm", "requests": "4", "output_tokens": "8", "slo": "e2e=1m"})
	b.waitForText(".run-status", "completed")
	run := ask[replay.Run](s, "runs/"+id)
	if len(run.Cells) != 4 || run.Identity.Labels["configuration"] != "fp8, a=b" {
		t.Fatalf("the form gave the plan %+v", run.Plan)
	}
	b.checkCells(run)
	if got, want := b.texts(runPart(id, "findings")+" li"), ask[report.Document](s, "runs/"+id+"/report").Runs[0].Findings; !slices.Equal(got, want) {
		t.Errorf("the findings are %q, want %q", got, want)
	}
	b.waitFor(runPart(id, "cells") + ` .dash[data-tip="p95 needs 20 samples, and there are 4."]`)

	// The grid has cold and then warm, each by load, and an arrow key changes its figure.
	cells := slices.SortedFunc(slices.Values(run.Cells), func(a, b *replay.Cell) int { return strings.Compare(a.String(), b.String()) })
	const grid = `[...document.querySelectorAll(".run-heat td")].filter(cell => cell.checkVisibility()).map(cell => cell.innerText.replace(/[!?]$/, ""))`
	firsts := evaluate[[]string](b, grid)
	b.do(chromedp.Focus(chromedp.CSS(".run-switch :checked")))
	b.press(kb.ArrowRight)
	totals, tradeoff := evaluate[[]string](b, grid), b.plotted("Throughput against latency")
	for i, c := range cells {
		first := c.Figures["time_to_first_output_ms"].P50
		checkShown(t, c.String()+" in the grid", firsts[i], first)
		checkShown(t, c.String()+" in the grid of throughput", totals[i], c.ThroughputTokS)
		if got := tradeoff["1k "+string(c.Cache)][i%2]; got.X != *first || *got.Y != *c.ThroughputTokS {
			t.Errorf("%s is plotted at %v, %v", c, got.X, *got.Y)
		}
	}

	b.checkRunsAgain(s, id)
}

// checkRunsAgain requires the open run's plan to survive the form.
func (b *browser) checkRunsAgain(s *server, id string) {
	b.t.Helper()
	b.click("#again")
	b.waitFor("#preview .facts")
	again := b.startFromForm(nil)
	b.waitForText(".run-status", "completed")
	planOf := func(id string) string { return string(must(json.Marshal(ask[replay.Run](s, "runs/"+id).Plan))) }
	if got, want := planOf(again), planOf(id); again == id || got != want {
		b.t.Errorf("run again, the plan is\n%s\nwant\n%s", got, want)
	}
}

func TestDashboardPutsAMistakeBesideItsField(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), nil)
	b.expect(`status of 400 .*/api/v1/(plans/report|runs)$`)
	b.open(s.admin + "/#/runs/new?suite=capacity")
	b.fill("#plan-contexts", "16"+kb.Tab)
	b.waitForText("#about-contexts", "16 is not between 128 and")
	b.fill("#plan-contexts", "1k")

	b.click("#more summary")
	b.fill("#plan-labels", "gpu")
	b.click("#more summary")
	b.click("#start")
	b.waitForText("#about-labels", "gpu needs one value")
	b.until(`document.activeElement.matches("#plan-labels[aria-invalid]") && document.querySelectorAll("[aria-invalid]").length === 1`)
	if listed := ask[runs.List](s, "runs").Runs; len(listed) > 0 {
		t.Errorf("a wrong plan started %+v", listed)
	}
}

// A setting that was renamed would otherwise be found by the first person to fill it in.
func TestDashboardFormOffersOnlyKnownSettings(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), nil)
	b.open(s.admin + "/#/runs/new")
	for _, suite := range []string{"capacity", "gates", "traffic", "context"} {
		b.click("#suite-" + suite)
		b.until(`location.hash.endsWith(%s)`, suite)
		help := string(must(streamgauge(t, s.dataDir, "replay", suite, "--help").Output()))
		for _, name := range evaluate[[]string](b, `[...document.querySelectorAll(".run-field [name]")].map(field => field.name)`) {
			flag := strings.NewReplacer("_", "-", "labels", "label", "configuration", "label").Replace(name)
			if !strings.Contains(help, " --"+flag+" ") {
				t.Errorf("the %s suite has no --%s", suite, flag)
			}
		}
	}
}

func TestDashboardCancelsARunAndDeletesIt(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), nil)
	b.open(s.admin + "/#/runs/new?suite=capacity")
	id := b.startFromForm(map[string]string{"contexts": "256", "concurrency": "1,2", "requests": "100000"})
	b.until(`document.querySelector("progress[max='200000']")?.value > 0`)
	b.click("#cancel")
	b.waitForText(".run-status", "interrupted")
	run := ask[replay.Run](s, "runs/"+id)
	is(t, "the status", &run.Status, replay.StatusInterrupted)
	b.waitFor(`[data-cell="256 cold x1"] .dash[data-tip^="Throughput needs a whole cell"]`)
	b.waitFor(`[data-cell="256 cold x2"] .dash[data-tip="Not measured."]`)

	b.click("#delete")
	b.press(kb.Enter) // the safe answer has the focus
	b.waitFor("main:has(#message[hidden]) #delete:focus")
	ask[replay.Run](s, "runs/"+id)
	b.click("#delete")
	b.click("#delete-for-good")
	b.waitFor("#no-runs")
	if status, _ := get(s.admin + "/api/v1/runs/" + id); status != http.StatusNotFound {
		t.Errorf("the deleted run is answered with %d", status)
	}
}

// checkComparison requires the page to show a comparison's verdict and every figure of its first candidate.
func (b *browser) checkComparison(want compare.Result) {
	t := b.t
	t.Helper()
	candidate := want.Candidates[0]
	is(t, "the verdict", new(b.text("#verdict-0 h2")), string(candidate.Verdict))
	is(t, "its reason", new(b.text("#verdict-0 p")), candidate.Reason)
	rows, shown := b.rows("#speed-0"), 0
	for _, cell := range candidate.Cells {
		for _, f := range cell.Figures {
			row, name := rows[shown], cell.Name+" "+f.Figure
			shown++
			is(t, "a row's cell", new(row["Cell"]), cell.Name)
			is(t, name+": repeats", new(row["Repeats"]), strconv.Itoa(f.Repeats))
			checkShown(t, name+" of the baseline", row["Baseline"], f.Baseline)
			checkShown(t, name+" of the candidate", row["Candidate"], f.Candidate)
			if size, fell := strings.CutPrefix(strings.TrimPrefix(row["Change"], "+"), "-"); fell {
				checkShown(t, name+": its fall", size, new(-*f.Change))
			} else if multiple, large := strings.CutSuffix(size, "x"); large {
				checkShown(t, name+": its multiple", multiple, new(*f.Change+1))
			} else {
				checkShown(t, name+": its rise", size, f.Change)
			}
		}
	}
	if shown == 0 || shown != len(rows) {
		t.Errorf("%d figures are shown, of %d", len(rows), shown)
	}
}

func TestDashboardComparesTwoRuns(t *testing.T) {
	slow := quickEngine()
	slow.DecodeRate = 300
	s, b := dashboardOn(t, quickEngine(), nil, "--upstream", "slow="+engineOf(t, slow))
	const plan = `{"suite":"capacity","contexts":[1024],"concurrency":[1,2],"requests":2,"repeat":3,"output_tokens":8,"upstream":%q,"labels":{"configuration":%[1]q}}`
	old, other := s.finishedRun(fmt.Sprintf(plan, "gpu")), s.finishedRun(fmt.Sprintf(plan, "slow"))
	gates := s.finishedRun(`{"suite":"gates","gates":["json"],"repeat":1}`)

	b.open(s.admin + "/#/runs")
	b.click(`[data-key="` + old.ID + `"] input`)
	b.click(`[data-key="` + other.ID + `"] input`)
	b.waitForText("#compare", "Compare 2 runs")
	b.do(chromedp.Reload()) // the choice is in the address
	b.click("#compare[href]")
	b.waitForText("h1", "slow against gpu")
	want := ask[compare.Result](s, "compare?run="+old.ID+"&run="+other.ID)
	if printed := result[compare.Result](t, s.dataDir, "compare", old.ID, other.ID); !reflect.DeepEqual(want, printed) {
		t.Errorf("the API gives\n%+v\nand the command\n%+v", want.Candidates, printed.Candidates)
	}
	b.checkComparison(want)
	if got := b.plotted("Throughput against latency")["slow"]; len(got) != 2 || *got[0].Y != *other.Cells[0].ThroughputTokS {
		t.Errorf("the candidate is plotted at %+v", got)
	}
	file := b.download("streamgauge-comparison.html")

	b.click(".run-swap")
	b.waitForText("h1", "gpu against slow")
	b.expect(`status of 400 .*/api/v1/compare/report`)
	evaluate[any](b, "location.hash = %s", "/compare?run="+old.ID+"&run="+gates.ID)
	b.waitForText(".run-refusal", "no cell, rung or gate in common")

	b.openReport(file)
	b.checkComparison(want)
}

func TestDashboardDownloadsAReportWithItsTokenAndWithoutKeys(t *testing.T) {
	const token = "the-admin-token"
	t.Setenv("HF_TOKEN", "known-by-its-value")
	s, b := dashboardOn(t, quickEngine(), nil, "--admin-token", token)
	b.expect(`status of 401 .*/api/v1/status$`)
	b.open(s.admin + "/#/runs/new?suite=capacity")
	b.fill("#token", token+kb.Enter)
	b.click("#more summary")
	id := b.startFromForm(map[string]string{
		"contexts": "256", "concurrency": "1", "requests": "1", "output_tokens": "8", "labels": "api_key=known-by-its-name" + kb.Enter + "note=known-by-its-value",
	})
	b.waitForText(".run-status", "completed")
	exported := filepath.Join(t.TempDir(), "exported.html")
	s.write(exported, "runs", "export", id)
	for _, file := range []string{b.download("streamgauge-run-" + id + ".html"), exported} {
		if page := string(must(os.ReadFile(file))); strings.Contains(page, "known-by-its") || strings.Contains(page, token) {
			t.Errorf("%s holds a key", file)
		}
		b.openReport(file)
		b.waitForText(runPart(id, "setup"), "api_key=[hidden]")
	}
}

func TestDashboardShowsEachSuite(t *testing.T) {
	config := quickEngine()
	config.RecallTokens, config.Window = 3000, 8192
	s, b := dashboardOn(t, config, nil)

	b.open(s.admin + "/#/runs/new")
	id := b.startFromForm(map[string]string{"contexts": "1k,4k", "requests": "1", "output_tokens": "8"})
	b.waitForText(".run-status", "completed")
	ladder := ask[replay.Run](s, "runs/"+id)
	cold, cached, curves := b.rows(runPart(id, "cold")), b.rows(runPart(id, "cached")), b.plotted("First output")
	for i, rung := range ladder.Rungs {
		checkShown(t, "the actual size", strings.TrimRight(cold[i]["Actual"], "!?"), rung.ActualTokens)
		checkShown(t, "cold prefill", cold[i]["Uncached prefill tok/s"], rung.Cold["uncached_prefill_tok_s"].P50)
		checkShown(t, "cached first output", cached[i]["First output"], rung.Cached["time_to_first_output_ms"].P50)
		is(t, "the cold curve's size", &curves["cold"][i].X, float64(*rung.ActualTokens))
		is(t, "the cold curve", curves["cold"][i].Y, *rung.Cold["time_to_first_output_ms"].P50)
		is(t, "the cached curve", curves["cached"][i].Y, *rung.Cached["time_to_first_output_ms"].P50)
	}
	b.waitForText(`[data-check="needle at 4k"] .badge`, "failed")

	b.open(s.admin + "/#/runs/new?suite=gates")
	id = b.startFromForm(map[string]string{"gates": "json,retrieval,vision", "contexts": "2k,4k", "repeat": "1"})
	b.waitForText(".run-status", "completed")
	var statuses []string
	for _, c := range ask[replay.Run](s, "runs/"+id).Checks {
		statuses = append(statuses, string(c.Status))
	}
	if got := columnOf(b.rows(runPart(id, "checks")), "Result"); !slices.Equal(got, statuses) || !slices.Contains(got, "unsupported") {
		t.Errorf("the gates are shown as %q, and are %q", got, statuses)
	}
	var depths []map[string]string
	for _, depth := range []string{"10%", "50%", "90%"} {
		depths = append(depths, map[string]string{"Depth": depth, "2k tokens": "✓ 100% 5/5", "4k tokens": "✗ 0% 0/5"})
	}
	if got := b.rows(runPart(id, "retrieval")); !reflect.DeepEqual(got, depths) {
		t.Errorf("retrieval is shown as %q", got)
	}
	b.checkRunsAgain(s, id)

	c := newScripted("user", commonWords(300))
	s.recordOf(c.sendAs(s))
	b.open(s.admin + "/#/runs/new?suite=traffic")
	id = b.startFromForm(map[string]string{"since": "1h"})
	b.waitForText(".run-status", "completed")
	traffic, rows := ask[replay.Run](s, "runs/"+id), b.rows(runPart(id, "cells"))
	if got := columnOf(rows, "Traffic"); !slices.Equal(got, []string{"original", "1 copy"}) {
		t.Fatalf("the traffic's rows are %q", got)
	}
	checkShown(t, "the original's first output", rows[0]["First output"], traffic.Original.Figures["time_to_first_output_ms"].P50)
	checkShown(t, "the replay's mean prompt", rows[1]["Prompt tokens mean"], traffic.Cells[0].Figures["prompt_tokens"].Mean)
	b.checkRunsAgain(s, id)
}

func TestDashboardRunsASuiteOnRealEngines(t *testing.T) {
	realEngines(t, "_URL", func(t *testing.T, _, url string) {
		b, s := newBrowser(t), serve(t, "--upstream", url)
		b.open(s.admin + "/#/runs/new?suite=capacity")
		id := b.startFromForm(map[string]string{"contexts": "512", "concurrency": "1,2", "requests": "2", "output_tokens": "8"})
		b.waitForText(".run-status", "completed")
		b.checkCells(ask[replay.Run](s, "runs/"+id))
		b.waitForText(".tiles", "2 of 2")
	})
}

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

func engineOf(t *testing.T, config sim.Config) string {
	engine := httptest.NewServer(must(sim.New(config)))
	t.Cleanup(engine.Close)
	return engine.URL
}

// write runs a command on the server's data, with --output.
func (s *server) write(file string, args ...string) {
	s.t.Helper()
	if out, err := streamgauge(s.t, s.dataDir, append(args, "--output", file)...).CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %v\n%s", args, err, out)
	}
}

// openReport loads a report from disk, and requires that it asks for nothing else.
func (b *browser) openReport(file string) {
	b.t.Helper()
	b.open("about:blank")
	address, before := (&url.URL{Scheme: "file", Path: file}).String(), len(b.requests())
	b.open(address)
	b.waitFor("#report footer")
	for _, request := range b.requests()[before:] {
		if request != address && !strings.HasPrefix(request, "data:") {
			b.t.Errorf("the report asked for %s", request)
		}
	}
}

// openReportOf opens the report that a command writes.
func (b *browser) openReportOf(dataDir string, args ...string) {
	b.t.Helper()
	file := filepath.Join(b.t.TempDir(), "report.html")
	(&server{t: b.t, dataDir: dataDir}).write(file, args...)
	b.openReport(file)
}

// checkFitsAPhone allows tables to scroll by themselves, but not the page.
func (b *browser) checkFitsAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 740))
	b.until(`document.documentElement.clientWidth <= 360 && document.documentElement.scrollWidth <= document.documentElement.clientWidth`)
	b.do(chromedp.EmulateViewport(1280, 900))
}

func checkScreeningReport(t *testing.T, file string, cells int) {
	b, dataDir := newBrowser(t), t.TempDir()
	run := result[replay.Run](t, dataDir, "runs", "import", file)
	is(t, "the file's cells", new(len(run.Cells)), cells)
	b.openReportOf(dataDir, "runs", "export", run.ID)
	b.checkCells(run)
	is(t, "the cells in the grid", new(evaluate[int](b, `[...document.querySelectorAll(".run-heat td:not(.run-absent)")].filter(cell => cell.checkVisibility()).length`)), cells)
	is(t, "tables and values that are cut off", new(evaluate[int](b,
		`[...document.querySelectorAll(".scroller, td, .name")].filter(e => e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0).length`)), 0)
	var warnings []string
	for _, w := range run.Warnings {
		warnings = append(warnings, w.Message)
	}
	if got := b.texts(runPart(run.ID, "warnings") + " li"); !slices.Equal(got, warnings) {
		t.Errorf("the warnings are %q, want %q", got, warnings)
	}
	b.waitForText(runPart(run.ID, "method"), "Another tool measured this")
	b.checkFitsAPhone()

	want := result[compare.Result](t, dataDir, "compare", run.ID).Ranking.Workloads[0]
	b.openReportOf(dataDir, "compare", run.ID)
	overall, first := b.rows("#overall-0"), b.rows("#ranked-0-0")
	is(t, "the configurations in order", new(len(overall)), len(want.Overall))
	for i, standing := range want.Overall {
		is(t, "a place", new(strings.TrimSpace(overall[i]["Configuration"])), standing.Configuration)
		checkShown(t, "a score", overall[i]["Score"], standing.Score)
	}
	for i, entry := range want.Cells[0].Entries {
		at := slices.IndexFunc(run.Cells, func(c *replay.Cell) bool {
			return c.Configuration == entry.Configuration && c.String() == want.Cells[0].Name
		})
		checkShown(t, "a cell's throughput", first[i]["Throughput tok/s"], entry.ThroughputTokS)
		checkShown(t, "its requests", first[i]["n"], &run.Cells[at].Valid)
	}
	b.checkFitsAPhone()
}

func TestReportOfThePublishedScreening(t *testing.T) {
	checkScreeningReport(t, filepath.Join(fromEnvironment(t, "RESULTS"), "screening.json"), 114)
}

func TestReportOfAScreening(t *testing.T) {
	checkScreeningReport(t, "../../runs/runfile/testdata/screening.json", 5)
}

func TestReportOfOtherToolsResults(t *testing.T) {
	b, dataDir := newBrowser(t), t.TempDir()
	args := []string{"runs", "export"}
	for _, shape := range []string{"bakeoff", "candidate", "ladder"} {
		args = append(args, result[replay.Run](t, dataDir, "runs", "import", "../../runs/runfile/testdata/"+shape+".json").ID)
	}
	b.openReportOf(dataDir, args...)
	is(t, "the runs in the report", new(len(b.texts("h1"))), 3)
	b.plotted("Engine decode tok/s")
	if text := evaluate[string](b, "document.body.innerText"); slices.ContainsFunc([]string{"NaN", "undefined", "null", "0001"}, func(word string) bool { return strings.Contains(text, word) }) {
		t.Errorf("something unknown is shown as a value:\n%s", text)
	}
}

func TestReportOfWindowsOfLiveTraffic(t *testing.T) {
	records := pastTraffic()
	s, b := dashboardOn(t, quickEngine(), records)
	at := func(i int) string { return records[i].StartedAt.Add(time.Second).Format(time.RFC3339) }
	windows := []string{"compare", at(119) + ".." + at(60), at(59) + ".." + at(0)}
	b.openReportOf(s.dataDir, windows...)
	b.checkComparison(result[compare.Result](t, s.dataDir, windows...))
	b.waitForText("#method", "no controlled test")
}

// saveRun imports a run that was made up.
func saveRun(t *testing.T, dataDir string, run replay.Run) {
	t.Helper()
	run.Schema, run.Status, run.StartedAt = replay.Schema, replay.StatusCompleted, time.Now()
	run.Cells, run.Rungs, run.Checks = append([]*replay.Cell{}, run.Cells...), append([]*replay.Rung{}, run.Rungs...), append([]*replay.Check{}, run.Checks...)
	file := filepath.Join(t.TempDir(), "run.json")
	if err := os.WriteFile(file, must(json.Marshal(run)), 0o600); err != nil {
		t.Fatal(err)
	}
	result[replay.Run](t, dataDir, "runs", "import", file)
}

func firstOutputOf(ms float64) meter.Figures {
	return meter.Figures{"time_to_first_output_ms": {N: 3, P50: &ms}}
}

func madeUpCell(clients int, ms float64) *replay.Cell {
	return &replay.Cell{
		Size: replay.Size{TargetTokens: 2048}, Concurrency: clients, Cache: replay.CacheCold, CacheVerified: new(true),
		Counts: replay.Counts{Attempted: 3, Valid: 3}, Eligible: true, ThroughputTokS: new(100.0 * float64(clients)), Figures: firstOutputOf(ms),
	}
}

func madeUpRung(tokens int) *replay.Rung {
	return &replay.Rung{Size: replay.Size{TargetTokens: tokens}, Counts: replay.Counts{Attempted: 3, Valid: 3}, Cold: firstOutputOf(float64(tokens))}
}

func TestReportDrawsNoLineThroughWhatIsUnknown(t *testing.T) {
	b, dataDir := newBrowser(t), t.TempDir()
	failed := replay.Counts{Attempted: 3, Failures: map[string]int{"timeout": 3}}
	reading := func(seconds float64, watts *float64) replay.Sample {
		return replay.Sample{AtMS: 1000 * seconds, GPUs: []replay.GPUReading{{PowerW: watts}}, Engine: &replay.EngineReading{Waiting: new(seconds)}}
	}
	saveRun(t, dataDir, replay.Run{
		ID: "gaps", Suite: replay.SuiteCapacity,
		Rungs:   []*replay.Rung{madeUpRung(1024), {Size: replay.Size{TargetTokens: 2048}, Counts: failed}, madeUpRung(4096)},
		Cells:   []*replay.Cell{madeUpCell(1, 100), {Size: replay.Size{TargetTokens: 2048}, Concurrency: 2, Cache: replay.CacheCold, Counts: failed}, madeUpCell(4, 300)},
		Samples: []replay.Sample{reading(0, new(300.0)), reading(2, nil), reading(4, new(320.0)), reading(30, new(310.0))},
	})
	b.openReportOf(dataDir, "runs", "export", "gaps")
	for chart, want := range map[[2]string]string{
		{"First output", "cold"}:        `[{"X":1024,"Y":1024},{"X":2048,"Y":null},{"X":4096,"Y":4096}]`,
		{"Throughput tok/s", "2k cold"}: `[{"X":1,"Y":100},{"X":2,"Y":null},{"X":4,"Y":400}]`,
		{"GPU power, W", "GPU 0"}:       `[{"X":0,"Y":300},{"X":2,"Y":null},{"X":4,"Y":320},{"X":17,"Y":null},{"X":30,"Y":310}]`,
		{"Engine requests", "waiting"}:  `[{"X":0,"Y":0},{"X":2,"Y":2},{"X":4,"Y":4},{"X":17,"Y":null},{"X":30,"Y":30}]`,
	} {
		is(t, chart[0], new(string(must(json.Marshal(b.plotted(chart[0])[chart[1]])))), want)
	}
	is(t, "the pieces of throughput against latency", new(b.inkedPieces("Throughput against latency")), 2)
	b.waitFor(`.run-heat .dash[data-tip="No attempt was valid: 3 timeout."]`)
	if evaluate[bool](b, "document.querySelector(%s) !== null", runPart("gaps", "temperature_c")) {
		t.Error("a reading that was never taken has a chart")
	}
}

func TestReportJoinsLoadsInOrderWhenLatencyFalls(t *testing.T) {
	b, dataDir := newBrowser(t), t.TempDir()
	failed := madeUpCell(4, 0)
	failed.Figures, failed.ThroughputTokS = nil, nil
	saveRun(t, dataDir, replay.Run{ID: "falls", Suite: replay.SuiteCapacity, Cells: []*replay.Cell{madeUpCell(1, 400), madeUpCell(2, 100), failed, madeUpCell(8, 200)}})
	b.openReportOf(dataDir, "runs", "export", "falls")
	// Dots would be three pieces, and a line from left to right one.
	is(t, "the pieces", new(b.inkedPieces("Throughput against latency")), 2)
}

// inkedPieces counts the unconnected shapes that a chart has in its first colour.
func (b *browser) inkedPieces(label string) int {
	b.t.Helper()
	b.plotted(label)
	return evaluate[int](b, `(canvas => {
		const {data, width} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height), ink = new Set();
		for (let i = 0; i < data.length; i += 4) if (data[i + 3] > 40 && data[i + 2] - data[i] > 100) ink.add(i / 4);
		let pieces = 0;
		for (const start of ink) {
			pieces++;
			for (const open = [start]; open.length > 0;) {
				const at = open.pop();
				if (ink.delete(at)) open.push(...[-width, 0, width].flatMap(row => [at + row - 1, at + row, at + row + 1]));
			}
		}
		return pieces })([...document.querySelectorAll("sg-chart")].find(chart => chart.spec.label === %s).querySelector("canvas"))`, label)
}

func TestReportPolicyAllowsOnlyItsOwnScript(t *testing.T) {
	b, dataDir, file := newBrowser(t), t.TempDir(), filepath.Join(t.TempDir(), "report.html")
	saveRun(t, dataDir, replay.Run{ID: "empty", Suite: replay.SuiteContext})
	(&server{t: t, dataDir: dataDir}).write(file, "runs", "export", "empty")
	page := strings.Replace(string(must(os.ReadFile(file))), "</body>", "<script>window.planted = true</script></body>", 1)
	if err := os.WriteFile(file, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	b.expect(`inline script.*script-src 'sha256-`)
	b.openReport(file)
	b.waitForText("main", "Nothing was measured.")
	if evaluate[bool](b, `"planted" in window`) {
		t.Error("a script that was added to the report ran")
	}
}

func TestRunViewsAndReportsShowMarkupAsText(t *testing.T) {
	const markup = pageMarkup + `<!--<script>` // in the other order they would cancel out
	model, long := "m"+markup, strings.Repeat("long", 40)
	config := quickEngine()
	config.Model = model
	s, b := dashboardOn(t, config, nil)
	ids := []string{"a", "b", "c"}
	for _, id := range ids {
		saveRun(t, s.dataDir, replay.Run{
			ID: id, Suite: replay.SuiteCapacity, Error: new("e" + markup), Plan: replay.Plan{Model: model},
			Identity: replay.Identity{Upstream: "u" + markup, Model: &model, Labels: map[string]string{"configuration": id + markup + long, "k" + markup: id + markup}},
			Cells:    []*replay.Cell{madeUpCell(1, 100), madeUpCell(2, 200)}, Rungs: []*replay.Rung{madeUpRung(1024), madeUpRung(2048)},
			Checks:   []*replay.Check{{Name: "json", Group: "function", Status: replay.CheckFailed, Detail: "d" + markup, Attempts: []replay.Attempt{{Failure: "x", Note: "n" + markup}}}},
			Warnings: []meter.Warning{{Message: "w" + markup}},
		})
	}
	several := replay.Run{ID: "several", Suite: replay.SuiteCapacity, Cells: []*replay.Cell{madeUpCell(1, 100), madeUpCell(1, 200)}}
	several.Cells[0].Configuration, several.Cells[1].Configuration = `a<img class="planted">/w<img class="planted">`, `b<img class="planted">/w<img class="planted">`
	saveRun(t, s.dataDir, several)

	check := func(places map[string]string) {
		t.Helper()
		for selector, text := range places {
			b.waitForText(selector, text)
		}
		if _, charted := places[".legend"]; charted {
			b.do(chromedp.Focus(chromedp.CSS(".plot")))
			b.press(kb.Home)
			b.waitForText(".tip", `<img class="planted"`)
		}
		if evaluate[bool](b, `document.querySelector(".planted") !== null`) {
			t.Errorf("%s made an element of a name", evaluate[string](b, "location.href"))
		}
		b.checkFitsAPhone()
	}
	b.open(s.admin + "/#/runs")
	check(map[string]string{"#runs td": model, "#runs tr": "k" + markup, "#runs table": "u" + markup})
	b.open(s.admin + "/#/runs/new")
	b.fill("#plan-configuration", markup+kb.Tab)
	check(map[string]string{"#preview dd": model, "#preview": "configuration=" + markup})

	for _, view := range []struct {
		address string
		command []string
		places  map[string]string
	}{
		{"runs/a", []string{"runs", "export", "a"}, map[string]string{
			"h1": "a" + markup, ".page-head p": model, ".notice": "e" + markup, runPart("a", "setup") + " dd": "k" + markup,
			runPart("a", "warnings"): "w" + markup, "[data-check]": "d" + markup, "[data-check] li": "n" + markup,
		}},
		{"runs/several", []string{"runs", "export", "several"}, map[string]string{".run-arm": `a<img`, ".run-heat tbody th": `b<img`, ".run-heat thead": `w<img`, ".legend": `b<img`}},
		{"compare?run=" + strings.Join(ids, "&run="), append([]string{"compare"}, ids...), map[string]string{
			"h1": "a" + markup, "#verdict-0": "b" + markup, "#differences-1 td": "k" + markup, "#gates-0": "d" + markup, "#overall-0 td": "c" + markup,
			"#ranked-0-0 td": "c" + markup, "#failed-gates": "b" + markup, "#run-warnings": "w" + markup, ".legend": "b" + markup,
		}},
	} {
		b.open(fmt.Sprintf("%s/#/%s", s.admin, view.address))
		check(view.places)
		b.openReportOf(s.dataDir, view.command...)
		check(view.places)
	}
}

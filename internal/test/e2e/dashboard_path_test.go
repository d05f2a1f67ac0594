package e2e

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// restartable is an engine that can take other settings at the same address.
type restartable struct {
	url     string
	current atomic.Pointer[sim.Engine]
}

func newRestartable(t *testing.T, config sim.Config) *restartable {
	e := &restartable{}
	e.restart(config)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { e.current.Load().ServeHTTP(w, r) }))
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

func (e *restartable) restart(config sim.Config) { e.current.Store(must(sim.New(config))) }

func TestDashboardLeadsFromAFindingToItsProof(t *testing.T) {
	config := sim.Config{Engine: sim.LlamaCpp, Model: "tiny", PrefillRate: 1e5, Slots: 1}
	b, engine := newBrowser(t), newRestartable(t, config)
	s := serve(t, "--upstream", "gpu="+engine.url, "--quiet")
	var open []*http.Response
	for range 4 {
		c := newScripted("user", commonWords(100))
		c.IgnoreEOS, c.MaxTokens = true, 40
		open = append(open, c.sendAs(s))
	}
	for _, res := range open {
		s.recordOf(res)
	}

	b.open(s.admin)
	b.waitForText("#breakdown", "queue")
	b.click("#findings li:first-child a")
	b.waitForText("#finding", "--parallel")
	finding := ask[recorded.Explanation](s, "explain").Findings[0]
	rows := b.rows("#request-list")
	if len(rows) != finding.Requests || rows[0]["Request"] != finding.ExampleID[:8] || !strings.Contains(rows[0]["Cause"], "Queue") {
		t.Fatalf("%s\nhas the rows %v", finding.Text, rows)
	}

	b.click("#prove")
	b.waitForText("#preview", "12, and 2 to warm up")
	b.startFromForm(nil)
	b.waitForText(".run-status", "completed")
	config.Slots = 4
	engine.restart(config)
	b.click("#again")
	b.waitFor("#preview .facts")
	b.startFromForm(nil)
	b.click("#to-comparison")
	b.waitForText("h1", "after against before")
	is(t, "the verdict", new(b.text("#verdict-0 h2")), "better")
	b.waitForText("#differences-0", "slots")
	evaluate[any](b, "history.back()")
	b.click("#again")
	is(t, "the next name", new(b.values("configuration")), "after 2")
}

// breaksOf are turns of so many clients, each of which changes its tools. The last loses most.
func breaksOf(clients ...string) (records []meter.Record) {
	for i, client := range clients {
		records = append(records, meter.Record{
			ID: fmt.Sprintf("broke%03d", i), StartedAt: time.Now().Add(time.Duration(i-10) * time.Minute), Source: meter.SourceLive,
			Upstream: "gpu", API: meter.APIChat, Outcome: meter.OutcomeOK, Client: &client, E2EMS: 20_000,
			Cache: &meter.CacheVerdict{Cause: meter.CauseToolsChanged, LostTokens: new(9000), LostMS: new(1000 * float64(i+1))},
		})
	}
	return records
}

func TestDashboardHasEveryFindingAndListsByCause(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), append(pastTraffic()[:5], breaksOf(strings.Fields("a b c d e f g h")...)...))
	b.open(s.admin)
	var want []string
	for _, f := range ask[recorded.Overview](s, "overview").Explanation.Findings {
		want = append(want, f.Text)
	}
	if got := b.texts("#findings .finding"); len(want) < 8 || !slices.Equal(got, want) {
		t.Errorf("the findings are %q, want %q", got, want)
	}

	b.click(`nav a[href="#/requests"]`)
	b.click(`#request-list a[href*="cause=tools_changed"]`)
	b.waitForText(".page-head", "8 requests lost 36.0s")
	b.click("#sort-lost")
	b.click(`[aria-sort="descending"] #sort-lost`)
	b.waitForText("#request-list tr:first-child td", "broke000")
	for i, row := range b.rows("#request-list") {
		checkShown(t, row["Request"], row["Time lost"], new(1000*(i+1)))
		is(t, "its cause", new(strings.TrimSpace(row["Cause"])), "Tools changed")
	}
	b.choose(`select[name="cause"]`, "kv_full")
	b.waitForText("#request-list", "No request matches")
}

func TestDashboardSetsOneTimeAgainstAnother(t *testing.T) {
	var records []meter.Record
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 200 {
		r := testrecord.Streamed(random, fmt.Sprint("r", i), time.Now().Add(-time.Duration(i%100+1)*time.Millisecond))
		if i >= 100 {
			r.StartedAt = r.StartedAt.Add(-72 * time.Hour)
			*r.TimeToFirstOutputMS *= 5
		}
		records = append(records, r)
	}
	s, b := dashboardOn(t, quickEngine(), records)
	b.open(s.admin)
	b.click("#against-last-week")
	b.waitForText("h1", "today against last week")
	b.checkComparison(ask[compare.Result](s, "compare?window="+url.QueryEscape("last week=7d..today")+"&window=today%3Dtoday..now"))
	b.waitForText("#verdict-0 h2", "better")

	b.expect(`status of 400 .*/compare/report`)
	b.fill("#window-0", "9d..8d")
	b.click("#ask")
	b.waitForText("#message", "no request matches the filters in 9d..8d")
}

func TestDashboardSetsBeforeARestartAgainstAfter(t *testing.T) {
	config := sim.Config{Engine: sim.LlamaCpp, Model: "tiny", PrefillRate: 1e5, DecodeRate: 1000, Slots: 1}
	b, engine := newBrowser(t), newRestartable(t, config)
	s := serve(t, "--upstream", "gpu="+engine.url, "--quiet")
	for range 3 {
		s.record(newScripted("user", "Hello").send(s))
	}
	config.Slots = 4
	engine.restart(config)
	var changed time.Time
	await(t, "the change to be seen", func() bool {
		s.record(newScripted("user", "Hello").send(s))
		changes := ask[recorded.Explanation](s, "explain").Changes
		if len(changes) > 0 {
			changed = changes[0].Since
		}
		return len(changes) > 0
	})
	s.record(newScripted("user", "Hello").send(s))

	b.open(s.admin)
	b.waitForText("#changes", "slots")
	b.click("#changes li a")
	b.waitForText("h1", "after against before")
	before := ask[meter.Summary](s, "summary?until="+url.QueryEscape(changed.Truncate(time.Millisecond).Format(time.RFC3339Nano))).Requests
	b.waitForText("#verdict-0 dl > :first-child", fmt.Sprint(before, " requests"))
}

func TestDashboardReplaysAWindowAndATrace(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), nil)
	for _, client := range []string{"aider", "aider", "webui"} {
		s.recordOf(newScripted("user", commonWords(200)).sendAs(s, "X-Streamgauge-Client", client))
	}
	replayed := func() int {
		id := b.startFromForm(nil)
		b.waitForText(".run-status", "completed")
		return ask[replay.Run](s, "runs/"+id).Cells[0].Valid
	}
	b.open(s.admin + "/#/?client=aider")
	b.click("#replay-window")
	b.waitFor("#preview .facts")
	is(t, "the client's requests", new(replayed()), 2)

	choose := func(content string) {
		path := filepath.Join(t.TempDir(), "my trace, 1.csv")
		must(0, os.WriteFile(path, []byte(content), 0o600))
		b.waitFor("#plan-trace")
		b.do(chromedp.SetUploadFiles(chromedp.CSS("#plan-trace"), []string{path}))
	}
	const header = "Timestamp,Request tokens,Response tokens\n"
	b.expect(`status of 400 .*/api/v1/traces`)
	b.open(s.admin + "/#/runs/new?suite=traffic")
	choose(header + "0,many,4\n")
	b.waitForText("#about-trace", `"many"`)
	choose(header + strings.Repeat("0,200,4\n", 5))
	b.waitFor("#preview .facts")
	is(t, "the trace's requests", new(replayed()), 5)
}

func TestDashboardCallsABrokenCacheWorseAndGivesACellOneValue(t *testing.T) {
	config := sim.Config{Model: "tiny", PrefillRate: 10_000, DecodeRate: 1000}
	off := config
	off.NoCache = true
	s, b := dashboardOn(t, config, nil, "--upstream", "off="+engineOf(t, off), "--upstream", "third="+engineOf(t, config))
	measure := func(plan string) (query string) {
		for _, upstream := range []string{"gpu", "off", "third"} {
			query += "&run=" + s.finishedRun(fmt.Sprintf(`{%s,"contexts":[2048],"output_tokens":4,"upstream":%q}`, plan, upstream)).ID
		}
		return query[1:]
	}
	for _, plan := range []string{`"suite":"context","requests":2`, `"suite":"capacity","concurrency":[1],"cache":["cold","warm"],"requests":2,"repeat":3`} {
		query := measure(plan)
		b.open(s.admin + "/#/compare?" + query)
		is(t, "the verdict", new(b.text("#verdict-0 h2")), "worse")
		b.waitForText("#verdict-0 p", "Its cache does not work")
		b.waitForText("#verdict-0 p", "times as long")
		overall := ask[compare.Result](s, "compare?"+query).Ranking.Workloads[0].Overall
		if last := overall[2]; last.Configuration != "off" || last.Score == nil {
			t.Errorf("the ranking ends with %+v", last)
		}
	}
	table, chart := b.rows("#speed-0")[0], b.plotted("Throughput against latency")
	is(t, "the first row", new(table["Cell"]+" "+table["Figure"]), "2k cold x1 first output")
	checkShown(t, "the baseline's, beside the chart's", table["Baseline"], &chart["gpu"][0].X)
	checkShown(t, "the candidate's, beside the chart's", table["Candidate"], &chart["off"][0].X)
}

func TestCacheOffIsWorseThanCacheOnOnRealEngines(t *testing.T) {
	realEngines(t, "_NO_CACHE_URL", func(t *testing.T, engine, off string) {
		on, dataDir := fromEnvironment(t, engine+"_URL"), t.TempDir()
		const findsNoNeedle = 1 // the exit code, since the model recites one script
		for suite, code := range map[string]int{"capacity --concurrency 1 --cache cold,warm": 0, "context": findsNoNeedle} {
			var ids []string
			for _, url := range []string{on, off} {
				args := strings.Fields("replay " + suite + " --contexts 4k --requests 3 --output-tokens 4 --upstream " + url)
				ids = append(ids, resultWithCode[replay.Run](t, code, dataDir, args...).ID)
			}
			for want, order := range map[compare.Verdict][]string{compare.Worse: ids, compare.Better: {ids[1], ids[0]}} {
				got := result[compare.Result](t, dataDir, "compare", order[0], order[1]).Candidates[0]
				if t.Log(suite, ": ", got.Reason); got.Verdict != want || !strings.HasPrefix(got.Reason, "Its cache ") {
					t.Errorf("%s is %s, want %s", suite, got.Verdict, want)
				}
			}
		}
	})
}

func TestDashboardSaysThatCancelledGatesWereNotRun(t *testing.T) {
	var stuck atomic.Bool
	simulated := must(sim.New(quickEngine()))
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		if stuck.Load() && bytes.Contains(body, []byte("response_format")) {
			r.Header.Set("X-Sim-Fault", "hang")
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		simulated.ServeHTTP(w, r)
	}))
	t.Cleanup(engine.Close)
	b, s := newBrowser(t), serve(t, "--upstream", engine.URL)
	whole := s.finishedRun(`{"suite":"gates","gates":["json","json_schema"],"repeat":1}`)
	stuck.Store(true)
	b.open(s.admin + "/#/runs/" + whole.ID)
	b.click("#again")
	b.waitFor("#preview .facts")
	b.waitForText(runPart(b.startFromForm(nil), "checks"), "not run")
	b.click("#cancel")
	b.click("#to-comparison")
	b.waitForText("#verdict-0 p", "Not run: ")
	if text := b.text("main"); strings.Contains(text, "not pass") {
		t.Errorf("the page says %s", text)
	}
}

func TestDashboardRunsAgainOnTheSameEngineOrSaysSo(t *testing.T) {
	second, elsewhere := engineOf(t, quickEngine()), engineOf(t, quickEngine())
	s, b := dashboardOn(t, quickEngine(), nil, "--upstream", "second="+second)
	again := func(url string) {
		args := strings.Fields("replay capacity --contexts 256 --concurrency 1 --requests 1 --label configuration=fp8 --upstream " + url)
		b.open(s.admin + "/#/runs/" + result[replay.Run](t, s.dataDir, args...).ID)
		b.click("#again")
		b.waitFor("#plan-upstream")
	}
	again(second)
	is(t, "the upstream and the name", new(b.values("upstream", "configuration")), "second|fp8")

	again(elsewhere)
	b.waitForText("#other-engine", elsewhere)
	is(t, "the upstream and the name", new(b.values("upstream", "configuration")), "|")
	b.click("#start")
	b.waitFor("#plan-upstream[aria-invalid]:focus")
}

// values joins what some fields of the run form hold.
func (b *browser) values(fields ...string) string {
	b.t.Helper()
	b.waitFor("#plan-" + fields[0])
	return evaluate[string](b, `%s.map(name => document.getElementById("plan-" + name).value).join("|")`, fields)
}

func TestDashboardFollowsARequestThatIsStillOpen(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), nil)
	c := newScripted("user", "Hello")
	c.IgnoreEOS, c.MaxTokens = true, 30_000
	res := c.sendAs(s)
	defer res.Body.Close()
	must(io.ReadFull(res.Body, make([]byte, 1)))
	b.expect(`status of 404 .*/explain$`) // between its end and its record
	b.open(s.admin)
	b.click("#in-flight td a")
	b.waitForText("#open-request", "Answering")
	res.Body.Close()
	b.waitForText("#explanation", "The client left")

	b.open(s.admin)
	b.click(`#requests a[href*="outcome=client_abort"]`)
	is(t, "the one that left early", new(b.rows("#request-list")[0]["Request"]), res.Header.Get("X-Streamgauge-Id")[:8])
}

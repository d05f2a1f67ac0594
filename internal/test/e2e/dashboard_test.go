package e2e

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// stalledBesideAnother returns the record of a stream that stalls, and of one sent meanwhile.
func stalledBesideAnother(s *server, model string, headers ...string) (stalled, other meter.Record) {
	c := newScripted("user", commonWords(300))
	c.Model, c.MaxTokens = model, 40
	res := c.sendAs(s, append([]string{"X-Sim-Fault", "stall"}, headers...)...)
	must(io.ReadFull(res.Body, make([]byte, 1)))
	c.Messages[0].Content = commonWords(300)
	other = s.recordOf(c.sendAs(s, headers...))
	return s.recordOf(res), other
}

func TestDashboardFollowsARequestFromTheListToItsTimeline(t *testing.T) {
	config := quickEngine()
	config.ReasoningTokens, config.RequestMetrics = 10, true
	s, b := dashboardOn(t, config, nil)
	r, other := stalledBesideAnother(s, "tiny")

	b.open(s.admin)
	b.click(`nav a[href="#/requests"]`)
	b.click(`#request-list a[href="#/requests/` + r.ID + `"]`)
	b.waitForText("h1", "Request "+r.ID[:8])
	for name, want := range map[string]*float64{
		"time_to_first_output_ms": r.TimeToFirstOutputMS, "ttft_ms": r.TTFTMS, "decode_tok_s": r.DecodeTokS, "e2e_ms": &r.E2EMS,
		"prompt_tokens": new(float64(*r.PromptTokens)), "prefix_cache_hit": r.PrefixCacheHit,
	} {
		checkShown(t, name, b.text("#"+name+" .value"), want)
	}

	story := ask[explain.Story](s, "requests/"+r.ID+"/explain")
	stall := story.Delays[slices.IndexFunc(story.Delays, func(d explain.Delay) bool { return d.LengthMS > 1900 })]
	for selector, want := range map[string][2]float64{
		".own .waiting":   {0, *r.TimeToFirstOutputMS},
		".own .reasoning": {*r.TimeToFirstOutputMS, *r.TTFTMS},
		".own .answering": {*r.TTFTMS, r.E2EMS},
		fmt.Sprintf(".stalls .span:nth-child(%d)", 1+slices.Index(story.Delays, stall)): {stall.AtMS, stall.AtMS + stall.LengthMS},
		".other .waiting": {story.Beside[0].AtMS, story.Beside[0].AtMS + *other.TimeToFirstOutputMS},
	} {
		b.waitFor("#timeline " + selector)
		got := evaluate[[2]float64](b, `(e => [e.offsetLeft, e.offsetLeft + e.offsetWidth].map(x => x / e.parentElement.offsetWidth))(document.querySelector(%s))`, "#timeline "+selector)
		if math.Abs(got[0]-want[0]/r.E2EMS) > 0.01 || math.Abs(got[1]-want[1]/r.E2EMS) > 0.01 {
			t.Errorf("%s covers %v of the timeline, want %v of %v ms", selector, got, want, r.E2EMS)
		}
	}
	for _, sentence := range []string{story.BreakdownText, story.CacheText, stall.Text} {
		if got := b.text("#explanation"); sentence == "" || !strings.Contains(got, sentence) {
			t.Errorf("no %q in the explanation %q", sentence, got)
		}
	}
	parts := b.rows("#breakdown")
	is(t, "the parts shown", new(len(parts)), len(story.Breakdown))
	for i, spent := range story.Breakdown {
		is(t, "a part", new(parts[i]["Part"]), spent.Text)
		checkShown(t, spent.Text, parts[i]["Time"], &spent.MS)
	}
	engine := b.rows("#engine")
	for figure, want := range map[string][2]*float64{
		"Queue": {nil, r.Server.QueueMS}, "Prefill": {r.TimeToFirstOutputMS, r.Server.PrefillMS}, "Decode tok/s": {r.DecodeTokS, r.Server.DecodeTokS},
	} {
		row := engine[slices.Index(columnOf(engine, "Figure"), figure)]
		checkShown(t, "our "+figure, row["streamgauge"], want[0])
		checkShown(t, "the engine's "+figure, row["Engine"], want[1])
	}

	b.click("#timeline .other a")
	b.waitForText("h1", "Request "+other.ID[:8])
	evaluate[any](b, "history.back()")
	b.waitForText("h1", "Request "+r.ID[:8])
}

func TestDashboardOverviewEqualsTheAPI(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), pastTraffic())
	checkTiles := func(want meter.Summary) {
		t.Helper()
		b.until(`document.querySelector("#requests .value")?.textContent === %s`, fmt.Sprint(want.Requests))
		for _, name := range []string{"time_to_first_output_ms", "ttft_ms", "decode_tok_s"} {
			checkShown(t, name, b.text("#"+name+" .value"), want.Figures[name].P50)
			checkShown(t, name+" p95", b.text("#"+name+" .muted span"), want.Figures[name].P95)
			if got := b.text("#" + name + " .muted"); !strings.HasSuffix(got, fmt.Sprint("n = ", want.Figures[name].N)) {
				t.Errorf("%s has the note %q, and %d samples", name, got, want.Figures[name].N)
			}
		}
		checkShown(t, "cache hit", b.text("#prefix_cache_hit .value"), want.PrefixCacheHitWeighted)
		checkShown(t, "errors", b.text("#errors .value"), new(want.Outcomes[meter.OutcomeTruncated]))
	}
	b.open(s.admin)
	overview := ask[recorded.Overview](s, "overview")
	checkTiles(overview.Total)

	b.click(`#groups nav a[href$="by=client"]`)
	b.waitForText("#groups h2", "By client")
	rows := b.rows("#groups")
	if len(rows) != 3 {
		t.Fatalf("the clients are %v", rows)
	}
	for i, g := range overview.Groups["client"] {
		is(t, "client", g.Key, rows[i]["Client"])
		checkShown(t, *g.Key+" requests", rows[i]["Requests"], &g.Requests)
		checkShown(t, *g.Key+" first output", rows[i]["First output p50"], g.Figures["time_to_first_output_ms"].P50)
		checkShown(t, *g.Key+" first output p95", rows[i]["First output p95"], g.Figures["time_to_first_output_ms"].P95)
		checkShown(t, *g.Key+" decode", rows[i]["Decode tok/s p50"], g.Figures["decode_tok_s"].P50)
		checkShown(t, *g.Key+" cache hit", rows[i]["Cache hit"], g.PrefixCacheHitWeighted)
	}

	periods := overview.Periods[slices.IndexFunc(overview.Periods, func(p store.Period) bool { return p.Requests > 0 }):]
	b.click("#trend-decode_tok_s summary")
	for i, row := range b.rows("#trend-decode_tok_s")[:len(periods)] {
		checkShown(t, "decode at "+row["Time"], row["Decode tok/s"], periods[i].Figures["decode_tok_s"].P50)
	}
	// Two bursts make two strokes of the line's colour, and the silence between them stays blank.
	strokes := evaluate[int](b, `(canvas => {
		const {data, width} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height), inked = Array(width).fill(false);
		for (let i = 0; i < data.length; i += 4) inked[i / 4 % width] ||= data[i + 3] > 40 && data[i + 2] - data[i] > 100;
		return inked.filter((ink, x) => ink && !inked[x - 1]).length })(document.querySelector("#trend-prefix_cache_hit canvas"))`)
	if strokes != 2 {
		t.Errorf("the line is in %d pieces", strokes)
	}

	b.choose(`select[name="model"]`, "org/a b&c")
	filtered := ask[recorded.Overview](s, "overview?model="+url.QueryEscape("org/a b&c"))
	checkTiles(filtered.Total)
	b.do(chromedp.Reload())
	checkTiles(filtered.Total)
	b.choose(`select[name="client"]`, "batch")
	checkTiles(ask[recorded.Overview](s, "overview?client=batch&model="+url.QueryEscape("org/a b&c")).Total)
	b.waitForText("#trend-ttft_ms .nothing", "needs a streamed response")
	b.choose(`select[name="since"]`, "15m")
	b.waitFor("#no-match")
}

func TestDashboardLeadsFromAWindowInThePastToItsRequests(t *testing.T) {
	records := pastTraffic()
	for i := range records {
		records[i].StartedAt = records[i].StartedAt.Add(-3 * time.Hour)
	}
	records[0].Outcome, records[0].Status = meter.OutcomeHTTPError, new(503)
	records[0].ErrorClass = new(meter.ClassUnavailable)
	s, b := dashboardOn(t, quickEngine(), records)
	for link, want := range map[string]int{`#groups a[href*="/requests"][href*="aider"]`: 40, `#errors a[href*="truncated"]`: 12, `#errors a[href*="http_error"]`: 1} {
		b.open(s.admin + "/#/?until=3h&by=client")
		b.waitForText(`select[name="since"] :checked`, "The hour before")
		b.click(link)
		rows := b.rows("#request-list")
		if len(rows) != want || (want == 1 && rows[0]["Outcome"] != "Engine unavailable (HTTP 503)") {
			t.Errorf("%s leads to %v, want %d requests", link, rows, want)
		}
	}
	b.choose(`select[name="since"]`, "15m") // which begins after that end
	b.waitForText("#request-list", "No request matches")
}

func TestDashboardCurvesLeadToTheirRequestsByKeyboard(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), pastTraffic())
	b.open(s.admin)
	points := slices.DeleteFunc(ask[recorded.Overview](s, "overview").Points, func(p recorded.Point) bool { return p.DecodeTokS == nil })
	for curve, x := range map[string]string{"uncached_tokens": "Uncached tokens", "prompt_tokens": "Context tokens", "in_flight": "Requests in flight"} {
		b.click("#curve-" + curve + " summary")
		rows := b.rows("#curve-" + curve)
		if len(rows) != len(points) {
			t.Fatalf("%s has %d points, want %d", curve, len(rows), len(points))
		}
		for _, p := range points {
			row := rows[slices.Index(columnOf(rows, "Note"), p.ID)]
			checkShown(t, x, row[x], map[string]*int{"uncached_tokens": p.UncachedTokens, "prompt_tokens": p.PromptTokens, "in_flight": &p.InFlight}[curve])
			if curve == "uncached_tokens" {
				checkShown(t, "first output", row["First output"], p.TimeToFirstOutputMS)
			} else {
				checkShown(t, "decode", row["Decode tok/s"], p.DecodeTokS)
			}
		}
	}
	b.do(chromedp.Focus(chromedp.CSS("#curve-prompt_tokens .plot")))
	b.press(kb.End + kb.ArrowLeft)
	secondLongest := points[len(points)-2].ID
	b.waitForText(".tip", secondLongest)
	newScripted("user", "Hello").send(s) // a new first point moves all the others along
	b.waitForText("#requests .value", "121")
	b.press(kb.Enter)
	b.waitForText("h1", "Request "+secondLongest)
}

func TestDashboardFiltersSortsAndPagesRequests(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), pastTraffic())
	lists := func(query string) store.Page {
		t.Helper()
		page := ask[store.Page](s, "requests?limit=50&"+query)
		var ids []string
		for _, r := range page.Requests {
			ids = append(ids, r.ID)
		}
		b.until(`[...document.querySelectorAll("#request-list td:first-child")].map(e => e.textContent).join() === %s`, strings.Join(ids, ","))
		for i, row := range b.rows("#request-list") {
			r := &page.Requests[i]
			checkShown(t, r.ID+" first output", row["First output"], r.TimeToFirstOutputMS)
			checkShown(t, r.ID+" decode", row["Decode tok/s"], r.DecodeTokS)
			var line strings.Builder
			report.Page{Out: &line, Now: time.Now()}.Line(r)
			for title, format := range map[string]string{
				"Prompt tokens": " %s in,", "Cache hit": " %s cached,", "Output tokens": " %s out,", "First output": "first output %s,",
				"First visible": "visible %s,", "Decode tok/s": " %s tok/s,", "End to end": "end %s\n",
			} {
				if row[title] != pageDash && !strings.Contains(line.String(), fmt.Sprintf(format, row[title])) {
					t.Errorf("%s is %q, and the command line says %s", title, row[title], &line)
				}
			}
		}
		return page
	}
	b.open(s.admin + "/#/requests")
	first := lists("")
	b.click(`a[rel="next"]`)
	second := lists("cursor=" + *first.Next)
	b.click(`a[rel="next"]`)
	lists("cursor=" + *second.Next)
	b.waitForText(".pager", "101 to 120")
	b.click(`a[rel="prev"]`)
	lists("cursor=" + *first.Next)

	b.click("#sort-e2e_ms")
	lists("sort=e2e_ms")
	b.click("#sort-e2e_ms")
	lists("sort=e2e_ms&order=asc")
	b.choose(`select[name="client"]`, "aider")
	lists("sort=e2e_ms&order=asc&client=aider")
	b.choose(`select[name="outcome"]`, "truncated")
	lists("sort=e2e_ms&order=asc&client=aider&outcome=truncated")
	b.do(chromedp.Reload())
	lists("sort=e2e_ms&order=asc&client=aider&outcome=truncated")
	b.choose(`select[name="source"]`, "replay")
	b.waitForText("#request-list", "No request matches")
}

func TestDashboardMarksTheTurnThatBrokeTheCache(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), nil)
	c := newScripted("system", "It is 9:59."+commonWords(1000))
	var turns []meter.Record
	for turn := range 4 {
		if turn == 2 {
			c.Messages[0].Content = strings.Replace(c.Messages[0].Content, "9:59", "10:00", 1)
		}
		turns = append(turns, s.recordOf(c.say("user", commonWords(200)).sendAs(s, "X-Streamgauge-Conversation", "task/1 & 2+3%")))
		c.say("assistant", commonWords(40))
	}

	b.open(s.admin)
	finding := ask[recorded.Overview](s, "overview").Explanation.Findings[0]
	b.waitForText("#findings li:first-child .finding", "changes its system prompt")
	is(t, "the top finding", new(b.text("#findings .finding")), finding.Text)
	b.click("#findings li:first-child a")
	b.click(`#finding a[href^="#/requests/"]`)
	b.waitForText("#tokens .badge.bad", "System prompt changed")
	b.click("#to-conversation")
	b.waitForText("h1", "Conversation task/1 & 2+3%")
	rows := b.rows("#turns")
	if len(rows) != len(turns) {
		t.Fatalf("the turns are %v", rows)
	}
	for i, r := range turns {
		checkShown(t, "cached", rows[i]["Cached tokens"], r.CachedTokens)
		checkShown(t, "new", rows[i]["Uncached tokens"], r.UncachedTokens)
		if marked := strings.Contains(rows[i]["Cache"], "Broke the cache"); marked != (i == 2) || marked != strings.HasPrefix(rows[i]["Cache"], "System prompt changed") {
			t.Errorf("turn %d says %q", i+1, rows[i]["Cache"])
		}
	}
	checkShown(t, "breaks", b.text("#breaks .value"), new(1))
	checkShown(t, "tokens lost", strings.Fields(b.text("#breaks .muted"))[0], turns[2].Cache.LostTokens)
	share := evaluate[float64](b, `(e => e.offsetWidth / e.parentElement.offsetWidth)(document.querySelector("#turns tr:last-child .cached"))`)
	if want := *turns[3].PrefixCacheHit; math.Abs(share-want) > 0.02 {
		t.Errorf("the last turn's bar is %.2f cached, want %.2f", share, want)
	}
}

func TestDashboardGoesFromEmptyThroughEachStateOfARequest(t *testing.T) {
	b := newBrowser(t)
	deltas := make(chan string, 4)
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); len(body) == 0 {
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			w.(http.Flusher).Flush()
			select {
			case delta, more := <-deltas:
				if !more {
					fmt.Fprint(w, "data: [DONE]\n\n")
					return
				}
				fmt.Fprintf(w, `data: {"choices":[{"delta":%s}]}`+"\n\n", delta)
			case <-r.Context().Done():
				return
			}
		}
	}))
	t.Cleanup(engine.Close)
	s := serve(t, "--upstream", engine.URL)
	for _, view := range []string{"/#/requests", "/"} {
		b.open(s.admin + view)
		b.waitForText("#welcome", "OPENAI_BASE_URL="+s.baseURL)
	}
	b.waitForText("#in-flight", "No request is open")

	res := newScripted("user", "Hello").sendAs(s, "X-Streamgauge-Client", pageMarkup)
	b.waitForText("#in-flight td", "Waiting")
	is(t, "the client", new(b.rows("#in-flight")[0]["Client"]), pageMarkup)
	for _, step := range [][2]string{
		{`{"reasoning_content":"Hm"}`, "Reasoning"}, {`{"content":"Hi"}`, "Answering"}, {`{"tool_calls":[{"function":{"name":"ls"}}]}`, "Calling a tool"},
	} {
		deltas <- step[0]
		b.waitForText("#in-flight td", step[1])
		b.waitForText("#in-flight .legend", step[1]+" 1")
	}
	close(deltas)
	r := s.recordOf(res)
	b.waitForText("#requests .value", "1")
	b.waitForText("#in-flight", "No request is open")
	b.waitForText("#warnings", "--ask-usage")

	b.open(s.admin + "/#/requests/" + r.ID)
	b.waitFor("#timeline .own .waiting + .reasoning + .answering + .calling_tool")
	b.click("#prompt_tokens .dash")
	b.waitForText(".tip", "--ask-usage")
}

const pageMarkup = `<img class="planted" src=x></option></script>'&amp;`

func TestDashboardShowsMarkupInNamesAsText(t *testing.T) {
	model, client, conversation := "m"+pageMarkup, "c"+pageMarkup, "t"+pageMarkup
	config := quickEngine()
	config.Model = model
	s, b := dashboardOn(t, config, nil)
	names := []string{"X-Streamgauge-Client", client, "X-Streamgauge-Conversation", conversation}
	r, _ := stalledBesideAnother(s, model, names...)
	system := commonWords(500)
	for _, now := range []string{"9:59", "10:00"} {
		c := newScripted("system", now+system).say("user", "Hello")
		c.Model = model
		s.recordOf(c.sendAs(s, names...))
	}

	for view, places := range map[string]map[string]string{
		"/?by=model":  {"#groups td": model, "#curve-in_flight .legend": model, "#upstreams td": model, "option": model},
		"/?by=client": {"#groups td": client, "#curve-in_flight .legend": client, "#findings": client, "option": client},
		"/requests?conversation=" + url.QueryEscape(conversation): {"#request-list td": model, "#request-list tr": client, ".filters a": conversation},
		"/requests?client=" + url.QueryEscape("x"+client):         {"option:checked": "x" + client},
		"/requests/" + r.ID: {".page-head": model, "#timeline .other": client, "#identity": conversation},
		"/conversations/" + url.PathEscape(conversation): {"h1": conversation, ".page-head p": client, ".page-head": model},
	} {
		b.open(s.admin + "/#" + view)
		for selector, name := range places {
			b.waitForText(selector, name)
		}
		if strings.HasPrefix(view, "/?by=") {
			b.do(chromedp.Focus(chromedp.CSS("#curve-in_flight .plot")))
			b.press(kb.Home)
			b.waitForText(".tip", pageMarkup)
		}
		if evaluate[bool](b, `document.querySelector(".planted") !== null`) {
			t.Errorf("%s made an element of a name", view)
		}
	}
}

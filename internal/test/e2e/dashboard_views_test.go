package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/streamgauge/streamgauge/meter"
)

func TestDashboardCountsCacheBreaksOnEveryPageOfAConversation(t *testing.T) {
	records := pastTraffic()
	for i := range records {
		records[i].ConversationID, records[i].Cache = new("long"), &meter.CacheVerdict{Cause: meter.CauseHit}
	}
	records[10].Cache = &meter.CacheVerdict{Cause: meter.CauseHistoryEdited, LostTokens: new(900), LostMS: new(100.0)}
	s, b := dashboardOn(t, quickEngine(), records)
	b.open(s.admin + "/#/conversations/long")
	is(t, "the breaks", new(b.text("#breaks .value")), "1")
	b.waitForText("#breaks", "900 tokens lost in 120 turns")
	b.click("#breaks a")
	is(t, "those listed", new(fmt.Sprint(columnOf(b.rows("#request-list"), "Request"))), "[past0010]")
}

func TestDashboardShowsWhatAClientCostOthers(t *testing.T) {
	records := breaksOf("batch", "chat")
	big, stalled := &records[0], &records[1]
	big.Cache, big.TimeToFirstOutputMS = nil, new(9000.0)
	stalled.Cache, stalled.StartedAt, stalled.TimeToFirstOutputMS = nil, big.StartedAt.Add(time.Second), new(10.0)
	stalled.ChunkGapMS, stalled.Timeline = &meter.ChunkGaps{}, &meter.Timeline{LongestGaps: []meter.Gap{{AtMS: 1000, GapMS: 3000}}}
	s, b := dashboardOn(t, quickEngine(), records)
	b.open(s.admin + "/#/?client=batch")
	b.waitForText("#findings .finding", "batch")
	b.click("#findings li a")
	is(t, "whom it held up", new(fmt.Sprint(columnOf(b.rows("#request-list"), "Client"))), "[chat]")
}

func TestDashboardSaysWhatToDoAboutAFailure(t *testing.T) {
	config := quickEngine()
	config.APIKey = "secret"
	s, b := dashboardOn(t, config, nil, "--upstream", "dead=127.0.0.1:"+freePort())
	failed := func(upstream string) string {
		address := strings.TrimSuffix(s.baseURL, "/v1") + "/u/" + upstream + "/v1/chat/completions"
		return s.recordOf(must(http.Post(address, "application/json", strings.NewReader(`{"model":"tiny","stream":true,"messages":[]}`)))).ID
	}
	for id, want := range map[string][2]string{failed("gpu"): {"Key refused (HTTP 401)", "key"}, failed("dead"): {"Engine unreachable", "doctor"}} {
		b.open(s.admin + "/#/requests/" + id)
		b.waitForText("h1", want[0])
		b.waitForText("#explanation h3 + ul", want[1])
		b.click("#prompt_tokens .dash")
		b.waitForText(".tip", "did not get that far")
	}
	b.open(s.admin + "/#/?upstream=dead")
	b.waitForText("#errors", "1 unanswered")
	if page := evaluate[string](b, `document.querySelector("main").outerHTML`); strings.Contains(page, "--ask-usage") {
		t.Error("the overview of a dead upstream advises --ask-usage")
	}
}

func TestDashboardKeepsNamesApartAndAsText(t *testing.T) {
	const stem = "qwen3-coder-30b-a3b-instruct-on-two-cards-with-long-context-"
	s, b := dashboardOn(t, quickEngine(), breaksOf("agent\u202e", "סוכן"))
	address := "/#/compare?rank=true"
	for _, end := range []string{"awq", "fp8", "`q4`"} {
		address += "&run=" + s.finishedRun(`{"suite":"capacity","contexts":[256],"concurrency":[1],"requests":1,"output_tokens":4,"labels":{"configuration":"`+stem+end+`"}}`).ID
	}
	file := filepath.Join(t.TempDir(), "screening.json")
	must(0, os.WriteFile(file, must(os.ReadFile("../../runs/runfile/testdata/screening.json")), 0o600))
	must(streamgauge(t, s.dataDir, "runs", "import", file).Output())

	// Each name's last letter must be where the page shows that name.
	const endsAreSeen = `[...document.querySelectorAll(".name")].filter(name => name.title.startsWith(%s) && name.checkVisibility()).map(name => {
		const last = document.createRange(); last.setStart(name.lastChild, name.lastChild.length - 1); last.setEndAfter(name.lastChild);
		name.scrollIntoView({block: "center", inline: "end"}); const box = last.getClientRects()[0];
		return name.contains(document.elementFromPoint(box.x + 1, box.y + box.height / 2)) })`
	for page, ready := range map[string]string{"/#/runs": "#runs", address: "sg-chart canvas"} {
		b.open(s.admin + page)
		b.waitFor(ready)
		if seen := evaluate[[]bool](b, endsAreSeen, stem); len(seen) < 3 || slices.Contains(seen, false) {
			t.Errorf("%s shows the ends of its names: %v", ready, seen)
		}
		if evaluate[bool](b, `[...document.querySelectorAll("code")].some(e => e.textContent === "q4")`) {
			t.Errorf("%s made markup of backticks", ready)
		}
	}
	b.open(s.admin + "/#/runs")
	if names := columnOf(b.rows("#runs"), "Name"); len(names) != 4 || slices.Contains(names, "") {
		t.Errorf("the runs are named %q", names)
	}

	// From the first digit on, each letter must stand to the right of the one before, or on a new line.
	const runsOn = `[...document.querySelectorAll("#findings .finding a")].map(link => {
		const text = link.lastChild, letter = document.createRange(), places = [];
		for (let i = text.data.search(/\d/); i < text.length; i++) { letter.setStart(text, i); letter.setEnd(text, i + 1); places.push(letter.getClientRects()[0]) }
		return places.length > 5 && places.every((box, i) => i === 0 || box.y > places[i - 1].y || box.x >= places[i - 1].x) })`
	b.open(s.admin)
	b.waitFor("#findings li")
	is(t, "findings that run left to right", new(fmt.Sprint(evaluate[[]bool](b, runsOn))), "[true true]")
}

func TestDashboardFormKeepsItsValuesAndMarksEveryMistake(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), nil)
	b.expect(`status of 400 .*/api/v1/plans/report$`)
	b.open(s.admin + "/#/runs/new?suite=capacity")
	for field, text := range map[string]string{"configuration": "fp8", "contexts": "1k", "requests": "200"} {
		b.fill("#plan-"+field, text)
	}
	b.do(chromedp.Reload())
	is(t, "after a reload", new(b.values("configuration", "contexts", "requests")), "fp8|1k|200")
	b.click("#suite-context")
	b.waitForText("label[for=plan-requests]", "Prompts at each size")
	is(t, "in another suite", new(b.values("configuration", "contexts", "requests")), "fp8||")
	b.click("#suite-capacity")
	b.waitFor("#plan-concurrency")
	is(t, "back in the first", new(b.values("configuration", "contexts", "requests")), "fp8|1k|200")

	for field, text := range map[string]string{"contexts": "16", "concurrency": "many", "repeat": "0"} {
		b.fill("#plan-"+field, text+kb.Tab)
	}
	b.click("#plan-find_max")
	b.until(`[...document.querySelectorAll("[aria-invalid]")].map(e => e.name).join() === "contexts,concurrency,repeat,find_max"`)
	if said := b.text("#preview"); strings.Contains(said, "--") || strings.Contains(said, "find_max") || !strings.Contains(said, "SLO") {
		t.Errorf("the mistakes are told as %q", said)
	}
}

func TestDashboardKeepsTheReadersPlaceAndFocus(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), pastTraffic())
	const link = `#request-list a[href="#/requests/past0040"]`
	b.open(s.admin + "/#/requests?api=chat")
	b.click(link)
	b.waitFor("#timeline")
	evaluate[any](b, "history.back()")
	b.until(`(e => e === document.activeElement && scrollY > 500 && e.getBoundingClientRect().bottom < innerHeight)(document.querySelector(%s))`, link)

	for range 2 { // the last page has no next
		b.do(chromedp.Focus(chromedp.CSS(`a[rel="next"]`)))
		b.press(kb.Enter)
		b.until(`scrollY === 0 && document.activeElement.matches("#request-list .scroller")`)
	}
	b.do(chromedp.Focus(chromedp.CSS(`.filters a`)))
	b.press(kb.Enter)
	b.until(`!document.querySelector(".filters a") && document.activeElement.matches(".filters *")`)

	b.open(s.admin + "/#/runs/new?suite=capacity")
	b.startFromForm(map[string]string{"contexts": "256", "concurrency": "1", "requests": "100000"})
	b.click("#cancel")
	b.waitForText(".run-status", "interrupted")
	b.waitFor(".page-head :focus")
	b.click("#delete")
	b.waitFor("#keep:focus")
	b.click("h1")
	b.press(kb.Escape)
	b.waitFor("main:has(#message[hidden]) #delete:focus")
}

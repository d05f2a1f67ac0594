package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestDashboardSignsInWithAToken(t *testing.T) {
	const token = "s3cret-Ünï+/="
	s, b := dashboardOn(t, quickEngine(), pastTraffic(), "--admin-token", token)
	b.expect(`status of 401 .*/api/v1/status$`)
	b.open(s.admin + "/#/requests/past0003")
	b.fill("#token", "wrong"+kb.Enter)
	b.waitForText("#refusal", "not this server's token")
	b.fill("#token", token+kb.Enter)
	b.waitForText("h1", "Request past0003")
	b.do(chromedp.Reload())
	b.waitForText("h1", "Request past0003")
	b.click(`nav a[href="#/"]`)
	b.waitForText("#requests .value", "120")
	if slices.ContainsFunc(b.requests(), func(address string) bool { return strings.Contains(address, "s3cret") }) ||
		evaluate[bool](b, `(document.cookie + JSON.stringify(localStorage) + document.documentElement.outerHTML).includes("s3cret")`) {
		t.Error("the token is kept outside the tab's own storage")
	}

	b.click("#sign-out")
	b.waitFor("main > #sign-in:only-child")
	b.do(chromedp.Reload())
	b.fill("#token", token+kb.Enter)
	b.waitForText("#requests .value", "120")

	b.expect(`net::ERR_|status of 401`)
	s.restart(b, "--admin-token", "another")
	b.waitForText("#refusal", "no longer takes the token")
}

// restart kills a server, waits for the page to say so, and starts another on the same admin port and data.
func (s *server) restart(b *browser, args ...string) *server {
	s.t.Helper()
	if err := s.Process.Kill(); err != nil {
		s.t.Fatal(err)
	}
	_ = s.Wait() // it was killed
	b.waitForText("#trouble", "The server is gone")
	upstream := s.Args[slices.Index(s.Args, "--upstream")+1]
	again := prepare(s.t, s.dataDir, append([]string{"--upstream", upstream, "--admin", strings.TrimPrefix(s.admin, "http://")}, args...)...)
	again.start()
	return again
}

func TestDashboardOutlastsItsServer(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), pastTraffic())
	b.open(s.admin)
	b.waitForText("#requests .value", "120")
	b.expect(`net::ERR_`)
	s = s.restart(b)
	newScripted("user", "Hello").send(s)
	b.waitForText("#requests .value", "121")
	b.waitFor("#trouble:empty")

	// This view has nothing to poll for.
	b.open(s.admin + "/#/requests/past0003")
	b.waitFor("#timeline")
	s.restart(b)
	b.waitFor("#trouble:empty")
}

func TestDashboardWorksUnderAPathPrefix(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), pastTraffic())
	front := httptest.NewServer(http.StripPrefix("/gauge", httputil.NewSingleHostReverseProxy(must(url.Parse(s.admin)))))
	t.Cleanup(front.Close)
	b.open(front.URL + "/gauge/")
	b.waitForText("#requests .value", "120")
}

func TestDashboardSaysWhatIsWrongWithAnAddress(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), pastTraffic())
	b.expect(`status of 40[04] `)
	b.open(s.admin)
	for hash, want := range map[string]string{
		"#/nowhere": "no such page", "#/requests/absent%": `"absent%"`, "#/conversations/absent": "No stored request",
		"#/?since=soon": "since", "#/requests?sort=colour": `"colour" is not one of`,
	} {
		evaluate[any](b, "location.hash = %s", hash)
		b.waitForText(".problem", want)
		b.click(".problem a")
		b.waitForText("#requests .value", "120")
	}
}

func TestDashboardRefreshesWithoutDisturbingTheReader(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), pastTraffic())
	b.open(s.admin)
	b.click("#trend-e2e_ms summary")
	b.click("#trend-requests .legend button")
	b.do(chromedp.Focus(chromedp.CSS("#groups td a")))
	evaluate[any](b, `getSelection().selectAllChildren(document.querySelector("#groups h2"))`)
	const state = `[document.activeElement.textContent, String(getSelection()), String(scrollY > 200),
		String(document.querySelector("#trend-e2e_ms details").open), document.querySelector("#trend-requests .legend button").ariaPressed]`
	before := evaluate[[]string](b, state)
	newScripted("user", "Hello").send(s)
	b.waitForText("#requests .value", "121")
	if after := evaluate[[]string](b, state); !slices.Equal(after, before) || !slices.Equal(after[1:], []string{"By model", "true", "true", "false"}) {
		t.Errorf("focus, selection, scroll, details and legend went from %q to %q", before, after)
	}

	b.open(s.admin + "/#/requests")
	b.do(chromedp.Focus(chromedp.CSS("#request-list td a")))
	top := b.text("#request-list td")
	id := s.record(newScripted("user", "Hello").send(s)).ID
	asked := func() int {
		return len(slices.DeleteFunc(b.requests(), func(address string) bool { return !strings.Contains(address, "/requests?") }))
	}
	since := asked()
	await(t, "a whole refresh", func() bool { return asked() >= since+2 })
	is(t, "the row in focus", new(b.text("#request-list td")), top)
	b.do(chromedp.Focus(chromedp.CSS("#sort-e2e_ms")), chromedp.MouseClickXY(1, 1))
	b.waitForText("#request-list tr:first-child td", id[:8])
}

func TestDashboardExplainsFiguresToKeyboardAndTouch(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), pastTraffic()[:12])
	b.open(s.admin)
	b.do(chromedp.Focus(chromedp.CSS("#requests .term")))
	for _, want := range []string{"Time to the first reasoning, text or tool call", "p50 of 7 samples", "p95 needs 20 samples, and there are 7"} {
		b.press(kb.Tab)
		b.waitForText(".tip:not([hidden])", want)
	}
	b.press(kb.Escape)
	b.waitFor(".tip[hidden]")

	b.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch), chromedp.Reload())
	b.waitFor("#decode_tok_s .term")
	b.do(chromedp.Tap(chromedp.CSS("#decode_tok_s .term")))
	b.waitForText(".tip:not([hidden])", "Output tokens after the first")
}

func TestDashboardFitsAPhoneInEitherTheme(t *testing.T) {
	records := pastTraffic()
	long := new(strings.Repeat("long", 50))
	records[0].Model, records[0].Client, records[0].ConversationID = long, long, long
	s, b := dashboardOn(t, quickEngine(), records)
	b.open(s.admin)
	b.waitFor("#trend-ttft_ms canvas")
	b.do(chromedp.EmulateViewport(360, 740))
	b.until(`document.querySelector("#trend-ttft_ms canvas").getBoundingClientRect().right < 360`)
	for view, ready := range map[string]string{"/?model=" + *long: "#groups", "/requests": "#request-list", "/requests/past0000": "#timeline", "/conversations/" + *long: "#turns"} {
		evaluate[any](b, "location.hash = %s", view)
		b.waitFor(ready)
		if over := evaluate[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
			t.Errorf("%s is %d pixels too wide", ready, over)
		}
	}

	b.open(s.admin)
	b.waitFor("#trend-ttft_ms canvas")
	const look = `[getComputedStyle(document.body).backgroundColor, document.querySelector("#curve-in_flight canvas").toDataURL()]`
	first := evaluate[[2]string](b, look)
	b.click("#theme")
	second := evaluate[[2]string](b, look)
	if first[0] == second[0] || first[1] == second[1] {
		t.Errorf("the page went from %s to %s; its chart changed: %v", first[0], second[0], first[1] != second[1])
	}
	b.do(chromedp.Reload())
	b.waitFor("#curve-in_flight canvas")
	is(t, "the page's colour after a reload", new(evaluate[[2]string](b, look)[0]), second[0])
}

// It also shows that the harness notices what it must.
func TestDashboardPolicyIsEnforced(t *testing.T) {
	s, b := dashboardOn(t, quickEngine(), nil)
	b.open(s.admin)
	b.waitFor("#welcome")
	for script, want := range map[string]string{
		`setTimeout(() => document.body.innerHTML = "<b>markup</b>")`: "TrustedHTML",
		`document.body.setAttribute("style", "color: red")`:           "style-src",
		`console.error("planted")`:                                    "planted",
		`setTimeout(() => { throw new Error("thrown") })`:             "thrown",
	} {
		evaluate[any](b, script)
		await(t, want+" to be reported", func() bool {
			b.mu.Lock()
			defer b.mu.Unlock()
			return slices.ContainsFunc(b.problems, func(problem string) bool { return strings.Contains(problem, want) })
		})
	}
	if evaluate[bool](b, `document.querySelector("#welcome") === null || document.body.style.color !== ""`) {
		t.Error("the policy only reports")
	}
	b.expect(`Trusted|style-src`)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.problems = nil
}

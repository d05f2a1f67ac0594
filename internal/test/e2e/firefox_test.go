package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/replay"
)

// firefox is one window of a real Firefox, driven by WebDriver. It resolves no names.
type firefox struct {
	t       *testing.T
	session string
}

func newFirefox(t *testing.T) *firefox {
	dir, port := fromEnvironment(t, "FIREFOX"), freePort()
	driver := exec.Command(filepath.Join(dir, "geckodriver"), "--host", "127.0.0.1", "--port", port, "--websocket-port", "0", "--profile-root", t.TempDir())
	must(0, driver.Start())
	t.Cleanup(func() { _, _ = driver.Process.Kill(), driver.Wait() }) // it ends by the signal
	f := &firefox{t, "http://127.0.0.1:" + port + "/session"}
	await(t, "geckodriver", func() bool {
		res, err := http.Get("http://127.0.0.1:" + port + "/status")
		return err == nil && res.Body.Close() == nil
	})
	var opened struct{ SessionID string }
	f.call(http.MethodPost, "", withJSON(`{"capabilities": {"alwaysMatch": {"acceptInsecureCerts": true, "moz:firefoxOptions": {"binary": %s,
		"args": ["-headless", "-width=1280", "-height=900"], "prefs": {"network.dns.disabled": true, "network.proxy.type": 0}}}}}`,
		[]any{filepath.Join(dir, "FirefoxApp", "firefox")}), &opened)
	f.session += "/" + opened.SessionID
	t.Cleanup(func() { f.call(http.MethodDelete, "", "", nil) })
	return f
}

// call decodes the answer's value into result, unless that is nil.
func (f *firefox) call(method, route, body string, result any) {
	f.t.Helper()
	res := must(http.DefaultClient.Do(must(http.NewRequest(method, f.session+route, bytes.NewBufferString(body)))))
	defer res.Body.Close()
	answer := must(io.ReadAll(res.Body))
	if err := json.Unmarshal(answer, &struct{ Value any }{result}); err != nil || res.StatusCode != http.StatusOK {
		f.t.Fatalf("%s %s: %s", route, body, answer)
	}
}

func (f *firefox) evaluate(expression string, result any) {
	f.t.Helper()
	f.call(http.MethodPost, "/execute/sync", withJSON(`{"script": %s, "args": []}`, []any{"return " + expression}), result)
}

// open loads a page. From then on its exceptions and policy violations are kept.
func (f *firefox) open(address string) {
	f.t.Helper()
	f.call(http.MethodPost, "/url", withJSON(`{"url": %s}`, []any{address}), nil)
	f.evaluate(`["error", "unhandledrejection", "securitypolicyviolation"].forEach(type => addEventListener(type, event =>
		document.body.dataset.problem = event.message ?? event.violatedDirective ?? String(event.reason)))`, nil)
}

func (f *firefox) waitForText(selector, text string) {
	f.t.Helper()
	for deadline := time.Now().Add(browserPatience); ; time.Sleep(25 * time.Millisecond) {
		var page struct {
			Found         bool
			Problem, Text string
		}
		f.evaluate(withJSON(`{found: [...document.querySelectorAll(%s)].some(e => e.textContent.includes(%s)),
			problem: document.body.dataset.problem, text: document.body.innerText}`, []any{selector, text}), &page)
		if page.Problem != "" || time.Now().After(deadline) {
			f.t.Fatalf("waiting for %q in %s: %s; the page says:\n%s", text, selector, page.Problem, page.Text)
		} else if page.Found {
			return
		}
	}
}

// act clicks the first match or types into it.
func (f *firefox) act(selector, action, body string) {
	f.t.Helper()
	f.waitForText(selector, "")
	var element map[string]string
	f.call(http.MethodPost, "/element", withJSON(`{"using": "css selector", "value": %s}`, []any{selector}), &element)
	f.call(http.MethodPost, "/element/"+element["element-6066-11e4-a52e-4f735466cecf"]+"/"+action, body, nil)
}

func (f *firefox) click(selector string) { f.t.Helper(); f.act(selector, "click", "{}") }

func (f *firefox) fill(selector, text string) {
	f.t.Helper()
	f.act(selector, "value", withJSON(`{"text": %s}`, []any{text}))
}

// behindTLS is a proxy that ends TLS and forwards under a path, as nginx would.
func behindTLS(t *testing.T, admin string) string {
	front := httptest.NewTLSServer(http.StripPrefix("/gauge", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(admin)))
		r.SetXForwarded()
	}}))
	t.Cleanup(front.Close)
	return front.URL + "/gauge/"
}

func TestTheMainPagesInFirefoxBehindATLSProxy(t *testing.T) {
	records := append(pastTraffic(), breaksOf("agent")...)
	records[120].ConversationID = new("task")
	s := serverOn(t, quickEngine(), records, "--admin-token", "s3cret")
	front := behindTLS(t, s.admin)
	f := newFirefox(t)
	f.open(front)
	f.fill("#token", "s3cret\uE007")
	f.waitForText("#requests .value", "121")
	f.waitForText("#trend-ttft_ms canvas", "")
	f.click(`#findings a[href*="finding="]`)
	f.waitForText("#finding", "Evidence")
	f.click(`nav a[href="#/requests"]`)
	f.waitForText(".pager", "1 to 50")
	f.click(`#request-list a[href="#/requests/broke000"]`)
	f.waitForText("#explanation", "tools")
	f.click("#to-conversation")
	f.waitForText("#breaks .value", "1")
	f.click(`nav a[href="#/forecast"]`)
	f.waitForText("main .card h2", "")

	f.click(`nav a[href="#/runs"]`)
	f.click("#new-run")
	f.fill("#plan-contexts", "256,512")
	f.fill("#plan-output_tokens", "4")
	for _, next := range []string{"#again", "#to-comparison"} {
		f.click("#start")
		f.waitForText(".run-status", string(replay.StatusCompleted))
		f.waitForText("sg-chart canvas", "")
		f.click(next)
	}
	f.waitForText("#speed-0", "512 cached")
	f.click("#sign-out")
	f.waitForText("#sign-in", "token")
}

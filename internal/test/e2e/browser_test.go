package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

const browserPatience = time.Minute

// browser is one tab of a real Chromium. It fails its test on any console error or
// warning, exception, policy violation, or request to an origin that the test did not open.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu        sync.Mutex
	origins   []string
	requested []string
	problems  []string
	expected  []*regexp.Regexp
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil || os.Getenv("STREAMGAUGE_TEST_CHROMIUM") != "" {
		program = fromEnvironment(t, "CHROMIUM")
	}
	// chromedp adds --no-sandbox by itself, and only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(t.Context(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	b := &browser{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		stop()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, problem := range b.problems {
			t.Errorf("in the browser: %s", problem)
		}
	})
	if err := chromedp.Listen(ctx, b.observe); err != nil {
		t.Fatalf("start %s: %v", program, err)
	}
	return b
}

func (b *browser) observe(event any) {
	if b.t.Context().Err() != nil {
		return // the test is over, and its server is being stopped
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	var problem string
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requested = append(b.requested, e.Request.URL)
		if !strings.HasPrefix(e.Request.URL, "data:") && !slices.Contains(b.origins, originOf(e.Request.URL)) {
			problem = "a request to " + e.Request.URL
		}
	case *runtime.EventExceptionThrown:
		problem = string(must(json.Marshal(e.ExceptionDetails)))
	case *runtime.EventConsoleAPICalled:
		if slices.Contains([]string{"error", "warning", "assert"}, string(e.Type)) {
			problem = string(must(json.Marshal(e.Args)))
		}
	case *cdplog.EventEntryAdded: // failed requests and policy violations
		if e.Entry.Level == "error" || e.Entry.Level == "warning" {
			problem = e.Entry.Text + " " + e.Entry.URL
		}
	}
	if problem != "" && !slices.ContainsFunc(b.expected, func(r *regexp.Regexp) bool { return r.MatchString(problem) }) {
		b.problems = append(b.problems, problem)
	}
}

func originOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return parsed.Scheme + "://" + parsed.Host
}

// expect allows a console message from now on. Chromium logs every response that is not a success.
func (b *browser) expect(pattern string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, regexp.MustCompile(pattern))
}

// requests returns every URL that the tab has asked for.
func (b *browser) requests() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requested)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, browserPatience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// open loads an http or file URL afresh.
func (b *browser) open(address string) {
	b.t.Helper()
	b.mu.Lock()
	b.origins = append(b.origins, originOf(address))
	b.mu.Unlock()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
}

// evaluate returns the value of a JavaScript expression. Arguments replace each %s, as JSON.
func evaluate[T any](b *browser, expression string, args ...any) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, browserPatience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](withJSON(expression, args), chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", withJSON(expression, args), err)
	}
	return value
}

func withJSON(expression string, args []any) string {
	if len(args) == 0 {
		return expression
	}
	encoded := make([]any, len(args))
	for i, arg := range args {
		encoded[i] = must(json.Marshal(arg))
	}
	return fmt.Sprintf(expression, encoded...)
}

// until waits for a JavaScript expression to be truthy. Arguments are as for [evaluate].
func (b *browser) until(expression string, args ...any) {
	b.t.Helper()
	for deadline := time.Now().Add(browserPatience); !evaluate[bool](b, "Boolean("+expression+")", args...); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s; the page says:\n%s", withJSON(expression, args), evaluate[string](b, "document.body.innerText"))
		}
	}
}

// waitFor waits until an element matches the selector.
func (b *browser) waitFor(selector string) {
	b.t.Helper()
	b.until("document.querySelector(%s)", selector)
}

// waitForText waits until an element that matches the selector holds the text.
func (b *browser) waitForText(selector, text string) {
	b.t.Helper()
	b.until("[...document.querySelectorAll(%s)].some(e => e.textContent.includes(%s))", selector, text)
}

// texts waits for a match, and returns the text of each.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	b.waitFor(selector)
	return evaluate[[]string](b, "[...document.querySelectorAll(%s)].map(e => e.textContent)", selector)
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return b.texts(selector)[0]
}

// rows returns the rows of the first table within the selector, each cell under its column's title.
func (b *browser) rows(selector string) []map[string]string {
	b.t.Helper()
	b.waitFor(selector + " table")
	return evaluate[[]map[string]string](b, `(table => [...table.tBodies[0].rows].map(row => Object.fromEntries(
		[...row.cells].map((cell, i) => [table.tHead.rows[0].cells[i].textContent, cell.textContent]))))(document.querySelector(%s))`, selector+" table")
}

// click presses the mouse on the first match, once nothing covers it.
func (b *browser) click(selector string) {
	b.t.Helper()
	const middle = `(e => { e?.scrollIntoView({block: "center", inline: "center"}); const box = e?.getClientRects()[0];
		const at = box && [box.x + box.width / 2, box.y + box.height / 2];
		return at && e.contains(document.elementFromPoint(...at)) ? at : null })(document.querySelector(%s))`
	b.until(middle, selector)
	at := evaluate[[2]float64](b, middle, selector)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// press sends keys to whatever has the focus.
func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// fill types over what a field holds.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.click(selector)
	evaluate[any](b, "document.querySelector(%s).select()", selector)
	b.press("\b" + text)
}

// choose picks an option of a select by its value, since headless Chromium has no menu to click in.
func (b *browser) choose(selector, value string) {
	b.t.Helper()
	b.until("[...document.querySelector(%s)?.options ?? []].some(option => option.value === %s)", selector, value)
	evaluate[any](b, `(select => { select.focus(); select.value = %s;
		for (const type of ["input", "change"]) select.dispatchEvent(new Event(type, {bubbles: true})) })(document.querySelector(%s))`, value, selector)
}

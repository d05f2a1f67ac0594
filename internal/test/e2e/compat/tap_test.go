package compat

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// An exchange is a POST as the engine saw it, and what the engine answered.
type exchange struct {
	uri     string
	headers http.Header
	body    []byte

	status      int
	contentType string
	reply       bytes.Buffer
}

// A tap stands before the engine and keeps every exchange.
type tap struct {
	*httptest.Server
	mu        sync.Mutex
	exchanges []*exchange
}

func newTap(t *testing.T, engineURL string) *tap {
	p := &tap{}
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		relay := httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(must(url.Parse(engineURL))) },
			Transport: transport,
			ErrorLog:  log.New(io.Discard, "", 0),
		}
		// The proxy's own questions to the engine have no key.
		if r.Method == http.MethodPost && r.Header.Get("Authorization")+r.Header.Get("X-Api-Key") != "" {
			relay.ModifyResponse = p.keep(r).keepReply
		}
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *tap) keep(r *http.Request) *exchange {
	e := readRequest(r)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exchanges = append(p.exchanges, e)
	return e
}

// finish waits for the exchanges to end, and returns them in the order in which they began.
func (p *tap) finish() []*exchange {
	p.Close()
	return p.exchanges
}

func readRequest(r *http.Request) *exchange {
	e := &exchange{uri: r.RequestURI, headers: r.Header.Clone(), body: must(io.ReadAll(r.Body))}
	r.Body = io.NopCloser(bytes.NewReader(e.body))
	return e
}

func (e *exchange) keepReply(res *http.Response) error {
	e.status, e.contentType = res.StatusCode, res.Header.Get("Content-Type")
	res.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(res.Body, &e.reply), res.Body}
	return nil
}

// chatTokens reads the engine's own counts from a streamed chat completion. They are 0 if it gave none.
func (e *exchange) chatTokens() (counts tokens) {
	for line := range strings.Lines(e.reply.String()) {
		event := gjson.Parse(strings.TrimPrefix(line, "data:"))
		count := func(path string) int { return int(event.Get(path).Int()) }
		switch {
		case event.Get("usage").IsObject():
			counts.Prompt, counts.Output = count("usage.prompt_tokens"), count("usage.completion_tokens")
			counts.Cached = count("usage.prompt_tokens_details.cached_tokens")
		case event.Get("timings").IsObject():
			counts.Cached, counts.Output = count("timings.cache_n"), count("timings.predicted_n")
			counts.Prompt = counts.Cached + count("timings.prompt_n")
		}
	}
	return counts
}

// volatile matches what a client makes up afresh in each session: ids, dates and clock readings.
var volatile = regexp.MustCompile(
	`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64}|ses_\w+|\b\d{10}(\d{3}|\.\d+)?\b` +
		`|\d{4}-\d\d-\d\d|\w{3} \w{3} \d\d \d{4}`)

// request is the request without what may differ between two sessions, or is meant for the proxy or one hop.
func (e *exchange) request() string {
	text := e.uri + "\n"
	for _, name := range slices.Sorted(maps.Keys(e.headers)) {
		if name != "Connection" && name != "Content-Length" && !strings.HasPrefix(name, "X-Streamgauge-") {
			text += name + ": " + strings.Join(e.headers[name], ", ") + "\n"
		}
	}
	var body any // decoded to sort its keys, some of which Codex writes in random order
	if err := json.Unmarshal(e.body, &body); err != nil {
		return text + string(e.body)
	}
	return volatile.ReplaceAllString(text+string(must(json.MarshalIndent(body, "", ""))), "*")
}

// playBack stands in for the engine of an earlier session: it expects the same requests, and gives the same replies.
// A real engine would not: even at temperature 0, its words depend on what it has cached.
func playBack(t *testing.T, exchanges []*exchange) (url string) {
	var mu sync.Mutex
	left := slices.Clone(exchanges)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		request := readRequest(r).request()
		mu.Lock()
		defer mu.Unlock()
		at := slices.IndexFunc(left, func(e *exchange) bool { return e.request() == request })
		if at < 0 {
			t.Errorf("without the proxy, the client sent another request: %s", firstDifference(request, left))
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", left[at].contentType)
		w.WriteHeader(left[at].status)
		_, _ = w.Write(left[at].reply.Bytes()) // a client that misses it prints something else
		left = slices.Delete(left, at, at+1)
	}))
	t.Cleanup(func() {
		server.Close()
		if len(left) > 0 {
			t.Errorf("without the proxy, the client sent %d fewer requests", len(left))
		}
	})
	return server.URL
}

func firstDifference(request string, expected []*exchange) string {
	if len(expected) == 0 {
		return "one more"
	}
	got, want := strings.Split(request, "\n"), strings.Split(expected[0].request(), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return got[i] + "\nin place of " + want[i]
		}
	}
	return "one of another length"
}

func TestSessionsMayDifferOnlyInIdsDatesAndKeyOrder(t *testing.T) {
	const id, otherID = "01a2b5fb-3e92-7dd1-96e2-156de6dde858", "11c6722f-33ac-43e8-a44d-f2f6faa69054"
	request := func(body string, headers http.Header) string {
		return (&exchange{uri: "/v1/responses", headers: headers, body: []byte(body)}).request()
	}
	const body = `{"input":"It is 2026-12-27","n":1}`
	first := request(body, http.Header{"Session-Id": {id}})
	if again := request(`{"n":1,"input":"It is 2026-12-28"}`, http.Header{"Session-Id": {otherID}}); again != first {
		t.Errorf("%s\ndiffers from\n%s", again, first)
	}
	for _, changed := range []string{
		request(strings.Replace(body, `"n":1`, `"n":2`, 1), http.Header{"Session-Id": {id}}),
		request(body, http.Header{"Session-Id": {id}, "X-Forwarded-For": {"127.0.0.1"}}),
		request(body, nil),
	} {
		if changed == first {
			t.Errorf("a change went unnoticed in\n%s", changed)
		}
	}
}

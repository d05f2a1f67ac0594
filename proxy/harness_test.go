package proxy_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/internal/transport/direct"
	"github.com/streamgauge/streamgauge/internal/transport/socket"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

const (
	chatPath = "/v1/chat/completions"
	idHeader = "X-Streamgauge-Id"

	messages   = `"messages":[{"role":"user","content":"hello"}]`
	wholeChat  = `{` + messages + `}`
	streamChat = `{"stream":true,` + messages + `}`
	usageChat  = `{"stream":true,"stream_options":{"include_usage":true},` + messages + `}`

	tokenEvent  = `data: {"choices":[{"index":0,"delta":{"content":"word"}}]}` + "\n\n"
	finishEvent = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	usageEvent  = `data: {"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}` + "\n\n"
	doneEvent   = "data: [DONE]\n\n"
	shortStream = tokenEvent + finishEvent + doneEvent
)

// takesDirectPath says which of the relay's two paths the rigs take.
var takesDirectPath bool

// TestMain runs every test on each path. Fuzzing and benchmarks take the direct one.
func TestMain(m *testing.M) {
	gin.SetMode(gin.ReleaseMode)
	flag.Parse()
	once := flag.Lookup("test.fuzz").Value.String() != "" || flag.Lookup("test.bench").Value.String() != ""
	if !once && m.Run() != 0 {
		fmt.Println("That was on the portable path.")
		os.Exit(1)
	}
	takesDirectPath = true
	os.Exit(m.Run())
}

// bubble runs a subtest on a fake clock.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// rig is a client, a proxy and its engines.
type rig struct {
	t       *testing.T
	proxy   *proxy.Proxy
	url     string
	client  *http.Client
	connect func(ctx context.Context, network, address string) (net.Conn, error) // to the proxy
	records chan meter.Record

	dials, connections atomic.Int64 // to engines: ever made, and still open
	engines            sync.Map     // *pipenet.Server by host
}

func newRig(t *testing.T, config proxy.Config) *rig {
	t.Helper()
	r := &rig{t: t, records: make(chan meter.Record, 256)}
	if config.OnRecord == nil {
		config.OnRecord = func(record meter.Record) { r.records <- record }
	}
	if config.Dial == nil {
		config.Dial = r.dial
	}
	var err error
	r.proxy, err = proxy.New(config)
	check(t, err)
	r.proxy.SetDirect(takesDirectPath)
	t.Cleanup(r.proxy.Close)
	return r
}

// start joins everything by pipes, inside a bubble. The engines are on the
// hosts a.test, b.test and so on, and by default are the upstreams a, b and so on.
func start(t *testing.T, config proxy.Config, engines ...http.Handler) *rig {
	t.Helper()
	t.Cleanup(func() { time.Sleep(time.Minute) }) // net/http lingers over some closed connections
	for i := len(config.Upstreams); i < len(engines); i++ {
		name := string(rune('a' + i))
		config.Upstreams = append(config.Upstreams, proxy.Upstream{Name: name, URL: name + ".test:8000"})
	}
	r := newRig(t, config)
	for i, engine := range engines {
		r.startEngine(string(rune('a'+i)), engine)
	}
	r.listen(r.offering(r.proxy))
	return r
}

// offering lets a handler's streams be taken over, and serves the connections that they hand back.
func (r *rig) offering(h http.Handler) http.Handler {
	returns := direct.NewReturns(r.t.Context(), &net.TCPAddr{}, time.Hour)
	offered := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		h.ServeHTTP(w, req.WithContext(returns.Offer(req.Context())))
	})
	server := &http.Server{Handler: offered, ErrorLog: log.New(failOnWrite{r.t}, "", 0)}
	go func() { _ = server.Serve(returns) }() // it ends when it is closed
	r.t.Cleanup(func() { _, _ = server.Close(), returns.Close() })
	return offered
}

// listen points the client at a new server for h.
func (r *rig) listen(h http.Handler) {
	front := pipenet.Serve(h)
	r.t.Cleanup(front.Close)
	r.url, r.client, r.connect = "http://proxy.test", front.Client(), front.Dial
	r.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
}

// startOnLoopback uses real sockets and the real clock, so wait for a record by
// receiving from records. Anything that the server logs fails the test.
func startOnLoopback(t *testing.T, config proxy.Config) *rig {
	t.Helper()
	var dialer net.Dialer
	if config.Dial == nil {
		config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			return socket.WithStamps(conn), err
		}
	}
	r := newRig(t, config)
	front := httptest.NewUnstartedServer(r.offering(r.proxy))
	front.Config.ErrorLog = log.New(failOnWrite{t}, "", 0)
	front.Start()
	t.Cleanup(front.Close)
	r.url, r.client, r.connect = front.URL, front.Client(), dialer.DialContext
	return r
}

type failOnWrite struct{ t *testing.T }

func (f failOnWrite) Write(p []byte) (int, error) {
	f.t.Errorf("the server logged: %s", p)
	return len(p), nil
}

func (r *rig) startEngine(name string, engine http.Handler) {
	server := pipenet.Serve(engine)
	r.t.Cleanup(server.Close)
	r.engines.Store(name+".test", server)
}

func (r *rig) stopEngine(name string) {
	server, _ := r.engines.Load(name + ".test")
	server.(*pipenet.Server).Close()
	synctest.Wait()
}

func (r *rig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, _ := strings.Cut(address, ":")
	server, ok := r.engines.Load(host)
	if !ok {
		return nil, &net.OpError{Op: "dial", Net: network, Err: net.UnknownNetworkError(host)}
	}
	conn, err := server.(*pipenet.Server).Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	r.dials.Add(1)
	r.connections.Add(1)
	return countedConn{conn, sync.OnceFunc(func() { r.connections.Add(-1) })}, nil
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

// request builds a request to the proxy. Headers are names and values in turn.
func (r *rig) request(method, path, body string, headers ...string) *http.Request {
	r.t.Helper()
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	check(r.t, err)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	return req
}

// slowPost builds a request whose body takes a minute to arrive.
func (r *rig) slowPost(path, body string) *http.Request {
	arriving, upload := io.Pipe()
	go func() {
		fmt.Fprint(upload, body[:1])
		time.Sleep(time.Minute)
		fmt.Fprint(upload, body[1:])
		upload.CloseWithError(io.EOF)
	}()
	req := r.request(http.MethodPost, path, "")
	req.Body, req.ContentLength, req.GetBody = arriving, -1, nil
	return req
}

// openStream returns as soon as the headers have come.
func (r *rig) openStream() *http.Response {
	r.t.Helper()
	res, err := r.client.Do(r.request(http.MethodPost, chatPath, streamChat))
	check(r.t, err)
	r.t.Cleanup(func() { res.Body.Close() })
	return res
}

// reply is as much of a response as arrived, and the error that ended it.
type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

func readReply(res *http.Response, err error) reply {
	if err != nil {
		return reply{err: err}
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return reply{res.StatusCode, res.Header, string(body), err}
}

func (r *rig) do(req *http.Request) reply { return readReply(r.client.Do(req)) }

func (r *rig) get(path string, headers ...string) reply {
	return r.do(r.request(http.MethodGet, path, "", headers...))
}

func (r *rig) post(path, body string, headers ...string) reply {
	return r.do(r.request(http.MethodPost, path, body, headers...))
}

// chat makes a request and returns its record too.
func (r *rig) chat(body string, headers ...string) (reply, meter.Record) {
	r.t.Helper()
	return r.post(chatPath, body, headers...), r.record()
}

// rawConn returns a function that sends bytes as they are, always on the same
// connection, and reads one response.
func (r *rig) rawConn() func(string) reply {
	r.t.Helper()
	conn, err := r.connect(r.t.Context(), "tcp", strings.TrimPrefix(r.url, "http://"))
	check(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	responses := bufio.NewReader(conn)
	return func(request string) reply {
		if _, err := io.WriteString(conn, request); err != nil {
			return reply{err: err}
		}
		return readReply(http.ReadResponse(responses, nil))
	}
}

// takeRecords lets the bubble settle, and requires that n records have come.
func (r *rig) takeRecords(n int) []meter.Record {
	r.t.Helper()
	synctest.Wait()
	if len(r.records) != n {
		r.t.Fatalf("got %d records, want %d", len(r.records), n)
	}
	records := make([]meter.Record, n)
	for i := range records {
		records[i] = <-r.records
	}
	return records
}

func (r *rig) record() meter.Record {
	r.t.Helper()
	return r.takeRecords(1)[0]
}

func simulated(t *testing.T, config sim.Config) *sim.Engine {
	t.Helper()
	engine, err := sim.New(config)
	check(t, err)
	return engine
}

// withoutProxy asks a fresh engine without the proxy.
func withoutProxy(t *testing.T, config sim.Config, body string) reply {
	t.Helper()
	engine := pipenet.Serve(simulated(t, config))
	defer engine.Close()
	return readReply(engine.Client().Post("http://a.test"+chatPath, "application/json", strings.NewReader(body)))
}

func isDiscovery(r *http.Request) bool {
	return r.Method == http.MethodGet && r.UserAgent() == "streamgauge"
}

// scripted is an engine that says it is vLLM, and leaves all else to handle.
func scripted(handle http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isDiscovery(r) {
			fmt.Fprint(w, `{"data":[{"id":"scripted","owned_by":"vllm"}]}`)
			return
		}
		handle(w, r)
	})
}

// streaming is an engine that sends each piece in a write of its own.
func streaming(pieces ...string) http.Handler {
	return scripted(func(w http.ResponseWriter, r *http.Request) {
		beginStream(w, r)
		emit(w, pieces...)
	})
}

// beginStream reads the body first, since only then does net/http notice a departure.
func beginStream(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	emit(w, "")
}

func emit(w http.ResponseWriter, pieces ...string) {
	for _, piece := range pieces {
		fmt.Fprint(w, piece)
		w.(http.Flusher).Flush()
	}
}

func split(s string, size int) []string {
	var pieces []string
	for ; len(s) > size; s = s[size:] {
		pieces = append(pieces, s[:size])
	}
	return append(pieces, s)
}

// spy notes the requests that reach an engine, apart from the proxy's discovery.
type spy struct {
	engine http.Handler
	seen   chan seenRequest
}

type seenRequest struct {
	*http.Request
	body string
}

func spyOn(engine http.Handler) spy { return spy{engine, make(chan seenRequest, 256)} }

func (s spy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !isDiscovery(r) {
		body, _ := io.ReadAll(r.Body) // a short body fails the comparison
		s.seen <- seenRequest{r.Clone(r.Context()), string(body)}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
	}
	s.engine.ServeHTTP(w, r)
}

// only requires that one request has come since the last call, and returns it.
func (s spy) only(t *testing.T) seenRequest {
	t.Helper()
	if len(s.seen) != 1 {
		t.Fatalf("the engine got %d requests, want 1", len(s.seen))
	}
	return <-s.seen
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// equal compares what pointers point to.
func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %s\nwant %s", what, show(got), show(want))
	}
}

func show(v any) string {
	text, err := json.Marshal(v)
	if _, isError := v.(error); isError || err != nil {
		return fmt.Sprint(v)
	}
	return fmt.Sprintf("%.600s (%d bytes)", text, len(text))
}

// wantWhole requires a 200 that ended cleanly with this body.
func (got reply) wantWhole(t *testing.T, body string) {
	t.Helper()
	check(t, got.err)
	equal(t, "status", got.status, http.StatusOK)
	equal(t, "body", got.body, body)
}

// wantRefusal requires an error in OpenAI's shape whose message has each phrase.
func (got reply) wantRefusal(t *testing.T, status int, code string, phrases ...string) {
	t.Helper()
	check(t, got.err)
	equal(t, "status", got.status, status)
	var body struct {
		Error struct{ Message, Code string }
	}
	check(t, json.Unmarshal([]byte(got.body), &body))
	equal(t, "error code", body.Error.Code, code)
	for _, phrase := range phrases {
		if !strings.Contains(body.Error.Message, phrase) {
			t.Errorf("the message %q lacks %q", body.Error.Message, phrase)
		}
	}
}

func wantOutcome(t *testing.T, record meter.Record, outcome meter.Outcome, class meter.ErrorClass) {
	t.Helper()
	equal(t, "outcome", record.Outcome, outcome)
	if class != "" || record.ErrorClass != nil {
		equal(t, "error_class", record.ErrorClass, &class)
	}
}

func wantOK(t *testing.T, record meter.Record) {
	t.Helper()
	wantOutcome(t, record, meter.OutcomeOK, "")
}

func warned(record meter.Record, code string) bool {
	return slices.ContainsFunc(record.Warnings, func(w meter.Warning) bool { return w.Code == code })
}

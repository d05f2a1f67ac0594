package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// An awkward exchange is what a client and an engine do, down to their writes.
type awkward struct {
	body string
	// writes are the engine's. It makes them before it reads the body, if early.
	writes []string
	early  bool
	// then is how the engine leaves the connection: "keep", "close" or "half-close".
	then string
	// client is "prompt", "slow", "pipelining" or "half-closing".
	client string
	// afterBody is what the client sends after its request, unasked.
	afterBody string
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// cutUp splits a text at random, into pieces of about a size.
func cutUp(random *rand.Rand, text string, size int) (pieces []string) {
	for text != "" {
		n := min(1+random.IntN(2*size), len(text))
		pieces, text = append(pieces, text[:n]), text[n:]
	}
	return pieces
}

func awkwardExchange(seed uint64) awkward {
	random := rand.New(rand.NewPCG(seed, 0))
	a := awkward{
		body:   pick(random, streamChat, usageChat, strings.Replace(streamChat, "hello", strings.Repeat("a", 300_000), 1)),
		early:  random.IntN(6) == 0,
		then:   pick(random, "keep", "keep", "close", "half-close"),
		client: pick(random, "prompt", "prompt", "slow", "pipelining", "half-closing"),
	}
	if a.client != "half-closing" { // net/http would not see that one leave
		a.afterBody = pick(random, "", "", "\r\n")
	}
	large := strings.Replace(tokenEvent, "word", strings.Repeat("x", 100_000), 1)
	events := strings.Repeat(tokenEvent, 1+random.IntN(30)) + pick(random, "", "", large) + finishEvent + usageEvent + doneEvent
	wire := pick(random, "", "", "HTTP/1.1 100 Continue\r\n\r\n", "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n") +
		pick(random, "HTTP/1.1 200 OK", "HTTP/1.1 200 OK", "HTTP/1.1 200 OK", "HTTP/1.1 413 Too Large") +
		"\r\nDate: today\r\nContent-Type: text/event-stream\r\nX-Twice: 1\r\nX-Twice: 2\r\nKeep-Alive: timeout=5\r\n"
	switch framing := pick(random, "chunks", "chunks", "chunks", "cut", "malformed", "length", "none"); {
	case a.client == "half-closing":
		wire, a.then = wire+"Transfer-Encoding: chunked\r\n\r\n"+chunked(random, tokenEvent), "keep"
	case framing == "length":
		wire += fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(events), events)
	case framing == "none":
		wire, a.then = wire+"\r\n"+events, pick(random, "close", "half-close")
	case framing == "chunks":
		wire += pick(random, "", "Trailer: X-Cost\r\n") + "Transfer-Encoding: chunked\r\n\r\n" + chunked(random, events) +
			pick(random, "0\r\n\r\n", "0;last\r\nX-Cost: 3\r\n\r\n", "00\r\nX-Cost: 3\r\nX-Unannounced: 4\r\n\r\n")
	default:
		// A connection that is closed with bytes unread is reset, which may cost the client any part of its answer.
		a.client, a.afterBody = pick(random, "prompt", "slow"), ""
		chunks := chunked(random, events[:1+random.IntN(len(events))])
		wire += "Transfer-Encoding: chunked\r\n\r\n" + chunks
		if framing == "cut" {
			wire, a.then = wire[:len(wire)-random.IntN(3)], pick(random, "close", "half-close")
		} else {
			wire += pick(random, "zz\r\n", "5\nhello\r\n", "-1\r\n")
		}
	}
	a.writes = cutUp(random, wire, len(wire)/pick(random, 1, 3, 40)+1)
	return a
}

func chunked(random *rand.Rand, body string) (wire string) {
	for _, piece := range cutUp(random, body, len(body)/pick(random, 1, 5, 50)+1) {
		wire += fmt.Sprintf(pick(random, "%x", "%X", "00%x", "%x;a=\"b\"", "%x "), len(piece)) + "\r\n" + piece + "\r\n"
	}
	return wire
}

// awkwardEngine plays the exchange whose seed a request names.
type awkwardEngine struct {
	// got has each request as it came, and left hears when the engine is done with one.
	got  sync.Map
	left chan struct{}
}

func (e *awkwardEngine) serve(conn *net.TCPConn) {
	defer func() { _ = conn.Close() }()
	for requests := bufio.NewReader(conn); ; {
		req, err := http.ReadRequest(requests)
		if err != nil {
			return
		}
		if req.Method == http.MethodGet {
			const models = `{"data":[{"id":"scripted","owned_by":"vllm"}]}`
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(models), models)
			continue
		}
		if !e.play(conn, req) {
			return
		}
	}
}

func (e *awkwardEngine) play(conn *net.TCPConn, req *http.Request) (keep bool) {
	defer func() { e.left <- struct{}{} }()
	seed, _ := strconv.ParseUint(req.Header.Get("X-Seed"), 10, 64)
	a := awkwardExchange(seed)
	var body []byte
	if !a.early {
		body, _ = io.ReadAll(req.Body) // the comparison shows a short one
	}
	e.got.Store(seed, fmt.Sprint(req.RequestURI, req.Header, req.Close, len(body)))
	for _, piece := range a.writes {
		fmt.Fprint(conn, piece)
		time.Sleep(100 * time.Microsecond) // so that most come in reads of their own
	}
	_, err := io.Copy(io.Discard, req.Body)
	switch a.then {
	case "half-close":
		_ = conn.CloseWrite()
	case "close":
		_ = conn.Close() // before the next exchange, which then finds a dead connection in the pool
	}
	return err == nil
}

// outcome is all that anyone can tell of an exchange, apart from times.
type outcome struct {
	Request, Body, Err string
	Status             int
	Header, Trailer    http.Header
	Next               string // the answer to the client's next request on its connection
	Record             string
}

func (a awkward) run(r *rig, engine *awkwardEngine, seed uint64) (o outcome) {
	conn, err := r.connect(r.t.Context(), "tcp", strings.TrimPrefix(r.url, "http://"))
	check(r.t, err)
	defer func() { _ = conn.Close() }()
	const next = "GET /v1/models HTTP/1.1\r\nHost: proxy.test\r\n\r\n"
	request := fmt.Sprintf("POST %s?a=%%2F HTTP/1.1\r\nHost: proxy.test\r\nX-Seed: %d\r\nContent-Length: %d\r\n\r\n%s", chatPath, seed, len(a.body), a.body)
	request += a.afterBody
	if a.client == "pipelining" {
		request += next
	}
	fmt.Fprint(conn, request)
	responses := bufio.NewReader(conn)
	res, err := http.ReadResponse(responses, nil)
	check(r.t, err)
	defer res.Body.Close()
	var body []byte
	switch a.client {
	case "slow":
		time.Sleep(20 * time.Millisecond)
	case "half-closing":
		body = make([]byte, len(tokenEvent))
		_, err = io.ReadFull(res.Body, body)
		check(r.t, err)
		check(r.t, conn.(*net.TCPConn).CloseWrite())
	}
	rest, err := io.ReadAll(res.Body)
	o = outcome{Body: string(body) + string(rest), Err: fmt.Sprint(err != nil), Status: res.StatusCode, Header: without(res.Header, idHeader), Trailer: res.Trailer}
	o.Record = timeless(<-r.records)
	<-engine.left
	if err == nil {
		if a.client != "pipelining" {
			fmt.Fprint(conn, next)
		}
		o.Next = readReply(http.ReadResponse(responses, nil)).body
	}
	got, _ := engine.got.Load(seed)
	o.Request = got.(string)
	return o
}

func timeless(r meter.Record) string {
	var warnings []string
	for _, w := range r.Warnings {
		if w.Code != "pace_hidden" && w.Code != "proxy_starved" && w.Code != "slow_reader" {
			warnings = append(warnings, w.Code)
		}
	}
	return jsonOf([]any{
		r.Outcome, r.ErrorClass, r.Status, r.FinishReason, r.Stream, r.InFlight, r.ResponseBytes, r.ContentChunks,
		r.VisibleCharacters, r.PromptTokens, r.OutputTokens, r.TimeToFirstOutputMS != nil, warnings,
	})
}

func TestBothPathsGiveTheSameBytesAndTheSameRecords(t *testing.T) {
	if !takesDirectPath {
		t.Skip("it takes both paths in the other round")
	}
	const exchanges = 200
	var outcomes [2][exchanges]outcome
	for path, direct := range []bool{false, true} {
		engine := &awkwardEngine{left: make(chan struct{}, 1)}
		listener := httptest.NewUnstartedServer(nil).Listener
		defer func() { _ = listener.Close() }()
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go engine.serve(conn.(*net.TCPConn))
			}
		}()
		r := startOnLoopback(t, proxy.Config{Upstreams: []proxy.Upstream{{Name: "a", URL: listener.Addr().String()}}, AskUsage: true})
		r.proxy.SetDirect(direct)
		for seed := range uint64(exchanges) {
			r.proxy.Learn(t.Context()) // a broken exchange makes it doubt what the engine is
			outcomes[path][seed] = awkwardExchange(seed).run(r, engine, seed)
		}
	}
	kinds := map[string]bool{}
	for seed, portable := range outcomes[0] {
		direct := outcomes[1][seed]
		equal(t, fmt.Sprint("the body of seed ", seed), direct.Body, portable.Body)
		direct.Body, portable.Body = "", ""
		equal(t, fmt.Sprint("seed ", seed), direct, portable)
		kinds[strings.Split(portable.Record, ",")[0]] = true
	}
	if len(kinds) < 4 {
		t.Errorf("the outcomes are only %v", kinds)
	}
}

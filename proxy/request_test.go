package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/coder/websocket"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

func TestRequestBytesAreForwardedExactly(t *testing.T) {
	for name, body := range map[string]string{
		"key order and spelling": " {\"tools\":[{\"z\":1.0,\"a\":1e3,\"z\":\"\\u00e9<é>\"}],\n\t\"stream\" : true}\r\n",
		"not JSON":               "\x00\xff{{",
		"empty":                  "",
	} {
		for framing, length := range map[string]int64{"with a length": int64(len(body)), "chunked": -1} {
			bubble(t, name+"/"+framing, func(t *testing.T) {
				engine := spyOn(streaming(shortStream))
				r := start(t, proxy.Config{}, engine)
				req := r.request(http.MethodPost, chatPath, body)
				req.ContentLength = length
				r.do(req).wantWhole(t, shortStream)
				equal(t, "body", engine.only(t).body, body)
				wantOK(t, r.record())
			})
		}
	}
}

func TestPathsAndQueriesAreUntouched(t *testing.T) {
	for _, target := range []string{
		"/", "//double//slash", "/a/../b/./c", "/trailing/", "/v1/models/org%2Fname", "/%7euser/caf%C3%A9", "/a%20b+c;d=e",
		"/a%2Fb|c^{d}", "/café", "/x?", "/x?b=2&a=1&a=1", "/x?a=1;b=2", "/x?bad=%zz&&=", "/u/stranger/x",
	} {
		for _, via := range []struct{ prefix, base string }{{"", ""}, {"/u/a", ""}, {"", "/base"}, {"/u/a", "/base"}} {
			bubble(t, via.prefix+via.base+target, func(t *testing.T) {
				engine := spyOn(streaming("ok"))
				r := start(t, proxy.Config{Upstreams: []proxy.Upstream{{Name: "a", URL: "a.test" + via.base}}}, engine)
				r.rawConn()("GET "+via.prefix+target+" HTTP/1.1\r\nHost: proxy.test\r\n\r\n").wantWhole(t, "ok")
				equal(t, "target", engine.only(t).RequestURI, via.base+target)
			})
		}
	}
}

func TestRequestLineCannotChooseTheHostOrLeaveTheBasePath(t *testing.T) {
	for target, want := range map[string]string{"http://b.test/x?y": "/base/x?y", "x:http://b.test/x": "/base"} {
		bubble(t, target, func(t *testing.T) {
			engine := spyOn(streaming("ok"))
			r := start(t, proxy.Config{Upstreams: []proxy.Upstream{{URL: "a.test/base"}}}, engine)
			r.rawConn()("GET "+target+" HTTP/1.1\r\nHost: proxy.test\r\n\r\n").wantWhole(t, "ok")
			seen := engine.only(t)
			equal(t, "destination", seen.Host+seen.RequestURI, "a.test"+want)
		})
	}
}

func TestEveryMethodIsRelayedAndOnlyPostIsMeasured(t *testing.T) {
	for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "PROPFIND"} {
		bubble(t, method, func(t *testing.T) {
			engine := spyOn(scripted(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", "2")
				w.WriteHeader(http.StatusAccepted)
				fmt.Fprint(w, "{}")
			}))
			r := start(t, proxy.Config{}, engine)
			got := r.do(r.request(method, chatPath, wholeChat))
			check(t, got.err)
			seen := engine.only(t)
			equal(t, "request", seen.Method+seen.body, method+wholeChat)
			equal(t, "status", got.status, http.StatusAccepted)
			equal(t, "length", got.header.Get("Content-Length"), "2")
			if method == http.MethodPost {
				r.record()
			}
			r.takeRecords(0)
		})
	}
}

func TestEngineGetsItsOwnHostAndOnlyTheClientsHeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := spyOn(streaming(shortStream))
		r := start(t, proxy.Config{}, engine)
		r.chat(wholeChat, "User-Agent", "", "X-Twice", "1", "X-Twice", "2", "X-Forwarded-For", "192.0.2.1",
			"Connection", "X-Hop", "X-Hop", "1", "Expect", "100-continue",
			"X-Streamgauge-Client", "me", "X-Streamgauge-Conversation", "c1")
		seen := engine.only(t)
		equal(t, "Host", seen.Host, "a.test:8000")
		equal(t, "headers", without(seen.Header, "Content-Length"),
			http.Header{"X-Twice": {"1", "2"}, "X-Forwarded-For": {"192.0.2.1"}})
	})
}

func TestOfferOfCleartextHTTP2IsNotForwarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := spyOn(streaming(shortStream))
		r := start(t, proxy.Config{}, engine)
		got, _ := r.chat(wholeChat, "Connection", "Upgrade, HTTP2-Settings", "Upgrade", "h2c", "HTTP2-Settings", "AAMAAABk")
		got.wantWhole(t, shortStream)
		seen := engine.only(t)
		equal(t, "request", seen.Proto+seen.body, "HTTP/1.1"+wholeChat)
		equal(t, "headers", without(seen.Header, "Content-Length", "User-Agent"), http.Header{})
	})
}

func TestWebSocketIsRelayedBothWays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
			conn, err := websocket.Accept(w, req, nil)
			for err == nil {
				var message []byte
				if _, message, err = conn.Read(req.Context()); err == nil {
					err = conn.Write(req.Context(), websocket.MessageText, append(message, req.RequestURI...))
				}
			}
			equal(t, "close status at the engine", websocket.CloseStatus(err), websocket.StatusGoingAway)
		}))
		conn, _, err := websocket.Dial(t.Context(), r.url+"/u/a/v1/realtime?m=1", &websocket.DialOptions{HTTPClient: r.client})
		check(t, err)
		for _, word := range []string{"one", "two"} {
			check(t, conn.Write(t.Context(), websocket.MessageText, []byte(word)))
			_, echo, err := conn.Read(t.Context())
			check(t, err)
			equal(t, "echo", string(echo), word+"/v1/realtime?m=1")
		}
		check(t, conn.Close(websocket.StatusGoingAway, ""))
		r.takeRecords(0)
	})
}

func TestUploadSurvivesAnEngineThatAnswersBeforeReadingIt(t *testing.T) {
	const size = 200 << 10 // net/http would discard a body of under 256 KiB
	for _, path := range []string{chatPath, "/unmeasured"} {
		bubble(t, path, func(t *testing.T) {
			answered := make(chan struct{})
			r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
				equal(t, "full duplex", http.NewResponseController(w).EnableFullDuplex(), nil)
				emit(w, "got ")
				<-answered
				n, _ := io.Copy(io.Discard, req.Body)
				fmt.Fprint(w, n)
			}))
			res, err := r.client.Do(r.request(http.MethodPost, path, strings.Repeat("x", size)))
			close(answered)
			readReply(res, err).wantWhole(t, fmt.Sprint("got ", size))
		})
	}
}

func TestBrokenUploadIsBlamedOnTheClient(t *testing.T) {
	const rest = " HTTP/1.1\r\nHost: proxy.test\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\nzz\r\n"
	synctest.Test(t, func(t *testing.T) {
		engine := spyOn(streaming(shortStream))
		r := start(t, proxy.Config{}, engine)
		got := r.rawConn()("POST " + chatPath + rest)
		got.wantRefusal(t, http.StatusBadRequest, "incomplete_request")
		record := r.record()
		wantOutcome(t, record, meter.OutcomeClientAbort, meter.ClassClientLeft)
		equal(t, "id", got.header.Get(idHeader), record.ID)
		equal(t, "requests at the engine", len(engine.seen), 0)
		r.rawConn()("POST /unmeasured"+rest).wantRefusal(t, http.StatusBadRequest, "incomplete_request")
	})
}

// spaces is an endless body that takes no memory.
type spaces struct{}

var someSpaces = strings.Repeat(" ", 32<<10)

func (spaces) Read(p []byte) (int, error) { return copy(p, someSpaces), nil }

// paddedChat is a request for a stream, of exactly size bytes.
func (r *rig) paddedChat(path string, size int64) *http.Request {
	req := r.request(http.MethodPost, path, "")
	req.Body = io.NopCloser(io.LimitReader(io.MultiReader(strings.NewReader(streamChat), spaces{}), size))
	req.ContentLength, req.GetBody = size, nil
	return req
}

func TestBodyOverTheLimitIsRelayedUnread(t *testing.T) {
	const limit = 64 << 20
	for _, c := range []struct {
		name         string
		size, length int64
	}{
		{"at the limit", limit, limit},
		{"over it", limit + 1, limit + 1},
		{"over it and chunked", limit + 100_000, -1},
	} {
		bubble(t, c.name, func(t *testing.T) {
			r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
				head, _ := io.ReadAll(io.LimitReader(req.Body, int64(len(streamChat))))
				rest, _ := io.Copy(io.Discard, req.Body)
				equal(t, "start of the body", string(head), streamChat)
				equal(t, "size", int64(len(head))+rest, c.size)
				streaming(shortStream).ServeHTTP(w, req)
			}))
			req := r.paddedChat(chatPath, c.size)
			req.ContentLength = c.length
			r.do(req).wantWhole(t, shortStream)
			record := r.record()
			wantOK(t, record)
			equal(t, "warned", warned(record, "request_too_large"), c.size > limit)
		})
	}
	bubble(t, "among several upstreams it needs a prefix", func(t *testing.T) {
		r := start(t, proxy.Config{}, streaming("from a"), streaming("from b"))
		got := r.rawConn()(fmt.Sprintf("POST %s HTTP/1.1\r\nHost: proxy.test\r\nContent-Length: %d\r\n\r\n", chatPath, limit+1))
		got.wantRefusal(t, http.StatusRequestEntityTooLarge, "request_too_large", "/u/NAME")
		wantOutcome(t, r.record(), meter.OutcomeHTTPError, meter.ClassBadRequest)
		r.do(r.paddedChat("/u/b"+chatPath, limit+1)).wantWhole(t, "from b")
	})
}

func TestOpenStreamDoesNotHoldItsPrompt(t *testing.T) {
	const size = 16 << 20
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
			beginStream(w, req)
			<-req.Context().Done()
		}))
		before := heap()
		res, err := r.client.Do(r.paddedChat(chatPath, size))
		check(t, err)
		defer res.Body.Close()
		synctest.Wait()
		if held := heap() - before; held > size/2 {
			t.Errorf("the stream holds %d bytes", held)
		}
	})
}

package proxy_test

import (
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

func TestNoTimeoutCutsASlowEngine(t *testing.T) {
	const silence = 24 * time.Hour
	for before, name := range []string{"headers", "first token", "second token"} {
		bubble(t, "silent before the "+name, func(t *testing.T) {
			got, record := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				for i, piece := range []string{"", tokenEvent, shortStream} {
					if i == before {
						time.Sleep(silence)
					}
					emit(w, piece)
				}
			})).chat(streamChat)
			got.wantWhole(t, tokenEvent+shortStream)
			wantOK(t, record)
			equal(t, "e2e_ms", record.E2EMS, float64(silence.Milliseconds()))
		})
	}
}

func TestIdleConnectionsAreReusedThenClosedBeforeAnEngineWould(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, simulated(t, sim.Config{AnswerTokens: 2}))
		r.chat(wholeChat)
		dials := r.dials.Load()
		for _, body := range []string{streamChat, streamChat, streamChat, wholeChat} {
			time.Sleep(time.Second)
			r.chat(body)
		}
		equal(t, "dials", r.dials.Load(), dials)
		time.Sleep(4 * time.Second)
		equal(t, "open connections", r.connections.Load(), 0)
	})
}

func TestStreamsAskToCloseUnlessTheEngineKeepsConnections(t *testing.T) {
	for kind, closes := range map[string]bool{sim.VLLM: false, sim.LlamaCpp: true} {
		bubble(t, kind, func(t *testing.T) {
			engine := spyOn(simulated(t, sim.Config{Engine: kind}))
			r := start(t, proxy.Config{}, engine)
			r.chat(streamChat)
			equal(t, "while the engine is unknown", engine.only(t).Close, true)
			r.chat(streamChat)
			equal(t, "once it is known", engine.only(t).Close, closes)
			r.chat(wholeChat)
			equal(t, "without a stream", engine.only(t).Close, false)
		})
	}
}

func TestGenerationIsNeverSentTwice(t *testing.T) {
	// net/http resends a POST that has an idempotency key, if a reused connection dies.
	for _, header := range []string{"X-Other", "Idempotency-Key", "X-Idempotency-Key"} {
		bubble(t, header, func(t *testing.T) {
			engine := spyOn(simulated(t, sim.Config{}))
			r := start(t, proxy.Config{}, engine)
			r.chat(wholeChat)
			engine.only(t)
			dials := r.dials.Load()
			got, record := r.chat(wholeChat, header, "1", "X-Sim-Fault", "cut")
			engine.only(t)
			equal(t, "dials", r.dials.Load(), dials)
			got.wantRefusal(t, http.StatusBadGateway, "connection_lost", "upstream a")
			wantOutcome(t, record, meter.OutcomeUpstreamError, meter.ClassConnectionLost)
		})
	}
}

func TestEngineThatIsDownIsNamedAndWorksWhenItReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, streaming(shortStream))
		r.chat(wholeChat)
		r.stopEngine("a")

		got := r.post(chatPath+"?key=private", streamChat)
		got.wantRefusal(t, http.StatusBadGateway, "unreachable", "upstream a", "http://a.test:8000", "down")
		record := r.record()
		wantOutcome(t, record, meter.OutcomeUpstreamError, meter.ClassUnreachable)
		equal(t, "recorded status", record.Status, nil)
		equal(t, "id", got.header.Get(idHeader), record.ID)
		equal(t, "upstream header", got.header.Get("X-Streamgauge-Upstream"), "a")
		equal(t, "query is quoted", strings.Contains(got.body+show(record), "private"), false)
		r.get("/health").wantRefusal(t, http.StatusBadGateway, "unreachable")

		r.startEngine("a", streaming(shortStream))
		got, record = r.chat(streamChat)
		got.wantWhole(t, shortStream)
		equal(t, "in_flight", record.InFlight, 1)
	})
}

func TestLoadingEngineSpeaksForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := sim.Config{Engine: sim.LlamaCpp, Fault: "loading"}
		engine := simulated(t, config)
		r := start(t, proxy.Config{}, engine)
		got, record := r.chat(streamChat)
		equal(t, "status", got.status, http.StatusServiceUnavailable)
		equal(t, "body", got.body, withoutProxy(t, config, streamChat).body)
		equal(t, "upstream header", got.header.Get("X-Streamgauge-Upstream"), "a")
		wantOutcome(t, record, meter.OutcomeHTTPError, meter.ClassUnavailable)

		engine.SetFault("")
		_, record = r.chat(streamChat)
		wantOK(t, record)
	})
}

func TestClientConnectionSurvivesAnUploadThatNoEngineRead(t *testing.T) {
	r := startOnLoopback(t, proxy.Config{Upstreams: []proxy.Upstream{{URL: "a.test"}}, Dial: new(rig).dial})
	send := r.rawConn()
	for range 20 {
		send("POST /tokenize HTTP/1.1\r\nHost: proxy.test\r\nContent-Length: 2\r\n\r\n{}").
			wantRefusal(t, http.StatusBadGateway, "unreachable")
	}
}

// net/http cannot reuse a connection whose upload was left unread during a response.
func TestClientConnectionIsClosedOnlyIfTheAnswerPrecedesTheUploadsEnd(t *testing.T) {
	for _, early := range []bool{false, true} {
		bubble(t, fmt.Sprint("early ", early), func(t *testing.T) {
			r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
				if early {
					equal(t, "full duplex", http.NewResponseController(w).EnableFullDuplex(), nil)
					emit(w, "")
				}
				body, _ := io.ReadAll(req.Body)
				emit(w, string(body))
			}))
			res, err := r.client.Do(r.slowPost("/unmeasured", wholeChat))
			readReply(res, err).wantWhole(t, wholeChat)
			equal(t, "closes", res.Close, early)
		})
	}
}

func TestHTTPSUpstream(t *testing.T) {
	engine := httptest.NewUnstartedServer(scripted(func(w http.ResponseWriter, req *http.Request) {
		streaming(fmt.Sprintf(": %s\n\n", req.Proto), shortStream).ServeHTTP(w, req)
	}))
	engine.EnableHTTP2, engine.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	engine.StartTLS()
	defer engine.Close()
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()

	t.Run("with its own authority", func(t *testing.T) {
		roots := x509.NewCertPool()
		roots.AddCert(engine.Certificate())
		r := startOnLoopback(t, proxy.Config{Upstreams: []proxy.Upstream{{URL: engine.URL}}, RootCAs: roots})
		r.post(chatPath, streamChat).wantWhole(t, ": HTTP/1.1\n\n"+shortStream)
		wantOK(t, <-r.records)
	})
	for advice, url := range map[string]string{"--upstream-ca": engine.URL, "use http://": "https://" + plain.Listener.Addr().String()} {
		t.Run("advises "+advice, func(t *testing.T) {
			r := startOnLoopback(t, proxy.Config{Upstreams: []proxy.Upstream{{URL: url}}})
			r.post(chatPath, streamChat).wantRefusal(t, http.StatusBadGateway, "tls", advice)
			wantOutcome(t, <-r.records, meter.OutcomeUpstreamError, meter.ClassTLS)
		})
	}
}

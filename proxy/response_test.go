package proxy_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

func TestEachPieceReachesTheClientBeforeTheNextIsSent(t *testing.T) {
	events := []string{":\n\n", tokenEvent, "event: unheard-of\ndata: ?\n\n", ": half a comm", "ent\n\n", finishEvent, doneEvent}
	for _, c := range []struct {
		name, contentType, buffering string
		askUsage                     bool
		pieces                       []string
	}{
		{"events", "text/event-stream", "no", false, events},
		{"events while hiding usage", "text/event-stream", "no", true, events},
		{"parts of events", "text/event-stream; charset=utf-8", "no", false, split(shortStream, 9)},
		{"lines", "application/x-ndjson", "no", false, []string{"{}\n", "{}\n"}},
		{"audio", "audio/wav", "", false, []string{"RIFF", "\x00\x01"}},
	} {
		bubble(t, c.name, func(t *testing.T) {
			next := make(chan string)
			defer close(next)
			r := start(t, proxy.Config{AskUsage: c.askUsage}, scripted(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.contentType)
				emit(w, "")
				for piece := range next {
					emit(w, piece)
				}
			}))
			// Anything held back, headers included, deadlocks the bubble.
			began, res := time.Now(), r.openStream()
			equal(t, "X-Accel-Buffering", res.Header.Get("X-Accel-Buffering"), c.buffering)
			for _, piece := range c.pieces {
				next <- piece
				got := make([]byte, len(piece))
				_, err := io.ReadFull(res.Body, got)
				check(t, err)
				equal(t, "piece", string(got), piece)
			}
			equal(t, "delay", time.Since(began), 0)
		})
	}
}

func TestHugeEventsAreRelayed(t *testing.T) {
	for _, size := range []int{65 << 10, 2 << 20, 17 << 20} {
		bubble(t, fmt.Sprint(size), func(t *testing.T) {
			stream := strings.Replace(tokenEvent, "word", strings.Repeat("x", size), 1) + shortStream
			got, record := start(t, proxy.Config{}, streaming(stream)).chat(streamChat)
			got.wantWhole(t, stream)
			wantOK(t, record)
			equal(t, "warned", warned(record, "event_too_large"), size > 16<<20)
		})
	}
}

func TestCompressedResponsesAreRelayedStillCompressed(t *testing.T) {
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, tokenEvent, finishEvent, usageEvent, doneEvent)
	check(t, packer.Close())
	for encoding, tokens := range map[string]*int{"gzip": new(3), "unheard-of": nil} {
		bubble(t, encoding, func(t *testing.T) {
			engine := spyOn(scripted(func(w http.ResponseWriter, req *http.Request) {
				w.Header().Set("Content-Encoding", encoding)
				streaming(split(packed.String(), 10)...).ServeHTTP(w, req)
			}))
			r := start(t, proxy.Config{}, engine)
			for _, accepted := range []string{encoding, ""} {
				got, record := r.chat(streamChat, "Accept-Encoding", accepted)
				equal(t, "Accept-Encoding", engine.only(t).Header.Values("Accept-Encoding"), []string{accepted})
				got.wantWhole(t, packed.String())
				equal(t, "Content-Encoding", got.header.Get("Content-Encoding"), encoding)
				equal(t, "output_tokens", record.OutputTokens, tokens)
				equal(t, "warned", warned(record, "encoding_unreadable"), tokens == nil)
			}
		})
	}
}

func TestFailuresAreToldApartAndReachTheClientAsTheyWere(t *testing.T) {
	for _, c := range []struct {
		fault   sim.Fault
		body    string
		outcome meter.Outcome
		class   meter.ErrorClass
		err     error
	}{
		{"", streamChat, meter.OutcomeOK, "", nil},
		{"http_error", streamChat, meter.OutcomeHTTPError, meter.ClassServerError, nil},
		{"stream_error", streamChat, meter.OutcomeStreamError, meter.ClassServerError, nil},
		{"no_done", streamChat, meter.OutcomeTruncated, meter.ClassNoTerminalEvent, nil},
		{"no_done", wholeChat, meter.OutcomeTruncated, meter.ClassNoTerminalEvent, nil},
		{"cut", streamChat, meter.OutcomeTruncated, meter.ClassConnectionLost, io.ErrUnexpectedEOF},
	} {
		for _, kind := range []string{sim.VLLM, sim.LlamaCpp} {
			bubble(t, kind+"/"+string(c.fault), func(t *testing.T) {
				config := sim.Config{Engine: kind, Fault: c.fault, AnswerTokens: 10} // both replies bear the same second
				want := withoutProxy(t, config, c.body)
				got, record := start(t, proxy.Config{}, simulated(t, config)).chat(c.body)
				wantOutcome(t, record, c.outcome, c.class)
				equal(t, "client's error", got.err, c.err)
				equal(t, "status", got.status, want.status)
				equal(t, "body", got.body, want.body)
			})
		}
	}
}

func TestStreamStaysBrokenWhenTheEngineDies(t *testing.T) {
	const sent = tokenEvent + `data: {"choi`
	for _, askUsage := range []bool{false, true} {
		bubble(t, fmt.Sprint("AskUsage ", askUsage), func(t *testing.T) {
			r := start(t, proxy.Config{AskUsage: askUsage}, scripted(func(w http.ResponseWriter, req *http.Request) {
				streaming(sent).ServeHTTP(w, req)
				panic(http.ErrAbortHandler)
			}))
			got, record := r.chat(streamChat)
			equal(t, "client's error", got.err, io.ErrUnexpectedEOF)
			equal(t, "body", got.body, sent)
			wantOutcome(t, record, meter.OutcomeTruncated, meter.ClassConnectionLost)
		})
	}
}

func TestNothingIsAddedToABareResponse(t *testing.T) {
	for status, body := range map[int]string{
		http.StatusOK: "<html>", http.StatusNoContent: "", http.StatusNotModified: "", http.StatusNotFound: "",
	} {
		bubble(t, fmt.Sprint(status), func(t *testing.T) {
			got := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusEarlyHints)
				w.Header()["Content-Type"] = nil
				w.WriteHeader(status)
				fmt.Fprint(w, body)
			})).get("/")
			check(t, got.err)
			equal(t, "status", got.status, status)
			equal(t, "body", got.body, body)
			equal(t, "headers", without(got.header, "Date", "Content-Length"), http.Header{})
		})
	}
}

func TestTrailersAreRelayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		res := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Trailer", "X-Cost")
			streaming(shortStream).ServeHTTP(w, req)
			w.Header().Set("X-Cost", "3")
		})).openStream()
		readReply(res, nil).wantWhole(t, shortStream)
		equal(t, "trailers", res.Trailer, http.Header{"X-Cost": {"3"}})
	})
}

func TestRedirectsKeepTheClientOnTheProxy(t *testing.T) {
	for _, c := range []struct{ base, prefix, location, want string }{
		{"", "", "http://a.test/docs?x=1", "/docs?x=1"},
		{"", "", "http://a.test//other.test/", "/other.test/"},
		{"", "", "/docs", "/docs"},
		{"", "/u/a", "http://a.test/docs", "/u/a/docs"},
		{"", "/u/a", "/docs", "/u/a/docs"},
		{"", "/u/a", "docs", "docs"},
		{"", "/u/a", "//other.test/docs", "//other.test/docs"},
		{"", "/u/a", "http://a.test.other.test/", "http://a.test.other.test/"},
		{"/base", "", "http://a.test/base/docs", "/docs"},
		{"/base", "", "/base/docs", "/docs"},
		{"/base", "", "/basement", "/basement"},
	} {
		bubble(t, c.base+c.prefix+" "+c.location, func(t *testing.T) {
			config := proxy.Config{Upstreams: []proxy.Upstream{{Name: "a", URL: "a.test" + c.base}}}
			got := start(t, config, scripted(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", c.location)
				w.WriteHeader(http.StatusTemporaryRedirect)
			})).get(c.prefix + "/old")
			equal(t, "status", got.status, http.StatusTemporaryRedirect)
			equal(t, "Location", got.header.Get("Location"), c.want)
		})
	}
}

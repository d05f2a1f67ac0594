package proxy_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

func TestDepartedClientStopsTheEngine(t *testing.T) {
	for _, c := range []struct {
		name, body    string
		config        sim.Config
		ahead         int // requests that hold a slot already
		outputStarted bool
	}{
		{"queued", streamChat, sim.Config{Slots: 1, DecodeRate: 1}, 1, false},
		{"in prefill", streamChat, sim.Config{PrefillRate: 0.1}, 0, false},
		{"streaming", streamChat, sim.Config{DecodeRate: 1}, 0, true},
		{"not streaming", wholeChat, sim.Config{DecodeRate: 1}, 0, false},
	} {
		// vLLM has sent a stream's headers by then, and llama.cpp may not have.
		for _, c.config.Engine = range []string{sim.VLLM, sim.LlamaCpp} {
			bubble(t, c.name+"/"+c.config.Engine, func(t *testing.T) {
				engine := simulated(t, c.config)
				r := start(t, proxy.Config{AskUsage: true}, engine)
				for range c.ahead {
					go r.post(chatPath, wholeChat)
					synctest.Wait()
				}
				ctx, leave := context.WithCancel(t.Context())
				go r.do(r.request(http.MethodPost, chatPath, c.body).WithContext(ctx))
				time.Sleep(5 * time.Second)
				equal(t, "engine before", engine.Stats(), sim.Stats{Running: 1, Waiting: c.ahead})
				leave()

				record := r.record()
				equal(t, "engine after", engine.Stats(), sim.Stats{Running: c.ahead, Aborted: 1})
				wantOutcome(t, record, meter.OutcomeClientAbort, meter.ClassClientLeft)
				equal(t, "e2e_ms", record.E2EMS, 5000)
				equal(t, "output started", record.TimeToFirstOutputMS != nil, c.outputStarted)
				equal(t, "in flight", r.proxy.Upstreams(t.Context())[0].InFlight, c.ahead)
			})
		}
	}
}

func TestClientThatStopsReadingAndLeavesStopsTheEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := simulated(t, sim.Config{})
		r := start(t, proxy.Config{}, engine)
		res := r.openStream()
		time.Sleep(time.Minute)
		res.Body.Close()
		record := r.record()
		wantOutcome(t, record, meter.OutcomeClientAbort, meter.ClassClientLeft)
		equal(t, "e2e_ms", record.E2EMS, 60_000)
		equal(t, "engine", engine.Stats(), sim.Stats{Aborted: 1})
	})
}

func TestLeavingAfterTheTerminalEventIsASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
			beginStream(w, req)
			time.Sleep(time.Second)
			emit(w, shortStream)
			<-req.Context().Done()
		}))
		res := r.openStream()
		_, err := io.ReadFull(res.Body, make([]byte, len(shortStream)))
		check(t, err)
		time.Sleep(time.Minute)
		res.Body.Close()
		record := r.record()
		wantOK(t, record)
		equal(t, "e2e_ms", record.E2EMS, 1000)
	})
}

func TestShutdownIsNotBlamedOnTheClient(t *testing.T) {
	for body, outcome := range map[string]meter.Outcome{streamChat: meter.OutcomeTruncated, wholeChat: meter.OutcomeUpstreamError} {
		bubble(t, string(outcome), func(t *testing.T) {
			engine := simulated(t, sim.Config{DecodeRate: 1})
			r := start(t, proxy.Config{}, engine)
			r.listen(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				ctx, cancel := context.WithTimeoutCause(req.Context(), 5*time.Second, http.ErrServerClosed)
				defer cancel()
				r.proxy.ServeHTTP(w, req.WithContext(ctx))
			}))
			got, record := r.chat(body)
			equal(t, "client saw a break", got.err != nil, true)
			wantOutcome(t, record, outcome, meter.ClassShutdown)
			equal(t, "engine", engine.Stats(), sim.Stats{Aborted: 1})
		})
	}
}

func TestCloseWaitsForTheRecordsOfOpenRequests(t *testing.T) {
	arrived, finish := make(chan struct{}), make(chan struct{})
	engine := pipenet.Serve(scripted(func(w http.ResponseWriter, req *http.Request) {
		close(arrived)
		<-finish
		streaming(split(strings.Repeat(tokenEvent, 100)+shortStream, 10)...).ServeHTTP(w, req)
	}))
	defer engine.Close()
	// Not in a bubble, which cannot tell that Close is waiting.
	r := startOnLoopback(t, proxy.Config{Upstreams: []proxy.Upstream{{URL: "a.test"}}, Dial: engine.Dial})
	go r.post(chatPath, streamChat)
	<-arrived
	close(finish)
	r.proxy.Close()
	if len(r.records) != 1 {
		t.Fatal("Close returned before the record was given")
	}
	wantOK(t, <-r.records)
}

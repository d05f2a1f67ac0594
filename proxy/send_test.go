package proxy_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

var streamCall = proxy.Call{Path: chatPath, Body: []byte(streamChat)}

func TestSendReturnsTheRecordAndTheText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := spyOn(streaming(tokenEvent, shortStream))
		r := start(t, proxy.Config{AskUsage: true}, hung, engine)
		record, text, err := r.proxy.Send(t.Context(),
			proxy.Call{Upstream: "b", Path: chatPath, Body: []byte(streamChat), RunID: "run", ConversationID: "c1"})
		check(t, err)
		wantOK(t, record)
		equal(t, "reply", text, meter.Reply{Visible: "wordword"})
		equal(t, "source", record.Source, meter.SourceReplay)
		equal(t, "labels", []*string{&record.Upstream, record.RunID, record.ConversationID}, []*string{new("b"), new("run"), new("c1")})
		equal(t, "record given to OnRecord", r.record(), record)
		equal(t, "body", engine.only(t).body, streamChat)
	})
}

func TestEngineKeyIsUsedOnlyForOwnRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := spyOn(simulated(t, sim.Config{APIKey: "key"}))
		r := start(t, proxy.Config{Upstreams: []proxy.Upstream{{URL: "a.test", APIKey: "key"}}}, engine)
		equal(t, "discovery's problem", r.proxy.Upstreams(t.Context())[0].Problem, nil)
		_, _, err := r.proxy.Send(t.Context(), streamCall)
		check(t, err)
		wantOK(t, r.record())
		engine.only(t)

		_, record := r.chat(streamChat, "User-Agent", "streamgauge")
		wantOutcome(t, record, meter.OutcomeHTTPError, meter.ClassAuth)
		equal(t, "Authorization", engine.only(t).Header.Values("Authorization"), nil)
		r.chat(streamChat, "Authorization", "Bearer mine")
		equal(t, "Authorization", engine.only(t).Header.Values("Authorization"), []string{"Bearer mine"})
		equal(t, "status of the model list", r.get("/v1/models").status, http.StatusUnauthorized)
	})
}

func TestCopyOfAnOwnRequestIsStillLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := spyOn(streaming(shortStream))
		r := start(t, proxy.Config{}, engine)
		own, _, err := r.proxy.Send(t.Context(), proxy.Call{Path: chatPath, Body: []byte(streamChat), RunID: "run"})
		check(t, err)
		r.record()

		req := r.request(http.MethodPost, chatPath+"?source=replay&run_id=run", streamChat)
		req.Header = engine.only(t).Header
		req.Header.Set(idHeader, own.ID)
		req.Header.Set("X-Streamgauge-Source", "replay")
		r.do(req).wantWhole(t, shortStream)
		record := r.record()
		equal(t, "source", record.Source, meter.SourceLive)
		equal(t, "run_id", record.RunID, nil)
		equal(t, "id was chosen by the client", record.ID == own.ID, false)
	})
}

func TestSendDescribesAFailureInsteadOfReturningIt(t *testing.T) {
	for _, c := range []struct {
		fault   sim.Fault
		outcome meter.Outcome
		class   meter.ErrorClass
		message string
	}{
		{"echo_error", meter.OutcomeHTTPError, meter.ClassBadRequest, "hello"},
		{"cut", meter.OutcomeTruncated, meter.ClassConnectionLost, ""},
		{"hang", meter.OutcomeClientAbort, meter.ClassClientLeft, ""},
		{"", meter.OutcomeUpstreamError, meter.ClassUnreachable, "the engine is down"},
	} {
		bubble(t, string(c.outcome), func(t *testing.T) {
			r := start(t, proxy.Config{}, simulated(t, sim.Config{Fault: c.fault}))
			if c.class == meter.ClassUnreachable {
				r.stopEngine("a")
			}
			// Under a server's context, as for a run started over the API, a broken copy panics.
			ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), http.ServerContextKey, &http.Server{}), time.Minute)
			defer cancel()
			record, text, err := r.proxy.Send(ctx, streamCall)
			check(t, err)
			wantOutcome(t, record, c.outcome, c.class)
			if !strings.Contains(text.Error, c.message) {
				t.Errorf("the reply's error %q lacks %q", text.Error, c.message)
			}
		})
	}
}

func TestSendCallsOnlyMeasuredRoutesOfKnownUpstreams(t *testing.T) {
	for _, call := range []proxy.Call{
		{Upstream: "typo", Path: chatPath},
		{Path: "/tokenize"},
		{Path: "http://b.test" + chatPath},
		{Path: "/sleep/.." + chatPath},
		{Path: "/sleep?/.." + chatPath},
		{Path: "/sleep#/.." + chatPath},
	} {
		bubble(t, call.Upstream+call.Path, func(t *testing.T) {
			r := start(t, proxy.Config{}, streaming(shortStream))
			_, _, err := r.proxy.Send(t.Context(), call)
			equal(t, "refused", err != nil, true)
			equal(t, "dials", r.dials.Load(), 0)
		})
	}
}

func TestAReplyThatNeverStopsIsCutALittlePastItsBudget(t *testing.T) {
	for name, c := range map[string]struct {
		text      string
		mostBytes int
	}{"in words": {"word ", 2 << 10}, "in pages": {strings.Repeat("word ", 1000), 64 << 10}} {
		bubble(t, name, func(t *testing.T) {
			r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
				beginStream(w, req)
				for req.Context().Err() == nil {
					emit(w, strings.Replace(tokenEvent, "word", c.text, 1))
				}
			}))
			call := proxy.Call{Path: chatPath, Body: []byte(`{"stream":true,"max_tokens":128}`)}
			record, reply, err := r.proxy.Send(t.Context(), call)
			check(t, err)
			wantOutcome(t, record, meter.OutcomeTruncated, meter.ClassOverrun)
			if n := len(reply.Visible); n < 128*len("word ") || n > c.mostBytes {
				t.Errorf("kept %d bytes", n)
			}
		})
	}
}

func TestAReplyInMoreEventsThanTokensIsNotCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		letters := strings.Repeat(strings.Replace(tokenEvent, "word", "a", 1), 6*128)
		r := start(t, proxy.Config{}, streaming(letters, doneEvent))
		record, _, err := r.proxy.Send(t.Context(), proxy.Call{Path: chatPath, Body: []byte(`{"max_tokens":128}`)})
		check(t, err)
		wantOK(t, record)
	})
}

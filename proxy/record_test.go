package proxy_test

import (
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

func TestTimesAreTheEnginesOwn(t *testing.T) {
	for _, kind := range []string{sim.VLLM, sim.LlamaCpp} {
		// A prompt token takes 1 ms and an output token 20 ms.
		config := sim.Config{Engine: kind, PrefillRate: 1000, DecodeRate: 50, ReasoningTokens: 10, AnswerTokens: 21}
		bubble(t, kind+"/streamed", func(t *testing.T) {
			began := time.Now()
			_, record := start(t, proxy.Config{}, simulated(t, config)).chat(usageChat)
			wantOK(t, record)
			prefill := float64(*record.PromptTokens)
			equal(t, "started_at", record.StartedAt, began.UTC())
			equal(t, "time_to_headers_ms", record.TimeToHeadersMS, new(map[string]float64{sim.LlamaCpp: prefill}[kind]))
			equal(t, "time_to_first_output_ms", record.TimeToFirstOutputMS, &prefill)
			equal(t, "ttft_ms", record.TTFTMS, new(prefill+200))
			equal(t, "e2e_ms", record.E2EMS, prefill+600)
			equal(t, "decode_tok_s", record.DecodeTokS, new(50.0))
			equal(t, "time at the client", float64(time.Since(began).Milliseconds()), record.E2EMS)
		})
		bubble(t, kind+"/whole", func(t *testing.T) {
			_, record := start(t, proxy.Config{}, simulated(t, config)).chat(wholeChat)
			wantOK(t, record)
			equal(t, "e2e_ms", record.E2EMS, float64(*record.PromptTokens)+600)
			equal(t, "time_to_first_output_ms", record.TimeToFirstOutputMS, nil)
		})
	}
}

func TestTimesCountFromForwardingNotFromTheUpload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, streaming(shortStream))
		r.do(r.slowPost(chatPath, streamChat)).wantWhole(t, shortStream)
		equal(t, "e2e_ms", r.record().E2EMS, 0)
	})
}

func TestTimeIsStampedBeforeASlowClientIsWrittenTo(t *testing.T) {
	for wait, slow := range map[time.Duration]bool{0: false, 12 * time.Second: true} {
		bubble(t, wait.String(), func(t *testing.T) {
			r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
				beginStream(w, req)
				time.Sleep(3 * time.Second)
				emit(w, tokenEvent, finishEvent, doneEvent)
			}))
			res := r.openStream()
			time.Sleep(wait)
			readReply(res, nil).wantWhole(t, shortStream)
			record := r.record()
			equal(t, "ttft_ms", record.TTFTMS, new(3000.0))
			equal(t, "slow_reader", warned(record, "slow_reader"), slow)
		})
	}
}

func TestPingsAreRelayedAndNotTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pieces := []string{":\n\n", ": keep-alive\n\n", tokenEvent, ":\n\n", shortStream}
		got, record := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
			beginStream(w, req)
			for _, piece := range pieces {
				time.Sleep(30 * time.Second)
				emit(w, piece)
			}
		})).chat(streamChat)
		got.wantWhole(t, strings.Join(pieces, ""))
		wantOK(t, record)
		equal(t, "time_to_first_output_ms", record.TimeToFirstOutputMS, new(90_000.0))
		equal(t, "content_chunks", record.ContentChunks, new(2))
	})
}

func TestNothingIsAskedOfTheEngineToCountTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine, calls := simulated(t, sim.Config{AnswerTokens: 5}), make(chan string, 100)
		r := start(t, proxy.Config{}, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			calls <- req.Method + " " + req.URL.Path
			engine.ServeHTTP(w, req)
		}))
		for range 2 {
			_, record := r.chat(streamChat)
			equal(t, "output_token_source", record.OutputTokenSource, new(meter.FromChunks))
			equal(t, "prompt_tokens", record.PromptTokens, nil)
		}
		var got []string
		for len(calls) > 0 {
			got = append(got, <-calls)
		}
		// Discovery follows the first response, and is not repeated.
		equal(t, "calls", got, []string{"POST " + chatPath, "GET /v1/models", "GET /version", "POST " + chatPath})
	})
}

func TestInFlightCountsRequestsOnTheSameUpstream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, simulated(t, sim.Config{}), simulated(t, sim.Config{}))
		var clients sync.WaitGroup
		for _, name := range []string{"a", "a", "b", "a"} {
			clients.Go(func() { r.post("/u/"+name+chatPath, streamChat) })
			time.Sleep(time.Millisecond)
		}
		equal(t, "in flight on a", r.proxy.Upstreams(t.Context())[0].InFlight, 3)
		clients.Wait()
		records := r.takeRecords(4)
		_, later := r.chat(streamChat)
		records = append(records, later)
		slices.SortFunc(records, func(a, b meter.Record) int { return a.StartedAt.Compare(b.StartedAt) })
		counts, ids := []int{}, map[string]bool{}
		for _, record := range records {
			counts, ids[record.ID] = append(counts, record.InFlight), true
		}
		equal(t, "in_flight", counts, []int{1, 2, 1, 3, 1})
		equal(t, "distinct ids", len(ids), 5)
	})
}

func TestFlightEndsAtTheTerminalEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, req *http.Request) {
			streaming(shortStream).ServeHTTP(w, req)
			time.Sleep(time.Second)
		}))
		go readReply(r.openStream(), nil)
		synctest.Wait()
		r.post(chatPath, streamChat)
		for _, record := range r.takeRecords(2) {
			equal(t, "in_flight", record.InFlight, 1)
			equal(t, "e2e_ms", record.E2EMS, 0)
		}
	})
}

func TestMissIsInferredOnlyAfterAHitAndUntilAnOutage(t *testing.T) {
	for name, outage := range map[string]func(*rig){
		"seen by a request": func(r *rig) {
			r.stopEngine("a")
			r.chat(wholeChat)
		},
		"seen by a check": func(r *rig) {
			r.stopEngine("a")
			time.Sleep(time.Second)
			r.proxy.Upstreams(r.t.Context())
		},
		"in mid-stream": func(r *rig) { r.chat(streamChat, "X-Sim-Fault", "cut") },
	} {
		bubble(t, name, func(t *testing.T) {
			r := start(t, proxy.Config{}, simulated(t, sim.Config{}), simulated(t, sim.Config{}))
			ask := func(path, word string, want *meter.TokenSource) meter.Record {
				t.Helper()
				text := strings.Repeat(word+" ", 100)
				r.post(path, `{"prompt":"`+text+`","messages":[{"role":"user","content":"`+text+`"}]}`)
				record := r.record()
				wantOK(t, record)
				equal(t, "cached_token_source", record.CachedTokenSource, want)
				return record
			}
			ask(chatPath, "amber", nil)
			ask(chatPath, "amber", new(meter.FromUsage))
			equal(t, "cached_tokens", ask(chatPath, "cedar", new(meter.FromInferred)).CachedTokens, new(0))
			ask("/v1/completions", "lemon", nil)
			ask("/u/b"+chatPath, "maple", nil)

			outage(r)
			r.startEngine("a", simulated(t, sim.Config{HideCachedTokens: true}))
			ask(chatPath, "river", nil)
		})
	}
}

func TestRecordSaysWhoAsked(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	type who struct{ Client, Conversation, ConversationSource, Trace *string }
	for _, c := range []struct {
		header, value string
		want          who
	}{
		{"User-Agent", "OpenAI/Python 1.2", who{Client: new("OpenAI")}},
		{"User-Agent", "agent (linux)", who{Client: new("agent")}},
		{"X-Streamgauge-Client", "my app/2", who{Client: new("my app/2")}},
		{"X-Streamgauge-Client", "a\xffb", who{Client: new("a\uFFFDb")}},
		{"X-Streamgauge-Client", strings.Repeat("x", 999), who{Client: new(strings.Repeat("x", 256))}},
		{"X-Streamgauge-Client", strings.Repeat("語", 99), who{Client: new(strings.Repeat("語", 85))}},
		{"X-Streamgauge-Conversation", "c1", who{Conversation: new("c1"), ConversationSource: new("header")}},
		{"Traceparent", "00-" + trace + "-00f067aa0ba902b7-01", who{Trace: new(trace)}},
		{"Traceparent", "00-" + strings.Repeat("0", 32) + "-00f067aa0ba902b7-01", who{}},
		{"Traceparent", trace, who{}},
	} {
		bubble(t, c.header, func(t *testing.T) {
			engine := spyOn(streaming(shortStream))
			_, record := start(t, proxy.Config{}, engine).chat(streamChat, c.header, c.value, "User-Agent", "")
			equal(t, "record", who{record.Client, record.ConversationID, record.ConversationSource, record.TraceID}, c.want)
			equal(t, "forwarded", engine.only(t).Header.Get(c.header) == c.value, !strings.HasPrefix(c.header, "X-Streamgauge"))
		})
	}
}

func TestPanicInOnRecordCostsNoRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		r := start(t, proxy.Config{
			OnRecord: func(meter.Record) { panic("private words") },
			Logger:   slog.New(slog.NewTextHandler(&logged, nil)),
		}, simulated(t, sim.Config{}))
		for range 2 {
			got := r.post(chatPath, streamChat)
			check(t, got.err)
			equal(t, "stream is complete", strings.HasSuffix(got.body, doneEvent), true)
		}
		equal(t, "error of a broken stream", r.post(chatPath, streamChat, "X-Sim-Fault", "cut").err, io.ErrUnexpectedEOF)
		synctest.Wait()
		equal(t, "lost", r.proxy.Lost(), 3)
		equal(t, "in flight", r.proxy.Upstreams(t.Context())[0].InFlight, 0)
		equal(t, "log lines, at each power of two", strings.Count(logged.String(), "measurement was lost"), 2)
		equal(t, "log quotes the panic", strings.Contains(logged.String(), "private words"), false)
	})
}

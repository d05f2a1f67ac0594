package proxy_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// observing lets a test change each observation, and takes the conclusions.
func observing(change func(*proxy.Observation)) (proxy.Config, chan proxy.Conclusion) {
	ended := make(chan proxy.Conclusion, 8)
	return proxy.Config{Observe: func(_ context.Context, o *proxy.Observation) {
		o.OnEnd = func(c proxy.Conclusion) { ended <- c }
		change(o)
	}}, ended
}

func TestAnObserver(t *testing.T) {
	for name, wantText := range map[string]string{"gets no text unasked": "", "gets the text that it asks for": "word"} {
		bubble(t, name, func(t *testing.T) {
			config, ended := observing(func(o *proxy.Observation) {
				equal(t, "what it sees", []string{string(o.Body), o.URL.Host, o.Record.Upstream}, []string{streamChat, "a.test:8000", "a"})
				o.Header.Set("Traceparent", "ours")
				o.Record.TraceID, o.KeepReply = new("trace"), wantText != ""
			})
			engine := spyOn(streaming(shortStream))
			got, record := start(t, config, engine).chat(streamChat, "Traceparent", "theirs")
			got.wantWhole(t, shortStream)
			equal(t, "the engine's header", engine.only(t).Header.Values("Traceparent"), []string{"ours"})
			equal(t, "trace_id", record.TraceID, new("trace"))
			equal(t, "conclusion", <-ended, proxy.Conclusion{Record: &record, Reply: meter.Reply{Visible: wantText}})
		})
	}
	bubble(t, "takes the proxy's time and not the engine's", func(t *testing.T) {
		var seen time.Time
		config, ended := observing(func(o *proxy.Observation) {
			seen = o.Record.StartedAt
			time.Sleep(time.Second)
		})
		_, record := start(t, config, streaming(shortStream)).chat(streamChat)
		equal(t, "started_at", record.StartedAt, seen.Add(time.Second))
		equal(t, "first output", record.TimeToFirstOutputMS, new(0.0))
		equal(t, "added", (<-ended).Added, time.Second)
	})
	bubble(t, "hears of a departure, and of nothing unmeasured", func(t *testing.T) {
		config, ended := observing(func(*proxy.Observation) {})
		r := start(t, config, scripted(func(w http.ResponseWriter, r *http.Request) {
			if beginStream(w, r); r.Method == http.MethodPost {
				<-r.Context().Done()
			}
		}))
		r.get("/health")
		r.openStream().Body.Close()
		r.record()
		equal(t, "conclusions", len(ended), 1)
		wantOutcome(t, *(<-ended).Record, meter.OutcomeClientAbort, meter.ClassClientLeft)
	})
	for name, change := range map[string]func(*proxy.Observation){
		"may panic at the start": func(*proxy.Observation) { panic("bug") },
		"may panic at the end":   func(o *proxy.Observation) { o.OnEnd = func(proxy.Conclusion) { panic("bug") } },
	} {
		bubble(t, name, func(t *testing.T) {
			config, _ := observing(change)
			r := start(t, config, streaming(shortStream))
			got, record := r.chat(streamChat)
			got.wantWhole(t, shortStream)
			wantOK(t, record)
			equal(t, "faults", r.proxy.Lost(), 1)
		})
	}
}

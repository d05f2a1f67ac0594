package replay_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// misbehave has the generations after the first few repeat an event every second, for ever.
func (r *rig) misbehave(after int, event string) {
	r.kill()
	served := 0
	r.server.Store(pipenet.Serve(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		if req.URL.Path == engine.ChatPath {
			served++
		}
		sound := req.URL.Path != engine.ChatPath || served <= after
		r.mu.Unlock()
		if sound {
			r.engine.ServeHTTP(w, req)
			return
		}
		_, _ = io.Copy(io.Discard, req.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		for req.Context().Err() == nil {
			_, _ = io.WriteString(w, event)
			w.(http.Flusher).Flush()
			select {
			case <-time.After(time.Second):
			case <-req.Context().Done():
			}
		}
	})))
}

var manyRequests = replay.Plan{Suite: replay.SuiteCapacity, Contexts: []int{512}, Concurrency: []int{2, 4}, Requests: 500}

func TestAHungEngineStopsTheRunEarlyAndIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		after               int
		maxSilence, timeout time.Duration
		within              time.Duration
	}{
		"in the warm-up":         {within: 5 * time.Minute},
		"later":                  {after: warmUps + 3, within: 5 * time.Minute},
		"with a limit given":     {after: warmUps + 3, maxSilence: 10 * time.Second, within: 30 * time.Second},
		"with a shorter timeout": {after: warmUps + 3, timeout: 5 * time.Second, within: 5 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{}, func(r *rig) {
				r.misbehave(c.after, ": still here\n\n")
				plan, began := manyRequests, time.Now()
				plan.MaxSilence, plan.Timeout = replay.Duration(c.maxSilence), replay.Duration(c.timeout)
				run, err := replay.Execute(r.ctx, r.config(), plan)
				must(t, err)
				if run.Status != replay.StatusFailed || !strings.Contains(*run.Error, "no output for") ||
					!strings.Contains(*run.Error, "--max-silence") || time.Since(began) > c.within {
					t.Fatalf("%s after %s: %v", run.Status, time.Since(began), *run.Error)
				}
			})
		})
	}
}

func TestAQueueOrALongPrefillIsNoSilence(t *testing.T) {
	// The last of 32 waits for half an hour, and the long prompt takes ten minutes.
	config := sim.Config{Engine: sim.LlamaCpp, Slots: 1, PrefillRate: 20, DecodeRate: 5, Window: 16384}
	for _, plan := range []replay.Plan{
		{Suite: replay.SuiteCapacity, Contexts: []int{512}, Concurrency: []int{32}, Requests: 32, MaxSilence: replay.Duration(3 * time.Minute)},
		{Suite: replay.SuiteCapacity, Contexts: []int{12_000}, Concurrency: []int{1}, Requests: 1},
	} {
		plan.Timeout = replay.Duration(time.Hour)
		if run := runOn(t, config, plan); run.Status != replay.StatusCompleted || run.Cells[0].Valid != plan.Requests {
			t.Errorf("%s with %+v", run.Status, run.Cells[0].Counts)
		}
	}
}

func TestAReplyThatNeverStopsIsCutAndFailsAsAnOverrun(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.misbehave(warmUps+1, `data: {"choices":[{"delta":{"content":" and again"}}]}`+"\n\n")
		plan := replay.Plan{Suite: replay.SuiteCapacity, Contexts: []int{512}, Concurrency: []int{1}, Requests: 3}
		run, err := replay.Execute(r.ctx, r.config(), plan)
		must(t, err)
		if cell := run.Cells[0]; cell.Valid != 1 || cell.Failures[string(meter.ClassOverrun)] != 2 {
			t.Errorf("%s with %+v", run.Status, cell.Counts)
		}
	})
}

func TestAPauseBetweenRequestsIsNoSilence(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.misbehave(warmUps, "")
		plan := replay.Plan{
			Suite: replay.SuiteCapacity, Contexts: []int{512}, Rate: []float64{0.01}, Requests: 3,
			Timeout: replay.Duration(5 * time.Second), MaxSilence: replay.Duration(time.Minute),
		}
		run, err := replay.Execute(r.ctx, r.config(), plan)
		must(t, err)
		if run.Status != replay.StatusCompleted || run.Cells[0].Failures["timeout"] != 3 {
			t.Errorf("%s with %+v", run.Status, run.Cells[0].Counts)
		}
	})
}

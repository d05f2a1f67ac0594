package watch_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/server/watch"
	"github.com/streamgauge/streamgauge/internal/store"
)

// A rig is a watched engine that answers with fixed pages.
type rig struct {
	*watch.Watcher
	t     *testing.T
	store *store.Store

	mu    sync.Mutex
	pages map[string]string
	asked map[string]int
	open  []string // the models of the requests in flight
}

func (r *rig) RoundTrip(req *http.Request) (*http.Response, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked[req.URL.Path]++
	w := httptest.NewRecorder()
	if page := r.pages[req.URL.Path]; page == "" {
		w.WriteHeader(http.StatusNotImplemented)
	} else {
		_, _ = w.WriteString(page) // a recorder cannot fail
	}
	return w.Result(), nil
}

func watching(t *testing.T, pages map[string]string, gpus func(context.Context) ([]engine.GPU, error), test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.Open(t.Context(), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		r := &rig{t: t, store: s, pages: pages, asked: map[string]int{}}
		r.start(gpus)
		test(r)
		r.Close()
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
}

func (r *rig) start(gpus func(context.Context) ([]engine.GPU, error)) {
	r.Watcher = watch.Start(r.t.Context(), watch.Config{
		Upstreams: []watch.Upstream{{Name: "gpu", URL: "http://gpu", Transport: r, ReadGPUs: gpus}},
		Interval:  2 * time.Second, Store: r.store, Log: slog.New(slog.DiscardHandler),
		Open: func(string) (int, []string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			return len(r.open), r.open
		},
	})
	synctest.Wait()
}

// pass lets a time go by with so many requests open, and counts the readings that could keep a model awake.
func (r *rig) pass(d time.Duration, open ...string) (readings int) {
	r.mu.Lock()
	r.open = open
	clear(r.asked)
	r.mu.Unlock()
	if len(open) > 0 {
		r.Wake("gpu")
	}
	time.Sleep(d)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.asked["/metrics"] + r.asked["/slots"]
}

func (r *rig) set(path, page string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pages[path] = page
}

func (r *rig) samples() []engine.Sample {
	all, err := store.Samples[engine.Sample](r.t.Context(), r.store, store.Filter{}, 0, 1000)
	if err != nil {
		r.t.Fatal(err)
	}
	return all
}

func llama() map[string]string {
	return map[string]string{
		"/v1/models": `{"data":[{"id":"m","owned_by":"llamacpp"}]}`, "/props": `{"total_slots":2}`,
		"/metrics": "llamacpp:requests_processing 2\nllamacpp:requests_deferred 1\n",
		"/slots":   `[{"is_processing":true},{"is_processing":false}]`,
	}
}

func vllm(process, running int) map[string]string {
	return map[string]string{
		"/v1/models": `{"data":[{"id":"m","owned_by":"vllm"}]}`, "/version": `{"version":"1"}`,
		"/metrics": fmt.Sprintf("process_start_time_seconds %d\nvllm:num_requests_running %d\n", process, running),
	}
}

func TestLlamaCppIsReadOnlyWhileARequestUsesALoadedModel(t *testing.T) {
	watching(t, llama(), nil, func(r *rig) {
		if n := r.pass(time.Hour + time.Second); n != 0 || len(r.samples()) != 0 {
			t.Errorf("idle, it was read %d times", n)
		}
		r.set("/props", `{"is_sleeping":true}`)
		if n := r.pass(time.Second, "any"); n != 0 || len(r.samples()) != 1 || fmt.Sprint(r.samples()[0].Loading) != "[any]" {
			t.Errorf("asleep, it was read %d times, and gave %+v", n, r.samples())
		}
		r.set("/props", `{}`)
		if n, all := r.pass(10*time.Second, "any", "other"), r.samples(); n != 5 || len(all) != 6 || *all[5].Waiting != 1 || all[5].InFlight != 2 {
			t.Errorf("in use, it was read %d times, and gave %+v", n, all)
		}
		if n := r.pass(time.Hour); n != 0 {
			t.Errorf("idle again, it was read %d times", n)
		}
	})
}

func TestALoadIsSeenThoughTheEngineAnswersOnlyAfterIt(t *testing.T) {
	watching(t, llama(), nil, func(r *rig) {
		r.set("/props", `{"is_sleeping":true}`)
		r.pass(15 * time.Second)
		r.set("/props", `{}`)
		r.pass(3*time.Second, "m")
		if all := r.samples(); len(all) != 2 || fmt.Sprint(all[0].Loading, all[1].Loading) != "[m] []" {
			t.Errorf("got %+v", all)
		}
	})
}

func TestOllamasLoadHasABeginningAndAnEnd(t *testing.T) {
	pages := map[string]string{"/v1/models": `{"data":[{"id":"m"}]}`, "/api/version": `{"version":"1"}`, "/api/ps": `{}`}
	watching(t, pages, nil, func(r *rig) {
		r.pass(time.Second, "m")
		r.set("/api/ps", `{"models":[{"name":"m"}]}`)
		r.pass(time.Minute, "m")
		if all := r.samples(); len(all) != 2 || fmt.Sprint(all[0].Loading, all[1].Loading) != "[m] []" {
			t.Errorf("got %+v", all)
		}
	})
}

func TestWithoutMetricsLlamaCppsSlotsAreCounted(t *testing.T) {
	pages := llama()
	delete(pages, "/metrics")
	watching(t, pages, nil, func(r *rig) {
		r.pass(time.Second, "m")
		if all := r.samples(); len(all) != 1 || *all[0].Running != 1 || all[0].Waiting != nil {
			t.Errorf("got %+v", all)
		}
	})
}

func TestASourceThatRefusesIsAskedOnceAMinuteAndItsFixIsShown(t *testing.T) {
	pages, gpuReadings := vllm(1, 0), 0
	delete(pages, "/metrics")
	noGPUs := func(context.Context) ([]engine.GPU, error) {
		gpuReadings++
		return nil, errors.New("no driver")
	}
	watching(t, pages, noGPUs, func(r *rig) {
		n := r.pass(170*time.Second, "m")
		if problem := r.Engines()[0].Problem; n != 2 || gpuReadings != 3 || problem == nil || !strings.Contains(*problem, "--disable-log-stats") {
			t.Errorf("after %d and %d readings: %+v", n, gpuReadings, r.Engines())
		}
	})
}

func TestAnIdleEngineIsReadSeldomAndItsOtherClientsAreSeen(t *testing.T) {
	gpus := func(context.Context) ([]engine.GPU, error) { return []engine.GPU{{Name: "L4"}}, nil }
	watching(t, vllm(1, 0), gpus, func(r *rig) {
		if n := r.pass(61 * time.Second); n != 6 || len(r.samples()) != 0 {
			t.Errorf("idle, it was read %d times, and gave %+v", n, r.samples())
		}
		r.set("/metrics", vllm(1, 3)["/metrics"])
		r.pass(20 * time.Second)
		if all := r.samples(); len(all) != 6 || *all[0].Running != 3 || all[0].InFlight != 0 || all[0].GPUs[0].Name != "L4" {
			t.Errorf("got %+v", all)
		}
	})
}

func TestTheHistoryHasEachRestartOnce(t *testing.T) {
	watching(t, vllm(1, 0), nil, func(r *rig) {
		r.Close()
		r.start(nil) // it is the server that restarts
		r.pass(time.Second)
		r.set("/version", `{"version":"2"}`)
		for _, process := range []int{2, 1, 2, 1, 2} { // and then two take turns
			r.set("/metrics", vllm(process, 0)["/metrics"])
			r.pass(30 * time.Second)
		}
		r.checkChanges("it restarted; its version went from 1 to 2")
	})
}

func TestLlamaCppWithoutMetricsIsSeenToRestart(t *testing.T) {
	pages := llama()
	pages["/metrics"], pages["/props"] = "", `{"media_marker":"<__media_a__>"}`
	watching(t, pages, nil, func(r *rig) {
		r.pass(time.Minute)
		r.checkChanges("")
		r.set("/props", `{"media_marker":"<__media_b__>"}`)
		r.pass(time.Minute)
		r.checkChanges("it restarted")
	})
}

func (r *rig) checkChanges(want string) {
	r.t.Helper()
	history, err := store.Identities[engine.Identity](r.t.Context(), r.store)
	var changes []string
	for _, identity := range history {
		changes = append(changes, identity.Changes...)
	}
	if got := strings.Join(changes, "; "); got != want || err != nil {
		r.t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

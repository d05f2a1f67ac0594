package replay_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

func TestMain(m *testing.M) {
	// A real nvidia-smi would add its own samples and warnings.
	if err := os.Setenv("PATH", ""); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	apiKey = "sk-not-for-any-run"
	// warmUps is the number of generations before a run's first cell or rung.
	warmUps = 2
)

// A call is a request on its way to the engine.
type call struct {
	// n numbers generations from 1, and is 0 on other routes.
	n    int
	at   time.Time
	path string
	body []byte
	// status, if set, answers in the engine's place, with reply as the body.
	status int
	reply  string
}

func (c *call) get(path string) gjson.Result { return gjson.GetBytes(c.body, path) }
func (c *call) prompt() string               { return c.get("messages.0.content").Str }

// A rig is a simulated engine behind a proxy, on a fake clock.
type rig struct {
	*testing.T
	engine *sim.Engine
	server atomic.Pointer[pipenet.Server]
	proxy  *proxy.Proxy
	store  *store
	// turns stand in for a recording. A plan's traces are read from their files.
	turns []replay.Turn
	// ctx is the runs', and interrupt ends it.
	ctx       context.Context
	interrupt func()
	// intercept sees each call first, one at a time, and may change it.
	intercept func(*call)
	// clients are those besides the run.
	clients sync.WaitGroup

	mu          sync.Mutex
	generations []*call
}

func simulate(t *testing.T, config sim.Config, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, intercept: func(*call) {}}
		r.ctx, r.interrupt = context.WithCancel(t.Context())
		r.start(config)
		defer r.kill()
		var err error
		r.proxy, err = proxy.New(proxy.Config{
			Upstreams: []proxy.Upstream{{Name: "local", URL: "localhost", APIKey: apiKey}},
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				return r.server.Load().Dial(ctx, network, address)
			},
		})
		must(t, err)
		defer r.proxy.Close()
		test(r)
		r.clients.Wait()
	})
}

// onBoth runs a test against each kind of engine.
func onBoth(t *testing.T, config sim.Config, test func(r *rig, kind string)) {
	for _, config.Engine = range []string{sim.VLLM, sim.LlamaCpp} {
		t.Run(config.Engine, func(t *testing.T) { simulate(t, config, func(r *rig) { test(r, config.Engine) }) })
	}
}

// runOn returns the result of one plan on an engine of its own.
func runOn(t *testing.T, config sim.Config, plan replay.Plan) (run *replay.Run) {
	simulate(t, config, func(r *rig) { run = r.run(plan) })
	return run
}

func (r *rig) start(config sim.Config) {
	e, err := sim.New(config)
	must(r.T, err)
	r.engine = e
	r.server.Store(pipenet.Serve(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		c := &call{at: time.Now(), path: req.URL.Path}
		c.body, _ = io.ReadAll(req.Body) // the engine refuses a part of one
		r.mu.Lock()
		if c.path == engine.ChatPath {
			r.generations = append(r.generations, c)
			c.n = len(r.generations)
		}
		r.intercept(c)
		r.mu.Unlock()
		if c.status != 0 {
			if strings.HasPrefix(c.reply, "data:") {
				w.Header().Set("Content-Type", "text/event-stream")
			} else if strings.HasPrefix(c.reply, "{") {
				w.Header().Set("Content-Type", "application/json")
			}
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.reply) // the run shows a lost reply
			return
		}
		req.Body = io.NopCloser(bytes.NewReader(c.body))
		e.ServeHTTP(w, req)
	})))
}

func (r *rig) kill() { r.server.Load().Close() }

// on acts when the nth generation after the warm-up arrives.
func (r *rig) on(n int, act func(*call)) {
	earlier := r.intercept
	r.intercept = func(c *call) {
		if earlier(c); c.n == warmUps+n {
			act(c)
		}
	}
}

func (r *rig) set(c *call, path string, value any) {
	var err error
	if c.body, err = sjson.SetBytes(c.body, path, value); err != nil {
		r.Error(err)
	}
}

// hideWindow makes the engine look like a gateway that lists no models.
func (r *rig) hideWindow() {
	r.intercept = func(c *call) {
		if c.path == "/v1/models" {
			c.status = http.StatusNotFound
		}
	}
}

// sent returns the generations after the warm-up.
func (r *rig) sent() []*call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.generations[warmUps:])
}

func (r *rig) config() replay.Config {
	if r.store == nil {
		r.store = &store{}
	}
	return replay.Config{Proxy: r.proxy, Store: r.store, Workload: r.workload, Version: "test"}
}

func (r *rig) workload(_ context.Context, plan replay.Plan) (*replay.Workload, error) {
	if len(plan.Trace) > 0 {
		return trace.Read(plan.Trace, plan.Limit)
	}
	return &replay.Workload{Turns: r.turns}, nil
}

// execute also checks what must hold for every run, however it ended.
func (r *rig) execute(plan replay.Plan) *replay.Run {
	r.Helper()
	run, err := replay.Execute(r.ctx, r.config(), plan)
	must(r.T, err)
	checkStored(r.T, run, r.store)
	return run
}

// run is execute for a run that must complete.
func (r *rig) run(plan replay.Plan) *replay.Run {
	r.Helper()
	run := r.execute(plan)
	if run.Status != replay.StatusCompleted {
		r.Fatalf("the run is %s: %s", run.Status, encode(r.T, run.Error))
	}
	return run
}

// store keeps what a real one would, as JSON.
type store struct {
	// fails says whether the nth save, from 1, is refused.
	fails    func(n int, run *replay.Run) bool
	saves    int
	last     string
	records  []meter.Record
	progress []moment
}

type moment struct {
	replay.Progress
	at time.Time
}

var errDiskFull = errors.New("disk full")

func (s *store) Save(ctx context.Context, run *replay.Run, records []meter.Record) error {
	if s.saves++; s.fails != nil && s.fails(s.saves, run) {
		return errDiskFull
	}
	if run.Progress != nil {
		s.progress = append(s.progress, moment{*run.Progress, time.Now()})
	} else {
		last, err := json.Marshal(run)
		if err != nil {
			return err
		}
		s.last = string(last)
	}
	data, err := json.Marshal(records)
	if err != nil {
		return err
	}
	var copies []meter.Record
	err = json.Unmarshal(data, &copies)
	s.records = append(s.records, copies...)
	return errors.Join(err, ctx.Err())
}

// capacity is one small cold cell, with a test's changes.
func capacity(change func(*replay.Plan)) replay.Plan {
	p := replay.Plan{Suite: replay.SuiteCapacity, Contexts: []int{500}, Concurrency: []int{1}, Requests: 4, OutputTokens: new(11)}
	change(&p)
	return p
}

// ladder is a context suite with one short sample at each size.
func ladder(contexts ...int) replay.Plan {
	return replay.Plan{Suite: replay.SuiteContext, Contexts: contexts, Requests: 1, OutputTokens: new(11)}
}

func unchanged(*replay.Plan) {}

func ms(n int) replay.Duration { return replay.Duration(time.Duration(n) * time.Millisecond) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	must(t, err)
	return string(data)
}

// expect takes pairs of a gjson path and the JSON that v must have there.
func expect(t *testing.T, v any, pairs ...string) {
	t.Helper()
	data := encode(t, v)
	for i := 0; i < len(pairs); i += 2 {
		if got := gjson.Get(data, pairs[i]).Raw; got != pairs[i+1] {
			t.Errorf("%s is %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
}

func near(t *testing.T, name string, got *float64, want, slack float64) {
	t.Helper()
	if got == nil || !(math.Abs(*got-want) <= slack) {
		t.Errorf("%s is %s, want %v within %v", name, encode(t, got), want, slack)
	}
}

// says checks that a run has a warning, and that it holds some words.
func says(t *testing.T, run *replay.Run, code, words string) {
	t.Helper()
	if !slices.ContainsFunc(run.Warnings, func(w meter.Warning) bool { return w.Code == code && strings.Contains(w.Message, words) }) {
		t.Errorf("no %s warning with %q in %v", code, words, run.Warnings)
	}
}

package replay_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

// A contest is the engines a, b and c behind one proxy, on a fake clock. It is also their runs' store.
type contest struct {
	// refuses sees the generations so far, by engine, and may refuse the last.
	refuses   func(order string) bool
	unsaved   string // the upstream whose run cannot be saved
	interrupt func()

	mu    sync.Mutex
	order string
	open  map[string]int
}

func (c *contest) Save(_ context.Context, run *replay.Run, _ []meter.Record) error {
	if run.Identity.Upstream == c.unsaved {
		return errDiskFull
	}
	return nil
}

func (c *contest) begin(t *testing.T, name string) (refused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other, n := range c.open {
		if other != name && n > 0 {
			t.Errorf("after %s, %s began while %s was generating", c.order, name, other)
		}
	}
	c.open[name]++
	c.order += name
	return c.refuses != nil && c.refuses(c.order)
}

func (c *contest) end(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[name]--
}

// run gives each named upstream three repeats of two requests. A hang fails the test as a deadlock.
func (c *contest) run(t *testing.T, names ...string) (runs []*replay.Run, err error) {
	c.open = map[string]int{}
	synctest.Test(t, func(t *testing.T) {
		config, engines := proxy.Config{}, map[string]*sim.Engine{}
		for _, name := range []string{"a", "b", "c"} {
			engines[name], err = sim.New(sim.Config{})
			must(t, err)
			config.Upstreams = append(config.Upstreams, proxy.Upstream{Name: name, URL: "localhost/" + name})
		}
		server := pipenet.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			name := r.URL.Path[1:2]
			if r.URL.Path = r.URL.Path[2:]; r.URL.Path == engine.ChatPath {
				synctest.Wait() // a handler may outlast its reply, within one instant
				defer c.end(name)
				if c.begin(t, name) {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
			}
			engines[name].ServeHTTP(w, r)
		}))
		defer server.Close()
		config.Dial = server.Dial
		p, proxyErr := proxy.New(config)
		must(t, proxyErr)
		defer p.Close()
		var plans []replay.Plan
		for _, name := range names {
			plans = append(plans, capacity(func(p *replay.Plan) { p.Upstream, p.Requests, p.Repeat = name, 2, 3 }))
		}
		var ctx context.Context
		ctx, c.interrupt = context.WithCancel(t.Context())
		runs, err = replay.ExecuteInterleaved(ctx, replay.Config{Proxy: p, Store: c}, plans)
	})
	return runs, err
}

func TestInterleavedRunsTakeTurnsHoweverTheyEnd(t *testing.T) {
	for name, want := range map[string]struct {
		prepare         func(*contest)
		order, statuses string
		err             error
	}{
		"all complete": {func(*contest) {}, "aabbcc ccbbaa aabbcc ccbbaa", `["completed","completed","completed"]`, nil},
		"one fails its warm-up": {
			func(c *contest) { c.refuses = func(order string) bool { return strings.HasSuffix(order, "a") } },
			"abbcc ccbb bbcc ccbb", `["failed","completed","completed"]`, nil,
		},
		"one fails later": {
			func(c *contest) { c.refuses = func(order string) bool { return order == "aabbccccbb" } },
			"aabbcc ccbbaa aacc ccaa", `["completed","failed","completed"]`, nil,
		},
		"one cannot be saved": {func(c *contest) { c.unsaved = "b" }, "aacc ccaa aacc ccaa", `["completed","completed"]`, errDiskFull},
		"interrupted": {
			func(c *contest) {
				c.refuses = func(order string) bool {
					if order == "aabbccccb" {
						c.interrupt()
					}
					return false
				}
			},
			"aabbcc ccb", `["interrupted","interrupted","interrupted"]`, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var c contest
			want.prepare(&c)
			runs, err := c.run(t, "a", "b", "c")
			if c.order != strings.ReplaceAll(want.order, " ", "") || !errors.Is(err, want.err) {
				t.Errorf("the order was %s, want %s; error %v", c.order, want.order, err)
			}
			expect(t, runs, "#.status", want.statuses)
			for _, run := range runs {
				for _, other := range runs {
					if slices.Contains(run.InterleavedWith, other.ID) == (run == other) {
						t.Errorf("run %s took turns with %v, beside %s", run.ID, run.InterleavedWith, other.ID)
					}
				}
			}
		})
	}
}

func TestNoInterleavedRunStartsIfOneCannot(t *testing.T) {
	var c contest
	runs, err := c.run(t, "a", "absent")
	if _, mistake := errors.AsType[*replay.PlanError](err); !mistake || len(runs) > 0 || c.order != "" {
		t.Errorf("got %d runs and %v, after %q", len(runs), err, c.order)
	}
}

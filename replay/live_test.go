package replay_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

// chat starts a client's request that takes so long, at 100 tokens a second.
func chat(r *rig, to http.Handler, takes time.Duration) {
	body := fmt.Sprintf(`{"messages":[{"role":"user","content":"Hi"}],"ignore_eos":true,"max_tokens":%d}`, takes/(10*time.Millisecond))
	r.clients.Go(func() {
		to.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, engine.ChatPath, strings.NewReader(body)))
	})
}

func TestOverlapWithLiveTrafficIsSaid(t *testing.T) {
	for name, c := range map[string]struct {
		plan replay.Plan
		path string
	}{"500 cold x1": {capacity(func(p *replay.Plan) { p.Contexts = []int{500, 600} }), "cells"}, "500": {ladder(500, 600), "rungs"}} {
		simulate(t, sim.Config{}, func(r *rig) {
			r.on(1, func(*call) { chat(r, r.proxy, 250*time.Millisecond) })
			run := r.run(c.plan)
			expect(r.T, run, c.path+".#.live_requests", "[1,0]")
			says(r.T, run, "live_traffic", "overlapped "+name+" and shared")
		})
	}
}

func TestWhenIdleWaitsForQuiet(t *testing.T) {
	for name, direct := range map[string]bool{"a client of the proxy": false, "a client of the engine": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{}, func(r *rig) {
				to := http.Handler(r.proxy)
				if direct {
					to = r.engine
				}
				r.on(1, func(*call) { chat(r, to, 5*time.Second) })
				run := r.run(capacity(func(p *replay.Plan) { threeCells(p); p.Requests, p.WhenIdle = 1, true }))
				sent := slices.DeleteFunc(r.sent(), func(c *call) bool { return c.prompt() == "Hi" })
				waited := func(from, to time.Time) *float64 { return new(to.Sub(from).Seconds()) }
				near(r.T, "the wait at the start", waited(run.StartedAt, r.generations[0].at), 10, 0)
				near(r.T, "the wait for the client", waited(sent[0].at, sent[1].at), 5+10, 1)
				near(r.T, "the wait when still quiet", waited(sent[1].at, sent[2].at), 0.22, 0.01)
				expect(r.T, run, "cells.1.live_requests", "0")
				if !slices.ContainsFunc(r.store.progress, func(m moment) bool { return strings.Contains(m.Step, "idle") }) {
					r.Error("progress never said that it was waiting")
				}
			})
		})
	}
}

func TestTheWaitForQuietCanBeInterrupted(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		chat(r, r.proxy, 16*time.Second)
		time.AfterFunc(15*time.Second, r.interrupt)
		run := r.execute(capacity(func(p *replay.Plan) { p.WhenIdle = true }))
		expect(r.T, run, "status", `"interrupted"`)
		if len(r.store.records) > 0 {
			r.Error("it did not wait")
		}
	})
}

func TestEngineSampling(t *testing.T) {
	busy := capacity(func(p *replay.Plan) { p.Concurrency, p.Requests, p.SampleEngine = []int{5}, 20, true })
	onBoth(t, sim.Config{Slots: 2, CacheTokens: 10_000}, func(r *rig, kind string) {
		run := r.run(busy)
		expect(r.T, run, "samples.#.at_ms", "[0,2000]", "samples.1.engine.[running,waiting]", "[2,3]")
		if kind == sim.VLLM {
			near(r.T, "kv_use", run.Samples[1].Engine.KVUse, 0.1, 0.001)
		} else {
			expect(r.T, run, "samples.1.engine.kv_use", "null")
		}
	})
	for _, asked := range []bool{false, true} {
		simulate(t, sim.Config{Engine: sim.LlamaCpp, Slots: 2}, func(r *rig) {
			scrapes := 0
			r.intercept = func(c *call) {
				if c.path == "/metrics" {
					scrapes, c.status = scrapes+1, http.StatusNotImplemented
				}
			}
			busy.SampleEngine = asked
			run := r.run(busy)
			if expect(r.T, run, "samples", "[]"); asked {
				says(r.T, run, "engine_not_sampled", "--metrics")
			}
			if want := map[bool]int{true: 1}[asked]; scrapes != want {
				r.Errorf("%d scrapes, want %d", scrapes, want)
			}
		})
	}
}

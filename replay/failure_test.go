package replay_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

const cellEnds = "cells.#.[attempted,valid,partial,eligible]"

func threeCells(p *replay.Plan) { p.Contexts = []int{500, 600, 700} }

func failedWith(t *testing.T, run *replay.Run, words string) {
	t.Helper()
	if run.Status != replay.StatusFailed || run.Error == nil || !strings.Contains(*run.Error, words) {
		t.Errorf("the run is %s with %s, want failed with %q", run.Status, encode(t, run.Error), words)
	}
}

func TestInterruptionKeepsWhatFinished(t *testing.T) {
	for name, c := range map[string]struct {
		plan replay.Plan
		at   int
		want []string
	}{
		"in the warm-up": {ladder(), -1, []string{"[rungs,checks]", "[[],[]]"}},
		"in a cell": {capacity(threeCells), 7, []string{
			cellEnds, "[[4,4,false,true],[2,2,true,false],[0,0,false,false]]", "cells.1.throughput_tok_s", "null", "checks.0.detail", `"6 of 6"`}},
		"in an open loop": {capacity(func(p *replay.Plan) { p.Rate, p.Requests = []float64{100}, 50 }), 3, []string{cellEnds, "[[2,2,true,false]]"}},
		"in a rung": {ladder(500, 600), 5, []string{
			"rungs.#.attempted", "[2,1]", "checks.#.status", `["passed","passed","not_run","not_run"]`}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{}, func(r *rig) {
				var at time.Time
				r.on(c.at, func(*call) { at = time.Now(); r.interrupt() })
				run := r.execute(c.plan)
				expect(r.T, run, append(c.want, "[status,error,progress]", `["interrupted",null,null]`)...)
				if !run.EndedAt.Equal(at) {
					r.Errorf("it went on for %s", run.EndedAt.Sub(at))
				}
			})
		})
	}
}

func TestAFailedRequestHasItsClassAndTheRunGoesOn(t *testing.T) {
	for fault, class := range map[sim.Fault]string{
		"http_error": "server_error", "stream_error": "server_error", "cut": "connection_lost",
		"no_done": "no_terminal_event", "echo_error": "bad_request", "hang": "timeout",
	} {
		t.Run(string(fault), func(t *testing.T) {
			onBoth(t, sim.Config{}, func(r *rig, _ string) {
				r.on(2, func(*call) { r.engine.SetFault(fault) })
				r.on(3, func(*call) { r.engine.SetFault("") })
				run := r.run(capacity(func(p *replay.Plan) { p.Contexts, p.Timeout = []int{500, 600}, ms(5000) }))
				expect(r.T, run, cellEnds, "[[4,3,false,false],[4,4,false,true]]", "cells.0.failures", `{"`+class+`":1}`,
					"cells.#.cache_verified", "[true,true]", "checks.0.status", `"failed"`)
				says(r.T, run, "failed_"+class, "A request of 500 cold x1 failed")
				if fault == "hang" {
					near(r.T, "wall", run.Cells[0].WallMS, 5000+3*200, 2)
					says(r.T, run, "failed_timeout", "--timeout")
				}
			})
		})
	}
}

func TestAContextOverflowFailsOnlyItsRung(t *testing.T) {
	onBoth(t, sim.Config{Window: 4096}, func(r *rig, _ string) {
		plan := ladder(5000, 500)
		plan.Window, plan.ReasoningHeadroom = 8192, new(0)
		run := r.run(plan)
		expect(r.T, run, "rungs.#.[valid,failures]", `[[0,{"context_overflow":1}],[2,{}]]`, needles+".status", `["not_run","passed"]`)
		says(r.T, run, "failed_context_overflow", "do not fit the engine's window")
	})
}

func TestAClosedLoopDoesNotHammerARefusingEngine(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.on(1, func(*call) { r.engine.SetFault("http_error") })
		run := r.run(capacity(func(p *replay.Plan) {
			p.Contexts, p.Requests, p.Duration, p.SLO.E2E = []int{128}, 0, ms(60_000), ms(1000)
		}))
		expect(r.T, run, cellEnds, "[[100,0,true,false]]", "cells.0.[wall_ms,requests_s,mean_in_flight,slo_met]", "[0,null,null,0]")
	})
}

func TestAnEngineThatStaysAwayStopsTheRun(t *testing.T) {
	for want, leave := range map[string]func(*rig){
		"the engine is down": func(r *rig) { time.AfterFunc(time.Millisecond, r.kill) },
		"loading":            func(r *rig) { r.engine.SetFault("loading") },
	} {
		t.Run(want, func(t *testing.T) {
			simulate(t, sim.Config{}, func(r *rig) {
				r.on(6, func(*call) { leave(r) })
				run := r.execute(capacity(threeCells))
				failedWith(r.T, run, want)
				expect(r.T, run, "cells.#.[valid,eligible]", "[[4,true],[1,false],[0,false]]", "cells.2.attempted", "0")
			})
		})
	}
}

func TestAnEngineThatComesBackIsWarmedAndMeasured(t *testing.T) {
	for name, gateway := range map[string]bool{"engine": false, "gateway with no list of models": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{}, func(r *rig) {
				if gateway {
					r.hideWindow()
				}
				r.on(6, func(*call) {
					time.AfterFunc(time.Millisecond, r.kill)
					time.AfterFunc(4*time.Second, func() { r.start(sim.Config{}) })
				})
				run := r.run(capacity(func(p *replay.Plan) { threeCells(p); p.Model = "simulated" }))
				expect(r.T, run, cellEnds, "[[4,4,false,true],[3,1,true,false],[4,4,false,true]]", "cells.2.cache_verified", "true")
				says(r.T, run, "engine_restarted", "came back")
			})
		})
	}
}

func TestAPromptSizedWhileTheEngineFailedIsSizedAgain(t *testing.T) {
	simulate(t, sim.Config{NoTokenizer: true}, func(r *rig) {
		r.on(1, func(c *call) { c.status = http.StatusInternalServerError })
		run := r.run(capacity(func(p *replay.Plan) { p.Contexts, p.Concurrency = []int{128}, []int{1, 2} }))
		sizedWithinTolerance(r.T, run.Cells[1], 128)
	})
}

func TestAKeyThatStopsWorkingStopsTheRunAtOnce(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.on(6, func(c *call) { c.status = http.StatusUnauthorized })
		run := r.execute(capacity(threeCells))
		failedWith(r.T, run, "--api-key")
		expect(r.T, run, cellEnds, "[[4,4,false,true],[2,1,true,false],[0,0,false,false]]")
	})
}

func TestAFailedWarmUpFailsTheRun(t *testing.T) {
	for want, config := range map[string]sim.Config{
		"--api-key":                 {Engine: sim.LlamaCpp, APIKey: "another"},
		"--timeout":                 {Fault: "hang"},
		"cannot process the prompt": {Fault: "echo_error"},
	} {
		simulate(t, config, func(r *rig) {
			failedWith(r.T, r.execute(capacity(func(p *replay.Plan) { p.Timeout = ms(3000) })), want)
		})
	}
}

func TestARunThatCannotStartSendsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		config      sim.Config
		change      func(*replay.Plan)
		field, want string
	}{
		"a wrong key":      {sim.Config{APIKey: "another"}, unchanged, "", "--api-key"},
		"still loading":    {sim.Config{Fault: "loading"}, func(p *replay.Plan) { p.Model = "simulated" }, "", "still loading"},
		"a bad plan":       {sim.Config{}, func(p *replay.Plan) { p.Repeat = -1 }, "repeat", "-1"},
		"unknown upstream": {sim.Config{}, func(p *replay.Plan) { p.Upstream = "other" }, "upstream", "local"},
		"unknown model":    {sim.Config{}, func(p *replay.Plan) { p.Model = "other" }, "model", "it serves simulated"},
		"no room":          {sim.Config{Window: 1024}, func(p *replay.Plan) { p.OutputTokens = new(1000) }, "output_tokens", "1024"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, c.config, func(r *rig) {
				run, err := replay.Execute(r.ctx, r.config(), capacity(c.change))
				mistake, inPlan := errors.AsType[*replay.PlanError](err)
				if err == nil || !strings.Contains(err.Error(), c.want) || inPlan != (c.field != "") || (inPlan && mistake.Field != c.field) {
					r.Errorf("got %v, want %q about %q", err, c.want, c.field)
				}
				if run != nil || len(r.generations)+r.store.saves > 0 {
					r.Error("something was run or saved")
				}
			})
		})
	}
}

func TestAStreamWithoutOutputIsInvalid(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.on(2, func(c *call) { c.status, c.reply = http.StatusOK, "data: [DONE]\n\n" })
		expect(r.T, r.run(capacity(unchanged)), "cells.0.failures", `{"no_output":1}`, "checks.0.status", `"failed"`)
	})
}

package replay_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// recording replays the rig's turns.
func recording(change func(*replay.Plan)) replay.Plan {
	p := replay.Plan{Suite: replay.SuiteTraffic, Recording: replay.Recording{Since: time.Unix(1, 0).UTC()}}
	change(&p)
	return p
}

// twoChats is a conversation of three turns, and one that begins like it.
var twoChats = []replay.Turn{
	{PromptTokens: 3000, OutputTokens: 11},
	{PromptTokens: 4000, OutputTokens: 21, Base: 1, SharedTokens: 3000, After: 1, Pause: 2 * time.Second},
	{PromptTokens: 2500, OutputTokens: 11, Base: 2, SharedTokens: 1500, At: 8 * time.Second},
	{PromptTokens: 5000, OutputTokens: 11, Base: 2, SharedTokens: 4000, After: 2, Pause: 20 * time.Second},
}

// measured returns the records of the first cell's attempts, in the order sent.
func (r *rig) measured(run *replay.Run) (records []meter.Record) {
	for _, record := range r.store.records {
		if slices.ContainsFunc(run.Cells[0].Attempts, func(a replay.Attempt) bool { return a.ID == record.ID }) {
			records = append(records, record)
		}
	}
	slices.SortStableFunc(records, func(a, b meter.Record) int { return a.StartedAt.Compare(b.StartedAt) })
	return records
}

// startsAre takes seconds from the first request.
func (r *rig) startsAre(run *replay.Run, want ...float64) {
	r.Helper()
	records := r.measured(run)
	if len(records) != len(want) {
		r.Fatalf("%d requests were sent, want %d", len(records), len(want))
	}
	for i, record := range records {
		near(r.T, fmt.Sprint("start ", i+1), new(record.StartedAt.Sub(records[0].StartedAt).Seconds()), want[i], 0.005)
	}
}

func TestTurnsWaitForEachOtherAndTheirPauses(t *testing.T) {
	for name, c := range map[string]struct {
		decodeRate float64
		change     func(*replay.Plan)
		want       []float64
	}{
		"as recorded":   {100, unchanged, []float64{0, 2.1, 8, 22.3}},
		"a slow engine": {1, unchanged, []float64{0, 8, 12, 52}},
		"speed":         {100, func(p *replay.Plan) { p.Speed = 2 }, []float64{0, 1.1, 4, 11.3}},
		"max idle":      {100, func(p *replay.Plan) { p.Speed, p.MaxIdle = 2, ms(3000) }, []float64{0, 1.1, 2.8, 4}},
		"scale":         {100, func(p *replay.Plan) { p.Scale = 2 }, []float64{0, 0.5, 2.1, 2.6, 8, 8.5, 22.3, 22.8}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{PrefillRate: 1e9, DecodeRate: c.decodeRate}, func(r *rig) {
				r.turns = twoChats
				r.startsAre(r.run(recording(c.change)), c.want...)
			})
		})
	}
}

func TestTrafficHasItsSizesAndHitsInEveryCopyAndRepeat(t *testing.T) {
	for _, noTokenizer := range []bool{false, true} {
		onBoth(t, sim.Config{NoTokenizer: noTokenizer}, func(r *rig, _ string) {
			r.turns = twoChats
			run := r.run(recording(func(p *replay.Plan) { p.Scale, p.Repeat = 2, 2 }))
			expect(r.T, run, "cells.0.[valid,size_verified,output_fixed]", "[16,true,true]", "warnings", "[]",
				"plan.totals.[requests,prompt_tokens,output_tokens,shared_tokens]", "[16,58000,216,34000]")
			for i, record := range r.measured(run) {
				turn := twoChats[i/2%4]
				near(r.T, "prompt", new(float64(*record.PromptTokens)), float64(turn.PromptTokens), 0.01*float64(turn.PromptTokens))
				near(r.T, "hit", record.PrefixCacheHit, float64(turn.SharedTokens)/float64(turn.PromptTokens), 0.02)
			}
		})
	}
}

func TestOddTurns(t *testing.T) {
	for name, c := range map[string]struct {
		turns []replay.Turn
		hit   float64
		want  []string
	}{
		"a primer is not measured": {
			[]replay.Turn{{PromptTokens: 2000, Primer: true}, {PromptTokens: 2500, OutputTokens: 2, Base: 1, SharedTokens: 2000, After: 1}}, 0.8,
			[]string{"cells.0.attempted", "1", "plan.totals.[requests,setup_requests]", "[1,3]"},
		},
		"beyond the window": {
			[]replay.Turn{{PromptTokens: 9000, Primer: true}, {PromptTokens: 9000, OutputTokens: 2000, Base: 1, SharedTokens: 9000}}, 1,
			[]string{"cells.0.attempts.#.[target_tokens,output_tokens]", "[[2970,990]]", "cells.0.size_verified", "true", `warnings.#(message%"1 of 1 *").code`, `"size_clamped_turns"`},
		},
		"tiny and empty": {
			[]replay.Turn{{}, {PromptTokens: 1, Base: 1, SharedTokens: 5, After: 1}, {PromptTokens: 3000, OutputTokens: 1, Base: 2, SharedTokens: 900, After: 2}}, 0,
			[]string{"cells.0.[valid,size_verified,output_fixed]", "[3,true,true]", "plan.totals.shared_tokens", "1"},
		},
		"under the template": {[]replay.Turn{{PromptTokens: 1}}, -1, []string{"warnings.#.code", `["size_missed"]`}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{Window: 4000}, func(r *rig) {
				r.turns = c.turns
				run := r.run(recording(unchanged))
				if expect(r.T, run, append(c.want, "cells.0.eligible", "true")...); c.hit >= 0 {
					near(r.T, "hit", run.Cells[0].PrefixCacheHitWeighted, c.hit, 0.02)
				}
			})
		})
	}
}

func TestABatchBodyIsSentAsItIsButStreams(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		for i, fields := range []string{`"max_tokens":5,"stream":false,"stream_options":null`, `"max_completion_tokens":6`, `"max_tokens":7,"max_completion_tokens":null`} {
			body := `{"model":"gpt","temperature":0.5,"messages":[{"role":"user","content":"Hello"}],` + fields + "}"
			r.turns = append(r.turns, replay.Turn{PromptTokens: 6, After: i, Body: []byte(body)})
		}
		run := r.run(recording(func(p *replay.Plan) { p.Repeat = 2 }))
		for i, c := range r.sent() {
			expect(r.T, json.RawMessage(c.body), "[model,temperature,stream,stream_options.include_usage,messages.#.content]", `["simulated",0.5,true,true,["Hello"]]`,
				"[max_tokens,max_completion_tokens]", []string{"[5]", "[6]", "[7,null]"}[i%3])
		}
		expect(r.T, run, "cells.0.[valid,size_verified]", "[6,null]")
		says(r.T, run, "bodies_repeated", "cache")
	})
}

func TestAgentsShareASystemPromptAndGrow(t *testing.T) {
	onBoth(t, sim.Config{}, func(r *rig, _ string) {
		run := r.run(replay.Plan{Suite: replay.SuiteTraffic, Agents: 2, Turns: 3, OutputTokens: new(11)})
		expect(r.T, run, "cells.0.[valid,size_verified,output_fixed]", "[6,true,true]")
		records := r.measured(run)
		for i, record := range records {
			shared, pause := 3072, record.StartedAt.Sub(records[0].StartedAt).Seconds()+4-2*float64(i)
			if i >= 2 {
				last := records[i-2]
				shared, pause = *last.PromptTokens, record.StartedAt.Sub(last.StartedAt).Seconds()-last.E2EMS/1000
			}
			near(r.T, "cached", new(float64(*record.CachedTokens)), float64(shared), 40)
			near(r.T, "pause", &pause, 4, 0.1)
		}
	})
}

func TestTheMostAgentsOrCopiesAreTheSlots(t *testing.T) {
	// Every client's request lasts 10 s, so they all overlap.
	for name, plan := range map[string]replay.Plan{
		"agents": {Suite: replay.SuiteTraffic, Agents: 1, Turns: 2, OutputTokens: new(11)}, "copies": recording(unchanged),
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{Slots: 3, DecodeRate: 1}, func(r *rig) {
				r.turns, plan.FindMax, plan.SLO.FirstOutput = twoChats[:2], true, ms(1000)
				expect(r.T, r.run(plan), "cells.#.[concurrency,attempted]", "[[1,2],[2,4],[4,8],[3,6]]", "max_loads.#.[concurrency,bounded]", "[[3,true]]")
			})
		})
	}
}

func TestTrafficThatGoesWrong(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(*rig, *call)
		want string
	}{
		"a turn fails":      {func(_ *rig, c *call) { c.status = 500 }, `["completed",4,3,false]`},
		"it is interrupted": {func(r *rig, _ *call) { r.interrupt() }, `["interrupted",1,1,true]`},
		"the engine dies":   {func(r *rig, _ *call) { time.AfterFunc(time.Second, r.kill) }, `["failed",3,2,true]`},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{}, func(r *rig) {
				r.turns = twoChats
				r.on(2, func(call *call) { c.act(r, call) })
				expect(r.T, r.execute(recording(unchanged)), "[status,cells.0.attempted,cells.0.valid,cells.0.partial]", c.want, "cells.0.eligible", "false")
			})
		})
	}
}

func TestAStoredTrafficPlanRunsAgain(t *testing.T) {
	for _, plan := range []replay.Plan{recording(func(p *replay.Plan) { p.Scale, p.Speed, p.MaxIdle = 2, 3, ms(4000) }), {Suite: replay.SuiteTraffic, Agents: 2, Turns: 2}} {
		simulate(t, sim.Config{}, func(r *rig) {
			r.turns = twoChats
			first := r.run(plan)
			var stored replay.Plan
			must(r.T, json.Unmarshal([]byte(encode(r.T, first.Plan)), &stored))
			second := r.run(stored)
			sameJSON(r.T, "run again", encode(r.T, second.Plan), encode(r.T, first.Plan))
			near(r.T, "wall_ms", second.Cells[0].WallMS, *first.Cells[0].WallMS, 10)
		})
	}
}

func TestADryRunClampsOnlyToAKnownWindow(t *testing.T) {
	simulate(t, sim.Config{Window: 4000}, func(r *rig) {
		r.turns = twoChats
		for want, config := range map[string]replay.Config{"[4,14500,54,8500,22]": {Workload: r.workload}, "[4,13388,54,8439,22]": r.config()} {
			run, err := replay.Preview(r.ctx, config, recording(unchanged))
			must(r.T, err)
			expect(r.T, run, "plan.totals.[requests,prompt_tokens,output_tokens,shared_tokens,least_seconds]", want)
			near(r.T, "best hit", run.Plan.Totals.BestCacheHit, float64(run.Plan.Totals.SharedTokens)/float64(run.Plan.Totals.PromptTokens), 0)
		}
		if len(r.generations) > 0 {
			r.Error("it generated")
		}
	})
}

func TestBadWorkloadsAreRefused(t *testing.T) {
	for name, turns := range map[string][]replay.Turn{
		"empty": nil, "its own base": {{Base: 1}}, "after a later turn": {{After: 2}, {}}, "negative": {{PromptTokens: -1}}, "too many": make([]replay.Turn, 101),
	} {
		r := rig{turns: turns}
		_, err := replay.Preview(t.Context(), replay.Config{Workload: r.workload}, recording(func(p *replay.Plan) { p.Scale = 1000 }))
		if _, ok := errors.AsType[*replay.PlanError](err); !ok {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSpreadCopiesBeginOutOfStepAndEndNoLater(t *testing.T) {
	simulate(t, sim.Config{PrefillRate: 1e9, Slots: 64}, func(r *rig) {
		for i := range 10 {
			r.turns = append(r.turns, replay.Turn{PromptTokens: 300 + 100*i, OutputTokens: 2, At: time.Duration(i) * 10 * time.Second})
		}
		records := r.measured(r.run(recording(func(p *replay.Plan) { p.Scale, p.Spread = 3, ms(60_000) })))
		var twins []time.Time
		for _, record := range records {
			if *record.PromptTokens < 350 {
				twins = append(twins, record.StartedAt)
			}
		}
		length := records[len(records)-1].StartedAt.Sub(records[0].StartedAt)
		if len(records) != 30 || length > 100*time.Second || twins[2].Sub(twins[0]) < 5*time.Second {
			r.Errorf("%d requests took %s, and the first one's copies began at %v", len(records), length, twins)
		}
	})
}

func TestAReplayThinksOnlyIfTheRecordingDid(t *testing.T) {
	for name, c := range map[string]struct {
		reasoned int
		asked    string
		want     bool
	}{"it did not": {0, "", false}, "it did": {4, "", true}, "the user says so": {0, "on", true}} {
		simulate(t, sim.Config{ReasoningTokens: 5}, func(r *rig) {
			config := r.config()
			config.Workload = func(context.Context, replay.Plan) (*replay.Workload, error) {
				figures := meter.Figures{"time_to_first_output_ms": {N: 4}, "reasoning_ms": {N: c.reasoned}}
				return &replay.Workload{Turns: twoChats, Original: &meter.Summary{Figures: figures}}, nil
			}
			run, err := replay.Execute(r.ctx, config, recording(func(p *replay.Plan) { p.Thinking = c.asked }))
			must(r.T, err)
			if got := run.Cells[0].Figures["reasoning_ms"].N > 0; got != c.want {
				r.Errorf("%s: the replay reasoned: %t", name, got)
			}
		})
	}
}

func TestTheTimeLeftAllowsForTrafficThatQueues(t *testing.T) {
	for _, kind := range []string{sim.LlamaCpp, sim.VLLM} {
		simulate(t, sim.Config{Engine: kind, Slots: 1, DecodeRate: 20}, func(r *rig) {
			for i := range 40 {
				r.turns = append(r.turns, replay.Turn{PromptTokens: 500, OutputTokens: 60, After: max(i-3, 0), Pause: time.Second})
			}
			run := r.run(recording(func(p *replay.Plan) { p.Repeat = 3 }))
			for _, m := range r.store.progress {
				// vLLM does not say how many slots it has, so only the first requests can show it.
				if left := run.EndedAt.Sub(m.at).Seconds(); m.SecondsLeft != nil && (kind == sim.LlamaCpp || m.Requests > 15) {
					near(r.T, fmt.Sprint(kind, ": seconds left after ", m.Requests), m.SecondsLeft, left, max(8, left/4))
				}
			}
		})
	}
}

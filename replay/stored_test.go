package replay_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

var (
	nullList = regexp.MustCompile(`"(contexts|max_loads|cells|rungs|checks|samples|warnings|\w*attempts|failures|intervals|labels)":null`)
	// A nonce, a passphrase, a marker or a task.
	promptText = regexp.MustCompile(`[^\d.]\d{12}\\|MAPLE-|K\d{5}-|the text above`)
)

// checkStored holds for every run: it is stored whole, has lists for its lists
// and no text, and all its figures follow from its records.
func checkStored(t *testing.T, run *replay.Run, s *store) {
	t.Helper()
	whole := encode(t, run)
	sameJSON(t, "stored", s.last, whole)
	for _, found := range []string{nullList.FindString(whole), promptText.FindString(whole)} {
		if found != "" {
			t.Errorf("the run holds %s", found)
		}
	}
	if strings.Contains(whole+encode(t, s.records), apiKey) {
		t.Error("the key was stored")
	}
	var read replay.Run
	must(t, json.Unmarshal([]byte(whole), &read))
	sameJSON(t, "read back", encode(t, read), whole)
	must(t, read.Plan.Validate())
	wipe(&read)
	must(t, read.Recompute(s.records))
	sameJSON(t, "recomputed", encode(t, read), whole)
}

func sameJSON(t *testing.T, how, got, want string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			t.Errorf("%s, the run has\n%.160s, want\n%.160s", how, got[max(i-80, 0):], want[max(i-80, 0):])
			return
		}
	}
}

// wipe leaves only what records cannot tell.
func wipe(run *replay.Run) {
	asked := func(s replay.Size) replay.Size {
		return replay.Size{TargetTokens: s.TargetTokens, ClampedTokens: s.ClampedTokens}
	}
	run.UsableContextTokens, run.MaxLoads, run.GPUs, run.EffectiveContextTokens = nil, nil, nil, nil
	for _, c := range run.Cells {
		*c = replay.Cell{
			Size: asked(c.Size), Concurrency: c.Concurrency, Rate: c.Rate, Cache: c.Cache,
			Partial: c.Partial, LiveRequests: c.LiveRequests, Attempts: c.Attempts,
		}
	}
	for _, r := range run.Rungs {
		*r = replay.Rung{Size: asked(r.Size), LiveRequests: r.LiveRequests, ColdAttempts: r.ColdAttempts, CachedAttempts: r.CachedAttempts}
	}
	for _, c := range run.Checks {
		*c = replay.Check{Name: c.Name, Group: c.Group, TargetTokens: c.TargetTokens, Depth: c.Depth, Switch: c.Switch, Attempts: c.Attempts}
	}
}

func TestAStoredPlanRunsAgain(t *testing.T) {
	for name, plan := range map[string]replay.Plan{
		"default ladder": {Suite: replay.SuiteContext, OutputTokens: new(4)},
		"open loop": capacity(func(p *replay.Plan) {
			p.Rate, p.Arrival, p.Requests, p.Duration, p.Seed = []float64{5}, "poisson", 0, ms(1500), -7
			p.Cache, p.SLO, p.Labels = []replay.Cache{replay.CacheShared}, replay.SLO{ITL: ms(50)}, map[string]string{"gpu": "none"}
		}),
		"checked replies": capacity(func(p *replay.Plan) {
			p.Canary, p.Words, p.OutputTokens, p.Thinking, p.ExtraBody = true, 5, nil, "low", []byte(`{"top_p": 0.9}`)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			first := runOn(t, sim.Config{Window: 1024}, plan)
			var stored replay.Plan
			must(t, json.Unmarshal([]byte(encode(t, first.Plan)), &stored))
			second := runOn(t, sim.Config{Window: 1024}, stored)
			sameJSON(t, "run again", encode(t, second.Plan), encode(t, first.Plan))
			for i, c := range first.Cells {
				near(t, "wall_ms", second.Cells[i].WallMS, *c.WallMS, 0)
			}
			expect(t, second, "checks.#.status|0", `"passed"`, "checks.0.attempted", encode(t, first.Checks[0].Attempted))
		})
	}
}

func TestRecomputeGivesTheWarningsThatFollowFromFigures(t *testing.T) {
	simulate(t, sim.Config{NoCache: true}, func(r *rig) {
		r.on(1, func(c *call) { c.status = 500 })
		run := r.run(capacity(unchanged))
		run.Warnings[1] = meter.Warning{Code: "size_missed"}
		must(r.T, run.Recompute(r.store.records))
		expect(r.T, run, "warnings.#.code", `["failed_server_error","cache_unverified"]`)
	})
}

func TestRecomputeNamesAMissingRecord(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		run := r.run(ladder(500))
		for _, id := range []string{run.Rungs[0].CachedAttempts[0].ID, run.Checks[1].Attempts[0].ID} {
			others := slices.DeleteFunc(slices.Clone(r.store.records), func(record meter.Record) bool { return record.ID == id })
			if err := run.Recompute(others); err == nil || !strings.Contains(err.Error(), id) {
				r.Errorf("got %v, want an error with %s", err, id)
			}
		}
	})
}

func TestAStoreThatFailsForAWhileLosesNoRecord(t *testing.T) {
	for name, fails := range map[string]func(int, *replay.Run) bool{
		"midway": func(n int, _ *replay.Run) bool { return n == 2 || n == 3 },
		"at the end": func(n int, run *replay.Run) bool {
			return n > 1 && (run.EndedAt == nil || time.Since(*run.EndedAt) < time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{}, func(r *rig) {
				r.store = &store{fails: fails}
				run := r.run(capacity(func(p *replay.Plan) { p.Requests = 20 }))
				ids := map[string]bool{}
				for _, record := range r.store.records {
					ids[record.ID] = true
					expect(r.T, record, "source", `"replay"`, "run_id", encode(r.T, run.ID))
				}
				if want := warmUps + 20; len(ids) != want || len(r.store.records) != want {
					r.Errorf("%d records were stored under %d ids, want %d", len(r.store.records), len(ids), want)
				}
			})
		})
	}
}

func TestAStoreThatKeepsFailingIsReported(t *testing.T) {
	for name, goodSaves := range map[string]int{"from the start": 0, "later": 1} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{}, func(r *rig) {
				r.store = &store{fails: func(n int, _ *replay.Run) bool { return n > goodSaves }}
				run, err := replay.Execute(r.ctx, r.config(), capacity(unchanged))
				started := goodSaves > 0
				if !errors.Is(err, errDiskFull) || (run != nil) != started || (r.engine.Stats().Finished > 0) != started {
					r.Errorf("got a run: %t, with %v and %+v", run != nil, err, r.engine.Stats())
				}
			})
		})
	}
}

func TestARunNeedsAProxyButNoStore(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		run, err := replay.Execute(r.ctx, replay.Config{Proxy: r.proxy}, capacity(unchanged))
		must(r.T, err)
		expect(r.T, run, "status", `"completed"`, "cells.0.valid", "4")
		if _, err := replay.Execute(r.ctx, replay.Config{}, capacity(unchanged)); err == nil {
			r.Error("it ran without a proxy")
		}
	})
}

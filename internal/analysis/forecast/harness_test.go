package forecast_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("PATH", ""); err != nil { // a real nvidia-smi would be sampled
		panic(err)
	}
	m.Run()
}

// chats are conversations of three turns, which begin at random within two minutes.
func chats(n int) (turns []replay.Turn) {
	random := rand.New(rand.NewPCG(7, 0))
	for range n {
		t := replay.Turn{At: time.Duration(random.Int64N(int64(2 * time.Minute)))}
		for range 3 {
			t.PromptTokens, t.OutputTokens = t.SharedTokens+200+random.IntN(600), 10+random.IntN(30)
			turns = append(turns, t)
			pause := time.Second + time.Duration(random.Int64N(int64(6*time.Second)))
			t = replay.Turn{Base: len(turns), After: len(turns), SharedTokens: t.PromptTokens, Pause: pause}
		}
	}
	return turns
}

type keeper struct{ records []meter.Record }

func (k *keeper) Save(_ context.Context, _ *replay.Run, records []meter.Record) error {
	k.records = append(k.records, records...)
	return nil
}

// served plays turns on the simulated engine, which shares no code with the forecast, on a fake clock.
func served(t *testing.T, config sim.Config, turns []replay.Turn, plan replay.Plan) (run *replay.Run, records []meter.Record) {
	config.PrefillRate, config.DecodeRate, config.ReportMisses = 2000, 40, true
	synctest.Test(t, func(t *testing.T) {
		e, err := sim.New(config)
		if err != nil {
			t.Fatal(err)
		}
		server := pipenet.Serve(e)
		defer server.Close()
		p, err := proxy.New(proxy.Config{Upstreams: []proxy.Upstream{{Name: "gpu", URL: "localhost"}}, Dial: server.Dial})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		var kept keeper
		plan.Suite, plan.Since, plan.Spread = replay.SuiteTraffic, time.Unix(1, 0), replay.Duration(time.Minute)
		run, err = replay.Execute(t.Context(), replay.Config{
			Proxy: p, Store: &kept,
			Workload: func(context.Context, replay.Plan) (*replay.Workload, error) {
				return &replay.Workload{Turns: turns}, nil
			},
		}, plan)
		if err != nil || run.Status != replay.StatusCompleted {
			t.Fatalf("%v: %s", err, asJSON(run))
		}
		records = slices.DeleteFunc(kept.records, func(r meter.Record) bool {
			return !slices.ContainsFunc(run.Cells[0].Attempts, func(a replay.Attempt) bool { return a.ID == r.ID })
		})
	})
	return run, records
}

// recording is the turns as live traffic, with the conversations and prefixes that a server would have found.
func recording(t *testing.T, config sim.Config, turns []replay.Turn) forecast.Traffic {
	run, records := served(t, config, turns, replay.Plan{})
	ofTurn := make([]*meter.Record, len(turns))
	for i, turn := range turns {
		attempt := run.Cells[0].Attempts[slices.IndexFunc(run.Cells[0].Attempts, func(a replay.Attempt) bool {
			taken := slices.ContainsFunc(ofTurn[:i], func(r *meter.Record) bool { return r.ID == a.ID })
			return a.TargetTokens == turn.PromptTokens && a.OutputTokens == turn.OutputTokens && !taken
		})]
		r := &records[slices.IndexFunc(records, func(r meter.Record) bool { return r.ID == attempt.ID })]
		r.Source, r.Cache, ofTurn[i] = meter.SourceLive, &meter.CacheVerdict{Cause: meter.CauseFirstSeen}, r
		r.ConversationID = new(fmt.Sprint("c", i))
		if turn.Base > 0 {
			base := ofTurn[turn.Base-1]
			r.ConversationID = base.ConversationID
			r.Cache = &meter.CacheVerdict{Cause: meter.CauseHit, SharedID: &base.ID, SharedTokens: new(turn.SharedTokens - 16)}
		}
	}
	return forecast.Traffic{
		Upstream: "gpu", Model: "simulated", Records: records, Chosen: func(*meter.Record) bool { return true },
		Identity: engine.Identity{URL: "http://127.0.0.1:8000", Models: []engine.Served{{ID: "simulated"}}},
	}
}

func answer(t *testing.T, traffic forecast.Traffic, q forecast.Question) forecast.Answer {
	t.Helper()
	a, err := forecast.Make(t.Context(), traffic, q)
	if _, unwritable := json.Marshal(a); err != nil || unwritable != nil {
		t.Fatal(err, unwritable)
	}
	return a
}

func asked(s forecast.Scenario) forecast.Question { return forecast.Question{Scenario: s} }

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it is only for a message
	return string(text)
}

// holds checks an outlook's medians against a run to within a share, and that its intervals hold the run's tails too.
func holds(t *testing.T, o *forecast.Outlook, run *replay.Run, share float64) {
	t.Helper()
	for field, p := range map[string]forecast.Percentiles[forecast.Estimate]{"time_to_first_output_ms": o.FirstOutput, "e2e_ms": o.E2E} {
		got := run.Cells[0].Figures[field]
		if p.P50 == nil || math.Abs(p.P50.Value / *got.P50 - 1) > share || *got.P95 < p.P95.Low || *got.P95 > p.P95.High {
			t.Errorf("%s was forecast as %s, and was %.0f and %.0f", field, asJSON(p), *got.P50, *got.P95)
		}
	}
}

func holeOf(a forecast.Answer, code string) forecast.Hole {
	for _, h := range a.Holes {
		if h.Code == code {
			return h
		}
	}
	return forecast.Hole{}
}

func warned(a forecast.Answer, code string) bool {
	return slices.ContainsFunc(a.Warnings, func(w meter.Warning) bool { return w.Code == code })
}

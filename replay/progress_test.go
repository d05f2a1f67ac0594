package replay_test

import (
	"slices"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

func TestProgressEstimatesTheTimeLeft(t *testing.T) {
	for name, c := range map[string]struct {
		plan  replay.Plan
		steps string
	}{
		"closed loop": {capacity(func(p *replay.Plan) { p.Contexts, p.Requests, p.Repeat = []int{500, 1000}, 3, 2 }),
			`["warming up","500 cold x1, repeat 1","1000 cold x1, repeat 1","1000 cold x1, repeat 2","500 cold x1, repeat 2"]`},
		"open loop": {capacity(func(p *replay.Plan) { p.Rate, p.Concurrency, p.Requests = []float64{0.5, 1}, nil, 10 }),
			`["warming up","500 cold at 0.5/s","500 cold at 1/s"]`},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{PrefillRate: 500, DecodeRate: 10}, func(r *rig) {
				run := r.run(c.plan)
				var steps []string
				requests := 0
				for _, m := range r.store.progress {
					if m.Requests < requests || (m.SecondsLeft == nil) != (m.Step == "warming up") {
						r.Errorf("got %s after %d requests", encode(r.T, m), requests)
					}
					if steps, requests = append(steps, m.Step), m.Requests; m.SecondsLeft != nil {
						left := run.EndedAt.Sub(m.at).Seconds()
						near(r.T, "seconds left in "+m.Step, m.SecondsLeft, left, max(2, left/4))
					}
				}
				expect(r.T, slices.Compact(steps), "@this", c.steps)
				near(r.T, "the last count", new(float64(requests)), float64(run.Plan.Totals.Requests), 2)
			})
		})
	}
}

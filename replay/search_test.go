package replay_test

import (
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

// search allows a 100 ms prefill and hardly any wait for a slot.
func search(change func(*replay.Plan)) replay.Plan {
	return capacity(func(p *replay.Plan) {
		p.FindMax, p.Concurrency, p.Requests, p.SLO.FirstOutput = true, nil, 0, ms(130)
		change(p)
	})
}

func TestTheHighestConcurrencyIsTheNumberOfSlots(t *testing.T) {
	onBoth(t, sim.Config{Slots: 6}, func(r *rig, _ string) {
		expect(r.T, r.run(search(unchanged)), "cells.#.concurrency", "[1,2,4,8,6,7]", "plan.totals", "null",
			"max_loads.#.[concurrency,rate,bounded]", "[[6,null,true]]", "checks.#.[name,status]", `[["max_load","passed"]]`)
	})
}

func TestTheHighestRateIsWhatTheSlotsServe(t *testing.T) {
	// Two slots at 200 ms a request serve 10 a second.
	onBoth(t, sim.Config{Slots: 2}, func(r *rig, _ string) {
		run := r.run(search(func(p *replay.Plan) { p.Rate, p.Requests = []float64{3}, 40 }))
		expect(r.T, run, "cells.#.rate", "[3,6,12,9,10.5,9.75,10.125]", "max_loads.#.[concurrency,rate,bounded]", "[[null,9.75,true]]")
	})
}

func TestSearchesAtTheirLimits(t *testing.T) {
	const loads, status = "max_loads.#.[concurrency,rate,bounded]", "checks.0.status"
	for name, c := range map[string]struct {
		slots  int
		change func(*replay.Plan)
		want   []string
	}{
		"from above": {3, func(p *replay.Plan) { p.Concurrency = []int{8} },
			[]string{"cells.#.concurrency", "[8,4,2,3]", loads, "[[3,null,true]]"}},
		"each size has its own": {1, func(p *replay.Plan) { p.Contexts = []int{1000, 500} },
			[]string{loads, "[[null,null,true],[1,null,true]]", "checks.0.failures", `{"slo_never_met":1}`}},
		"no concurrency meets it": {4, func(p *replay.Plan) { p.SLO.ITL = ms(5) },
			[]string{"cells.#", "1", loads, "[[null,null,true]]", status, `"failed"`}},
		"no rate meets it": {4, func(p *replay.Plan) { p.SLO.ITL, p.Rate, p.Requests = ms(5), []float64{8}, 2 },
			[]string{"cells.#.rate", "[8,4,2,1]", loads, "[[null,null,true]]", status, `"failed"`}},
		"every concurrency meets it": {2000, func(p *replay.Plan) {
			p.Concurrency, p.Duration, p.Contexts, p.OutputTokens = []int{1024}, ms(1), []int{128}, new(1)
		}, []string{loads, "[[1024,null,false]]", status, `"passed"`}},
		"every rate meets it": {4, func(p *replay.Plan) { p.Rate, p.Requests = []float64{3000}, 4 },
			[]string{"cells.#.rate", "[3000,6000,10000]", loads, "[[null,10000,false]]", status, `"passed"`}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, runOn(t, sim.Config{Slots: c.slots}, search(c.change)), c.want...) })
	}
}

func TestAnInterruptedTryIsNoMiss(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.on(20+10, func(*call) { r.interrupt() })
		expect(r.T, r.execute(search(unchanged)), "cells.#.partial", "[false,true]", "max_loads.#.[concurrency,bounded]", "[[1,false]]")
	})
}

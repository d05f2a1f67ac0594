package replay_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

// arrivals returns when a plan's requests reached an idle engine, in seconds from the first.
func arrivals(t *testing.T, change func(*replay.Plan)) (at []float64) {
	simulate(t, sim.Config{Slots: 100}, func(r *rig) {
		r.run(capacity(change))
		sent := r.sent()
		for _, c := range sent {
			at = append(at, c.at.Sub(sent[0].at).Round(10*time.Millisecond).Seconds())
		}
	})
	return at
}

func TestSchedules(t *testing.T) {
	for name, c := range map[string]struct {
		rate               []float64
		clients, count, ms int
		want               []float64
	}{
		"closed by count":      {nil, 2, 5, 0, []float64{0, 0, 0.2, 0.2, 0.4}},
		"closed by duration":   {nil, 2, 0, 500, []float64{0, 0, 0.2, 0.2, 0.4, 0.4}},
		"constant by count":    {[]float64{20}, 100, 4, 0, []float64{0, 0.05, 0.1, 0.15}},
		"constant by duration": {[]float64{20}, 100, 0, 250, []float64{0, 0.05, 0.1, 0.15, 0.2}},
		"constant with a cap":  {[]float64{20}, 2, 4, 0, []float64{0, 0.05, 0.2, 0.25}},
	} {
		t.Run(name, func(t *testing.T) {
			got := arrivals(t, func(p *replay.Plan) {
				p.Rate, p.Concurrency, p.Requests, p.Duration = c.rate, []int{c.clients}, c.count, ms(c.ms)
			})
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestPoissonArrivalsAreExponentialAndSeeded(t *testing.T) {
	poisson := func(seed, requests, millis int) []float64 {
		return arrivals(t, func(p *replay.Plan) {
			p.Rate, p.Arrival, p.Concurrency, p.Contexts, p.OutputTokens = []float64{2}, "poisson", nil, []int{128}, new(1)
			p.Seed, p.Requests, p.Duration = seed, requests, ms(millis)
		})
	}
	at := poisson(1, 300, 0)
	var gaps []float64
	for i := range at[1:] {
		gaps = append(gaps, at[i+1]-at[i])
	}
	// Each slack is about three standard errors.
	mean, deviation := stat.MeanStdDev(gaps, nil)
	near(t, "the mean gap", &mean, 0.5, 0.09)
	near(t, "the gaps' deviation", &deviation, 0.5, 0.12)

	want := at[:slices.IndexFunc(at, func(s float64) bool { return s >= 10 })]
	if got := poisson(1, 0, 10_000); !slices.Equal(got, want) {
		t.Errorf("by duration got %v, want %v", got, want)
	}
	if other := poisson(2, 5, 0); slices.Equal(other, at[:5]) {
		t.Errorf("another seed also gave %v", other)
	}
}

func TestAStalledEngineShowsItsWholeBacklog(t *testing.T) {
	const requests, gap, stall, decode = 30, 250.0, 3000.0, 100.0
	for _, limit := range []int{1024, 1} {
		t.Run(fmt.Sprint("at most ", limit), func(t *testing.T) {
			onBoth(t, sim.Config{Slots: 1, NoCache: true, ReportMisses: true}, func(r *rig, _ string) {
				r.on(1, func(*call) { r.engine.Pause(stall * time.Millisecond) })
				run := r.run(capacity(func(p *replay.Plan) {
					p.Rate, p.Concurrency, p.Requests, p.SLO.FirstOutput = []float64{1000 / gap}, []int{limit}, requests, ms(2000)
				}))
				c := run.Cells[0]
				// The engine does not catch up in time, so request i ends at stall + (i+1) * service.
				prefill := float64(*c.ActualTokens) / 5
				service := prefill + decode
				gain := gap - service
				near(r.T, "the longest first output", c.Figures["time_to_first_output_ms"].Max, stall+prefill, 0.01)
				near(r.T, "the shortest first visible", c.Figures["ttft_ms"].Min, stall+prefill-(requests-1)*gain, 0.01)
				near(r.T, "the mean e2e", c.Figures["e2e_ms"].Mean, stall+service-(requests-1)*gain/2, 0.01)
				near(r.T, "wall", c.WallMS, stall+requests*service, 0.01)
				near(r.T, "slo_met", c.SLOMet, 7.0/requests, 0.04)
				near(r.T, "decode", c.Figures["decode_tok_s"].Min, 100, 0.01)
				if limit > 1 {
					expect(r.T, run, "cells.0.figures.runner_wait_ms.max", "0", "warnings", "[]")
					return
				}
				near(r.T, "the longest wait", c.Figures["runner_wait_ms"].Max, stall-gain, 0.01)
				near(r.T, "mean_in_flight", c.MeanInFlight, 1, 1e-6)
				says(r.T, run, "runner_lag", "500 cold at 4/s")
			})
		})
	}
}

func TestRepeatsInterleaveAndGiveIntervals(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		for repeat, n := range []int{1, 4, 5} {
			r.on(n, func(*call) { r.engine.Pause(time.Duration(1000+100*repeat) * time.Millisecond) })
		}
		run := r.run(capacity(func(p *replay.Plan) { p.Contexts, p.Requests, p.Repeat = []int{500, 1000}, 1, 3 }))
		var small []bool
		for _, c := range r.sent() {
			small = append(small, sim.CountTokens(c.prompt()) < 750)
		}
		expect(r.T, small, "@this", "[true,false,false,true,true,false]")
		expect(r.T, run, "cells.#.attempts.#.repeat", "[[1,2,3],[1,2,3]]", "cells.#.cache_verified", "[true,true]")

		// The repeats take 1100, 1200 and 1300 ms: s is 100, and t(0.975, 2) * s / sqrt(3) = 4.302653 * 57.73503.
		const margin = 248.4138
		got := run.Cells[0].Intervals["time_to_first_output_ms"]
		near(r.T, "mean", &got.Mean, 1200, 0.5)
		near(r.T, "low", &got.Low, got.Mean-margin, 0.001)
		near(r.T, "high", &got.High, got.Mean+margin, 0.001)
		near(r.T, "wall, without the other cell's turns", run.Cells[0].WallMS, 3*(got.Mean+100), 0.001)
		steady := run.Cells[1].Intervals["throughput_tok_s"]
		near(r.T, "a steady cell's low", &steady.Low, *run.Cells[1].ThroughputTokS, 1e-6)
	})
}

func TestOnlyRepeatsGiveIntervals(t *testing.T) {
	plan := ladder(500)
	expect(t, runOn(t, sim.Config{}, plan), "rungs.0.intervals", "{}")
	plan.Repeat = 2
	expect(t, runOn(t, sim.Config{}, plan), `rungs.0.intervals.[cold\.decode_tok_s.repeats,cached\.decode_tok_s.low]`, "[[100,100],100]",
		"checks.#.attempted", "[4,2,1]")
}

func TestFewerRequestsThanClientsIsSaid(t *testing.T) {
	run := runOn(t, sim.Config{}, capacity(func(p *replay.Plan) { p.Concurrency, p.Cache = []int{8}, []replay.Cache{replay.CacheWarm} }))
	expect(t, run, "cells.0.[valid,cache_verified]", "[4,true]")
	says(t, run, "few_requests", "500 warm x8")
}

func TestCellsAreNamedForPeople(t *testing.T) {
	for want, rate := range map[string]*float64{"2k cold x4": nil, "2k cold at 0.333/s x4": new(1.0 / 3), "2k cold at 1500/s x4": new(1500.0)} {
		c := replay.Cell{Size: replay.Size{TargetTokens: 2048}, Cache: replay.CacheCold, Concurrency: 4, Rate: rate}
		if c.String() != want {
			t.Errorf("got %q, want %q", c.String(), want)
		}
	}
}

package replay_test

import (
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

func everyCacheState(p *replay.Plan) {
	p.Contexts, p.Concurrency = []int{1024}, []int{2}
	p.Cache = []replay.Cache{replay.CacheCold, replay.CacheWarm, replay.CacheShared}
}

func TestCacheStatesAreVerified(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*replay.Plan)
		shared float64
	}{
		"closed loop":   {unchanged, 0.5},
		"open loop":     {func(p *replay.Plan) { p.Rate, p.Concurrency = []float64{10}, nil }, 0.5},
		"with canaries": {func(p *replay.Plan) { p.Canary = true }, 0.5},
		"a long prefix": {func(p *replay.Plan) { p.SharedPrefix = 0.8 }, 0.8},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, sim.Config{}, func(r *rig, _ string) {
				run := r.run(capacity(func(p *replay.Plan) { everyCacheState(p); c.change(p) }))
				expect(r.T, run, "cells.#.[cache_verified,figures_by_hit]", "[[true,null],[true,null],[true,null]]", "warnings", "[]")
				for i, hit := range []float64{0, 1, c.shared} {
					near(r.T, "the mean hit", run.Cells[i].PrefixCacheHitMean, hit, 0.06)
					near(r.T, "the weighted hit", run.Cells[i].PrefixCacheHitWeighted, hit, 0.06)
				}
			})
		})
	}
}

func TestACacheThatIsOffOrSilent(t *testing.T) {
	for name, c := range map[string]struct {
		config               sim.Config
		cells, rung, warning string
	}{
		"llama.cpp, off":  {sim.Config{Engine: sim.LlamaCpp, NoCache: true}, "[true,false,false]", "[true,false]", "cache_mismatch"},
		"newer vLLM, off": {sim.Config{NoCache: true, ReportMisses: true}, "[true,false,false]", "[true,false]", "cache_mismatch"},
		"vLLM, off":       {sim.Config{NoCache: true}, "[null,null,null]", "[null,null]", "cache_unverified"},
		"vLLM, silent":    {sim.Config{HideCachedTokens: true}, "[null,null,null]", "[null,null]", "cache_unverified"},
	} {
		t.Run(name, func(t *testing.T) {
			warnings := `["` + c.warning + `"]`
			expect(t, runOn(t, c.config, capacity(everyCacheState)), "cells.#.cache_verified", c.cells, "warnings.#.code", warnings)
			expect(t, runOn(t, c.config, ladder(1024)), "rungs.0.[cold_verified,cached_verified]", c.rung, "warnings.#.code", warnings)
		})
	}
}

func TestAMixedCellIsSplitByObservedHit(t *testing.T) {
	for warning, c := range map[string]struct {
		requests int
		want     string
	}{"cache_mismatch": {4, "[false,1,1,2]"}, "cache_mixed": {30, "[true,1,1,28]"}} {
		simulate(t, sim.Config{Engine: sim.LlamaCpp}, func(r *rig) {
			r.on(2, func(c *call) { r.set(c, "cache_prompt", false) })
			r.on(3, func(c *call) { r.set(c, "messages.0.content", c.prompt()[:900]+"!"+c.prompt()[901:]) })
			run := r.run(capacity(func(p *replay.Plan) { p.Cache, p.Requests = []replay.Cache{replay.CacheWarm}, c.requests }))
			expect(r.T, run.Cells[0], "[cache_verified,figures_by_hit.cold.e2e_ms.n,figures_by_hit.partial.e2e_ms.n,figures_by_hit.warm.e2e_ms.n]", c.want)
			near(r.T, "cold first output", run.Cells[0].FiguresByHit["cold"]["time_to_first_output_ms"].P50, 100, 1)
			near(r.T, "warm first output", run.Cells[0].FiguresByHit["warm"]["time_to_first_output_ms"].P50, 0, 1)
			says(r.T, run, warning, "500 warm x1")
		})
	}
}

func TestTheWarmUpLetsSilentMissesReadAsZero(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		expect(r.T, r.run(capacity(unchanged)), "cells.0.[cache_verified,figures.cached_tokens.n,figures.cached_tokens.max]", "[true,4,0]")
		var sources []*meter.TokenSource
		for _, record := range r.store.records[:warmUps+1] {
			sources = append(sources, record.CachedTokenSource)
		}
		expect(r.T, sources, "@this", `[null,"usage","inferred"]`)
	})
}

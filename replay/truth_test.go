package replay_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

func TestRungsGiveTheConfiguredRates(t *testing.T) {
	const prefill, decode = 1250, 40
	onBoth(t, sim.Config{PrefillRate: prefill, DecodeRate: decode, RequestMetrics: true, APIKey: apiKey}, func(r *rig, kind string) {
		plan := ladder(1024, 4096)
		plan.Requests, plan.Labels = 0, map[string]string{"gpu": "none"}
		run := r.run(plan)
		expect(r.T, run, "identity.[upstream,engine,model,window,streamgauge_version,labels]",
			`["local","`+kind+`","simulated",32768,"test",{"gpu":"none"}]`,
			"rungs.#.valid", "[6,6]", "rungs.#.cold_verified", "[true,true]", "rungs.#.cached_verified", "[true,true]",
			"rungs.#.output_fixed", "[true,true]", "warnings", "[]")
		for _, rung := range run.Rungs {
			for _, f := range []meter.Figures{rung.Cold, rung.Cached} {
				near(r.T, "prefill", f["uncached_prefill_tok_s"].P50, prefill, 0.01)
				near(r.T, "decode", f["decode_tok_s"].P50, decode, 0.01)
				near(r.T, "chunk gap", f["chunk_gap_ms"].Max, 1000/decode, 0.01)
				near(r.T, "the engine's prefill time", f["server.prefill_ms"].P50, *f["time_to_first_output_ms"].P50, 0.01)
				near(r.T, "unexplained", f["unexplained_ms"].Max, 0, 0.01)
			}
		}
	})
}

func TestCellsGiveTheConfiguredThroughput(t *testing.T) {
	// A request takes 100 ms to prefill and 100 ms to decode, so each slot does 5 a second.
	onBoth(t, sim.Config{Slots: 4, NoCache: true}, func(r *rig, _ string) {
		run := r.run(capacity(func(p *replay.Plan) { p.Concurrency, p.Requests = []int{1, 4, 8}, 24 }))
		for i, want := range []struct{ requestsS, inFlight, firstOutput float64 }{{5, 1, 100}, {20, 4, 100}, {20, 44.0 / 6, 300}} {
			c := run.Cells[i]
			near(r.T, "requests_s", c.RequestsS, want.requestsS, want.requestsS/200)
			near(r.T, "throughput", c.ThroughputTokS, 11**c.RequestsS, 1e-6)
			near(r.T, "mean_in_flight", c.MeanInFlight, want.inFlight, 1e-6)
			near(r.T, "first output", c.Figures["time_to_first_output_ms"].P95, want.firstOutput, 1)
			near(r.T, "decode", c.Figures["decode_tok_s"].Mean, 100, 0.01)
			expect(r.T, c, "[attempted,valid,eligible,output_fixed,slo_met,canaries_passed,words_adherence]", "[24,24,true,true,null,null,null]")
		}
	})
}

func TestGoodputCountsFailuresAsMisses(t *testing.T) {
	for name, c := range map[string]struct {
		slo  replay.SLO
		good float64
	}{
		"all kept":      {replay.SLO{FirstOutput: ms(2000), FirstVisible: ms(3000), ITL: ms(500), E2E: ms(5000)}, 4},
		"first output":  {replay.SLO{FirstOutput: ms(120)}, 3},
		"first visible": {replay.SLO{FirstVisible: ms(120)}, 0},
		"itl":           {replay.SLO{ITL: ms(10)}, 3},
		"e2e":           {replay.SLO{E2E: ms(250)}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{ReasoningTokens: 5}, func(r *rig) {
				r.on(1, func(*call) { r.engine.SetFault("stream_error") })
				r.on(2, func(*call) { r.engine.SetFault("stall") })
				r.on(3, func(*call) { r.engine.SetFault(""); r.engine.Pause(time.Second) })
				cell := r.run(capacity(func(p *replay.Plan) { p.Requests, p.SLO = 5, c.slo })).Cells[0]
				near(r.T, "slo_met", cell.SLOMet, c.good/5, 1e-9)
				near(r.T, "goodput", cell.GoodputRequestsS, c.good*1000 / *cell.WallMS, 1e-9)
				near(r.T, "valid_tok_s", cell.ValidTokS, 44000 / *cell.WallMS, 1e-9)
				expect(r.T, cell, "[valid,failures,eligible,throughput_tok_s,figures.e2e_ms.n]", `[4,{"server_error":1},false,null,4]`)
			})
		})
	}
}

func TestAFigureThatWasNotObservedMissesItsLimit(t *testing.T) {
	run := runOn(t, sim.Config{ReasoningTokens: 50}, capacity(func(p *replay.Plan) { p.SLO.FirstVisible = ms(60_000) }))
	expect(t, run, "cells.0.[valid,slo_met]", "[4,0]")
	says(t, run, "no_visible_text", "--output-tokens")
}

// The requests and figures are those of a published benchmark of vLLM.
func TestTwelveKnownRequestsGiveTheirPublishedFigures(t *testing.T) {
	const wall = 10114.935
	at := func(ms float64) time.Duration { return time.Duration(ms*1000+0.5) * time.Microsecond }
	cell := &replay.Cell{Concurrency: 4, Cache: replay.CacheWarm}
	var records []meter.Record
	for i, v := range []struct {
		firstOutput, firstVisible, e2e float64
		tokens                         int
	}{
		{100.110, 1182.232, 1758.360, 178}, {51.463, 1151.134, 1783.246, 167}, {204.766, 3805.997, 4328.234, 449},
		{178.345, 2285.095, 2835.649, 257}, {73.385, 6677.736, 7255.823, 745}, {77.306, 1701.842, 2383.804, 247},
		{104.235, 1705.778, 2324.196, 229}, {103.009, 3805.430, 4536.412, 423}, {101.184, 1107.086, 1643.809, 163},
		{105.750, 2922.963, 3571.199, 363}, {110.103, 2761.094, 3262.268, 341}, {83.767, 1039.414, 1399.069, 237},
	} {
		// Only the first start and the last end are known.
		record := meter.Record{ID: fmt.Sprint(i), StartedAt: time.Unix(0, 0).Add(at((wall - v.e2e) * float64(i) / 11))}
		m := meter.New(record, meter.Request{API: meter.APIChat, Stream: true})
		m.Headers(0, http.StatusOK, http.Header{"Content-Type": {"text/event-stream"}})
		feed := func(ms float64, event string) { m.Feed(at(ms), []byte("data: "+event+"\n\n"), 0) }
		feed(v.firstOutput, `{"choices":[{"index":0,"delta":{"reasoning_content":"Well"}}]}`)
		feed(v.firstVisible, `{"choices":[{"index":0,"delta":{"content":"Yes"},"finish_reason":"stop"}]}`)
		feed(v.e2e, fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":7681,"completion_tokens":%d}}`, v.tokens))
		feed(v.e2e, "[DONE]")
		records = append(records, m.Finish(meter.Ending{At: at(v.e2e)}))
		cell.Attempts = append(cell.Attempts, replay.Attempt{ID: record.ID, Repeat: 1})
	}
	must(t, (&replay.Run{Cells: []*replay.Cell{cell}}).Recompute(records))
	const rounding = 0.0005
	near(t, "wall", cell.WallMS, wall, rounding)
	near(t, "first output", cell.Figures["time_to_first_output_ms"].P50, 101.184, rounding)
	near(t, "first visible", cell.Figures["ttft_ms"].P50, 1705.778, rounding)
	near(t, "e2e", cell.Figures["e2e_ms"].P50, 2383.804, rounding)
	near(t, "decode", cell.Figures["decode_tok_s"].P50, 104.460, rounding)
	near(t, "output tokens", cell.Figures["output_tokens"].Mean, 316.583, rounding)
	near(t, "throughput", cell.ThroughputTokS, 375.583, rounding)
	expect(t, cell, "figures.e2e_ms.[n,p95]", "[12,null]")
}

package forecast

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// backtest fits each half of the traffic alone, and plays all of it with that fit. Each request is
// then judged by the play that had not seen it.
func (f *forecaster) backtest(ctx context.Context) {
	const plays = draws / 2
	middle := f.middle()
	early := func(r *request) bool { return r.start < middle }
	var halves [2][]design
	for i := range halves {
		m := f.modelOf(where(f.requests, func(r *request) bool { return !r.played && r.whole || early(r) == (i == 0) }))
		if !m.isTimed() {
			f.warn("no_backtest", "Half of the records do not time the engine, so nothing checks this forecast.")
			return
		}
		halves[i] = m.designs()
	}
	s := scriptOf(f.played, "")
	var first, total series
	for i := 0; i < plays && ctx.Err() == nil; i++ {
		var firsts, totals []float64
		for half, designs := range halves {
			for _, j := range play(s, designs[i], load{scale: 1, engines: 1}, rand.New(rand.NewPCG(3, uint64(i)))).jobs {
				if early(j.request) == (half == 0) {
					continue
				}
				totals = append(totals, j.ended-j.sent)
				if j.first >= 0 {
					firsts = append(firsts, j.answered-j.sent)
				}
			}
		}
		first.add(firsts)
		total.add(totals)
	}
	firsts, totals := recordedTimes(f.chosen)
	f.answer.Backtest = &Backtest{len(f.chosen), first.against(firsts), total.against(totals)}
	f.noteBacktest()
}

// middle is the start of a request near the middle, at which few others were running.
func (f *forecaster) middle() float64 {
	n := len(f.chosen)
	near := f.chosen[n*9/20 : n*11/20+1]
	return slices.MinFunc(near, func(a, b *request) int { return a.record.InFlight - b.record.InFlight }).start
}

func recordedTimes(requests []*request) (first, total []float64) {
	for _, r := range requests {
		total = append(total, r.end-r.start)
		if r.first >= 0 {
			first = append(first, r.first-r.start)
		}
	}
	return first, total
}

func (s series) against(recorded []float64) Percentiles[Trial] {
	var observed series
	observed.add(recorded)
	trial := func(played, observed []float64) *Trial {
		if len(played) == 0 || len(observed) == 0 || observed[0] <= 0 || slices.Min(played) <= 0 {
			return nil
		}
		e := estimateOf(played).widened(0)
		return &Trial{*e, observed[0], e.Value/observed[0] - 1}
	}
	return Percentiles[Trial]{trial(s.p50, observed.p50), trial(s.p95, observed.p95)}
}

func (f *forecaster) noteBacktest() {
	const poor = 0.25
	b, worst := f.answer.Backtest, 0.0
	for _, t := range []*Trial{b.FirstOutput.P50, b.FirstOutput.P95, b.E2E.P50, b.E2E.P95} {
		worst = max(worst, math.Abs(orZero(t).Error))
	}
	if worst > poor {
		f.warn("poor_backtest", "The backtest is off by up to %.0f%%, and the intervals are wider for it. There may "+
			"be few requests, or the engine does work that streamgauge does not see.", 100*worst)
	}
}

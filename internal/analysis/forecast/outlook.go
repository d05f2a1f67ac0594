package forecast

import (
	"context"
	"math"
	"math/rand/v2"
	"sort"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// limitNames are those of an SLO, as --slo takes them.
var limitNames = [...]string{"first_output", "first_visible", "itl", "e2e"}

// times are a job's, in the order of limitNames.
func (j *job) times() [len(limitNames)]float64 {
	first, generation := j.answered-j.sent, j.ended-j.answered
	visible := first
	if r := j.record; r.TTFTMS != nil && orZero(r.GenerationMS) > 0 {
		visible += generation * (*r.TTFTMS - orZero(r.TimeToFirstOutputMS)) / *r.GenerationMS
	}
	return [...]float64{first, visible, generation / float64(max(j.output-1, 1)), first + generation}
}

// A series gathers a figure's percentiles, one from each play.
type series struct{ p50, p95 []float64 }

func (s *series) add(values []float64) {
	if len(values) > 0 {
		s.p50 = append(s.p50, quantile(values, 0.5))
	}
	if len(values) >= LeastRequests {
		s.p95 = append(s.p95, quantile(values, 0.95))
	}
}

// estimateOf is nil without values.
func estimateOf(values []float64) *Estimate {
	if len(values) == 0 {
		return nil
	}
	return &Estimate{quantile(values, 0.5), quantile(values, 0.05), quantile(values, 0.96)}
}

// leastError is allowed for what the model leaves out, however well its backtest went.
const leastError = 0.08

// widened adds an independent error, given as a logarithm.
func (e *Estimate) widened(by float64) *Estimate {
	if e == nil || e.Low <= 0 {
		return e
	}
	reach := func(end float64) float64 { return math.Exp(math.Hypot(math.Log(end/e.Value), max(by, leastError))) }
	return &Estimate{e.Value, e.Value / reach(e.Low), e.Value * reach(e.High)}
}

func (s series) widenedBy(backtest Percentiles[Trial]) Percentiles[Estimate] {
	errorOf := func(t *Trial) float64 { return math.Abs(math.Log1p(orZero(t).Error)) }
	return Percentiles[Estimate]{
		estimateOf(s.p50).widened(errorOf(backtest.P50)), estimateOf(s.p95).widened(errorOf(backtest.P95)),
	}
}

// A tally gathers the plays of one scenario.
type tally struct {
	first, total, itl series
	hits, met         []float64
	usage             usage
	misses            [len(limitNames)]int
	// tokens were prefilled, and beyond of them in prompts far longer than any that was timed.
	tokens, beyond int
}

func (t *tally) add(r result, slo replay.SLO, longestPrefill int) {
	limits := [...]replay.Duration{slo.FirstOutput, slo.FirstVisible, slo.ITL, slo.E2E}
	var first, total, itl []float64
	var hit, prompt, met int
	for _, j := range r.jobs {
		times, good := j.times(), 1
		first, total = append(first, times[0]), append(total, times[3])
		if j.output > 1 {
			itl = append(itl, times[2])
		}
		for i, limit := range limits {
			if limit > 0 && times[i] > millis(time.Duration(limit)) {
				t.misses[i]++
				good = 0
			}
		}
		hit, prompt, met = hit+j.hit, prompt+j.prompt, met+good
		t.tokens += j.prompt - j.hit
		if j.prompt-j.hit > 2*longestPrefill {
			t.beyond += j.prompt - j.hit
		}
	}
	if len(r.jobs) == 0 {
		return
	}
	t.first.add(first)
	t.total.add(total)
	t.itl.add(itl)
	t.hits = append(t.hits, float64(hit)/float64(prompt))
	t.met = append(t.met, float64(met)/float64(len(r.jobs)))
	t.usage.add(r.usage)
}

// outlook plays a scenario on each of the engines that the records allow.
func (f *forecaster) outlook(ctx context.Context, s Scenario) Outlook {
	if o, done := f.outlooks[s]; done {
		return o
	}
	const mostJobs, leastDraws = 120_000, 12
	var t tally
	var whole *script
	for i, jobs := 0, 0; i < draws && ctx.Err() == nil && (i < leastDraws || jobs < mostJobs); i++ {
		random := rand.New(rand.NewPCG(2, uint64(i)))
		script, requests := whole, f.stretch(s.Scale, i)
		if script == nil {
			script = scriptOf(requests, meter.CacheCause(s.Fix))
		}
		if len(requests) == len(f.played) {
			whole = script
		}
		r := play(script, s.apply(f.designs[i]), load{scale: s.Scale, engines: s.Engines, spread: f.question.Spread}, random)
		t.add(r, f.answer.SLO, f.model.longestPrefill)
		jobs += max(len(r.jobs), len(requests))
	}
	o := Outlook{Scenario: s, Support: f.supportOf(s, &t), usage: t.usage, misses: t.misses}
	if o.Support != Unsupported {
		backtest := orZero(f.answer.Backtest)
		o.FirstOutput, o.E2E = t.first.widenedBy(backtest.FirstOutput), t.total.widenedBy(backtest.E2E)
		o.ITL, o.CacheHit, o.SLOMet = t.itl.widenedBy(backtest.E2E), estimateOf(t.hits), estimateOf(t.met)
	}
	f.outlooks[s] = o
	return o
}

// stretch bounds the work of a play. Where copies of all the traffic would be too many, each draw
// takes another part of it, which still lasts long enough for a queue to grow.
func (f *forecaster) stretch(scale float64, draw int) []*request {
	const usualJobs, mostJobs, leastMS = 10_000, 40_000, 60_000
	all, copies := f.played, int(math.Ceil(scale))
	inLeast := sort.Search(len(all), func(i int) bool { return all[i].start-all[0].start > leastMS })
	n := min(max(usualJobs/copies, inLeast, 5*LeastRequests), mostJobs/copies, len(all))
	from := int(math.Mod(float64(draw)*math.Phi, 1) * float64(len(all)-n))
	return all[from : from+n]
}

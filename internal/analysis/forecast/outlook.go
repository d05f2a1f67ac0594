package forecast

import (
	"cmp"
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

func errorOf(t *Trial) float64 { return math.Abs(math.Log1p(orZero(t).Error)) }

func (s series) widenedBy(backtest Percentiles[Trial]) Percentiles[Estimate] {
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

func (t *tally) add(r result, slo replay.SLO, leeway float64, longestPrefill int) {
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
			if limit > 0 && times[i] > leeway*millis(time.Duration(limit)) {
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
	const mostJobs, leastDraws = 100_000, 10
	t, backtest := tally{}, orZero(f.answer.Backtest)
	doubt := max(errorOf(backtest.FirstOutput.P95), errorOf(backtest.E2E.P95), leastError)
	var scripts []*script
	for i, jobs := 0, 0; i < draws && ctx.Err() == nil && (i < leastDraws || jobs < mostJobs); i++ {
		pieces := f.pieces(s.Scale, i)
		if i == 0 || len(pieces[0]) < len(f.played) {
			scripts = scripts[:0]
			for _, piece := range pieces {
				scripts = append(scripts, scriptOf(piece, meter.CacheCause(s.Fix)))
			}
		}
		var all result
		random, l := rand.New(rand.NewPCG(2, uint64(i))), load{scale: s.Scale, engines: s.Engines, spread: f.question.Spread}
		for _, script := range scripts {
			r := play(script, s.apply(f.designs[i]), l, random)
			all.jobs = append(all.jobs, r.jobs...)
			all.add(r.usage)
			jobs += max(len(r.jobs), len(script.turns))
		}
		// The limits are as far off in a play as its times may be, one time in ten beyond the doubt.
		const deviations = 1.645
		t.add(all, f.answer.SLO, math.Exp(random.NormFloat64()*doubt/deviations), f.model.longestPrefill)
	}
	o := Outlook{Scenario: s, Support: f.supportOf(s, &t), usage: t.usage, misses: t.misses}
	if o.Support != Unsupported {
		o.FirstOutput, o.E2E = t.first.widenedBy(backtest.FirstOutput), t.total.widenedBy(backtest.E2E)
		o.ITL, o.CacheHit, o.SLOMet = t.itl.widenedBy(backtest.E2E), estimateOf(t.hits), estimateOf(t.met)
	}
	f.outlooks[s] = o
	return o
}

// pieces bounds the work of a play. Where copies of all the traffic would be too many, it takes pieces
// at even steps through it, so that a peak keeps its share. Each lasts long enough for a queue to grow.
func (f *forecaster) pieces(scale float64, draw int) (pieces [][]*request) {
	const usualJobs, mostJobs, mostPieces, leastMS = 12_000, 40_000, 12, 60_000
	all, copies := f.played, int(math.Ceil(scale))
	inLeast := sort.Search(len(all), func(i int) bool { return all[i].start-all[0].start > leastMS })
	size := min(max(usualJobs/copies/mostPieces, inLeast, 2*LeastRequests), mostJobs/copies)
	n := min(max(mostJobs/2/copies/size, 1), mostPieces)
	if len(all)*copies <= usualJobs || n*size >= len(all) {
		return [][]*request{all}
	}
	f.sampledFrom = min(cmp.Or(f.sampledFrom, scale), scale)
	step := len(all) / n
	offset := int(math.Mod(float64(draw)*math.Phi, 1) * float64(step-size))
	for i := range n {
		pieces = append(pieces, all[i*step+offset:][:size])
	}
	return pieces
}

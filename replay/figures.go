package replay

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/streamgauge/streamgauge/meter"
)

// A cell is cold under coldHit, and warm from warmHit on.
const coldHit, warmHit = 0.05, 0.9

// Recompute works out every figure and verdict again, from the run's attempts
// and samples and its records. It fails if an attempt's record is missing.
func (run *Run) Recompute(from []meter.Record) error {
	all := records{}
	for i := range from {
		all[from[i].ID] = &from[i]
	}
	attempts := run.timedAttempts()
	for _, c := range run.Checks {
		attempts = append(attempts, c.Attempts...)
	}
	for _, a := range attempts {
		for _, id := range slices.Concat(a.Before, []string{a.ID}, a.After) {
			if all[id] == nil {
				return fmt.Errorf("run %s lacks the record %s", run.ID, id)
			}
		}
	}
	for _, c := range run.Cells {
		c.summarize(run.Plan, all)
	}
	for _, rung := range run.Rungs {
		rung.summarize(run.Plan, all)
	}
	for _, c := range run.Checks {
		c.summarize(run.Plan, all)
	}
	run.conclude()
	notes := slices.DeleteFunc(append([]meter.Warning{}, run.Warnings...), isDoubt)
	run.Warnings = append(notes, run.doubts()...)
	return nil
}

func (run *Run) timedAttempts() (attempts []Attempt) {
	for _, c := range run.Cells {
		attempts = append(attempts, c.Attempts...)
	}
	for _, rung := range run.Rungs {
		attempts = append(append(attempts, rung.ColdAttempts...), rung.CachedAttempts...)
	}
	return attempts
}

// records holds a run's records by id.
type records map[string]*meter.Record

// of returns the attempts' records, timed from when each was due.
func (all records) of(attempts []Attempt) []*meter.Record {
	found := make([]*meter.Record, len(attempts))
	for i, a := range attempts {
		found[i] = sinceDue(*all[a.ID])
	}
	return found
}

func sinceDue(r meter.Record) *meter.Record {
	if r.RunnerWaitMS == nil {
		return &r
	}
	wait := *r.RunnerWaitMS
	delayed := func(ms *float64) *float64 {
		if ms == nil {
			return nil
		}
		return new(*ms + wait)
	}
	r.TimeToHeadersMS = delayed(r.TimeToHeadersMS)
	r.TimeToFirstByteMS = delayed(r.TimeToFirstByteMS)
	r.TimeToFirstOutputMS = delayed(r.TimeToFirstOutputMS)
	r.TTFTMS = delayed(r.TTFTMS)
	r.TimeToFirstToolCallMS = delayed(r.TimeToFirstToolCallMS)
	r.StartedAt = r.StartedAt.Add(-fromMillis(wait))
	r.E2EMS += wait
	return &r
}

func fromMillis(ms float64) time.Duration {
	return time.Duration(math.Round(ms*1000)) * time.Microsecond
}

func validOf(attempts []Attempt) []Attempt {
	return slices.DeleteFunc(slices.Clone(attempts), func(a Attempt) bool { return a.Failure != "" })
}

func byRepeat(attempts []Attempt) (repeats [][]Attempt) {
	for _, a := range attempts {
		if n := len(repeats); n == 0 || repeats[n-1][0].Repeat != a.Repeat {
			repeats = append(repeats, nil)
		}
		repeats[len(repeats)-1] = append(repeats[len(repeats)-1], a)
	}
	return repeats
}

func countsOf(attempts ...[]Attempt) Counts {
	c := Counts{Failures: map[string]int{}}
	for _, a := range slices.Concat(attempts...) {
		c.count(a.Failure)
	}
	return c
}

func summaryOf(records []*meter.Record) meter.Summary {
	var tally meter.Tally
	for _, r := range records {
		tally.Add(r)
	}
	return tally.Summary()
}

// wallMS runs from the first request's start to the last one's end.
func wallMS(records []*meter.Record) float64 {
	first := records[0].StartedAt
	last := records[0].StartedAt
	for _, r := range records {
		if r.StartedAt.Before(first) {
			first = r.StartedAt
		}
		if end := r.StartedAt.Add(fromMillis(r.E2EMS)); end.After(last) {
			last = end
		}
	}
	return float64(last.Sub(first).Microseconds()) / 1000
}

func perSecond(n, ms float64) *float64 {
	if ms <= 0 {
		return nil
	}
	return new(n * 1000 / ms)
}

// tokenRate needs the engine's own count for each of so many requests.
func tokenRate(figures meter.Figures, requests int, ms float64) *float64 {
	output := figures["output_tokens"]
	if output.N < requests || output.Mean == nil {
		return nil
	}
	return perSecond(math.Round(*output.Mean*float64(output.N)), ms)
}

func (s *Size) verify(figures meter.Figures) {
	s.ActualTokens, s.SizeVerified = nil, nil
	if actual := figures["prompt_tokens"]; actual.N > 0 {
		aim := float64(s.aim())
		s.ActualTokens = new(int(*actual.P50))
		s.SizeVerified = new(max(*actual.Max-aim, aim-*actual.Min) <= float64(tolerance(s.aim())))
	}
}

func outputFixed(plan Plan, figures meter.Figures) *bool {
	output := figures["output_tokens"]
	if output.N == 0 {
		return nil
	}
	return new(plan.OutputTokens != nil && *output.Min == *output.Max && int(*output.Max) == *plan.OutputTokens)
}

// series gathers each figure's value in each repeat.
type series map[string][]float64

func (s series) add(name string, value *float64) {
	if value != nil {
		s[name] = append(s[name], *value)
	}
}

func (s series) addMedians(prefix string, figures meter.Figures) {
	names := []string{"time_to_first_output_ms", "ttft_ms", "e2e_ms", "decode_tok_s", "uncached_prefill_tok_s"}
	for _, name := range names {
		s.add(prefix+name, figures[name].P50)
	}
}

// intervals takes the repeat as the unit, since requests within one are not independent.
func (s series) intervals() map[string]Interval {
	all := map[string]Interval{}
	for name, values := range s {
		if n := float64(len(values)); n >= 2 {
			mean, deviation := stat.MeanStdDev(values, nil)
			margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
			all[name] = Interval{values, mean, max(mean-margin, 0), mean + margin}
		}
	}
	return all
}

func (rung *Rung) summarize(plan Plan, all records) {
	figuresOf := func(attempts []Attempt) meter.Figures { return summaryOf(all.of(validOf(attempts))).Figures }
	rung.Counts = countsOf(rung.ColdAttempts, rung.CachedAttempts)
	rung.Cold = figuresOf(rung.ColdAttempts)
	rung.Cached = figuresOf(rung.CachedAttempts)
	rung.verify(rung.Cold)
	rung.OutputFixed = outputFixed(plan, rung.Cold)
	rung.ColdVerified = nil
	rung.CachedVerified = nil
	if hit := rung.Cold["prefix_cache_hit"].Mean; hit != nil {
		rung.ColdVerified = new(*hit < coldHit)
	}
	// Only the first turn's prompt is sure to be reusable: templates rewrite answers.
	if reused := rung.Cached["cached_tokens"].Mean; reused != nil && rung.ActualTokens != nil {
		rung.CachedVerified = new(*reused >= warmHit*float64(*rung.ActualTokens))
	}
	s := series{}
	for prefix, attempts := range map[string][]Attempt{"cold.": rung.ColdAttempts, "cached.": rung.CachedAttempts} {
		for _, repeat := range byRepeat(attempts) {
			s.addMedians(prefix, figuresOf(repeat))
		}
	}
	rung.Intervals = s.intervals()
}

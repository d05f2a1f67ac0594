package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// margin is the smallest change that matters.
	margin = 0.03
	// risk is how often equal things may be called different.
	risk         = 0.05
	leastRepeats = 3
)

// A figure is something that is compared.
type figure struct {
	field string // in JSON
	flag  string // in --fail-on
	label string
	// rate says that more is better.
	rate bool
	// followsLength says that it changes with the length of the replies.
	followsLength bool
}

var (
	firstOutput  = figure{"time_to_first_output_ms", "first_output", "first output", false, false}
	firstVisible = figure{"ttft_ms", "first_visible", "first visible", false, true}
	endToEnd     = figure{"e2e_ms", "e2e", "end to end", false, true}
	throughput   = figure{"throughput_tok_s", "throughput", "throughput", true, true}
	decode       = figure{"decode_tok_s", "decode", "decode", true, false}
	// engineDecode stands in for decode where a side has only the engine's own.
	engineDecode = figure{"server.decode_tok_s", "decode", "engine decode", true, false}

	figures = []figure{firstOutput, firstVisible, decode, endToEnd, throughput}
)

// A sample is one side's figure: in each repeat, and over all requests.
type sample struct {
	repeats []float64
	pooled  *float64
}

// measurable keeps logarithms and ratios finite.
func measurable(value float64) bool { return value > 1e-9 && value < 1e12 }

func (s sample) logs() []float64 {
	var logs []float64
	for _, value := range s.repeats {
		if !measurable(value) {
			return nil
		}
		logs = append(logs, math.Log(value))
	}
	return logs
}

// value is the figure over all requests, as a run shows it. Without that it is the repeats' geometric mean.
func (s sample) value() *float64 {
	if s.pooled != nil && measurable(*s.pooled) {
		return s.pooled
	}
	if logs := s.logs(); len(logs) > 0 {
		return new(math.Exp(stat.Mean(logs, nil)))
	}
	return nil
}

// Change is how one figure of one cell moved.
type Change struct {
	Figure    string   `json:"figure"`
	Baseline  *float64 `json:"baseline"`
	Candidate *float64 `json:"candidate"`
	// Change is Candidate over Baseline, less 1. Low and High are its 95%
	// interval, and nil under three repeats.
	Change *float64 `json:"change"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	// Repeats are those of the side that has fewer.
	Repeats int `json:"repeats"`
	// PValue is two-sided, and not corrected.
	PValue *float64 `json:"p_value"`
	// Verdict takes the figure alone. Confirmed says that a better or worse one
	// still holds after the correction for the number of comparisons.
	Verdict   Verdict `json:"verdict"`
	Confirmed bool    `json:"confirmed"`
	// Withheld says that the sides did not measure the same thing.
	Withheld bool `json:"withheld"`

	figure figure
}

func changeOf(f figure, a, b sample, paired bool) Change {
	c := Change{Figure: f.field, Baseline: a.value(), Candidate: b.value(), Verdict: Inconclusive, figure: f}
	if c.Baseline == nil || c.Candidate == nil {
		return c
	}
	ratio := *c.Candidate / *c.Baseline
	from, to := a.logs(), b.logs()
	c.Change = new(ratio - 1)
	c.Repeats = max(1, min(len(from), len(to)))
	if c.Repeats < leastRepeats {
		return c
	}
	// The pooled figures and the repeats seldom move by just the same, so the interval covers both.
	byRepeats := stat.Mean(to, nil) - stat.Mean(from, nil)
	least, most := min(math.Log(ratio), byRepeats), max(math.Log(ratio), byRepeats)
	t, nearest := spreadOf(from, to, paired), max(least, -most, 0)
	reach, p := 0.0, 1.0
	if t.Sigma > 0 {
		reach, p = t.Quantile(1-risk/2), 2*t.CDF(-nearest)
	} else if nearest > 0 {
		p = 0
	}
	c.Low, c.High, c.PValue = new(math.Exp(least-reach)-1), new(math.Exp(most+reach)-1), &p
	const rounding = 1e-9
	switch moved := p < risk && math.Abs(*c.Change) >= margin-rounding; {
	case moved && c.loss() > 0:
		c.Verdict = Worse
	case moved:
		c.Verdict = Better
	case *c.Low >= -margin && *c.High <= margin:
		c.Verdict = Same
	}
	return c
}

// spreadOf gives the error of the difference between two means: by pairs if it
// may, and otherwise by Welch.
func spreadOf(a, b []float64, paired bool) distuv.StudentsT {
	na, nb := float64(len(a)), float64(len(b))
	if paired && len(a) == len(b) {
		differences := slices.Clone(b)
		for i := range differences {
			differences[i] -= a[i]
		}
		return distuv.StudentsT{Sigma: math.Sqrt(stat.Variance(differences, nil) / na), Nu: na - 1}
	}
	va, vb := stat.Variance(a, nil)/na, stat.Variance(b, nil)/nb
	return distuv.StudentsT{Sigma: math.Sqrt(va + vb), Nu: (va + vb) * (va + vb) / (va*va/(na-1) + vb*vb/(nb-1))}
}

// loss is the change, signed so that more is worse.
func (c Change) loss() float64 {
	if c.figure.rate {
		return -*c.Change
	}
	return *c.Change
}

func (c *Change) withhold() {
	c.Withheld, c.Verdict, c.Low, c.High, c.PValue = true, Inconclusive, nil, nil, nil
}

func (c Change) mirrors(other Change) bool {
	equal := func(a, b *float64) bool { return (a == nil) == (b == nil) && !apart(a, b, 1e-6) }
	return equal(c.Baseline, other.Baseline) && equal(c.Candidate, other.Candidate)
}

// apart reports whether two known values differ by more than a share of the smaller.
func apart(a, b *float64, share float64) bool {
	return a != nil && b != nil && math.Abs(*a-*b) > share*min(*a, *b)
}

// sizesDiffer allows for each run missing its size by 16 tokens.
func sizesDiffer(a, b *float64) bool { return apart(a, b, margin) && math.Abs(*a-*b) > 32 }

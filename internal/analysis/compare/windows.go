package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Slices is the number of equal parts that a window is cut into.
const Slices = 10

// leastRequests is how many requests give a slice's median any meaning.
const leastRequests = 5

// Window is the traffic of a period.
type Window struct {
	Name         string
	Since, Until time.Time
	Whole        meter.Summary
	// Slices stand in for repeats.
	Slices []meter.Summary
	// Mixes count the requests by each value of some dimensions, such as the model.
	Mixes map[string]map[string]int
}

// Windows compares each window with the first.
func Windows(baseline Window, others ...Window) Comparison {
	comparison := Comparison{Baseline: baseline.side()}
	for _, w := range others {
		c, cell := newCandidate(w.side()), Cell{Name: "all requests", Figures: []Change{}, Notes: []string{}}
		for _, f := range figures {
			if f != throughput { // it follows what the clients asked for
				cell.add(f, baseline.sample(f), w.sample(f), false, false)
			}
		}
		c.Cells = append(c.Cells, cell)
		c.compareFailures(baseline.Whole, w.Whole)
		c.conclude(fmt.Sprintf("A window needs %d requests in each of three of its %d slices.", leastRequests, Slices))
		c.compareTraffic(baseline, w)
		comparison.Candidates = append(comparison.Candidates, c)
	}
	return comparison
}

func (w Window) side() Side {
	return Side{Name: w.Name, RunIDs: []string{}, Requests: &w.Whole.Requests, StartedAt: &w.Since, EndedAt: &w.Until}
}

func (w Window) sample(f figure) sample {
	s := sample{pooled: w.Whole.Figures[f.field].P50}
	for _, slice := range w.Slices {
		if figure := slice.Figures[f.field]; figure.N >= leastRequests && figure.P50 != nil {
			s.repeats = append(s.repeats, *figure.P50)
		}
	}
	return s
}

// compareFailures stands in for the gates, since speed is measured only on
// requests that succeed. Failures come in bursts, so the test is a strict one.
func (c *Candidate) compareFailures(a, b meter.Summary) {
	const leastRise, standardErrors = 0.01, 3
	failed := func(s meter.Summary) float64 {
		return float64(s.Requests - s.Outcomes[meter.OutcomeOK] - s.Outcomes[meter.OutcomeClientAbort])
	}
	fa, fb, na, nb := failed(a), failed(b), float64(a.Requests), float64(b.Requests)
	if fa+fb == 0 || na == 0 || nb == 0 {
		return
	}
	g := Gate{Name: "requests", Verdict: Inconclusive,
		Detail: fmt.Sprintf("%.0f of %.0f failed in the baseline, and %.0f of %.0f in the candidate", fa, na, fb, nb)}
	rise, pooled := fb/nb-fa/na, (fa+fb)/(na+nb)
	if math.Abs(rise) >= max(leastRise, standardErrors*math.Sqrt(pooled*(1-pooled)*(1/na+1/nb))) {
		g.Verdict = Better
		if rise > 0 {
			g.Verdict = Worse
		}
	}
	c.Gates = append(c.Gates, g)
}

func (c *Candidate) compareTraffic(a, b Window) {
	const sizeShare, hitPoints, loadShare, mixPoints = 0.1, 0.1, 0.25, 0.1
	var names []string
	note := func(name, baseline, candidate string) {
		names = append(names, name)
		c.Differences = append(c.Differences, Difference{kindTraffic, name, known(baseline), known(candidate)})
	}
	for _, field := range []string{"prompt_tokens", "output_tokens"} {
		if x, y := a.Whole.Figures[field].P50, b.Whole.Figures[field].P50; apart(x, y, sizeShare) {
			note(strings.ReplaceAll(field, "_", " "), fmt.Sprintf("%.0f", *x), fmt.Sprintf("%.0f", *y))
		}
	}
	hit := func(ratio *float64) string {
		if ratio == nil {
			return ""
		}
		return fmt.Sprintf("%.0f%%", *ratio*100)
	}
	hitA, hitB := a.Whole.PrefixCacheHitWeighted, b.Whole.PrefixCacheHitWeighted
	if (hitA == nil) != (hitB == nil) || (hitA != nil && math.Abs(*hitA-*hitB) > hitPoints) {
		note("cache hit", hit(hitA), hit(hitB))
	}
	if x, y := a.Whole.Figures["in_flight"].Mean, b.Whole.Figures["in_flight"].Mean; apart(x, y, loadShare) {
		note("in flight", fmt.Sprintf("%.1f", *x), fmt.Sprintf("%.1f", *y))
	}
	for _, dimension := range slices.Sorted(maps.Keys(a.Mixes)) {
		if x, y := mixOf(a.Mixes[dimension]), mixOf(b.Mixes[dimension]); x.distance(y) > mixPoints {
			note(dimension, x.String(), y.String())
		}
	}
	if len(names) > 0 {
		w := warning("traffic_differs", "The traffic itself differs (%s), "+
			"so a change may be due to that and not to the engine.", strings.Join(names, ", "))
		c.Warnings = append(c.Warnings, *w)
		c.Reason = sentences(c.Reason, w.Message)
	}
}

// A mix is each value's share of the requests.
type mix map[string]float64

func mixOf(counts map[string]int) mix {
	m, total := mix{}, 0
	for _, n := range counts {
		total += n
	}
	for value, n := range counts {
		m[value] = float64(n) / float64(max(total, 1))
	}
	return m
}

// distance is the share of the requests that would have to move to make the other mix.
func (m mix) distance(other mix) (moved float64) {
	for value, share := range m {
		moved += max(share-other[value], 0)
	}
	return moved
}

func (m mix) String() string {
	values := slices.SortedFunc(maps.Keys(m), func(a, b string) int {
		return cmp.Or(cmp.Compare(m[b], m[a]), cmp.Compare(a, b))
	})
	for i, value := range values {
		values[i] = fmt.Sprintf("%s %.0f%%", cmp.Or(value, "(none)"), m[value]*100)
	}
	return series(values)
}

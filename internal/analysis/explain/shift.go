package explain

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Shift is a change in an engine's speed at the same sizes and load.
type Shift struct {
	speedOf
	// Since is the start of the first request at the new speed.
	Since time.Time `json:"since"`
	// Factor is the new speed over the old.
	Factor float64 `json:"factor"`
	// Before and After count the requests that had their like on the other side.
	Before int `json:"before"`
	After  int `json:"after"`
	// Changes are those of the engine's identity at that time.
	Changes []string `json:"changes"`
	Text    string   `json:"text"`
}

type speedOf struct {
	Upstream string `json:"upstream"`
	Model    string `json:"model"`
	// Phase is "prefill" or "decode".
	Phase string `json:"phase"`
}

// A point is one request's speed. Those of a stratum had about the same sizes and load.
type point struct {
	span    interval
	stratum [3]int
	logTokS float64
}

// A series thins itself out evenly as it grows.
type series struct {
	points        []point
	offered, step int
}

type speeds map[speedOf]*series

func (all speeds) take(r *meter.Record, s *scene) {
	if r.Outcome != meter.OutcomeOK {
		return
	}
	of := speedOf{r.Upstream, value(r.Model, ""), "prefill"}
	if tokS, clean := prefillRate(r); clean && tokS > 0 && s.undisturbed(prefillOf(r)) && s.loadingMS(r) == 0 {
		stratum := [3]int{level(value(r.PromptTokens, 0)), level(value(r.UncachedTokens, 0))}
		all.add(of, point{spanOf(r), stratum, math.Log(tokS)})
	}
	of.Phase = "decode"
	if p, known := paceOf(r); known && s.outsiders(decodingOf(r)) == 0 {
		load := func(o occupancy) int { return int(math.Round(4 * math.Log2(max(o.mean(decodingOf(r)), 1)))) }
		all.add(of, point{spanOf(r), [3]int{level(p.context), load(s.open), load(s.decoding)}, -math.Log(p.stepMS)})
	}
}

func (all speeds) add(of speedOf, p point) {
	const mostSeries, mostPoints = 64, 4000
	if all[of] == nil && len(all) < mostSeries {
		all[of] = &series{step: 1}
	}
	s := all[of]
	if s == nil {
		return
	}
	if s.offered%s.step == 0 {
		s.points = append(s.points, p)
	}
	s.offered++
	if len(s.points) == mostPoints {
		for i := range mostPoints / 2 {
			s.points[i] = s.points[2*i]
		}
		s.points, s.step = s.points[:mostPoints/2], 2*s.step
	}
}

func (all speeds) shifts(e Engines) []Shift {
	const doubt = 2 // the change may lie so many requests to either side
	shifts := []Shift{}
	for of, s := range all {
		slices.SortStableFunc(s.points, func(a, b point) int { return a.span.from.Compare(b.span.from) })
		at := likeliestSplit(s.points)
		shift, plain := shiftAt(s.points, at)
		if !plain {
			continue
		}
		shift.speedOf, shift.Since, shift.Changes = of, s.points[at].span.from, []string{}
		from := s.points[max(at-1-doubt, 0)].span.from
		to := s.points[min(at+doubt, len(s.points)-1)].span.to.Add(sampleReach)
		for _, identity := range e.Identities {
			if identity.Upstream == of.Upstream && identity.Since.After(from) && identity.Since.Before(to) {
				shift.Changes = append(shift.Changes, identity.Changes...)
			}
		}
		shifts = append(shifts, shift)
	}
	slices.SortFunc(shifts, func(a, b Shift) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Phase, b.Phase))
	})
	return shifts
}

// likeliestSplit is where a rank test within strata (van Elteren's) tells before from after best.
// It is zero if chance would do as well.
func likeliestSplit(points []point) (at int) {
	const leastZ = 3.5
	sorted := byStratum(points)
	before := map[[3]int]int{}
	sum, variance, bestZ := 0.0, 0.0, leastZ
	for i, p := range points[:max(len(points)-1, 0)] {
		n, taken := float64(len(sorted[p.stratum])), float64(before[p.stratum])
		before[p.stratum]++
		sum += (rank(sorted[p.stratum], p.logTokS) - n/2) / (n + 1)
		variance += ((taken+1)*(n-taken-1) - taken*(n-taken)) / (12 * (n + 1))
		if z := math.Abs(sum) / math.Sqrt(max(variance, 0.01)); z > bestZ {
			at, bestZ = i+1, z
		}
	}
	return at
}

// shiftAt reports whether a split is large, and so plain that nine in ten like pairs across it agree.
func shiftAt(points []point, at int) (shift Shift, plain bool) {
	const leastRequests, leastFactor, leastAgreement = 10, 1.25, 0.9
	var faster, change, weights float64
	later := byStratum(points[at:])
	for stratum, old := range byStratum(points[:at]) {
		now := later[stratum]
		if len(now) == 0 {
			continue
		}
		pairs := float64(len(old) * len(now))
		weight := pairs / float64(len(old)+len(now))
		for _, logTokS := range now {
			faster += weight * rank(old, logTokS) / pairs
		}
		change, weights = change+weight*(median(now)-median(old)), weights+weight
		shift.Before, shift.After = shift.Before+len(old), shift.After+len(now)
	}
	if min(shift.Before, shift.After) < leastRequests {
		return shift, false
	}
	shift.Factor = math.Round(100*math.Exp(change/weights)) / 100
	return shift, math.Abs(change/weights) >= math.Log(leastFactor) &&
		max(faster/weights, 1-faster/weights) >= leastAgreement
}

// byStratum gives each stratum's speeds in order.
func byStratum(points []point) map[[3]int][]float64 {
	all := map[[3]int][]float64{}
	for _, p := range points {
		all[p.stratum] = append(all[p.stratum], p.logTokS)
	}
	for _, values := range all {
		slices.Sort(values)
	}
	return all
}

// rank counts the values below one, and half of those equal to it.
func rank(sorted []float64, value float64) float64 {
	below, _ := slices.BinarySearch(sorted, value)
	upTo, _ := slices.BinarySearch(sorted, math.Nextafter(value, math.Inf(1)))
	return float64(below+upTo) / 2
}

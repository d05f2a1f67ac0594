package forecast

import (
	"cmp"
	"context"
	"slices"
)

const (
	// sloShare is the share of requests that must meet the SLO, as in a replay's search.
	sloShare = 0.95
	// The search for the most load keeps between these scales.
	leastSearched, mostSearched = 0.25, 256
)

// findMaxLoad finds where the forecast share within the SLO crosses 95%, and where each end of its interval does.
func (f *forecaster) findMaxLoad(ctx context.Context) {
	tried := map[float64]Outlook{}
	at := func(scale float64) Outlook {
		s := f.question.Scenario
		s.Scale = scale
		tried[scale] = f.outlook(ctx, s)
		return tried[scale]
	}
	met, missed := crossing(at, 4, func(e Estimate) float64 { return e.Value })
	low, _ := crossing(at, 2, func(e Estimate) float64 { return e.Low })
	_, high := crossing(at, 2, func(e Estimate) float64 { return e.High })
	for _, o := range tried {
		if o.Support != Unsupported {
			f.answer.Curve = append(f.answer.Curve, o)
		}
	}
	slices.SortFunc(f.answer.Curve, func(a, b Outlook) int { return cmp.Compare(a.Scale, b.Scale) })
	beyond := at(missed)
	if beyond.Support == Unsupported {
		return
	}
	m := &MaxLoad{Estimate: Estimate{met, min(low, met), max(high, missed)}, Bounded: missed > met}
	m.Support = beyond.Support
	if m.Bounded {
		m.Limit = limitNames[slices.Index(beyond.misses[:], slices.Max(beyond.misses[:]))]
		m.Bottleneck = bottleneckOf(at(min(max(met/2, leastSearched), 1)), beyond)
	}
	f.answer.MaxLoad = m
}

// crossing gives a scale that meets the SLO, or zero, and one just above that does not. They are equal if all meet it.
func crossing(at func(scale float64) Outlook, bisections int, share func(Estimate) float64) (met, missed float64) {
	meets := func(scale float64) bool { return share(orZero(at(scale).SLOMet)) >= sloShare }
	missed = 1
	for meets(missed) {
		if met = missed; met >= mostSearched {
			return met, met
		}
		missed *= 2
	}
	for met == 0 {
		if missed <= leastSearched {
			return 0, missed
		} else if meets(missed / 2) {
			met = missed / 2
		} else {
			missed /= 2
		}
	}
	for range bisections {
		if middle := (met + missed) / 2; meets(middle) {
			met = middle
		} else {
			missed = middle
		}
	}
	return met, missed
}

// bottleneckOf names what takes the time under a heavy load that did not under a light one.
func bottleneckOf(light, heavy Outlook) Bottleneck {
	const lostHits, muchWaiting = 0.1, 0.15
	u := heavy.usage
	switch {
	case orZero(light.CacheHit).Value-orZero(heavy.CacheHit).Value > lostHits:
		return OutOfCache
	case u.memoryWait > muchWaiting*u.total():
		return OutOfMemory
	case u.slotWait > muchWaiting*u.total():
		return OutOfSlots
	case u.prefill > u.decode || heavy.misses[0] == slices.Max(heavy.misses[:]):
		if u.slotWait > u.prefill/2 {
			return OutOfSlots
		}
		return OutOfPrefill
	}
	return OutOfDecode
}

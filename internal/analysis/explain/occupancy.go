package explain

import (
	"slices"
	"sort"
	"time"
)

// An occupancy says how many of some spans were open at once.
type occupancy struct{ starts, ends moments }

func occupancyOf(spans []interval) occupancy {
	var starts, ends []time.Time
	for _, span := range spans {
		starts, ends = append(starts, span.from), append(ends, span.to)
	}
	return occupancy{momentsOf(starts), momentsOf(ends)}
}

// touching counts the spans that were open at any time of an interval.
func (o occupancy) touching(i interval) int { return o.starts.before(i.to) - o.ends.before(i.from) }

// mean is how many were open on average.
func (o occupancy) mean(i interval) float64 {
	if !i.to.After(i.from) {
		return 0
	}
	openMS := func(until time.Time) float64 { return o.starts.sinceMS(until) - o.ends.sinceMS(until) }
	return (openMS(i.to) - openMS(i.from)) / (float64(i.to.Sub(i.from)) / float64(time.Millisecond))
}

type moments struct {
	times []time.Time // in order
	// sumsMS[n] adds up the first n, each counted from the first.
	sumsMS []float64
}

func momentsOf(times []time.Time) moments {
	slices.SortFunc(times, time.Time.Compare)
	m := moments{times, make([]float64, len(times)+1)}
	for i, t := range times {
		m.sumsMS[i+1] = m.sumsMS[i] + millis(t.Sub(times[0]))
	}
	return m
}

func (m moments) before(t time.Time) int {
	return sort.Search(len(m.times), func(i int) bool { return !m.times[i].Before(t) })
}

// sinceMS adds up the time from each earlier moment to t.
func (m moments) sinceMS(t time.Time) float64 {
	n := m.before(t)
	if n == 0 {
		return 0
	}
	return float64(n)*millis(t.Sub(m.times[0])) - m.sumsMS[n]
}

package explain

import (
	"slices"
	"sort"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// Engines is what the upstreams said of themselves. With the zero value, records are the only evidence.
type Engines struct {
	// Identities are oldest first.
	Identities []engine.Identity
	// Samples gives those of all upstreams between two times, oldest first.
	Samples func(since, until time.Time) []engine.Sample
}

func (e Engines) identityAt(upstream string, at time.Time) (known engine.Identity) {
	for _, identity := range e.Identities {
		if identity.Upstream == upstream && (!identity.Since.After(at) || known.Since.IsZero()) {
			known = identity
		}
	}
	return known
}

// unchanged is the time around a moment in which an upstream stayed as it was. Zero is no bound.
func (e Engines) unchanged(upstream string, at time.Time) (since, until time.Time) {
	for _, identity := range e.Identities {
		if identity.Upstream != upstream || len(identity.Changes) == 0 {
			continue
		}
		began := identity.Since.Add(-sampleReach) // a change is noticed just after the first request has begun
		if began.After(at) {
			return since, began
		}
		since = began
	}
	return since, until
}

func (e Engines) samplesAround(i interval) map[string][]sample {
	const margin = 30 * time.Second
	byUpstream := map[string][]sample{}
	if e.Samples != nil && !i.from.IsZero() {
		for _, s := range e.Samples(i.from.Add(-margin), i.to.Add(margin)) {
			byUpstream[s.Upstream] = append(byUpstream[s.Upstream], sample{Sample: s})
		}
	}
	return byUpstream
}

type sample struct {
	engine.Sample
	// outside counts the engine's requests that did not pass the proxy.
	outside int
}

// sampleReach is how far from a delay a sample may be and still tell of it.
const sampleReach = 2500 * time.Millisecond

func (s *scene) samplesIn(i interval) []sample {
	first := func(t time.Time) int {
		return sort.Search(len(s.samples), func(n int) bool { return !s.samples[n].At.Before(t) })
	}
	return s.samples[first(i.from):max(first(i.to), first(i.from))]
}

// samplesOf gives those within an interval, or those on either side if it is too short to hold one.
func (s *scene) samplesOf(i interval) []sample {
	if within := s.samplesIn(i); len(within) > 0 {
		return within
	}
	return s.samplesIn(interval{i.from.Add(-sampleReach), i.to.Add(sampleReach)})
}

// findOutsiders sets the engine's counts against ours. Every doubt is settled in favour of none.
func (s *scene) findOutsiders() {
	const apart, lingers = 15 * time.Second, time.Minute
	if len(s.samples) == 0 || slices.ContainsFunc(s.records, func(r *meter.Record) bool { return r.Replica != nil }) {
		return // another replica's requests are known only once they have ended
	}
	lag := time.Second
	if s.kind == engine.SGLang {
		lag = 30 * time.Second // its gauges are set that seldom
	}
	var single, several []interval
	for _, r := range s.records {
		span := interval{r.StartedAt, after(r, r.E2EMS).Add(lag)}
		if r.Outcome != meter.OutcomeOK && reachedEngine(r) { // the engine may have gone on with it
			span.to = span.to.Add(lingers)
		}
		if r.API.Generates() && !r.Warned("several_choices") {
			single = append(single, span)
		} else {
			several = append(several, span)
		}
	}
	ours, uncounted := occupancyOf(single), occupancyOf(several)
	excess := make([]int, len(s.samples))
	for i, one := range s.samples {
		if now := (interval{one.At, one.At}); uncounted.touching(now) == 0 {
			held := int(value(one.Running, 0) + value(one.Waiting, 0))
			excess[i] = max(held-max(one.InFlight, ours.touching(now)), 0)
		}
	}
	for i := 1; i < len(s.samples); i++ { // it takes two in a row
		if earlier, later := &s.samples[i-1], &s.samples[i]; later.At.Sub(earlier.At) < apart {
			later.outside = min(excess[i-1], excess[i])
			earlier.outside = max(earlier.outside, later.outside)
		}
	}
}

// outsiders is how many requests that bypassed the proxy the engine held for most of an interval.
func (s *scene) outsiders(i interval) int {
	return s.usually(i, func(one *sample) float64 { return float64(one.outside) })
}

func (s *scene) running(i interval) int {
	return s.usually(i, func(one *sample) float64 { return value(one.Running, 0) })
}

func (s *scene) usually(i interval, count func(*sample) float64) int {
	var counts []float64
	samples := s.samplesOf(i)
	for n := range samples {
		counts = append(counts, count(&samples[n]))
	}
	return int(median(counts))
}

// loadingMS is the most that a request can have waited for its model, or zero if that was not seen loading.
func (s *scene) loadingMS(r *meter.Record) (ms float64) {
	start, _ := generationStart(r)
	for _, one := range s.samplesIn(interval{r.StartedAt, after(r, start)}) {
		if slices.Contains(one.Loading, value(r.Model, "")) {
			ms = start
		} else if ms > 0 {
			return millis(one.At.Sub(r.StartedAt))
		}
	}
	return ms
}

// lacksKV reports whether most samples of a wait show a queue, and a KV cache with no room for the request.
func (s *scene) lacksKV(r *meter.Record, wait interval) bool {
	const full = 0.9
	var need float64
	if tokens := s.engines.identityAt(r.Upstream, r.StartedAt).KVCache.Tokens; tokens > 0 {
		need = float64(value(prefillTokens(r), 0)) / float64(tokens)
	}
	var queued, lacking int
	for _, one := range s.samplesOf(wait) {
		if use := value(one.KVUse, 0); value(one.Waiting, 0) > 0 {
			queued++
			if use >= full || (use > 0 && use+need > 1) {
				lacking++
			}
		}
	}
	return 2*lacking > queued
}

// preempted reports whether the engine counted a preemption as a stall began.
func (s *scene) preempted(stall interval) bool {
	next := s.samplesIn(interval{stall.from, stall.from.Add(2 * sampleReach)})
	if len(next) > 1 && next[1].At.Before(stall.to) { // the step that it fell in may have outlasted the first
		return value(next[0].Preemptions, 0)+value(next[1].Preemptions, 0) > 0
	}
	return len(next) > 0 && value(next[0].Preemptions, 0) > 0
}

// loadDuring is the evidence that samples give of a delay.
func (s *scene) loadDuring(i interval) (e Evidence) {
	for _, one := range s.samplesOf(i) {
		if waiting := int(value(one.Waiting, 0)); waiting > 0 {
			e.add(Evidence{Running: int(value(one.Running, 0)), Waiting: waiting, KVUse: value(one.KVUse, 0)}, false)
		}
	}
	e.Outside = s.outsiders(i)
	return e
}

package forecast

import (
	"cmp"
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// manySlots stands for a limit that no request has met. It is vLLM's default.
const manySlots = 256

// A model is the design that best repeats what an engine did, and how unsure of it the records leave us.
type model struct {
	design
	timing timing
	// slotsKnown and cacheKnown say that the engine gave the size, or that the traffic met it.
	slotsKnown, cacheKnown bool
	// Any size of cache from leastCache to mostCache explains the recorded hits.
	leastCache, mostCache int
	// longestPrefill is the most uncached tokens of a request.
	longestPrefill int
}

// modelOf learns from requests, of which some must be played.
func modelOf(requests []*request, identity engine.Identity, served engine.Served) *model {
	s := scriptOf(where(requests, func(r *request) bool { return r.played }), "")
	m := fitScheduling(requests, s, served.Slots)
	m.fitCache(s, identity, served)
	for _, r := range requests {
		if r.whole {
			m.longestPrefill = max(m.longestPrefill, r.uncached())
		}
	}
	return m
}

// fitScheduling tries each way, and leaves the usual one only for one that is clearly closer.
func fitScheduling(requests []*request, s *script, slots int) (best *model) {
	const clearly = 0.8
	events := eventsOf(requests)
	batch, peak := largestBatch(events)
	shared := timingOf(spansOf(events, batch), batch)
	limits := []int{slots}
	if slots == 0 {
		limits = []int{manySlots, peak}
	}
	least := math.Inf(1)
	for _, scheduling := range []Scheduling{Batched, OnePrefill, Independent} {
		for _, limit := range limits {
			m := &model{timing: shared, slotsKnown: slots > 0 || limit != manySlots}
			if scheduling == Independent {
				m.timing = timingOf(spansApart(requests, limit), 1)
				// It promises the most, so it needs the most evidence.
				if min(len(m.timing.spans), len(shared.spans)) == 0 || m.timing.misfit() > shared.misfit()/2 {
					continue
				}
			}
			m.design = design{
				scheduling: scheduling, slots: limit, cost: m.timing.cost, batch: batch,
				cache: cacheDesign{kind: cacheAsRecorded},
			}
			// In closed loops other requests meet than did, and at fixed times a full engine's queue runs away.
			if miss := min(m.missOn(s, false), m.missOn(s, true)); best == nil || miss < clearly*least {
				best, least = m, miss
			}
		}
	}
	return best
}

// spansApart takes each request as if it had been alone from when it got a slot.
func spansApart(requests []*request, slots int) (spans []span) {
	var running agenda
	for _, r := range requests {
		alone := *r
		for running.nextDue() <= r.start || len(running) >= slots {
			alone.start = max(alone.start, heap.Pop(&running).(*job).due)
		}
		heap.Push(&running, &job{due: r.end})
		if r.whole && alone.start < r.end && (r.first < 0 || alone.start < r.first) {
			spans = append(spans, spansOf(eventsOf([]*request{&alone}), 1)...)
		}
	}
	return spans
}

// missOn is the mean error in the logarithms of the requests' own times, plus a floor that keeps small ones alike.
func (m *model) missOn(s *script, timed bool) float64 {
	const floor = 0.02
	off := func(a, b float64) float64 { return math.Abs(math.Log((a + 1) / (b + 1))) }
	total, jobs := 0.0, play(s, m.design, load{scale: 1, engines: 1, timed: timed}, rand.New(rand.NewPCG(0, 0))).jobs
	for _, j := range jobs {
		total += off(j.ended-j.sent, j.end-j.start)
		if j.first >= 0 {
			total += off(j.answered-j.sent, j.first-j.start)
		}
	}
	return floor + total/float64(max(len(jobs), 1))
}

// fitCache takes the kind and the sizes that give the recorded hits. Of equals it takes the engine's default.
func (m *model) fitCache(s *script, identity engine.Identity, served engine.Served) {
	const alike = 0.01 // of the prompt tokens
	usual := cacheDesign{kind: CachePool, tokens: unlimited, block: blockOf(s), template: templateOf(s)}
	var kinds []cacheDesign
	if size := identity.KVCache.Tokens; size > 0 {
		usual.tokens, usual.holdsRunning = size, true
	}
	if identity.Kind == engine.LlamaCpp && m.slotsKnown {
		for _, similarity := range []float64{0.1, 0.9} {
			for _, tokens := range []int{unlimited, 0} {
				d := usual
				d.kind, d.similarity, d.tokens = CacheSlots, similarity, tokens
				cleared := d
				cleared.clearsIdle = tokens > 0
				kinds = append(kinds, cleared, d)
			}
		}
	}
	least := math.Inf(1)
	for _, d := range slices.Compact(append(kinds, usual, cacheDesign{kind: CacheOff, block: 1})) {
		if miss := m.missedHits(s, d); miss < least-alike {
			m.cache, least = d, miss
		}
	}
	m.leastCache, m.mostCache, m.cacheKnown = m.cache.tokens, m.cache.tokens, true
	if m.cache.kind == CacheOff || m.cache.holdsRunning {
		return
	}
	sizes, misses := m.trySizes(s)
	least = slices.Min(misses)
	m.leastCache, m.mostCache = unlimited, 0
	for i, size := range sizes {
		if misses[i] <= least+alike {
			m.leastCache, m.mostCache = min(m.leastCache, size), max(m.mostCache, size)
		}
	}
	m.cache.tokens, m.cacheKnown = m.mostCache, m.mostCache < unlimited
	if !m.cacheKnown {
		m.leastCache = max(m.leastCache, cmp.Or(served.WindowTokens, 4096)) // an engine has room for one window
	}
}

func (m *model) trySizes(s *script) (sizes []int, misses []float64) {
	total := 0
	for _, t := range s.turns {
		total += t.uncached() + t.output
	}
	sizes = []int{0, unlimited}
	for size := 256; size < min(total, unlimited/2); size *= 2 {
		sizes = append(sizes, size)
	}
	for _, size := range sizes {
		d := m.cache
		d.tokens = size
		misses = append(misses, m.missedHits(s, d))
	}
	return sizes, misses
}

// missedHits is the share of the prompt tokens about which a cache is wrong, when requests come and go as recorded.
func (m *model) missedHits(s *script, d cacheDesign) float64 {
	d.holdsRunning = false // the records say when there was room
	memory, jobs := d.build(s, 1, m.slots), make([]job, len(s.turns))
	var running agenda
	wrong, all := 0, 1
	for i := range jobs {
		j := &jobs[i]
		*j = jobOf(&s.turns[i])
		j.due = j.end
		for running.nextDue() <= j.start || len(running) >= m.slots {
			memory.release(heap.Pop(&running).(*job))
		}
		hit, _ := memory.admit(j)
		heap.Push(&running, j)
		wrong, all = wrong+max(hit-j.cached, j.cached-hit), all+j.prompt
	}
	return float64(wrong) / float64(all)
}

// blockOf is the largest power of two that divides every hit, if there are enough hits to tell.
func blockOf(s *script) int {
	bits, hits := 0, map[int]bool{}
	for _, t := range s.turns {
		bits |= t.cached
		hits[t.cached] = true
	}
	if len(hits) < 6 {
		return 1
	}
	return bits & -bits
}

// templateOf is the usual hit of a prompt that shares no text with any other.
func templateOf(s *script) int {
	const longest = 64
	hits := []float64{0}
	for _, t := range s.turns {
		if v := t.record.Cache; t.cached < longest && (v == nil || v.Cause == meter.CauseFirstSeen) {
			hits = append(hits, float64(t.cached))
		}
	}
	return int(quantile(hits, 0.5))
}

// draw gives one of the engines that the records allow.
func (m *model) draw(random *rand.Rand) design {
	const leastDrift = 0.03
	d := m.design
	d.cost, d.noise = m.timing.resampled(random), m.timing.noise
	speed := math.Exp(random.NormFloat64() * max(m.timing.drift, leastDrift))
	for kind := range d.cost {
		d.cost[kind] *= speed
	}
	// A larger batch usually costs what the line through smaller ones says, and at worst gains nothing.
	d.surplus = math.Pow(random.Float64(), 4)
	if u := 1 - random.Float64(); !m.cacheKnown {
		d.cache.tokens = int(min(float64(m.leastCache)/(u*u*u), unlimited))
	} else if m.leastCache > 0 {
		d.cache.tokens = int(math.Round(float64(m.leastCache) * math.Pow(float64(m.mostCache/m.leastCache), u)))
	}
	return d
}

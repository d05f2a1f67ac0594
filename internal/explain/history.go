package explain

import (
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Bounds on what is remembered of one upstream.
const (
	maxEntries      = 256
	maxHistoryBytes = 32 << 20
)

// An entry is an earlier request.
type entry struct {
	id, conversation string
	fingerprint      *fingerprint
	memory, weight   int
	startedAt        time.Time
	// arrival numbers those that came from other replicas, from 1.
	arrival int

	// These are known once it has ended.
	ended bool
	// readyAt is when its prompt was surely in the cache.
	readyAt, endedAt time.Time
	promptTokens     int // zero if unknown
	// addedBefore is the upstream's added from the requests that began before it,
	// and addedThen that when it ended.
	addedBefore, addedThen int
}

// history is what one upstream has been sent, and what has been learnt of it.
type history struct {
	entries []*entry // oldest first
	memory  int
	// arrival is that of its latest entry from another replica.
	arrival int
	// served says that this replica has forwarded to it.
	served bool
	// added counts the tokens that requests have added to the cache.
	added int
	// prefillTokS is the latest speed that no queue distorted.
	prefillTokS float64
	// block divides every hit so far, of which hits are the first few that differ.
	block int
	hits  []int
	// turns is room for leastNeeded to count in.
	turns map[string]int
}

// best finds the earlier prompt with the longest common prefix, the one with most
// in common anywhere, and the one whose conversation this continues, if any.
func best(f *fingerprint, entries []*entry) (base, kin, parent match) {
	where := positionsOf(f)
	for _, earlier := range entries {
		m := compare(f, where, earlier)
		if m.prefix > 0 && m.better(base, func(m match) int { return m.prefix }) {
			base = m
		}
		if m.shared > 0 && m.better(kin, func(m match) int { return m.shared }) {
			kin = m
		}
		if m.grown() && m.prefix >= parent.prefix {
			parent = m
		}
	}
	if kin.continues(f) {
		parent = kin
	}
	return base, kin, parent
}

func (h *history) add(e *entry) {
	e.memory, e.weight = e.fingerprint.memory(), e.fingerprint.weight()
	h.entries, h.memory = append(h.entries, e), h.memory+e.memory
	for len(h.entries) > maxEntries || (h.memory > maxHistoryBytes && len(h.entries) > 1) {
		h.remove(h.entries[h.leastNeeded()])
	}
}

// leastNeeded is the oldest turn whose conversation has two later ones, so that one
// busy agent does not push out the others; and else the oldest of all.
func (h *history) leastNeeded() int {
	if clear(h.turns); h.turns == nil {
		h.turns = make(map[string]int, maxEntries)
	}
	oldest := 0
	for i, e := range slices.Backward(h.entries) {
		if h.turns[e.conversation]++; h.turns[e.conversation] > 2 {
			oldest = i
		}
	}
	return oldest
}

func (h *history) remove(e *entry) {
	if at := slices.Index(h.entries, e); at >= 0 {
		h.entries, h.memory = slices.Delete(h.entries, at, at+1), h.memory-e.memory
	}
}

// learn takes a request that has ended. Its entry may be nil.
func (h *history) learn(e *entry, r *meter.Record) {
	added := value(r.UncachedTokens, value(r.PromptTokens, 0)) + value(r.OutputTokens, 0)
	h.added += added
	if at := slices.Index(h.entries, e); at >= 0 {
		for _, later := range h.entries[at+1:] {
			later.addedBefore += added
		}
	}
	if rate, clean := prefillRate(r); clean {
		h.prefillTokS = rate
	}
	if cached := value(r.CachedTokens, 0); cached > 0 {
		h.block = gcd(h.block, cached)
		if len(h.hits) < blockEvidence && !slices.Contains(h.hits, cached) {
			h.hits = append(h.hits, cached)
		}
	}
	if e == nil {
		return
	}
	if !takenUp(r) {
		h.remove(e) // the engine may never have read it
		return
	}
	e.ended, e.promptTokens, e.addedThen = true, value(r.PromptTokens, 0), h.added
	e.readyAt, e.endedAt = after(r, value(r.TimeToFirstOutputMS, r.E2EMS)), after(r, r.E2EMS)
}

// blockEvidence is how many different hits it takes to trust their common divisor.
const blockEvidence = 3

const usualBlock = 16

// blockTokens is the engine's block size, as the earlier hits and this one show it.
func (h *history) blockTokens(cached int) int {
	const largest = 16384
	if len(h.hits) < blockEvidence {
		return usualBlock
	}
	return min(gcd(h.block, cached), largest)
}

// mayBeBlock reports whether a shortfall could be the last block, while there are
// too few hits to know its size.
func (h *history) mayBeBlock(shortfall, cached int) bool {
	const largest = 2048
	block := gcd(h.block, cached)
	return len(h.hits) < blockEvidence && block%usualBlock == 0 && shortfall < min(block, largest)
}

func gcd(a, b int) int {
	for b > 0 {
		a, b = b, a%b
	}
	return a
}

// prefillRate gives a request's own prefill speed, and whether that is the
// engine's: from enough tokens, and with no wait in it.
func prefillRate(r *meter.Record) (tokS float64, clean bool) {
	const enough = 256
	if value(r.UncachedTokens, 0) < enough {
		return value(r.EffectivePrefillTokS, 0), false
	}
	if r.Server != nil && r.Server.PrefillTokS != nil && *r.Server.PrefillTokS > 0 {
		return *r.Server.PrefillTokS, true
	}
	return value(r.UncachedPrefillTokS, 0), r.InFlight == 1 && r.UncachedPrefillTokS != nil
}

func value[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

// after gives the time so many milliseconds into a request.
func after(r *meter.Record, ms float64) time.Time {
	return r.StartedAt.Add(time.Duration(ms * float64(time.Millisecond)))
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

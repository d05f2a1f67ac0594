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

	// These are known once it has ended.
	ended bool
	// readyAt is when its prompt was surely in the cache.
	readyAt, endedAt time.Time
	promptTokens     int // zero if unknown
	// addedThen is the upstream's added when it ended.
	addedThen int
}

// history is what one upstream has been sent, and what has been learnt of it.
type history struct {
	entries []*entry // oldest first
	memory  int
	// added counts the tokens that requests have added to the cache.
	added int
	// prefillTokS is the latest speed that no queue distorted.
	prefillTokS float64
	// block divides every hit so far, of which hits are the first few that differ.
	block int
	hits  []int
}

// best finds the earlier prompt with the longest common prefix, and the one with
// most in common anywhere.
func (h *history) best(f *fingerprint) (base, kin match) {
	where := positionsOf(f)
	for _, earlier := range h.entries {
		m := compare(f, where, earlier)
		if m.prefix > 0 && m.better(base, func(m match) int { return m.prefix }) {
			base = m
		}
		if m.shared > 0 && m.better(kin, func(m match) int { return m.shared }) {
			kin = m
		}
	}
	return base, kin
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
	later, oldest := make(map[string]int, len(h.entries)), 0
	for i, e := range slices.Backward(h.entries) {
		if later[e.conversation]++; later[e.conversation] > 2 {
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
	h.added += value(r.UncachedTokens, value(r.PromptTokens, 0)) + value(r.OutputTokens, 0)
	if rate, clean := prefillRate(r); clean {
		h.prefillTokS = rate
	}
	if cached := value(r.CachedTokens, 0); cached > 0 {
		for a := cached; a > 0; {
			h.block, a = a, h.block%a
		}
		if len(h.hits) < blockEvidence && !slices.Contains(h.hits, cached) {
			h.hits = append(h.hits, cached)
		}
	}
	if e == nil {
		return
	}
	if r.Outcome != meter.OutcomeOK && r.TimeToFirstOutputMS == nil {
		h.remove(e) // the engine may never have read it
		return
	}
	e.ended, e.promptTokens, e.addedThen = true, value(r.PromptTokens, 0), h.added
	e.readyAt, e.endedAt = after(r, value(r.TimeToFirstOutputMS, r.E2EMS)), after(r, r.E2EMS)
}

// blockEvidence is how many different hits it takes to trust their common divisor.
const blockEvidence = 3

func (h *history) blockTokens() int {
	const usual, largest = 16, 16384
	if len(h.hits) < blockEvidence {
		return usual
	}
	return min(h.block, largest)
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

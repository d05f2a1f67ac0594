package explain

import (
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// A trial is one prompt set against the earlier ones, until its record comes.
type trial struct {
	own *entry
	// base has the longest common prefix, and kin is the prompt that this may be a changed form of.
	base, kin match
	// abandoned is a request that ended in its prefill and has a longer common prefix than base.
	abandoned match
	// summarisedID is the last turn of a history that the prompt replaces by a summary, or empty.
	// It is kept apart from own.previous, which the history may drop before the request ends.
	summarisedID string
	// unlinked says that the prompt goes on from a response that is not remembered.
	unlinked bool
	// arrivals is how many entries had come from other replicas when it began.
	arrivals int
}

// match sets the prompt against earlier ones, oldest first.
func (t *trial) match(earlier []*entry) {
	var usual [recentEntries + mostFound]match // on the stack, since every request needs it
	matches := compareAll(usual[:0], t.own.fingerprint, earlier)
	parent, summarised := parentOf(t.own, matches)
	t.own.follow(parent)
	t.summarisedID = ""
	if summarised {
		t.summarisedID = parent.id
	}

	t.abandoned = bestBy(matches, func(m match) int { return m.prefix })
	matches = slices.DeleteFunc(matches, func(m match) bool { return m.abandoned })
	t.base = bestBy(matches, func(m match) int { return m.prefix })
	if t.abandoned.prefix <= t.base.prefix {
		t.abandoned = match{}
	}
	t.kin = bestBy(matches, t.kinship)
}

// kinship measures what the prompt shares with one that its client can be said to have changed
// into this. Other threads may hold the same files by chance, so of those only the opening counts.
func (t *trial) kinship(m match) int {
	ours := t.own.fingerprint
	switch {
	case t.own.previous != nil && m.thread != t.own.thread:
		return 0
	case t.own.previous == nil && (m.sameLeading(ours) || !m.leadingAltered(ours)):
		return 0
	}
	return m.shared
}

// matched gives the entries that the trial rests on.
func (t *trial) matched() []*entry {
	all := []*entry{t.own.previous, t.base.entry, t.kin.entry, t.abandoned.entry}
	return slices.DeleteFunc(all, func(e *entry) bool { return e == nil })
}

// overtaken reports whether one of them has since ended before its first output.
func (t *trial) overtaken() bool {
	return (t.base.entry != nil && t.base.abandoned) || (t.kin.entry != nil && t.kin.abandoned)
}

// earlier gives the candidates that began before the request.
func (t *trial) earlier(h *history) []*entry {
	return slices.DeleteFunc(h.candidates(t.own), func(e *entry) bool { return !e.startedAt.Before(t.own.startedAt) })
}

// link completes a prompt that names the response which it goes on from, since the engine holds
// the history. That waits for the request's end: at its start, the last may have no record yet.
func (t *trial) link(h *history) {
	f := t.own.fingerprint
	parent := h.index[nameKey("response", f.previousResponse)]
	t.unlinked = parent == nil || len(parent.fingerprint.segments)+len(f.segments) >= maxSegments
	if t.unlinked {
		t.own.fingerprint = f.after(nil, 0)
		t.own.follow(parent)
	} else {
		t.own.fingerprint = f.after(parent.fingerprint.dialogue(), parent.outputTokens*guessedBytesPerToken)
		t.match([]*entry{parent})
		t.own.follow(parent)
	}
	t.own.addedBefore = h.added
	h.add(t.own)
}

// takenUp is false for a request that the engine refused, or that ended in its
// prefill. Such a one shows nothing of the cache.
func takenUp(r *meter.Record) bool {
	return r.Outcome == meter.OutcomeOK || r.TimeToFirstOutputMS != nil
}

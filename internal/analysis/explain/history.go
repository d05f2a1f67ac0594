package explain

import (
	"container/list"
	"hash/maphash"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Bounds on what is remembered of one upstream, and of one that only other replicas serve.
const maxHistoryBytes, maxRemoteHistoryBytes = 32 << 20, 4 << 20

// A prompt is compared with so many of the latest, and with older ones that the index finds.
const recentEntries, mostFound = 256, 64

// An entry is an earlier request.
type entry struct {
	id, client     string
	fingerprint    *fingerprint
	memory, weight int
	startedAt      time.Time
	lineage

	// serial numbers the entries of a history, and arrival those that came from other replicas, from 1.
	serial, arrival int
	place           *list.Element // nil unless it is remembered
	keys            []key

	// These are known once it has ended.
	ended bool
	// abandoned says that it ended before its first output, so the engine may have read any part of it.
	abandoned bool
	// readyAt is when its prompt was surely in the cache.
	readyAt, endedAt           time.Time
	promptTokens, outputTokens int // zero if unknown
	// addedBefore is the upstream's added from the requests that began before it,
	// and addedThen that when it ended.
	addedBefore, addedThen int
}

// A key finds the latest entry that has something: a message, an id, a passage of its reply.
type key uint64

var keySeed = maphash.MakeSeed()

func nameKey(kind, name string) key { return key(maphash.Comparable(keySeed, [2]string{kind, name})) }
func pairKey(a, b uint64) key       { return key(maphash.Comparable(keySeed, [2]uint64{a, b})) }

// history is what one upstream has been sent, and what has been learnt of it.
type history struct {
	entries list.List // oldest first
	index   map[key]*entry
	memory  int
	serial  int
	// forgetful says that entries have been dropped for want of room.
	forgetful bool
	// arrival is that of its latest entry from another replica.
	arrival int
	// served says that this replica has forwarded to it.
	served bool
	// added counts the tokens that requests have added to the cache.
	added int
	// prefillTokS is the latest speed that no queue distorted.
	prefillTokS float64
	blocks
}

func (h *history) add(e *entry) {
	const entryBytes = 1024 // the entry itself, its names and its keys
	h.serial++
	e.serial, e.weight, e.memory = h.serial, e.fingerprint.weight(), entryBytes+e.fingerprint.memory()
	e.place, h.memory = h.entries.PushBack(e), h.memory+e.memory
	h.file(e, e.fingerprint.keys()...)
	h.file(e, nameKey("request", e.id), nameKey("thread", e.thread), nameKey("conversation", e.conversation))

	room := maxHistoryBytes
	if h.arrival > 0 && !h.served {
		room = maxRemoteHistoryBytes
	}
	for h.memory > room && h.entries.Len() > 1 {
		h.remove(h.entries.Front().Value.(*entry))
		h.forgetful = true
	}
}

func (h *history) file(e *entry, keys ...key) {
	if e.place == nil {
		return
	}
	if h.index == nil {
		h.index = map[key]*entry{}
	}
	for _, k := range keys {
		h.index[k] = e
	}
	e.keys = append(e.keys, keys...)
}

// remove hands an entry's keys back to the turn before it, which a retry must find.
func (h *history) remove(e *entry) {
	if e.place == nil {
		return
	}
	h.entries.Remove(e.place)
	h.memory -= e.memory
	for _, k := range e.keys {
		switch {
		case h.index[k] != e:
		case e.previous != nil && slices.Contains(e.previous.keys, k):
			h.index[k] = e.previous
		default:
			delete(h.index, k)
		}
	}
	e.place, e.keys, e.previous = nil, nil, nil
}

// candidates gives the entries worth comparing a request with, oldest first.
func (h *history) candidates(own *entry) []*entry {
	recent := make([]*entry, 0, min(h.entries.Len(), recentEntries))
	for place := h.entries.Back(); place != nil && len(recent) < recentEntries; place = place.Prev() {
		recent = append(recent, place.Value.(*entry))
	}
	slices.Reverse(recent)
	if len(recent) == h.entries.Len() {
		return recent
	}
	var found []*entry
	keys := append(own.fingerprint.wanted(), nameKey("conversation", own.conversation))
	for _, k := range append(keys, own.quotes.all()...) {
		if e := h.index[k]; e != nil {
			found = append(found, e, e.previous, h.index[nameKey("thread", e.thread)])
		}
	}
	found = slices.DeleteFunc(found, func(e *entry) bool {
		return e == nil || e.place == nil || e.serial >= recent[0].serial
	})
	// What was found by the end of the prompt says most.
	return append(oldestFirst(found[max(len(found)-mostFound, 0):]), recent...)
}

// oldestFirst sorts the entries of one history, and leaves each once.
func oldestFirst(entries []*entry) []*entry {
	slices.SortFunc(entries, func(a, b *entry) int { return a.serial - b.serial })
	return slices.Compact(entries)
}

// learn takes a request that has ended. Its entry may be nil.
func (h *history) learn(e *entry, r *meter.Record) {
	added := value(r.UncachedTokens, value(r.PromptTokens, 0)) + value(r.OutputTokens, 0)
	h.added += added
	if rate, clean := prefillRate(r); clean {
		h.prefillTokS = rate
	}
	h.noteHit(value(r.CachedTokens, 0))
	if e == nil || e.place == nil {
		return
	}
	for later := e.place.Next(); later != nil; later = later.Next() {
		later.Value.(*entry).addedBefore += added
	}
	e.ended, e.abandoned = true, !takenUp(r)
	if e.abandoned && r.Outcome != meter.OutcomeClientAbort && r.Outcome != meter.OutcomeTruncated {
		h.remove(e) // the engine refused it
		return
	}
	e.promptTokens, e.outputTokens, e.addedThen = value(r.PromptTokens, 0), value(r.OutputTokens, 0), h.added
	e.readyAt, e.endedAt = after(r, value(r.TimeToFirstOutputMS, r.E2EMS)), after(r, r.E2EMS)
	if r.ResponseID != nil && r.API == meter.APIResponses {
		h.file(e, nameKey("response", *r.ResponseID))
	}
	if e.previous != nil && !e.abandoned {
		e.previous.continued = true
		// A thread's first turn and its last two hold all that the others could tell.
		// But a client whose history the engine holds may go on from any.
		spare := e.previous.previous
		if spare != nil && spare.id != spare.thread && e.fingerprint.previousResponse == "" {
			h.remove(spare)
			e.previous.previous = nil
		}
	}
}

// prefillRate gives a request's own prefill speed, and whether that is the
// engine's: from enough tokens, and with no wait in it.
func prefillRate(r *meter.Record) (tokS float64, clean bool) {
	const enough = 256
	if value(r.UncachedTokens, 0) < enough {
		return value(r.EffectivePrefillTokS, 0), false
	}
	server := value(r.Server, meter.ServerFigures{})
	if value(server.PrefillTokS, 0) > 0 {
		return *server.PrefillTokS, true
	}
	waited := r.InFlight > 1 || server.LoadMS != nil || heldBack(r)
	return value(r.UncachedPrefillTokS, 0), !waited && r.UncachedPrefillTokS != nil
}

// heldBack reports whether a request's first output came well after its prefill had ended.
func heldBack(r *meter.Record) bool { return r.Warned("pace_hidden") }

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

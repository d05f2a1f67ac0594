package explain

import (
	"sync"
	"sync/atomic"

	"github.com/streamgauge/streamgauge/meter"
)

// Bounds on what waits to be explained.
const (
	maxQueued      = 8192
	maxQueuedBytes = 128 << 20
)

// Stage explains live requests on a goroutine of its own. Past its bounds it
// skips them and counts that, and never holds a request up.
type Stage struct {
	queue       chan func()
	queuedBytes atomic.Int64
	skipped     atomic.Int64
	running     sync.WaitGroup

	// These belong to the goroutine.
	hasher    *hasher
	histories map[string]*history // by upstream
	arrivals  int
}

// Ticket stands for a request between Begin and End.
type Ticket struct {
	trial   *trial // nil if the prompt could not be read
	skipped bool
}

// NewStage starts a stage whose hashes depend on the key. Close it when done.
func NewStage(key []byte) *Stage {
	s := &Stage{queue: make(chan func(), maxQueued), hasher: newHasher(key), histories: map[string]*history{}}
	s.running.Go(func() {
		for work := range s.queue {
			work()
		}
	})
	return s
}

// Close finishes what is queued. Nothing may be begun or ended afterwards.
func (s *Stage) Close() {
	close(s.queue)
	s.running.Wait()
}

// Skipped counts the requests that came too fast to be explained.
func (s *Stage) Skipped() int64 { return s.skipped.Load() }

func (s *Stage) enqueue(work func()) bool {
	select {
	case s.queue <- work:
		return true
	default:
		return false
	}
}

// contain makes a fault cost one explanation.
func (s *Stage) contain(work func()) {
	defer func() {
		if recover() != nil {
			s.skipped.Add(1)
		}
	}()
	work()
}

func (s *Stage) historyOf(upstream string) *history {
	if s.histories[upstream] == nil {
		s.histories[upstream] = &history{}
	}
	return s.histories[upstream]
}

// Restore remembers a stored request, so that its conversation goes on after a
// restart. Give the oldest first, before any Begin.
func (s *Stage) Restore(r meter.Record, stored []byte) {
	s.queue <- func() { s.restore(&r, stored) }
}

// restore returns nil for a fingerprint that cannot be read.
func (s *Stage) restore(r *meter.Record, stored []byte) *entry {
	f := decodeFingerprint(stored)
	if f == nil {
		return nil
	}
	e := &entry{id: r.ID, conversation: value(r.ConversationID, r.ID), fingerprint: f, startedAt: r.StartedAt}
	s.historyOf(r.Upstream).add(e)
	s.historyOf(r.Upstream).learn(e, r)
	return e
}

// Begin takes a request as it is forwarded, with who asked. It keeps the body
// only until that has been hashed, and it must not change meanwhile.
func (s *Stage) Begin(r *meter.Record, body []byte) *Ticket {
	t, size := &Ticket{}, int64(len(body))
	own, upstream := &entry{id: r.ID, conversation: value(r.ConversationID, ""), startedAt: r.StartedAt}, r.Upstream
	// Half of the queue is kept for the ends of requests that have begun.
	if s.queuedBytes.Add(size) > maxQueuedBytes || len(s.queue) > maxQueued/2 || !s.enqueue(func() {
		defer s.queuedBytes.Add(-size)
		s.contain(func() { t.trial = s.begin(s.historyOf(upstream), own, body) })
	}) {
		s.queuedBytes.Add(-size)
		s.skipped.Add(1)
		t.skipped = true
	}
	return t
}

func (s *Stage) begin(h *history, own *entry, body []byte) *trial {
	f := s.hasher.fingerprint(body)
	if cap(s.hasher.text)+cap(s.hasher.reasoning) > 4<<20 { // a rare huge prompt
		s.hasher.text, s.hasher.reasoning = nil, nil
	}
	if f == nil {
		return nil
	}
	own.fingerprint, own.addedBefore, h.served = f, h.added, true
	t := &trial{own: own, named: own.conversation != "", arrivals: s.arrivals}
	t.match(h.entries)
	h.add(t.own)
	return t
}

// match sets the prompt against earlier ones.
func (t *trial) match(earlier []*entry) {
	t.base, t.kin, t.parent = best(t.own.fingerprint, earlier)
	t.follow(t.parent)
}

// follow puts the request into a parent's conversation, or with none into its own.
func (t *trial) follow(parent match) {
	switch {
	case t.named:
	case parent.entry != nil:
		t.own.conversation = parent.conversation
	default:
		t.own.conversation = t.own.id
	}
}

// End gives a request's record to done, with its conversation and verdict, and
// with its fingerprint as it is to be stored. Done is called exactly once, and
// must not block.
func (s *Stage) End(t *Ticket, r meter.Record, done func(r meter.Record, fingerprint []byte)) {
	if s.enqueue(func() {
		var stored []byte
		s.contain(func() { stored = s.end(t, &r) })
		s.contain(func() { done(r, stored) })
	}) {
		return
	}
	if !t.skipped {
		s.skipped.Add(1)
	}
	if takenUp(&r) {
		r.Cache = &meter.CacheVerdict{Cause: meter.CauseUnknown}
	}
	done(r, nil)
}

// takenUp is false for a request that the engine refused, or that ended in its
// prefill. Such a one shows nothing of the cache.
func takenUp(r *meter.Record) bool {
	return r.Outcome == meter.OutcomeOK || r.TimeToFirstOutputMS != nil
}

func (s *Stage) end(t *Ticket, r *meter.Record) (stored []byte) {
	h := s.historyOf(r.Upstream)
	served := takenUp(r)
	if served {
		r.Cache = &meter.CacheVerdict{Cause: meter.CauseUnknown}
	}
	if t.trial == nil {
		h.learn(nil, r)
		return nil
	}
	s.reconsider(h, t.trial)
	if r.ConversationID == nil {
		r.ConversationID, r.ConversationSource = new(t.trial.own.conversation), new("inferred")
	}
	if served {
		r.Cache = t.trial.judge(h, r)
	}
	h.learn(t.trial.own, r)
	return t.trial.own.fingerprint.encode()
}

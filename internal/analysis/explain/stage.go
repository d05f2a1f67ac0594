package explain

import (
	"sync"
	"sync/atomic"
	"time"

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
	queue         chan func()
	queuedBytes   atomic.Int64
	skipped       atomic.Int64
	remoteSkipped atomic.Int64
	running       sync.WaitGroup

	// These belong to the goroutine.
	hasher    *hasher
	histories map[string]*history // by upstream
	arrivals  int
}

// Ticket stands for a request between Begin and End.
type Ticket struct {
	trial   *trial // nil if the prompt could not be read
	skipped bool
	tail    string
}

// Replied gives a ticket the end of its reply's text, before End. Only hashes of it are kept.
func (t *Ticket) Replied(tail string) { t.tail = tail }

// NewStage starts a stage whose hashes depend on the key. Close it when done.
func NewStage(key []byte) *Stage { return newStage(key, 10*time.Millisecond) }

func newStage(key []byte, gather time.Duration) *Stage {
	s := &Stage{queue: make(chan func(), maxQueued), hasher: newHasher(key), histories: map[string]*history{}}
	s.running.Go(func() { s.run(gather) })
	return s
}

// run works in batches. So a prompt is hashed once it has been forwarded, in place of taking
// a core from that, and a busy proxy does not wake another thread twice for each request.
func (s *Stage) run(gather time.Duration) {
	for first := range s.queue {
		time.Sleep(gather)
		first()
		for range len(s.queue) {
			(<-s.queue)()
		}
	}
}

// Close finishes what is queued. Nothing may be begun or ended afterwards.
func (s *Stage) Close() {
	close(s.queue)
	s.running.Wait()
}

// Skipped counts the requests that came too fast to be explained, or were too much to read.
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
	h, e := s.historyOf(r.Upstream), entryOf(r)
	e.fingerprint = f
	conversation := value(r.ConversationID, r.ID)
	previous := h.index[nameKey("request", value(value(r.Cache, meter.CacheVerdict{}).PreviousID, ""))]
	if previous != nil && previous.conversation != conversation {
		previous = nil
	}
	e.follow(previous)
	e.conversation = conversation
	if previous == nil && conversation != r.ID {
		e.scripted = nil // it is not the first of its thread
	}
	h.add(e)
	h.learn(e, r)
	return e
}

func entryOf(r *meter.Record) *entry {
	e := &entry{id: r.ID, client: value(r.Client, ""), startedAt: r.StartedAt}
	if value(r.ConversationSource, "") != inferred && r.ConversationID != nil {
		e.conversation, e.named = *r.ConversationID, true
	}
	return e
}

// inferred is the source of a conversation that its client did not name.
const inferred = "inferred"

// Begin takes a request as it is forwarded, with who asked. It keeps the body
// only until that has been hashed, and it must not change meanwhile.
func (s *Stage) Begin(r *meter.Record, body []byte) *Ticket {
	t, size := &Ticket{}, int64(len(body))
	own, upstream := entryOf(r), r.Upstream
	work := func() {
		defer s.queuedBytes.Add(-size)
		s.contain(func() { t.trial = s.begin(s.historyOf(upstream), own, body) })
	}
	queuedBytes := s.queuedBytes.Add(size)
	// Half of the queue is kept for the ends of requests that have begun.
	room := queuedBytes <= maxQueuedBytes && len(s.queue) <= maxQueued/2
	queued := room && s.enqueue(work)
	if !queued {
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
	if s.hasher.effort.spent() {
		s.skipped.Add(1)
	}
	if f == nil {
		return nil
	}
	own.fingerprint, own.addedBefore, h.served = f, h.added, true
	own.quotes = s.hasher.quotes
	t := &trial{own: own, arrivals: s.arrivals}
	if f.previousResponse == "" {
		t.match(h.candidates(own))
		h.add(own)
	}
	return t
}

// End gives a request's record to done, with its conversation and verdict, and
// with its fingerprint as it is to be stored. Done is called exactly once, and
// must not block.
func (s *Stage) End(t *Ticket, r meter.Record, done func(r meter.Record, fingerprint []byte)) {
	queued := s.enqueue(func() {
		var stored []byte
		s.contain(func() { stored = s.end(t, &r) })
		s.contain(func() { done(r, stored) })
	})
	if queued {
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
	own := t.trial.own
	if own.fingerprint.previousResponse != "" {
		t.trial.link(h)
	} else {
		s.reconsider(h, t.trial)
	}
	if r.ConversationID == nil {
		r.ConversationID, r.ConversationSource = new(own.conversation), new(inferred)
	}
	if served {
		r.Cache = t.trial.judge(h, r)
	}
	own.quotes = quotes{}
	h.file(own, replyKeys(t.tail)...)
	h.learn(own, r)
	return own.fingerprint.encode()
}

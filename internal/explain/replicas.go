package explain

import (
	"iter"
	"maps"
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// maxRemoteHistories bounds the upstreams that are known only through other replicas.
const maxRemoteHistories = 32

// Receive remembers other replicas' live requests, with their stored fingerprints. It never
// blocks, and leaves them out when this replica's own are piling up. They must not change afterwards.
func (s *Stage) Receive(requests iter.Seq2[*meter.Record, []byte]) {
	if len(s.queue) > maxQueued/8 {
		return
	}
	s.enqueue(func() {
		s.contain(func() {
			for r, stored := range requests {
				if e := s.restore(r, stored); e != nil {
					s.arrivals++
					e.arrival, s.historyOf(r.Upstream).arrival = s.arrivals, s.arrivals
				}
			}
			s.forgetQuietest()
		})
	})
}

func (s *Stage) forgetQuietest() {
	remote := slices.DeleteFunc(slices.Collect(maps.Keys(s.histories)), func(upstream string) bool { return s.histories[upstream].served })
	slices.SortFunc(remote, func(a, b string) int { return s.histories[b].arrival - s.histories[a].arrival })
	for _, upstream := range remote[min(len(remote), maxRemoteHistories):] {
		delete(s.histories, upstream)
	}
}

// reconsider is for the end of a request. An agent's next turn begins before the last one's record
// can have come from another replica, and a load balancer may have sent that to another engine.
func (s *Stage) reconsider(h *history, t *trial) {
	if h.arrival > t.arrivals {
		var candidates []*entry
		for _, m := range []match{t.parent, t.kin, t.base} {
			if m.entry != nil {
				candidates = append(candidates, m.entry)
			}
		}
		t.match(append(candidates, t.earlier(h, t.arrivals)...))
	}
	if t.named || s.arrivals == 0 {
		return
	}
	t.follow(t.parent) // whose own conversation may have been found since
	if t.parent.entry != nil {
		return
	}
	var elsewhere []*entry
	for _, other := range s.histories {
		if other != h {
			elsewhere = append(elsewhere, t.earlier(other, 0)...)
		}
	}
	slices.SortFunc(elsewhere, func(a, b *entry) int { return a.startedAt.Compare(b.startedAt) })
	_, _, parent := best(t.own.fingerprint, elsewhere)
	t.follow(parent)
}

// earlier gives the entries that came after so many arrivals, and began before the request.
func (t *trial) earlier(h *history, arrivals int) []*entry {
	return slices.DeleteFunc(slices.Clone(h.entries), func(e *entry) bool {
		return e.arrival <= arrivals || !e.startedAt.Before(t.own.startedAt)
	})
}

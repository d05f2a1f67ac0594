package explain

import (
	"iter"
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// maxRemoteHistories bounds the upstreams that are known only through other replicas.
const maxRemoteHistories = 32

// Receive remembers other replicas' live requests, with their stored fingerprints. It never
// blocks, and leaves them out when this replica's own are piling up. They must not change afterwards.
func (s *Stage) Receive(requests iter.Seq2[*meter.Record, []byte]) {
	queued := len(s.queue) <= maxQueued/8 && s.enqueue(func() {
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
	if !queued {
		for range requests {
			s.remoteSkipped.Add(1)
		}
	}
}

// RemoteSkipped counts the requests that Receive left out.
func (s *Stage) RemoteSkipped() int64 { return s.remoteSkipped.Load() }

func (s *Stage) forgetQuietest() {
	var remote []string
	for upstream, h := range s.histories {
		if !h.served {
			remote = append(remote, upstream)
		}
	}
	slices.SortFunc(remote, func(a, b string) int { return s.histories[b].arrival - s.histories[a].arrival })
	for _, upstream := range remote[min(len(remote), maxRemoteHistories):] {
		delete(s.histories, upstream)
	}
}

// reconsider is for the end of a request. An agent's next turn begins before the last one's record
// can have come from another replica, and a load balancer may have sent that to another engine.
// So does a retry, before the request that it repeats is known to have been abandoned.
func (s *Stage) reconsider(h *history, t *trial) {
	if h.arrival > t.arrivals || t.overtaken() {
		t.match(oldestFirst(append(t.matched(), t.earlier(h)...)))
	}
	if s.arrivals == 0 || t.own.named {
		return
	}
	if t.own.previous != nil {
		t.own.follow(t.own.previous) // whose own conversation may have been found since
		return
	}
	var elsewhere []*entry
	for _, other := range s.histories {
		if other != h {
			elsewhere = append(elsewhere, t.earlier(other)...)
		}
	}
	slices.SortFunc(elsewhere, func(a, b *entry) int { return a.startedAt.Compare(b.startedAt) })
	if parent, _ := parentOf(t.own, compareAll(nil, t.own.fingerprint, elsewhere)); parent != nil {
		t.own.follow(parent)
		t.own.previous = nil // it is another history's
	}
}

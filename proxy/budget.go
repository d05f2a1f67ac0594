package proxy

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxBufferedBytes bounds the request bodies and unfinished events of all requests together.
	maxBufferedBytes = 512 << 20
	// freeBytes of each are not counted, so that ordinary requests are measured whatever others hold.
	freeBytes = 128 << 10
	// headStart is how much longer than another an upload must have been arriving to give way to it.
	headStart = time.Second
)

// budget is the bytes that may still be buffered.
type budget struct {
	mu   sync.Mutex
	left int64
	// arriving are the shares of the bodies that have not come whole.
	arriving map[*share]arrival
}

type arrival struct {
	began time.Time
	// end makes the read that waits for more of the body fail.
	end func()
}

// A share is what one buffer has of a budget. The budget's lock guards its bytes.
type share struct {
	bytes  int64
	ousted atomic.Bool
}

// resize reports whether a buffer may be so large. If not, its share stays as it was.
func (b *budget) resize(s *share, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.grant(s, bytes)
}

func shareOf(bytes int) int64 { return int64(max(bytes-freeBytes, 0)) }

func (b *budget) grant(s *share, bytes int) bool {
	more := shareOf(bytes) - s.bytes
	if more > 0 && (more > b.left || s.ousted.Load()) {
		return false
	}
	b.left, s.bytes = b.left-more, s.bytes+more
	return true
}

// resizeArriving is resize for a body that has yet to come whole. One that is
// needed ends uploads that are slower and larger, if that makes room for it.
func (b *budget) resizeArriving(s *share, bytes int, a arrival, needed bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if missing := shareOf(bytes) - s.bytes - b.left; missing > 0 && needed && !s.ousted.Load() {
		b.oust(missing, s.bytes, a.began.Add(-headStart))
	}
	if !b.grant(s, bytes) {
		return false
	}
	if s.bytes > 0 {
		b.arriving[s] = a
	}
	return true
}

// oust frees so many bytes or none, from the largest of those that hold enough and began early enough.
func (b *budget) oust(missing, least int64, before time.Time) {
	var eligible []*share
	var theirs int64
	for s, a := range b.arriving {
		if s.bytes > least && a.began.Before(before) {
			eligible, theirs = append(eligible, s), theirs+s.bytes
		}
	}
	if theirs < missing {
		return
	}
	slices.SortFunc(eligible, func(x, y *share) int {
		return cmp.Or(cmp.Compare(y.bytes, x.bytes), b.arriving[x].began.Compare(b.arriving[y].began))
	})
	for i := 0; missing > 0; i++ {
		s := eligible[i]
		missing -= s.bytes
		s.ousted.Store(true)
		b.arriving[s].end()
		delete(b.arriving, s)
		b.grant(s, 0)
	}
}

// arrived takes a body that is read no further, and reports whether it had to give way.
func (b *budget) arrived(s *share) (ousted bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.arriving, s)
	return s.ousted.Load()
}

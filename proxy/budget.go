package proxy

import (
	"sync"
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

// A share is what one buffer has of a budget. The budget's lock guards it.
type share struct {
	bytes  int64
	ousted bool
}

// resize reports whether a buffer may be so large. If not, its share stays as it was.
func (b *budget) resize(s *share, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.grant(s, bytes)
}

func (b *budget) grant(s *share, bytes int) bool {
	more := int64(max(bytes-freeBytes, 0)) - s.bytes
	if more > 0 && (more > b.left || s.ousted) {
		return false
	}
	b.left, s.bytes = b.left-more, s.bytes+more
	return true
}

// resizeArriving is resize for a body that has yet to come whole. One that is
// needed ends the slowest of the others, as far as that makes room for it.
func (b *budget) resizeArriving(s *share, bytes int, a arrival, needed bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.grant(s, bytes) {
		if !needed || s.ousted || !b.oustOldest(a.began.Add(-headStart)) {
			return false
		}
	}
	if s.bytes > 0 {
		b.arriving[s] = a
	}
	return true
}

func (b *budget) oustOldest(before time.Time) (found bool) {
	var oldest *share
	for s, a := range b.arriving {
		if a.began.Before(before) {
			oldest, before = s, a.began
		}
	}
	if oldest == nil {
		return false
	}
	b.arriving[oldest].end()
	delete(b.arriving, oldest)
	b.grant(oldest, 0)
	oldest.ousted = true
	return true
}

// arrived takes a body that is read no further, and reports whether it had to give way.
func (b *budget) arrived(s *share) (ousted bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.arriving, s)
	return s.ousted
}

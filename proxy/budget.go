package proxy

import "sync/atomic"

const (
	// maxBufferedBytes bounds the request bodies and unfinished events of all requests together.
	maxBufferedBytes = 512 << 20
	// freeBytes of each are not counted, so that ordinary requests are measured whatever others hold.
	freeBytes = 128 << 10
)

// budget is the bytes that may still be buffered.
type budget struct{ left atomic.Int64 }

// A share is what one buffer has of a budget.
type share int64

// resize reports whether the buffer may be so large. If not, the share stays as it was.
func (s *share) resize(b *budget, bytes int) bool {
	more := int64(max(bytes-freeBytes, 0)) - int64(*s)
	if more == 0 {
		return true
	} else if b.left.Add(-more) < 0 && more > 0 {
		b.left.Add(more)
		return false
	}
	*s += share(more)
	return true
}

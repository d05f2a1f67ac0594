package server

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// requestLog prints live requests, and logs each kind of warning once. A terminal
// or pipe that is not read costs lines, never a request.
type requestLog struct {
	queue   chan *meter.Record
	done    chan struct{}
	skipped atomic.Int64
}

func startRequestLog(print func(*meter.Record), log *slog.Logger) *requestLog {
	l := &requestLog{queue: make(chan *meter.Record, 1024), done: make(chan struct{})}
	go func() {
		defer close(l.done)
		warned := map[string]bool{}
		for r := range l.queue {
			print(r)
			for _, w := range r.Warnings {
				if !warned[w.Code] {
					warned[w.Code] = true
					log.Warn(w.Message, "first_request", r.ID)
				}
			}
			if len(l.queue) == 0 && l.skipped.Load() > 0 {
				log.Warn("the log was read too slowly; the store has the requests that it skipped",
					"skipped", l.skipped.Swap(0))
			}
		}
	}()
	return l
}

func (l *requestLog) add(r meter.Record) {
	select {
	case l.queue <- &r:
	default:
		l.skipped.Add(1)
	}
}

// close prints what is queued, unless nobody reads it.
func (l *requestLog) close() {
	close(l.queue)
	select {
	case <-l.done:
	case <-time.After(2 * time.Second):
	}
}

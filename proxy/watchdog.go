package proxy

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	watchEvery = 10 * time.Millisecond
	// starvedAfter is how late the watchdog must wake for a pause to count.
	starvedAfter = 20 * time.Millisecond
)

// watchdog notices when the process gets no CPU, by waking late. It runs only while requests are open.
// A kernel's stamp tells only how long the last bytes of a read have waited, and nothing of a request
// that was sent late. Its times count from its origin.
type watchdog struct {
	origin   time.Time
	open     atomic.Int64
	running  atomic.Bool
	watching sync.WaitGroup
	// due is when it should next wake. The last pause was from pausedAt to resumedAt.
	due, pausedAt, resumedAt atomic.Int64
}

func (w *watchdog) now() int64 { return int64(time.Since(w.origin)) }

func (w *watchdog) enter() {
	w.open.Add(1)
	if w.running.CompareAndSwap(false, true) {
		w.due.Store(w.now() + int64(watchEvery))
		w.watching.Go(w.watch)
	}
}

func (w *watchdog) leave() { w.open.Add(-1) }

func (w *watchdog) watch() {
	for {
		time.Sleep(time.Duration(w.due.Load() - w.now()))
		now := w.now()
		if due := w.due.Load(); now-due >= int64(starvedAfter) {
			w.pausedAt.Store(due - int64(watchEvery))
			w.resumedAt.Store(now)
		}
		w.due.Store(now + int64(watchEvery))
		if w.open.Load() > 0 {
			continue
		}
		// A request that enters meanwhile finds it running, and so leaves the watch to it.
		w.running.Store(false)
		if w.open.Load() == 0 || !w.running.CompareAndSwap(false, true) {
			return
		}
	}
}

// heldRead reports whether a pause may have held back a read that returned at a time. A pause
// in the middle of a long prefill moves no stamp. A nil watchdog has seen none.
func (w *watchdog) heldRead(previous, at time.Time) bool {
	if w == nil {
		return false
	}
	now := int64(at.Sub(w.origin))
	if now-w.due.Load() >= int64(starvedAfter) { // the watchdog has yet to wake from this one
		return true
	}
	paused, resumed := w.pausedAt.Load(), w.resumedAt.Load()
	// What waited is read soon after the pause, though later if much did.
	return resumed > int64(previous.Sub(w.origin)) && now-resumed < min(resumed-paused, int64(5*starvedAfter))
}

// heldRequest reports whether the last pause may have held back a request that began at a time.
func (w *watchdog) heldRequest(start time.Time) bool {
	if w == nil {
		return false
	}
	began := int64(start.Sub(w.origin))
	return w.resumedAt.Load() > began && w.pausedAt.Load() < began+int64(watchEvery)
}

// pausedWithin is how much of the time up to now a pause took.
func (w *watchdog) pausedWithin(from, now time.Time) time.Duration {
	if w == nil {
		return 0
	}
	began, ended := int64(from.Sub(w.origin)), int64(now.Sub(w.origin))
	due := w.due.Load() // first, since the watchdog notes a pause before it moves this
	paused, resumed := w.pausedAt.Load(), w.resumedAt.Load()
	if ended-due >= int64(starvedAfter) {
		paused, resumed = due-int64(watchEvery), ended
	}
	return time.Duration(max(min(ended, resumed)-max(began, paused), 0))
}

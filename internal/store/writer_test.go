package store_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

// pass lets fake time go by. SQLite's waits for a lock run on the same clock.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// writing is a writer on a new store, and what it has logged.
type writing struct {
	*store.Writer
	t     *testing.T
	dir   string
	store *store.Store

	mu     sync.Mutex
	logged []string
}

func withWriter(t *testing.T, test func(*testing.T, *writing)) {
	synctest.Test(t, func(t *testing.T) {
		w := &writing{t: t, dir: t.TempDir()}
		w.store = open(t, w.dir)
		w.Writer = w.store.NewWriter(store.Retention{}, slog.New(slog.NewTextHandler(w, nil)))
		defer w.Close()
		test(t, w)
	})
}

func (w *writing) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.logged = append(w.logged, string(line))
	return len(line), nil
}

// add queues records, which must take no time.
func (w *writing) add(first meter.Record, n int) {
	w.t.Helper()
	began := time.Now()
	for _, r := range series(first, n, 0) {
		w.Add(r)
	}
	if waited := time.Since(began); waited != 0 {
		w.t.Errorf("Add blocked for %v", waited)
	}
}

func (w *writing) checkStats(want store.WriterStats) {
	w.t.Helper()
	if got := w.Stats(); got != want {
		w.t.Errorf("stats %+v, want %+v", got, want)
	}
}

// checkSettled checks that the writer and the store give the same account.
func (w *writing) checkSettled(stored, dropped int64) {
	w.t.Helper()
	w.checkStats(store.WriterStats{Stored: stored, Dropped: dropped})
	got := must(w.store.SummarizeRollups(context.Background(), store.Filter{}, ""))
	if int64(got.Requests) != stored || int64(got.DroppedRecords) != dropped {
		w.t.Errorf("the store has %d records and knows of %d dropped, want %d and %d", got.Requests, got.DroppedRecords, stored, dropped)
	}
}

// checkLog checks every line logged, each by a part of it.
func (w *writing) checkLog(want ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.EqualFunc(w.logged, want, strings.Contains) {
		w.t.Errorf("logged %q\nwant lines with %q", w.logged, want)
	}
}

func TestWriterStoresWithinASecond(t *testing.T) {
	withWriter(t, func(_ *testing.T, w *writing) {
		var clients sync.WaitGroup
		for _, name := range []string{"a", "b", "c"} {
			clients.Go(func() { w.add(record(name, time.Now()), 10) })
		}
		clients.Wait()
		w.checkStats(store.WriterStats{Pending: 30})
		pass(time.Second)
		w.checkSettled(30, 0)
		w.checkLog()
	})
}

func TestCloseStoresWhatIsQueued(t *testing.T) {
	withWriter(t, func(_ *testing.T, w *writing) {
		w.add(record("a", time.Now()), store.BatchSize+1)
		w.Close()
		w.checkSettled(store.BatchSize+1, 0)
		w.checkLog()
	})
}

func TestShortLockLosesNothing(t *testing.T) {
	withWriter(t, func(t *testing.T, w *writing) {
		unlock := lock(t, w.dir)
		w.add(record("a", time.Now()), 3)
		pass(store.LockPatience / 2)
		w.add(record("b", time.Now()), 2)
		w.checkStats(store.WriterStats{Pending: 5})
		unlock()
		pass(time.Second)
		w.checkSettled(5, 0)
		w.checkLog("another program holds a lock", `storing records again" dropped=0`)
	})
}

func TestLongLockIsCountedAndSurvived(t *testing.T) {
	withWriter(t, func(t *testing.T, w *writing) {
		const overflow, lost = 7, store.QueueSize + 7
		unlock := lock(t, w.dir)
		w.add(record("lost", time.Now()), lost)
		w.checkStats(store.WriterStats{Pending: store.QueueSize, Dropped: overflow})
		pass(2 * store.LockPatience * store.QueueSize / store.BatchSize)
		w.checkStats(store.WriterStats{Dropped: lost})

		// The loss is noted without waiting for more traffic.
		unlock()
		pass(time.Second)
		w.checkSettled(0, lost)
		later := store.Filter{Since: time.Now()}

		w.add(record("kept", time.Now()), 2)
		pass(time.Second)
		w.checkSettled(2, lost)
		w.checkLog("another program holds a lock", `storing records again" dropped=8199`)
		if got := must(w.store.Summarize(t.Context(), later, "")); got.Requests != 2 || got.DroppedRecords != 0 {
			t.Errorf("a later period has %d requests and %d dropped", got.Requests, got.DroppedRecords)
		}
	})
}

func TestCloseGivesUpOnALockedStore(t *testing.T) {
	withWriter(t, func(t *testing.T, w *writing) {
		defer lock(t, w.dir)()
		w.add(record("a", time.Now()), 2*store.BatchSize)
		began := time.Now()
		w.Close()
		if waited := time.Since(began); waited > store.LockPatience {
			t.Errorf("Close took %v", waited)
		}
		w.checkStats(store.WriterStats{Dropped: 2 * store.BatchSize})
		w.checkLog("another program holds a lock", `not stored" dropped=`+fmt.Sprint(2*store.BatchSize))
	})
}

func TestFullDiskIsCountedAndSurvived(t *testing.T) {
	withWriter(t, func(t *testing.T, w *writing) {
		large := testrecord.Streamed(seeded(), "lost", time.Now())
		check(t, w.store.LimitPages(t.Context(), 1))
		for range 5 {
			w.add(large, 20)
			pass(time.Second)
		}
		w.checkStats(store.WriterStats{Dropped: 100})
		w.checkLog("free some disk space")

		check(t, w.store.LimitPages(t.Context(), math.MaxInt32))
		w.add(large, 20)
		pass(time.Second)
		w.checkSettled(20, 100)
		w.checkLog("free some disk space", `storing records again" dropped=100`)
	})
}

func TestCloseNotesItsOwnLosses(t *testing.T) {
	withWriter(t, func(t *testing.T, w *writing) {
		check(t, w.store.LimitPages(t.Context(), 1))
		w.add(testrecord.Streamed(seeded(), "lost", time.Now()), 20)
		w.Close()
		w.checkSettled(0, 20)
	})
}

func TestOverflowIsCountedAndLogged(t *testing.T) {
	withWriter(t, func(t *testing.T, w *writing) {
		// One id many times fills the queue and is quick to store.
		for range store.QueueSize + 3 {
			w.Add(record("a", time.Now()))
		}
		pass(time.Second)
		w.checkStats(store.WriterStats{Stored: store.QueueSize, Dropped: 3})
		w.checkLog(`faster than the store could take them" dropped=3`)
		if got := must(w.store.Summarize(t.Context(), store.Filter{}, "")).DroppedRecords; got != 3 {
			t.Errorf("the store knows of %d dropped", got)
		}
	})
}

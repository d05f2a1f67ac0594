package store

import (
	"context"
	"sync"
	"time"
)

// startMending rebuilds the damaged rollups that the store's writes and queries meet, and logs the damaged
// records. It has a goroutine of its own, since an hour's records may take long to read.
func (w *Writer) startMending() (stop func()) {
	const patience = 2 * time.Second
	ctx, cancel := context.WithCancel(context.Background())
	stopping := make(chan struct{})
	var mending sync.WaitGroup
	mending.Go(func() {
		logged := false
		for last := false; !last; {
			select {
			case <-time.After(flushEvery):
			case <-stopping:
				last = true
			}
			w.mend(ctx)
			if damage := w.store.Damage(); damage.DamagedRecords > 0 && !logged {
				logged = true
				w.log.Warn("the store has damaged records, which are skipped; /api/v1/status counts them",
					"first_request", damage.DamagedIDs[0])
			}
		}
	})
	return func() {
		close(stopping)
		timer := time.AfterFunc(patience, cancel)
		mending.Wait()
		timer.Stop()
		cancel()
	}
}

// mend gives up at a failure. What it leaves is met again.
func (w *Writer) mend(ctx context.Context) {
	mended := 0
	for _, key := range w.store.damaged.takeRollups() {
		if w.store.mend(ctx, key) != nil {
			break
		}
		mended++
	}
	if mended > 0 {
		w.log.Warn("damaged rollups were rebuilt from their records", "rollups", mended)
	}
}

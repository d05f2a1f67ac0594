package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

const (
	// flushEvery bounds what a killed process loses.
	flushEvery = 200 * time.Millisecond
	pruneEvery = 10 * time.Second
	queueSize  = 8192
	batchSize  = 2048
	// lockPatience is how long a batch waits for another program's lock.
	lockPatience = 10 * time.Second
)

// Writer stores records in batches, off the request path, and applies retention.
// What it cannot store it drops, counts, logs, and notes in the store once it can.
type Writer struct {
	store     *Store
	retention Retention
	log       *slog.Logger
	queue     chan *Row
	stop      chan struct{}
	stopOnce  sync.Once
	stopped   chan struct{}

	accepted, stored, dropped atomic.Int64

	// These belong to the writer's goroutine.
	batch        []Row
	batchTaken   time.Time
	lossesNoted  int64
	lossesLogged int64
	failing      bool
}

// WriterStats counts records since the writer started.
type WriterStats struct {
	Stored  int64 `json:"stored"`
	Pending int64 `json:"pending"`
	Dropped int64 `json:"dropped"`
}

// NewWriter starts a writer. Close it before the store.
func (s *Store) NewWriter(retention Retention, log *slog.Logger) *Writer {
	w := &Writer{
		store: s, retention: retention, log: log,
		queue: make(chan *Row, queueSize), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	go w.run()
	return w
}

// Add queues a record. It never blocks.
func (w *Writer) Add(r meter.Record) { w.AddWithFingerprint(r, nil) }

// AddWithFingerprint is Add for a record whose prompt was hashed.
func (w *Writer) AddWithFingerprint(r meter.Record, fingerprint []byte) {
	w.accepted.Add(1)
	select {
	case w.queue <- &Row{Record: r, Fingerprint: fingerprint}:
	default:
		w.dropped.Add(1)
	}
}

// Stats returns the counts so far.
func (w *Writer) Stats() WriterStats {
	stored, dropped := w.stored.Load(), w.dropped.Load()
	return WriterStats{stored, w.accepted.Load() - stored - dropped, dropped}
}

// Close stores what is queued, and stops the writer. It may be called again.
func (w *Writer) Close() {
	w.stopOnce.Do(func() { close(w.stop) })
	<-w.stopped
}

func (w *Writer) run() {
	defer close(w.stopped)
	flush := time.NewTicker(flushEvery)
	defer flush.Stop()
	var pruned time.Time
	stopMending := w.startMending()
	defer stopMending()
	for {
		select {
		case <-flush.C:
			locked := w.flush()
			if locked {
				continue
			}
			w.noteLosses()
			if time.Since(pruned) < pruneEvery {
				continue
			}
			done := w.prune()
			if done {
				pruned = time.Now()
			}
		case <-w.stop:
			w.flush()
			dropped := w.dropped.Add(int64(len(w.batch) + len(w.queue)))
			if dropped > 0 {
				w.log.Warn("some records were not stored", "dropped", dropped)
			}
			w.noteLosses()
			return
		}
	}
}

// flush stores batches until the queue is empty or the store is locked. It takes
// at most a queueful, so that a flood cannot keep the writer from its other work.
func (w *Writer) flush() (locked bool) {
	for range queueSize/batchSize + 1 {
		if len(w.batch) == 0 {
			w.batchTaken = time.Now()
		}
		for len(w.batch) < batchSize && len(w.queue) > 0 {
			w.take(*<-w.queue)
		}
		if len(w.batch) == 0 {
			break
		}
		ctx := context.Background()
		err := w.store.write(ctx, func(tx *sql.Tx) error { return w.store.insertMeasured(ctx, tx, w.batch) })
		w.report(err)
		switch {
		case err == nil:
			w.stored.Add(int64(len(w.batch)))
		case IsBusy(err) && time.Since(w.batchTaken) < lockPatience:
			return true
		default:
			w.dropped.Add(int64(len(w.batch)))
		}
		full := len(w.batch) == batchSize
		w.batch = nil
		if !full || IsBusy(err) {
			return IsBusy(err)
		}
	}
	return false
}

// take adds a row to the batch, unless it could not be stored and so would cost the whole batch.
func (w *Writer) take(row Row) {
	var err error
	if row.JSON, err = json.Marshal(&row.Record); err != nil {
		w.dropped.Add(1)
		return
	}
	w.batch = append(w.batch, row)
}

// report logs once when storing stops and once when it resumes.
func (w *Writer) report(err error) {
	switch {
	case err != nil && !w.failing:
		w.log.Error("cannot store records; traffic is unaffected, and dropped records are counted", "error", err)
	case err == nil && w.failing:
		w.logLosses("storing records again")
	}
	w.failing = err != nil
}

func (w *Writer) logLosses(message string) {
	dropped := w.dropped.Load()
	w.log.Warn(message, "dropped", dropped-w.lossesLogged)
	w.lossesLogged = dropped
}

// noteLosses writes down new losses. A note can fit where records do not, so its
// success does not mean that storing has resumed. If it fails, the next call retries.
func (w *Writer) noteLosses() {
	ctx, dropped := context.Background(), w.dropped.Load()
	if dropped > w.lossesLogged && !w.failing {
		w.logLosses("records came faster than the store could take them")
	}
	if dropped == w.lossesNoted {
		return
	}
	err := w.store.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO losses VALUES (?, ?)", time.Now().UnixMicro(), dropped-w.lossesNoted)
		return err
	})
	if err == nil {
		w.lossesNoted = dropped
	}
}

// prune does one bounded step of retention, and reports whether that was all.
func (w *Writer) prune() (done bool) {
	done, err := w.store.prune(context.Background(), w.retention, time.Now())
	if err != nil && !IsBusy(err) && !w.failing {
		w.log.Error("cannot remove old records", "error", err)
	}
	return done || err != nil
}

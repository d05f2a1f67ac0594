// Package runs keeps replay runs in the store, and runs them on a server.
package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// silence is how long a running run may go unsaved before it reads as interrupted.
const silence = 10 * time.Second

// ErrConflict marks what cannot be done while a run is, or is not, going on.
var ErrConflict = errors.New("not now")

// Library is the runs in a store. It is a [replay.Store].
type Library struct {
	Store *store.Store
	// alive, if set, knows runs that are going on even though their saves fail.
	alive func(id string) bool
}

// Headline is a run as a list shows it.
type Headline struct {
	ID           string           `json:"run_id"`
	Suite        replay.Suite     `json:"suite"`
	Status       replay.Status    `json:"status"`
	StartedAt    time.Time        `json:"started_at"`
	EndedAt      *time.Time       `json:"ended_at"`
	Progress     *replay.Progress `json:"progress"`
	Identity     replay.Identity  `json:"identity"`
	FailedChecks int              `json:"failed_checks"`
}

// List is every run, newest first.
type List struct {
	Runs []Headline `json:"runs"`
}

// HeadlineOf sums a run up.
func HeadlineOf(run *replay.Run) Headline {
	h := Headline{run.ID, run.Suite, run.Status, run.StartedAt, run.EndedAt, run.Progress, run.Identity, 0}
	for _, c := range run.Checks {
		if c.Status == replay.CheckFailed {
			h.FailedChecks++
		}
	}
	return h
}

// Save implements [replay.Store].
func (l Library) Save(ctx context.Context, run *replay.Run, records []meter.Record) error {
	headline, err := json.Marshal(HeadlineOf(run))
	if err != nil {
		return err
	}
	whole, err := json.Marshal(run)
	if err != nil {
		return err
	}
	stored := store.Run{ID: run.ID, StartedAt: run.StartedAt, SavedAt: time.Now(), Headline: headline, Whole: whole}
	// Losing the end of a run costs far more than waiting out another program's lock.
	const triesAtTheEnd = 10
	for try := 1; ; try++ {
		if err = l.Store.SaveRun(ctx, stored, records); !store.IsBusy(err) || run.EndedAt == nil || try == triesAtTheEnd {
			return err
		}
	}
}

func (l Library) died(status replay.Status, stored store.Run) bool {
	return status == replay.StatusRunning && time.Since(stored.SavedAt) > silence && (l.alive == nil || !l.alive(stored.ID))
}

// List returns every run's headline.
func (l Library) List(ctx context.Context) (List, error) {
	all, err := l.Store.Runs(ctx)
	list := List{make([]Headline, len(all))}
	for i, stored := range all {
		h := &list.Runs[i]
		if err := json.Unmarshal(stored.Headline, h); err != nil {
			return list, fmt.Errorf("read run %s: %w", stored.ID, err)
		}
		if l.died(h.Status, stored) {
			h.Status, h.EndedAt, h.Progress = replay.StatusInterrupted, &stored.SavedAt, nil
		}
	}
	return list, err
}

// Get returns the run whose id is, or alone begins with, the given one.
func (l Library) Get(ctx context.Context, id string) (*replay.Run, error) {
	stored, err := l.Store.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	var run replay.Run
	if err := json.Unmarshal(stored.Whole, &run); err != nil {
		return nil, fmt.Errorf("read run %s: %w", stored.ID, err)
	}
	if l.died(run.Status, stored) {
		run.Status, run.EndedAt, run.Progress = replay.StatusInterrupted, &stored.SavedAt, nil
	}
	return &run, nil
}

// Removable returns a run if it has ended.
func (l Library) Removable(ctx context.Context, id string) (*replay.Run, error) {
	run, err := l.Get(ctx, id)
	if err == nil && run.Status == replay.StatusRunning {
		return nil, fmt.Errorf("%w: run %s is still going on; stop it first", ErrConflict, run.ID)
	}
	return run, err
}

// Watched tells a function of each save that succeeds.
type Watched struct {
	replay.Store
	Watch func(*replay.Run)
}

// Save implements [replay.Store].
func (w Watched) Save(ctx context.Context, run *replay.Run, records []meter.Record) error {
	err := w.Store.Save(ctx, run, records)
	if err == nil {
		w.Watch(run)
	}
	return err
}

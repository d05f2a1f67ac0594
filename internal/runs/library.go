// Package runs executes plans, in a command or on a server, and keeps their runs in the store.
package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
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
	// Replica made or imported the run. It is nil outside a fleet.
	Replica *string `json:"replica"`
	// Name is its configuration, or else what an imported run holds. It may be empty.
	Name string `json:"name"`
}

// List is every run, newest first.
type List struct {
	Runs []Headline `json:"runs"`
	// Damaged has the ids of those that could not be read.
	Damaged []string `json:"damaged_ids,omitzero"`
}

// Of keeps the runs of one replica, or all if it is empty.
func (l List) Of(replica string) List {
	if replica == "" {
		return l
	}
	l.Runs = slices.DeleteFunc(l.Runs, func(h Headline) bool { return h.Replica == nil || *h.Replica != replica })
	return l
}

// HeadlineOf sums a run up.
func HeadlineOf(run *replay.Run) Headline {
	h := Headline{
		ID: run.ID, Suite: run.Suite, Status: run.Status, StartedAt: run.StartedAt, EndedAt: run.EndedAt,
		Progress: run.Progress, Identity: run.Identity, Name: nameOf(run),
	}
	for _, c := range run.Checks {
		if c.Status == replay.CheckFailed {
			h.FailedChecks++
		}
	}
	return h
}

func nameOf(run *replay.Run) string {
	if name := run.Identity.Labels["configuration"]; name != "" || run.Imported == nil {
		return name
	}
	var held []string
	for _, c := range run.Cells {
		if name, _, _ := strings.Cut(c.Configuration, "/"); name != "" && !slices.Contains(held, name) {
			held = append(held, name)
		}
	}
	switch {
	case len(held) > 1:
		return fmt.Sprintf("%s and %d more", held[0], len(held)-1)
	case len(held) == 1:
		return held[0]
	case run.Imported.Shape == string(runfile.ShapeOwn):
		return "imported run"
	}
	return "imported " + run.Imported.Shape
}

func encode(run *replay.Run) (stored store.Run, err error) {
	stored = store.Run{ID: run.ID, StartedAt: run.StartedAt, SavedAt: time.Now()}
	stored.Headline, err = json.Marshal(HeadlineOf(run))
	if err == nil {
		stored.Whole, err = json.Marshal(run)
	}
	return stored, err
}

// Save implements [replay.Store].
func (l Library) Save(ctx context.Context, run *replay.Run, records []meter.Record) error {
	stored, err := encode(run)
	if err != nil {
		return err
	}
	// Losing the end of a run costs far more than waiting out another program's lock.
	const triesAtTheEnd = 10
	for try := 1; ; try++ {
		err := l.Store.SaveRun(ctx, stored, records)
		if !store.IsBusy(err) || run.EndedAt == nil || try == triesAtTheEnd {
			return err
		}
	}
}

func (l Library) died(status replay.Status, stored store.Run) bool {
	silent := status == replay.StatusRunning && time.Since(stored.SavedAt) > silence
	return silent && (l.alive == nil || !l.alive(stored.ID))
}

// List returns every run's headline.
func (l Library) List(ctx context.Context) (List, error) {
	all, err := l.Store.Runs(ctx)
	list := List{Runs: []Headline{}}
	for _, stored := range all {
		var h Headline
		if json.Unmarshal(stored.Headline, &h) != nil {
			list.Damaged = append(list.Damaged, stored.ID)
			continue
		}
		if !gjson.GetBytes(stored.Headline, "name").Exists() { // an earlier release wrote it
			h.Name = l.nameOfOld(ctx, h)
		}
		if stored.Replica != "" {
			h.Replica = &stored.Replica
		}
		if l.died(h.Status, stored) {
			h.Status, h.EndedAt, h.Progress = replay.StatusInterrupted, &stored.SavedAt, nil
		}
		list.Runs = append(list.Runs, h)
	}
	return list, err
}

// nameOfOld reads a whole run only if it is another tool's, which names no upstream.
func (l Library) nameOfOld(ctx context.Context, h Headline) string {
	if h.Identity.Upstream == "" {
		if run, err := l.Get(ctx, h.ID); err == nil {
			return nameOf(run)
		}
	}
	return nameOf(&replay.Run{Identity: h.Identity})
}

// Get returns the run whose id is, or alone begins with, the given one.
func (l Library) Get(ctx context.Context, id string) (*replay.Run, error) {
	stored, err := l.Store.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	var run replay.Run
	if json.Unmarshal(stored.Whole, &run) != nil {
		return nil, damagedError{stored.ID}
	}
	if l.died(run.Status, stored) {
		run.Status, run.EndedAt, run.Progress = replay.StatusInterrupted, &stored.SavedAt, nil
	}
	return &run, nil
}

type damagedError struct{ id string }

func (e damagedError) Error() string {
	return fmt.Sprintf("run %s is damaged in the store; `streamgauge runs rm %[1]s` removes it", e.id)
}

// Entry returns a run with its records.
func (l Library) Entry(ctx context.Context, id string) (e runfile.Entry, err error) {
	e.Run, err = l.Get(ctx, id)
	if err == nil {
		e.Records, err = l.Store.RunRecords(ctx, e.ID)
	}
	return e, err
}

// Entries returns each of the runs once, with its records.
func (l Library) Entries(ctx context.Context, ids []string) (entries []runfile.Entry, err error) {
	for _, id := range ids {
		e, err := l.Entry(ctx, id)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(entries, func(have runfile.Entry) bool { return have.ID == e.ID }) {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// Import stores a run from a file, unless it is there already, and returns the
// stored run. Where another has its ids, it gets new ones.
func (l Library) Import(ctx context.Context, e runfile.Entry) (run *replay.Run, added bool, err error) {
	// The second name is looked at even if the first has come free since. Further ones
	// are for a fleet, where each removal uses one up.
	const mostNames = 100
	choices := []runfile.Entry{e, e.Renamed(0)}
	for tried := 0; tried < mostNames; choices = []runfile.Entry{e.Renamed(tried - 1)} {
		if have, err := l.among(ctx, choices); have != nil || err != nil {
			return have, false, err
		}
		for _, choice := range choices {
			stored, err := encode(choice.Run)
			if err == nil {
				err = l.Store.AddRun(ctx, stored, choice.Records)
			}
			tried++
			if !errors.Is(err, store.ErrTaken) {
				return choice.Run, err == nil, err
			}
		}
	}
	return nil, false, fmt.Errorf("run %s: %w; choose another --data-dir", e.ID, store.ErrTaken)
}

// among returns the stored run that is one of the choices, or nil.
func (l Library) among(ctx context.Context, choices []runfile.Entry) (*replay.Run, error) {
	for _, choice := range choices {
		have, err := l.Entry(ctx, choice.ID)
		_, ambiguous := errors.AsType[store.InputError](err)
		_, damaged := errors.AsType[damagedError](err)
		if ambiguous || damaged || errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		} else if runfile.Same(have.Run, choice.Run) && len(have.Records) >= len(choice.Records) {
			return have.Run, nil
		}
	}
	return nil, nil
}

// Removable returns a run if it has ended.
func (l Library) Removable(ctx context.Context, id string) (*replay.Run, error) {
	run, err := l.Get(ctx, id)
	if damaged, ok := errors.AsType[damagedError](err); ok {
		return &replay.Run{ID: damaged.id}, nil
	}
	if err == nil && run.Status == replay.StatusRunning {
		return nil, fmt.Errorf("%w: run %s is still going on; stop it first", ErrConflict, run.ID)
	}
	return run, err
}

// Remove removes runs with their records, and returns their ids. It removes none unless all have ended.
func (l Library) Remove(ctx context.Context, ids []string) (removed []string, err error) {
	var whole []string
	for _, id := range ids {
		run, err := l.Removable(ctx, id)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(whole, run.ID) {
			whole = append(whole, run.ID)
		}
	}
	for i, id := range whole {
		if err := l.Store.RemoveRun(ctx, id); err != nil {
			return whole[:i], err
		}
	}
	return whole, nil
}

package fleet

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Status is the fleet as one replica last saw it.
type Status struct {
	Replica string `json:"replica"`
	Redis   string `json:"redis"`
	// Problem gives the cause and the fix while sharing fails.
	Problem    *string   `json:"problem"`
	MaxEntries int64     `json:"max_entries"`
	Replicas   []Replica `json:"replicas"`
}

// Replica is what one of them last said, and when.
type Replica struct {
	ID        string   `json:"id"`
	Version   string   `json:"version"`
	Upstreams []string `json:"upstreams"`
	// Unreachable are those of its upstreams that did not answer when it last asked them.
	Unreachable []string `json:"unreachable"`
	// LastContact is with Redis, on this replica's clock. It is nil, like Lag and ClockAheadMS,
	// until there has been one.
	LastContact *time.Time `json:"last_contact"`
	Away        bool       `json:"away"`
	// Backlog counts its records that Redis has yet to take, and Lag the entries that it has yet to read.
	Backlog int64  `json:"backlog"`
	Lag     *int64 `json:"lag"`
	// Skipped counts the entries and runs that it could not read.
	Skipped      int64  `json:"skipped"`
	ClockAheadMS *int64 `json:"clock_ahead_ms"`
	// OtherKey says that its fingerprint key is not this replica's.
	OtherKey bool `json:"other_fingerprint_key"`
}

// Status never waits for Redis.
func (f *Fleet) Status() Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.status
}

func (f *Fleet) noteStatus(ctx context.Context, failure error) {
	s := Status{Replica: f.Replica, Redis: f.Server.Address, MaxEntries: f.MaxEntries}
	if failure != nil {
		_, advice := f.Server.advise(failure)
		s.Problem = &advice
	}
	own, _ := f.heartbeat(ctx) // a store that cannot be read is the failure
	own.At = f.beats[f.Replica].At
	s.Replicas = []Replica{f.describe(f.Replica, own)}
	for id, beat := range f.beats {
		if id != f.Replica {
			s.Replicas = append(s.Replicas, f.describe(id, beat))
		}
	}
	slices.SortFunc(s.Replicas, func(a, b Replica) int { return cmp.Compare(a.ID, b.ID) })
	if problem := *cmp.Or(s.Problem, new("")); problem != f.Store.Isolation() {
		_ = f.Store.NoteIsolation(problem) // the log and the API have it all the same
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status = s
}

func (f *Fleet) describe(id string, beat heartbeat) Replica {
	r := Replica{
		ID: id, Version: beat.Version, Upstreams: beat.Upstreams, Unreachable: append([]string{}, beat.Unreachable...),
		Away: true, Backlog: beat.Backlog, Skipped: beat.Skipped, OtherKey: f.hasOtherKey(beat),
	}
	if !beat.At.IsZero() {
		r.LastContact = new(beat.At.Add(f.ahead))
		r.Away = time.Since(*r.LastContact) > awayAfter
		r.Lag = new(max(f.head-f.readBy(beat), 0))
		r.ClockAheadMS = &beat.AheadMS
	}
	return r
}

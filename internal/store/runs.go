package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Run is a run as it is stored. Its JSON is opaque here.
type Run struct {
	ID                 string
	StartedAt, SavedAt time.Time
	// Headline is what a list shows, and Whole is the rest, which lists leave out.
	Headline, Whole []byte
}

// SaveRun stores or replaces a run, together with more of its records.
func (s *Store) SaveRun(ctx context.Context, run Run, records []meter.Record) error {
	return s.write(ctx, func(tx *sql.Tx) error { return saveRun(ctx, tx, run, records) })
}

// ErrTaken says that a run or record with that id is already stored.
var ErrTaken = errors.New("its id, or a record's, is taken")

// AddRun stores a whole run, or nothing if that would touch another run or record.
func (s *Store) AddRun(ctx context.Context, run Run, records []meter.Record) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		var taken bool
		err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM runs WHERE id = ?)", run.ID).Scan(&taken)
		for i := 0; i < len(records) && err == nil && !taken; i++ {
			err = tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM records WHERE id = ?)", records[i].ID).Scan(&taken)
		}
		if err != nil {
			return err
		} else if taken {
			return ErrTaken
		}
		return saveRun(ctx, tx, run, records)
	})
}

func saveRun(ctx context.Context, tx *sql.Tx, run Run, records []meter.Record) error {
	var before int64
	if err := tx.QueryRowContext(ctx, usedBytes).Scan(&before); err != nil {
		return err
	}
	if err := insert(ctx, tx, records); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO runs VALUES (?, ?, ?, 0, ?, ?) ON CONFLICT (id)
			DO UPDATE SET saved_at = excluded.saved_at, headline = excluded.headline, run = excluded.run`,
		run.ID, run.StartedAt.UnixMicro(), run.SavedAt.UnixMicro(), string(run.Headline), string(run.Whole))
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE runs SET bytes = bytes + ("+usedBytes+") - ? WHERE id = ?", before, run.ID)
	}
	return err
}

// Runs lists every run, newest first.
func (s *Store) Runs(ctx context.Context) ([]Run, error) {
	return s.queryRuns(ctx, "NULL FROM runs ORDER BY started_at DESC")
}

// Run returns the run whose id is, or alone begins with, the given one.
func (s *Store) Run(ctx context.Context, id string) (Run, error) {
	where := idPrefix(id)
	found, err := s.queryRuns(ctx, "run FROM runs WHERE "+where.sql+" ORDER BY id LIMIT 2", where.args...)
	switch {
	case err != nil:
		return Run{}, err
	case len(found) == 0 || id == "":
		return Run{}, fmt.Errorf("run %q: %w", id, ErrNotFound)
	case len(found) > 1 && found[0].ID != strings.ToLower(id):
		return Run{}, inputErrorf("several runs have an id that begins with %q: give more of it", id)
	}
	return found[0], nil
}

func (s *Store) queryRuns(ctx context.Context, rest string, args ...any) (runs []Run, err error) {
	err = scan(ctx, s.reads, "SELECT id, started_at, saved_at, headline, "+rest, args, func(rows *sql.Rows) error {
		var r Run
		var startedAt, savedAt int64
		err := rows.Scan(&r.ID, &startedAt, &savedAt, &r.Headline, &r.Whole)
		r.StartedAt, r.SavedAt = time.UnixMicro(startedAt).UTC(), time.UnixMicro(savedAt).UTC()
		runs = append(runs, r)
		return err
	})
	return runs, s.explain(err)
}

// RunRecords returns a run's records in the order in which they began.
func (s *Store) RunRecords(ctx context.Context, id string) ([]meter.Record, error) {
	return s.records(ctx, "records WHERE run_id = ? AND source = ? ORDER BY started_at, seq", id, meter.SourceReplay)
}

// RemoveRun removes a run and its records.
func (s *Store) RemoveRun(ctx context.Context, id string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM records WHERE run_id = ? AND source = ?", id, meter.SourceReplay)
		if err == nil {
			_, err = tx.ExecContext(ctx, "DELETE FROM runs WHERE id = ?", id)
		}
		if err == nil {
			_, err = tx.ExecContext(ctx, "PRAGMA incremental_vacuum")
		}
		return err
	})
}

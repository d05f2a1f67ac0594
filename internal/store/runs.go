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
	// Replica made or imported the run, and Revision counts its saves. The store sets both, in a fleet.
	Replica  string
	Revision int64
}

// SaveRun stores or replaces a run, together with more of its records. One that a fleet has removed stays removed.
func (s *Store) SaveRun(ctx context.Context, run Run, records []meter.Record) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if revision, err := revisionOf(ctx, tx, run.ID); err != nil || revision == Removed {
			return err
		}
		return saveOwnRun(ctx, tx, run, func() error { return s.insertMeasured(ctx, tx, rowsOf(records)) })
	})
}

// ErrTaken says that a run or record with that id is already stored, or that a fleet has removed it.
var ErrTaken = errors.New("its id, or a record's, is taken")

// AddRun stores a whole run, or nothing if that would touch another run or record.
func (s *Store) AddRun(ctx context.Context, run Run, records []meter.Record) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		var taken bool
		const runExists = `SELECT EXISTS (SELECT 1 FROM runs WHERE id = ?1 UNION ALL SELECT 1 FROM run_revisions
		WHERE id = ?1)`
		err := tx.QueryRowContext(ctx, runExists, run.ID).Scan(&taken)
		for i := 0; i < len(records) && err == nil && !taken; i++ {
			const recordExists = "SELECT EXISTS (SELECT 1 FROM records WHERE id = ?)"
			err = tx.QueryRowContext(ctx, recordExists, records[i].ID).Scan(&taken)
		}
		if err != nil {
			return err
		} else if taken {
			return ErrTaken
		}
		return saveOwnRun(ctx, tx, run, func() error {
			_, err := s.insert(ctx, tx, rowsOf(records), false)
			return err
		})
	})
}

func saveOwnRun(ctx context.Context, tx *sql.Tx, run Run, insertRecords func() error) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO run_revisions (id, replica, revision)
		SELECT ?, id, 1 FROM replica WHERE true
		ON CONFLICT (id) DO UPDATE SET revision = revision + 1`, run.ID)
	if err != nil {
		return err
	}
	return saveRun(ctx, tx, run, insertRecords)
}

func saveRun(ctx context.Context, tx *sql.Tx, run Run, insertRecords func() error) error {
	var before int64
	if err := tx.QueryRowContext(ctx, usedBytes).Scan(&before); err != nil {
		return err
	}
	if err := insertRecords(); err != nil {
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
	return s.queryRuns(ctx, "NULL", "ORDER BY started_at DESC")
}

// Run returns the run whose id is, or alone begins with, the given one.
func (s *Store) Run(ctx context.Context, id string) (Run, error) {
	where := idPrefix(id)
	found, err := s.queryRuns(ctx, "run", "WHERE "+where.sql+" ORDER BY id LIMIT 2", where.args...)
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

func (s *Store) queryRuns(ctx context.Context, whole, rest string, args ...any) (runs []Run, err error) {
	query := "SELECT id, started_at, saved_at, coalesce(replica, ''), coalesce(revision, 0), headline, " + whole +
		" FROM runs LEFT JOIN run_revisions USING (id) " + rest
	err = scan(ctx, s.reads, query, args, func(rows *sql.Rows) error {
		var r Run
		var startedAt, savedAt int64
		err := rows.Scan(&r.ID, &startedAt, &savedAt, &r.Replica, &r.Revision, &r.Headline, &r.Whole)
		r.StartedAt, r.SavedAt = time.UnixMicro(startedAt).UTC(), time.UnixMicro(savedAt).UTC()
		runs = append(runs, r)
		return err
	})
	return runs, s.advise(err)
}

// RunRecords returns a run's records in the order in which they began.
func (s *Store) RunRecords(ctx context.Context, id string) ([]meter.Record, error) {
	return s.records(ctx, "records WHERE run_id = ? AND source = ? ORDER BY started_at, seq", id, meter.SourceReplay)
}

// RemoveRun removes a run and its records. In a fleet its id stays taken for ever.
func (s *Store) RemoveRun(ctx context.Context, id string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, change := range []string{
			"DELETE FROM records WHERE run_id = ?1 AND source = 'replay'",
			"DELETE FROM runs WHERE id = ?1",
			"REPLACE INTO run_revisions SELECT ?1, id, " + fmt.Sprint(Removed) + ", 0 FROM replica",
		} {
			if _, err := tx.ExecContext(ctx, change, id); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, "PRAGMA incremental_vacuum")
		return err
	})
}

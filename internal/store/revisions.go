package store

import (
	"context"
	"database/sql"
)

// Removed is the revision of a run that was removed. It outranks every other, and a double holds it exactly.
const Removed = 1 << 50

// Revisions gives that of every run that the fleet has had, by its id.
func (s *Store) Revisions(ctx context.Context) (map[string]int64, error) {
	all := map[string]int64{}
	const query = "SELECT id, revision FROM run_revisions WHERE revision > 0"
	err := scan(ctx, s.reads, query, nil, func(rows *sql.Rows) error {
		var id string
		var revision int64
		err := rows.Scan(&id, &revision)
		all[id] = revision
		return err
	})
	return all, s.advise(err)
}

func revisionOf(ctx context.Context, db querier, id string) (revision int64, err error) {
	const query = "SELECT coalesce(max(revision), 0) FROM run_revisions WHERE id = ?"
	err = db.QueryRowContext(ctx, query, id).Scan(&revision)
	return revision, err
}

// ReceiveRun stores another replica's run, unless the store has as late a revision.
func (s *Store) ReceiveRun(ctx context.Context, run Run) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if have, err := revisionOf(ctx, tx, run.ID); err != nil || have >= run.Revision {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO run_revisions (id, replica, revision) VALUES (?1, ?2, ?3)
			ON CONFLICT (id) DO UPDATE SET replica = ?2, revision = ?3`, run.ID, run.Replica, run.Revision)
		if err != nil {
			return err
		}
		return saveRun(ctx, tx, run, func() error { return nil })
	})
}

package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// This file is the store's side of a fleet's log: what it has to publish, and what it receives.

// Position is how far a replica has read the log.
type Position struct {
	Epoch, Entry string
	// EntryAt is when the request of the last entry that was read began.
	EntryAt time.Time
	// Skipped counts the entries that could not be read.
	Skipped int64
}

// Gap is up to so many records that left the log before this replica read them.
type Gap struct {
	// Since is nil if the replica had read nothing before.
	Since   *time.Time `json:"since"`
	Until   time.Time  `json:"until"`
	Records int64      `json:"records"`
}

// Progress returns the mark of the last record that the log took, and the position.
func (s *Store) Progress(ctx context.Context) (published Mark, p Position, err error) {
	var at int64
	err = s.reads.QueryRowContext(ctx, "SELECT published, epoch, entry, entry_at, skipped FROM replica").
		Scan(&published, &p.Epoch, &p.Entry, &at, &p.Skipped)
	if at != 0 {
		p.EntryAt = time.UnixMicro(at).UTC()
	}
	return published, p, s.advise(err)
}

// Own returns up to limit of the records that were made here after a mark, as JSON alone, and the last one's mark.
func (s *Store) Own(ctx context.Context, after Mark, limit int) (own []Row, last Mark, err error) {
	last = after
	const query = `SELECT seq, record, fingerprint FROM records INDEXED BY records_of_our_own
		WHERE received = 0 AND seq > ? ORDER BY seq LIMIT ?`
	err = scan(ctx, s.reads, query, []any{after, limit}, func(rows *sql.Rows) error {
		var row Row
		err := rows.Scan(&last, &row.JSON, &row.Fingerprint)
		own = append(own, row)
		return err
	})
	return own, last, s.advise(err)
}

// CountOwn counts what Own would give without a limit.
func (s *Store) CountOwn(ctx context.Context, after Mark) (n int64, err error) {
	const query = "SELECT count(*) FROM records INDEXED BY records_of_our_own WHERE received = 0 AND seq > ?"
	err = s.reads.QueryRowContext(ctx, query, after).Scan(&n)
	return n, s.advise(err)
}

// MarkPublished notes how far the log has taken the store's own records.
func (s *Store) MarkPublished(ctx context.Context, mark Mark) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE replica SET published = ?", mark)
		return err
	})
}

// Receive stores other replicas' records together with the position after them and any gap
// before them. It returns those that were new, leaving out what retention or a run's removal has ruled out.
func (s *Store) Receive(ctx context.Context, rows []Row, p Position, gap *Gap) (added []*Row, err error) {
	err = s.write(ctx, func(tx *sql.Tx) (err error) {
		rows, err = stillWanted(ctx, tx, rows)
		if err != nil {
			return err
		}
		added, err = s.insert(ctx, tx, rows, true)
		if err != nil {
			return err
		}
		if err := countRunBytes(ctx, tx, added); err != nil {
			return err
		}
		if gap != nil {
			_, err := tx.ExecContext(ctx, "INSERT INTO gaps VALUES (?, ?, ?)",
				micros(gap.Since), gap.Until.UnixMicro(), gap.Records)
			if err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, "UPDATE replica SET epoch = ?, entry = ?, entry_at = ?, skipped = ?",
			p.Epoch, p.Entry, micros(&p.EntryAt), p.Skipped)
		return err
	})
	return added, err
}

func micros(t *time.Time) int64 {
	if t == nil || t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func stillWanted(ctx context.Context, tx *sql.Tx, rows []Row) (wanted []Row, err error) {
	var cutoff int64
	if err := tx.QueryRowContext(ctx, "SELECT cutoff FROM retention").Scan(&cutoff); err != nil {
		return nil, err
	}
	for _, row := range rows {
		if row.Record.Source == meter.SourceLive {
			if row.Record.StartedAt.UnixMicro() >= cutoff {
				wanted = append(wanted, row)
			}
			continue
		}
		revision, err := revisionOf(ctx, tx, text(row.Record.RunID))
		if err != nil {
			return nil, err
		}
		if revision != Removed {
			wanted = append(wanted, row)
		}
	}
	return wanted, nil
}

// countRunBytes keeps runs from counting towards retention. A run's records may come before the run.
func countRunBytes(ctx context.Context, tx *sql.Tx, added []*Row) error {
	const indexBytes = 512
	for _, row := range added {
		if row.Record.RunID == nil {
			continue
		}
		const query = `INSERT INTO run_revisions VALUES (?1, '', 0, ?2)
			ON CONFLICT (id) DO UPDATE SET bytes = bytes + ?2`
		_, err := tx.ExecContext(ctx, query, *row.Record.RunID, len(row.JSON)+indexBytes)
		if err != nil {
			return err
		}
	}
	return nil
}

// Gaps lists the latest gaps, newest first.
func (s *Store) Gaps(ctx context.Context) ([]Gap, error) {
	gaps := []Gap{}
	const query = "SELECT since, until, records FROM gaps ORDER BY rowid DESC LIMIT 100"
	err := scan(ctx, s.reads, query, nil, func(rows *sql.Rows) error {
		var since, until int64
		var gap Gap
		err := rows.Scan(&since, &until, &gap.Records)
		gap.Until = time.UnixMicro(until).UTC()
		if since != 0 {
			gap.Since = new(time.UnixMicro(since).UTC())
		}
		gaps = append(gaps, gap)
		return err
	})
	return gaps, s.advise(err)
}

package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Retention says when live records and samples are removed, oldest first. Zero means no
// limit. Runs and their records are never removed, and do not count towards Bytes.
type Retention struct {
	Age   time.Duration
	Bytes int64
}

const usedBytes = "SELECT (page_count - freelist_count) * page_size " +
	"FROM pragma_page_count, pragma_freelist_count, pragma_page_size"

// prune removes one batch of records, small enough not to hold up new ones, and
// reports whether the store is now within its retention.
func (s *Store) prune(ctx context.Context, keep Retention, now time.Time) (done bool, err error) {
	cutoff, done, err := s.cutoff(ctx, keep, now)
	if err != nil || cutoff == 0 {
		return true, s.advise(err)
	}
	if err := s.write(ctx, func(tx *sql.Tx) error { return removeBefore(ctx, tx, cutoff) }); err != nil {
		return true, err
	}
	// The file shrinks only when the log is folded into it.
	_, err = s.writes.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)")
	return done, s.advise(err)
}

func removeBefore(ctx context.Context, tx *sql.Tx, cutoff int64) error {
	for _, change := range []string{
		"DELETE FROM records WHERE source = 'live' AND started_at < ?",
		"DELETE FROM losses WHERE at < ?",
		"DELETE FROM gaps WHERE until < ?",
		"DELETE FROM samples WHERE span = 0 AND started_at < ?",
		// The identity that an upstream had at the cutoff stays.
		`DELETE FROM identities AS old WHERE EXISTS
			(SELECT 1 FROM identities WHERE upstream = old.upstream AND since > old.since AND since <= ?)`,
		"UPDATE retention SET cutoff = max(cutoff, ?)",
	} {
		if _, err := tx.ExecContext(ctx, change, cutoff); err != nil {
			return err
		}
	}
	// The rollups that the cutoff falls within go too: they count removed records.
	for _, span := range rollupSpans {
		for _, change := range []string{
			"DELETE FROM rollups WHERE span = ?1 AND started_at < ?2",
			"DELETE FROM samples WHERE span = ?1 AND started_at < ?2",
		} {
			if _, err := tx.ExecContext(ctx, change, span.Microseconds(), cutoff); err != nil {
				return err
			}
		}
	}
	_, err := tx.ExecContext(ctx, "PRAGMA incremental_vacuum")
	return err
}

// cutoff returns the time before which this step removes records, or 0 if there
// are none to remove, and whether the step is the last.
func (s *Store) cutoff(ctx context.Context, keep Retention, now time.Time) (cutoff int64, last bool, err error) {
	const mostPerStep, leastPerStep = 2000, 10
	// A record with rollups of its own. Guessing low would remove too many.
	const largeRecordBytes = 16 << 10
	var used int64
	err = s.reads.QueryRowContext(ctx, "SELECT ("+usedBytes+") - coalesce(sum(bytes), 0) FROM "+
		"(SELECT bytes FROM runs UNION ALL SELECT bytes FROM run_revisions)").Scan(&used)
	if err != nil {
		return 0, false, err
	}
	before, limit := now.Add(-keep.Age).UnixMicro(), int64(mostPerStep)
	tooLarge := keep.Bytes > 0 && used > keep.Bytes
	if tooLarge {
		before, limit = endOfTime, min(leastPerStep+(used-keep.Bytes)/largeRecordBytes, mostPerStep)
	} else if keep.Age == 0 {
		return 0, true, nil
	}
	var found int64
	err = s.reads.QueryRowContext(ctx, `SELECT coalesce(max(started_at) + 1, 0), count(*) FROM
		(SELECT started_at FROM records WHERE source = ?1 AND started_at < ?2 UNION ALL
		SELECT started_at FROM samples WHERE span = 0 AND started_at < ?2 ORDER BY started_at LIMIT ?3)`,
		meter.SourceLive, before, limit).Scan(&cutoff, &found)
	return cutoff, !tooLarge && found < limit, err
}

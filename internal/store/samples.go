package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"
)

// AddSample stores what an engine was doing, and adds that to its minute and its hour. The functions
// here take any type, since the store only keeps its JSON.
func AddSample[T any](ctx context.Context, s *Store, upstream string, at time.Time, sample T, add func(*T, T)) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, span := range append([]time.Duration{0}, rollupSpans...) {
			key := []any{span.Microseconds(), at.Truncate(span).UnixMicro(), upstream}
			var stored []byte
			err := tx.QueryRowContext(ctx, "SELECT sample FROM samples WHERE (span, started_at, upstream) = (?, ?, ?)",
				key...).Scan(&stored)
			if err != nil && !errors.Is(err, sql.ErrNoRows) {
				return err
			}
			var rollup T
			if json.Unmarshal(stored, &rollup) == nil {
				add(&rollup, sample)
			} else { // there is none yet, or a damaged one
				rollup = sample
			}
			if err := putJSON(ctx, tx, "REPLACE INTO samples VALUES (?, ?, ?, ?)", rollup, key...); err != nil {
				return err
			}
		}
		return nil
	})
}

// Samples gives the newest of a window, oldest first. The span is zero, a minute or an hour. Of the
// filter's dimensions only the upstream counts.
func Samples[T any](ctx context.Context, s *Store, f Filter, span time.Duration, limit int) ([]T, error) {
	until := int64(endOfTime)
	if !f.Until.IsZero() {
		until = f.Until.UnixMicro()
	}
	return listJSON[T](ctx, s, `SELECT sample FROM (SELECT * FROM samples
		WHERE span = ?1 AND started_at >= ?2 AND started_at < ?3 AND ?4 IN ('', upstream)
		ORDER BY started_at DESC LIMIT ?5) ORDER BY started_at`,
		span.Microseconds(), f.Since.Truncate(span).UnixMicro(), until, f.Equal["upstream"], limit)
}

// AddIdentity stores what an upstream is from a time on.
func (s *Store) AddIdentity(ctx context.Context, upstream string, since time.Time, identity any) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return putJSON(ctx, tx, "REPLACE INTO identities VALUES (?, ?, ?)", identity, upstream, since.UnixMicro())
	})
}

// Identities gives the newest thousand of each upstream, oldest first.
func Identities[T any](ctx context.Context, s *Store) ([]T, error) {
	return listJSON[T](ctx, s, `SELECT identity FROM
		(SELECT *, row_number() OVER (PARTITION BY upstream ORDER BY since DESC) AS age FROM identities)
		WHERE age <= 1000 ORDER BY since`)
}

// putJSON gives a statement the JSON of a value as its last argument.
func putJSON(ctx context.Context, tx *sql.Tx, statement string, value any, before ...any) error {
	encoded, err := json.Marshal(value)
	if err == nil {
		_, err = tx.ExecContext(ctx, statement, append(before, string(encoded))...)
	}
	return err
}

// listJSON leaves out a row that is damaged.
func listJSON[T any](ctx context.Context, s *Store, query string, args ...any) ([]T, error) {
	rows, err := s.reads.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, s.advise(err)
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var encoded []byte
		if err := rows.Scan(&encoded); err != nil {
			return nil, s.advise(err)
		}
		var one T
		if json.Unmarshal(encoded, &one) == nil {
			all = append(all, one)
		}
	}
	return all, s.advise(rows.Err())
}

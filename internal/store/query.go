package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

// ErrNotFound means that no record or run has the id.
var ErrNotFound = errors.New("not found")

// Get returns the record whose id is, or alone begins with, the given one.
func (s *Store) Get(ctx context.Context, id string) (meter.Record, error) {
	where := idPrefix(id)
	found, err := s.records(ctx, "records WHERE "+where.sql+" ORDER BY id LIMIT 2", where.args...)
	switch {
	case err != nil:
		return meter.Record{}, err
	case len(found) == 0, id == "":
		return meter.Record{}, fmt.Errorf("request %q: %w", id, ErrNotFound)
	case len(found) > 1 && found[0].ID != strings.ToLower(id):
		return meter.Record{}, inputErrorf("several requests have an id that begins with %q: give more of it", id)
	}
	return found[0], nil
}

func idPrefix(id string) condition {
	id = strings.ToLower(id)
	return condition{"id >= ? AND id < ?", []any{id, id + "\x7f"}}
}

// Mark is a point in the order in which records were stored.
type Mark int64

// End returns the mark after the last stored record.
func (s *Store) End(ctx context.Context) (end Mark, err error) {
	err = s.reads.QueryRowContext(ctx, "SELECT coalesce(max(seq), 0) FROM records").Scan(&end)
	return end, s.advise(err)
}

// After returns the records stored since a mark, in that order, and the new mark.
// On failure the mark does not move.
func (s *Store) After(ctx context.Context, f Filter, mark Mark) ([]meter.Record, Mark, error) {
	end, err := s.End(ctx)
	if err != nil {
		return nil, mark, err
	}
	where := f.records(f.period()).and("seq > ? AND seq <= ?", mark, end)
	// NOT INDEXED keeps SQLite on the primary key, which reaches only new rows.
	records, err := s.records(ctx, "records NOT INDEXED WHERE "+where.sql+" ORDER BY seq", where.args...)
	if err != nil {
		return nil, mark, err
	}
	return records, end, nil
}

// scanRecord reads a row that begins with seq and record.
func scanRecord(rows *sql.Rows, more ...any) (r meter.Record, seq int64, err error) {
	var encoded sql.RawBytes
	if err := rows.Scan(append([]any{&seq, &encoded}, more...)...); err != nil {
		return r, seq, err
	}
	if err := json.Unmarshal(encoded, &r); err != nil {
		return r, seq, fmt.Errorf("read record %d: %w", seq, err)
	}
	return r, seq, nil
}

// records returns those that the rest of a query, from its table on, selects.
func (s *Store) records(ctx context.Context, from string, args ...any) (all []meter.Record, err error) {
	err = scan(ctx, s.reads, "SELECT seq, record FROM "+from, args, func(rows *sql.Rows) error {
		r, _, err := scanRecord(rows)
		all = append(all, r)
		return err
	})
	return all, s.advise(err)
}

func scan(ctx context.Context, db querier, query string, args []any, row func(*sql.Rows) error) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Fingerprints gives take those of the last n live records that have one, oldest first.
func (s *Store) Fingerprints(ctx context.Context, n int, take func(meter.Record, []byte)) error {
	const query = `SELECT seq, record, fingerprint FROM
		(SELECT seq, record, fingerprint FROM records WHERE source = ? ORDER BY started_at DESC, seq DESC LIMIT ?)
		WHERE length(fingerprint) > 0 ORDER BY seq`
	return s.advise(scan(ctx, s.reads, query, []any{meter.SourceLive, n}, func(rows *sql.Rows) error {
		var fingerprint []byte
		r, _, err := scanRecord(rows, &fingerprint)
		if err == nil {
			take(r, fingerprint)
		}
		return err
	}))
}

package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

// ErrNotFound means that no record or run has the id.
var ErrNotFound = errors.New("not found")

// Get returns the record whose id is, or alone begins with, the given one.
func (s *Store) Get(ctx context.Context, id string) (meter.Record, error) {
	where, r := idPrefix(id), s.reader(s.reads)
	var found []meter.Record
	err := r.each(ctx, "records WHERE "+where.sql+" ORDER BY id LIMIT 2", where.args, collect(&found))
	exact := len(found) > 0 && found[0].ID == strings.ToLower(id)
	switch matches := len(found) + r.DamagedRecords; {
	case err != nil:
		return meter.Record{}, s.advise(err)
	case matches == 0, id == "":
		return meter.Record{}, fmt.Errorf("request %q: %w", id, ErrNotFound)
	case matches > 1 && !exact:
		return meter.Record{}, inputErrorf("several requests have an id that begins with %q: give more of it", id)
	case len(found) == 0:
		return meter.Record{}, fmt.Errorf("the record of request %q is damaged in %s; the others are unaffected",
			r.DamagedIDs[0], s.path)
	}
	return found[0], nil
}

// CompleteIDs replaces the start of a conversation's or a run's id in a filter with the whole.
// An id that is whole, or that nothing begins with, stays.
func (s *Store) CompleteIDs(ctx context.Context, f Filter) error {
	for _, name := range []string{"conversation", "run"} {
		given := f.Equal[name]
		if given == "" {
			continue
		}
		d, _ := dimension(name) // both are
		// No UTF-8 has the byte 0xff.
		query := fmt.Sprintf(`SELECT (SELECT min(%s) FROM records WHERE %[1]s >= ?1 AND %[1]s < ?2),
			(SELECT max(%[1]s) FROM records WHERE %[1]s >= ?1 AND %[1]s < ?2)`, d.column)
		var first, last sql.NullString
		if err := s.reads.QueryRowContext(ctx, query, given, given+"\xff").Scan(&first, &last); err != nil {
			return s.advise(err)
		}
		if first != last && first.String != given {
			return inputErrorf("%s: the ids of several begin with %q, such as %q and %q: give more of it",
				name, given, first.String, last.String)
		} else if first.Valid {
			f.Equal[name] = first.String
		}
	}
	return nil
}

func collect(all *[]meter.Record) func(*meter.Record) {
	return func(r *meter.Record) { *all = append(*all, *r) }
}

func idPrefix(id string) condition {
	id = strings.ToLower(id)
	return condition{"id >= ? AND id < ?", []any{id, id + "\x7f"}}
}

// Mark is a point in the order in which records were stored.
type Mark int64

const lastSeq = "SELECT coalesce(max(seq), 0) FROM records"

// End returns the mark after the last stored record.
func (s *Store) End(ctx context.Context) (end Mark, err error) {
	err = s.reads.QueryRowContext(ctx, lastSeq).Scan(&end)
	return end, s.advise(err)
}

// After returns the records stored since a mark, in that order, and the new mark. It goes
// at most 10,000 further. On failure the mark does not move.
func (s *Store) After(ctx context.Context, f Filter, mark Mark) ([]meter.Record, Mark, error) {
	const longestStep = 10_000
	end, err := s.End(ctx)
	if err != nil {
		return nil, mark, err
	}
	end = min(end, mark+longestStep)
	where := f.records(f.period()).and("seq > ? AND seq <= ?", mark, end)
	// NOT INDEXED keeps SQLite on the primary key, which reaches only new rows.
	records, err := s.records(ctx, "records NOT INDEXED WHERE "+where.sql+" ORDER BY seq", where.args...)
	if err != nil {
		return nil, mark, err
	}
	return records, end, nil
}

// records returns those that the rest of a query, from its table on, selects.
func (s *Store) records(ctx context.Context, from string, args ...any) (all []meter.Record, err error) {
	err = s.reader(s.reads).each(ctx, from, args, collect(&all))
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
	const query = `SELECT id, record, fingerprint FROM
		(SELECT seq, id, record, fingerprint FROM records WHERE source = ? ORDER BY started_at DESC, seq DESC LIMIT ?)
		WHERE length(fingerprint) > 0 ORDER BY seq`
	reader := s.reader(s.reads)
	return s.advise(scan(ctx, s.reads, query, []any{meter.SourceLive, n}, func(rows *sql.Rows) error {
		var fingerprint []byte
		r, err := reader.scan(rows, &fingerprint)
		if r != nil {
			take(*r, fingerprint)
		}
		return err
	}))
}

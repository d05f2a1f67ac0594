package store

import (
	"context"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

// ErrNotFound means that no record or run has the id.
var ErrNotFound = errors.New("not found")

// Page is a part of a list of records, newest first.
type Page struct {
	Requests []meter.Record `json:"requests"`
	// Next is the cursor of the following page, or nil on the last.
	Next *string `json:"next"`
}

// position orders records: by start, then by arrival in the store.
type position struct{ startedAt, seq int64 }

func (p position) cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d.%d", p.startedAt, p.seq))
}

func parseCursor(cursor string) (p position, err error) {
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	if err == nil {
		_, err = fmt.Sscanf(string(decoded), "%d.%d", &p.startedAt, &p.seq)
	}
	if err != nil || p.cursor() != cursor {
		return p, inputErrorf("cursor: %q is not the next value of an earlier page", cursor)
	}
	return p, nil
}

// List returns up to limit records, starting at a cursor unless that is empty.
func (s *Store) List(ctx context.Context, f Filter, limit int, cursor string) (Page, error) {
	if limit < 1 {
		return Page{}, inputErrorf("limit: %d is not 1 or more", limit)
	}
	span := f.period()
	after := position{endOfTime, 0}
	if cursor != "" {
		var err error
		if after, err = parseCursor(cursor); err != nil {
			return Page{}, err
		}
		span.to = min(span.to, after.startedAt+1)
	}
	where := f.records(span).and("(started_at, seq) < (?, ?)", after.startedAt, after.seq)
	page := Page{Requests: []meter.Record{}}
	var last position
	err := scanRecords(ctx, s.reads, where, fmt.Sprintf("ORDER BY started_at DESC, seq DESC LIMIT %d", limit+1),
		func(r *meter.Record, seq int64) {
			if len(page.Requests) == limit {
				page.Next = new(last.cursor())
				return
			}
			page.Requests, last = append(page.Requests, *r), position{r.StartedAt.UnixMicro(), seq}
		})
	return page, s.explain(err)
}

// Get returns the record whose id is, or alone begins with, the given one.
func (s *Store) Get(ctx context.Context, id string) (meter.Record, error) {
	var found []meter.Record
	err := scanRecords(ctx, s.reads, idPrefix(id), "ORDER BY id LIMIT 2",
		func(r *meter.Record, _ int64) { found = append(found, *r) })
	switch {
	case err != nil:
		return meter.Record{}, s.explain(err)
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
	return end, s.explain(err)
}

// After returns the records stored since a mark, in that order, and the new mark.
// On failure the mark does not move.
func (s *Store) After(ctx context.Context, f Filter, mark Mark) ([]meter.Record, Mark, error) {
	end, err := s.End(ctx)
	if err != nil {
		return nil, mark, err
	}
	var records []meter.Record
	where := f.records(f.period()).and("seq > ? AND seq <= ?", mark, end)
	// NOT INDEXED keeps SQLite on the primary key, which reaches only new rows.
	err = scan(ctx, s.reads, "SELECT seq, record FROM records NOT INDEXED WHERE "+where.sql+" ORDER BY seq", where.args,
		decodeRecord(func(r *meter.Record, _ int64) { records = append(records, *r) }))
	if err != nil {
		return nil, mark, s.explain(err)
	}
	return records, end, nil
}

func scanRecords(ctx context.Context, db querier, where condition, order string, take func(*meter.Record, int64)) error {
	return scan(ctx, db, "SELECT seq, record FROM records WHERE "+where.sql+" "+order, where.args, decodeRecord(take))
}

func decodeRecord(take func(r *meter.Record, seq int64)) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var seq int64
		var encoded sql.RawBytes
		var r meter.Record
		if err := rows.Scan(&seq, &encoded); err != nil {
			return err
		}
		if err := json.Unmarshal(encoded, &r); err != nil {
			return fmt.Errorf("read record %d: %w", seq, err)
		}
		take(&r, seq)
		return nil
	}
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
	return s.explain(scan(ctx, s.reads, `SELECT record, fingerprint FROM (SELECT seq, record, fingerprint FROM records
		WHERE source = ? ORDER BY started_at DESC, seq DESC LIMIT ?) WHERE length(fingerprint) > 0 ORDER BY seq`, []any{meter.SourceLive, n}, func(rows *sql.Rows) error {
		var encoded, fingerprint []byte
		var r meter.Record
		err := rows.Scan(&encoded, &fingerprint)
		if err == nil {
			err = json.Unmarshal(encoded, &r)
		}
		if err == nil {
			take(r, fingerprint)
		}
		return err
	}))
}

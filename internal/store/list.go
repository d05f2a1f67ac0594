package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

// Page is a part of a list of records.
type Page struct {
	Requests []meter.Record `json:"requests"`
	// Next is the cursor of the following page, or nil on the last.
	Next *string `json:"next"`
	Damage
}

const byStart = "started_at"

// sortColumns are the fields of a record that a list can be sorted by. Each has a column of its name.
var sortColumns = []string{
	byStart, "time_to_first_output_ms", "ttft_ms", "e2e_ms", "decode_tok_s",
	"prompt_tokens", "output_tokens", "prefix_cache_hit",
}

// sortNames give the columns the names that limits have. Inter-token latency is the decode rate's inverse.
var sortNames = map[string]string{
	"first_output": "time_to_first_output_ms", "first_visible": "ttft_ms", "e2e": "e2e_ms", itl: "decode_tok_s",
	"decode": "decode_tok_s", "cache_hit": "prefix_cache_hit",
}

const itl = "itl"

// SortFields names all that a list can be sorted by.
func SortFields() []string { return append(slices.Sorted(maps.Keys(sortNames)), sortColumns...) }

// Order is the order of a list. The zero value is newest first.
type Order struct {
	field     string
	ascending bool
}

// OldestFirst is the order in which requests began.
var OldestFirst = Order{ascending: true}

// ParseOrder takes one of [SortFields], and "asc" or "desc". Either may be empty.
func ParseOrder(field, direction string) (Order, error) {
	if field != "" && !slices.Contains(SortFields(), field) {
		return Order{}, inputErrorf("sort: %q is not one of %s", field, strings.Join(SortFields(), ", "))
	}
	if direction != "" && direction != "asc" && direction != "desc" {
		return Order{}, inputErrorf("order: %q is not asc or desc", direction)
	}
	if field == byStart {
		field = ""
	}
	return Order{cmp.Or(sortNames[field], field), (direction == "asc") != (field == itl)}, nil
}

// sql gives what is sorted by, its direction, and the operator for "comes later".
// Unknown values come last either way.
func (o Order) sql() (key, direction, later string) {
	key, direction, later = cmp.Or(o.field, byStart), "DESC", "<"
	unknown := int64(-endOfTime)
	if o.ascending {
		direction, later, unknown = "ASC", ">", endOfTime
	}
	if o.field != "" {
		key = fmt.Sprintf("coalesce(%s, %d)", key, unknown)
	}
	return key, direction, later
}

// position orders records: by what is sorted by, then by arrival in the store.
type position struct{ key, seq int64 }

func (p position) cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d.%d", p.key, p.seq))
}

func parseCursor(cursor string) (p position, err error) {
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	if err == nil {
		_, err = fmt.Sscanf(string(decoded), "%d.%d", &p.key, &p.seq)
	}
	if err != nil || p.cursor() != cursor {
		return p, inputErrorf("cursor: %q is not the next value of an earlier page", cursor)
	}
	return p, nil
}

// List returns up to limit records, newest first, starting at a cursor unless that is empty.
func (s *Store) List(ctx context.Context, f Filter, limit int, cursor string) (Page, error) {
	return s.ListIn(ctx, Order{}, f, limit, cursor)
}

// ListIn is List in any order. A cursor must come from a page in the same order.
func (s *Store) ListIn(ctx context.Context, o Order, f Filter, limit int, cursor string) (Page, error) {
	if limit < 1 {
		return Page{}, inputErrorf("limit: %d is not 1 or more", limit)
	}
	key, direction, later := o.sql()
	where := f.records(f.period())
	if cursor != "" {
		after, err := parseCursor(cursor)
		if err != nil {
			return Page{}, err
		}
		where = f.records(o.from(after, f.period())).and("("+key+", seq) "+later+" (?, ?)", after.key, after.seq)
	}
	// The inner query reads only an index.
	order := fmt.Sprintf("ORDER BY %s %s, seq %[2]s", key, direction)
	inner := fmt.Sprintf("SELECT seq FROM records WHERE %s %s LIMIT %d", where.sql, order, limit+1)
	query := fmt.Sprintf("SELECT id, record, %s, seq FROM records WHERE seq IN (%s) %s", key, inner, order)
	page, reader := Page{Requests: []meter.Record{}}, s.reader(s.reads)
	var last position
	err := scan(ctx, s.reads, query, where.args, func(rows *sql.Rows) error {
		if len(page.Requests)+reader.DamagedRecords == limit {
			page.Next = new(last.cursor())
			return nil
		}
		r, err := reader.scan(rows, &last.key, &last.seq)
		if r != nil {
			page.Requests = append(page.Requests, *r)
		}
		return err
	})
	page.Damage = reader.Damage
	return page, s.advise(err)
}

// from narrows a period to what can follow a position, so that the index is entered there.
func (o Order) from(after position, p period) period {
	switch {
	case o.field != "":
	case o.ascending:
		p.from = max(p.from, after.key)
	default:
		p.to = min(p.to, after.key+1)
	}
	return p
}

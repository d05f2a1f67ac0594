package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// exactLimit is the most live records that a summary reads one by one.
const exactLimit = 10_000

// Summary describes the records that a filter selects, in all and by group.
type Summary struct {
	Since *time.Time `json:"since"`
	Until *time.Time `json:"until"`
	meter.Summary
	// DroppedRecords counts requests of the period, whatever the filter, that
	// were served but could not be stored.
	DroppedRecords int `json:"dropped_records"`
	// By is the dimension of Groups, which come in order of size.
	By     *string `json:"by"`
	Groups []Group `json:"groups"`
}

// Group is the records that share one value of a dimension. Key is nil for
// those that have none.
type Group struct {
	Key *string `json:"key"`
	meter.Summary
}

// Summarize summarises the filter's records, grouped by a dimension unless by is empty.
func (s *Store) Summarize(ctx context.Context, f Filter, by string) (Summary, error) {
	return s.summarize(ctx, f, by, exactLimit)
}

func (s *Store) summarize(ctx context.Context, f Filter, by string, exactLimit int) (Summary, error) {
	q := summaryQuery{filter: f, column: "NULL", groups: map[string]*meter.Tally{}}
	q.rolledUp = slices.Equal(f.sources(), names(meter.SourceLive))
	var valid []string
	for _, d := range Dimensions() {
		valid = append(valid, d.Name)
		if d.Name == by {
			q.column = d.column
		}
		if _, filtered := f.Equal[d.Name]; !d.rolledUp && (d.Name == by || (filtered && d.Name != "source")) {
			q.rolledUp = false
		}
	}
	if by != "" && !slices.Contains(valid, by) {
		return Summary{}, inputErrorf("by: %q is not one of %s", by, strings.Join(valid, ", "))
	}

	// One transaction, so that records and rollups agree.
	tx, err := s.reads.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return Summary{}, s.explain(err)
	}
	defer tx.Rollback()
	q.tx = tx
	if err := q.run(ctx, exactLimit); err != nil {
		return Summary{}, s.explain(err)
	}
	return q.result(by), nil
}

type summaryQuery struct {
	tx       *sql.Tx
	filter   Filter
	column   string // what to group by
	rolledUp bool   // the rollups can answer it

	all     meter.Tally
	groups  map[string]*meter.Tally
	dropped int
}

func (q *summaryQuery) run(ctx context.Context, exactLimit int) error {
	p := q.filter.period()
	err := q.tx.QueryRowContext(ctx, "SELECT coalesce(sum(records), 0) FROM losses WHERE at >= ? AND at < ?",
		p.from, p.to).Scan(&q.dropped)
	if err != nil {
		return err
	}
	where := q.filter.records(p)
	var records int
	var oldest int64
	err = q.tx.QueryRowContext(ctx, "SELECT count(*), coalesce(min(started_at), 0) FROM (SELECT started_at FROM records WHERE "+
		where.sql+" ORDER BY started_at LIMIT ?)", append(where.args, exactLimit+1)...).Scan(&records, &oldest)
	if err != nil {
		return err
	}
	if records <= exactLimit || !q.rolledUp {
		return q.addRecords(ctx, p)
	}
	// A slow request can be stored after retention has passed its start.
	var cutoff int64
	if err := q.tx.QueryRowContext(ctx, "SELECT cutoff FROM retention").Scan(&cutoff); err != nil {
		return err
	}
	whole := period{min(max(oldest, cutoff), p.to), p.to}
	if err := q.addRecords(ctx, period{oldest, whole.from}); err != nil {
		return err
	}
	return q.addPeriod(ctx, whole, rollupSpans)
}

// addPeriod covers p with the longest rollups that fit, and its ends with
// shorter ones and at last with records.
func (q *summaryQuery) addPeriod(ctx context.Context, p period, spans []time.Duration) error {
	if len(spans) == 0 {
		return q.addRecords(ctx, p)
	}
	length := spans[0].Microseconds()
	inner := period{(p.from + length - 1) / length * length, p.to / length * length}
	if inner.from >= inner.to {
		return q.addPeriod(ctx, p, spans[1:])
	}
	where := q.filter.within(inner).and("span = ?", length)
	err := q.each(ctx, "tally FROM rollups", where, func(encoded []byte, tallies []*meter.Tally) error {
		for _, tally := range tallies {
			if err := tally.Merge(encoded); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = q.addPeriod(ctx, period{p.from, inner.from}, spans[1:])
	}
	if err == nil {
		err = q.addPeriod(ctx, period{inner.to, p.to}, spans[1:])
	}
	return err
}

func (q *summaryQuery) addRecords(ctx context.Context, p period) error {
	return q.each(ctx, "record FROM records", q.filter.records(p), func(encoded []byte, tallies []*meter.Tally) error {
		var r meter.Record
		if err := json.Unmarshal(encoded, &r); err != nil {
			return err
		}
		for _, tally := range tallies {
			tally.Add(&r)
		}
		return nil
	})
}

// each gives add every selected value, with the tallies that it belongs to.
func (q *summaryQuery) each(ctx context.Context, what string, where condition, add func([]byte, []*meter.Tally) error) error {
	return scan(ctx, q.tx, "SELECT "+q.column+", "+what+" WHERE "+where.sql, where.args, func(rows *sql.Rows) error {
		var key sql.NullString
		var encoded sql.RawBytes
		if err := rows.Scan(&key, &encoded); err != nil {
			return err
		}
		if !key.Valid {
			return add(encoded, []*meter.Tally{&q.all})
		}
		if q.groups[key.String] == nil {
			q.groups[key.String] = &meter.Tally{}
		}
		return add(encoded, []*meter.Tally{&q.all, q.groups[key.String]})
	})
}

func (q *summaryQuery) result(by string) Summary {
	s := Summary{Summary: q.all.Summary(), DroppedRecords: q.dropped, Groups: []Group{}}
	if !q.filter.Since.IsZero() {
		s.Since = new(q.filter.Since.UTC())
	}
	if !q.filter.Until.IsZero() {
		s.Until = new(q.filter.Until.UTC())
	}
	if by != "" {
		s.By = &by
	}
	for key, tally := range q.groups {
		group := Group{Summary: tally.Summary()}
		if key != "" {
			group.Key = &key
		}
		s.Groups = append(s.Groups, group)
	}
	slices.SortFunc(s.Groups, func(a, b Group) int {
		return cmp.Or(b.Requests-a.Requests, cmp.Compare(text(a.Key), text(b.Key)))
	})
	return s
}

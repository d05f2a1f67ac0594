package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// exactLimit is the most live records that are tallied one by one.
const exactLimit = 10_000

// A tallyQuery counts a filter's records: one by one if they are few, and otherwise from rollups.
type tallyQuery struct {
	filter Filter
	by     []Dimension
	// spans are the rollups that may be used.
	spans []time.Duration
	// tallies gives those that a record or rollup belongs to, from its start and its values of by.
	tallies func(startedAt int64, keys []string) []*meter.Tally

	// These are set by plan.
	exact   period // is read from records
	rolling period // is read from rollups, where they fit
}

func (q *tallyQuery) rollupsCanAnswer() bool {
	for _, d := range Dimensions() {
		_, filtered := q.filter.Equal[d.Name]
		grouped := slices.ContainsFunc(q.by, func(by Dimension) bool { return by.Name == d.Name })
		if !d.rolledUp && (grouped || (filtered && d.Name != "source")) {
			return false
		}
	}
	return slices.Equal(q.filter.sources(), names(meter.SourceLive))
}

func (q *tallyQuery) plan(ctx context.Context, db querier, exactLimit int) error {
	p := q.filter.period()
	q.exact = p
	if !q.rollupsCanAnswer() {
		return nil
	}
	where := q.filter.records(p)
	var records int
	var oldest, cutoff int64
	err := db.QueryRowContext(ctx, `SELECT count(*), coalesce(min(started_at), 0), (SELECT cutoff FROM retention)
		FROM (SELECT started_at FROM records WHERE `+where.sql+" ORDER BY started_at LIMIT ?)",
		append(where.args, exactLimit+1)...).Scan(&records, &oldest, &cutoff)
	if records > exactLimit {
		// Rollups from before retention's cutoff are incomplete, and a slow request can be stored after it has passed.
		first := time.UnixMicro(oldest).Truncate(rollupSpans[0]).UnixMicro()
		q.rolling = period{min(max(p.from, first, cutoff), p.to), p.to}
		q.exact.to = q.rolling.from
	}
	return err
}

func (q *tallyQuery) usesRollups() bool { return q.rolling.from < q.rolling.to }

func (q *tallyQuery) run(ctx context.Context, db querier) error {
	if err := q.addRecords(ctx, db, q.exact); err != nil {
		return err
	}
	return q.addPeriod(ctx, db, q.rolling, q.spans)
}

// addPeriod covers p with the longest rollups that fit, and its ends with
// shorter ones and at last with records.
func (q *tallyQuery) addPeriod(ctx context.Context, db querier, p period, spans []time.Duration) error {
	if len(spans) == 0 {
		return q.addRecords(ctx, db, p)
	}
	length := spans[0].Microseconds()
	inner := period{(p.from + length - 1) / length * length, p.to / length * length}
	if inner.from >= inner.to {
		return q.addPeriod(ctx, db, p, spans[1:])
	}
	err := q.each(ctx, db, "tally FROM rollups", q.filter.within(inner).and("span = ?", length),
		func(encoded []byte, tallies []*meter.Tally) error { return tallies[0].Merge(encoded, tallies[1:]...) })
	if err == nil {
		err = q.addPeriod(ctx, db, period{p.from, inner.from}, spans[1:])
	}
	if err == nil {
		err = q.addPeriod(ctx, db, period{inner.to, p.to}, spans[1:])
	}
	return err
}

func (q *tallyQuery) addRecords(ctx context.Context, db querier, p period) error {
	where := q.filter.records(p)
	return q.each(ctx, db, "record FROM records", where, func(encoded []byte, tallies []*meter.Tally) error {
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

// each reads every selected value, and gives add the tallies that it belongs to.
func (q *tallyQuery) each(
	ctx context.Context, db querier, what string, where condition, add func([]byte, []*meter.Tally) error,
) error {
	var encoded sql.RawBytes
	var startedAt int64
	keys, columns, targets := make([]string, len(q.by)), "started_at, ", []any{&startedAt}
	for i, d := range q.by {
		columns, targets = columns+d.column+", ", append(targets, &keys[i])
	}
	targets = append(targets, &encoded)
	return scan(ctx, db, "SELECT "+columns+what+" WHERE "+where.sql, where.args, func(rows *sql.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		return add(encoded, q.tallies(startedAt, keys))
	})
}

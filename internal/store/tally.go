package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// exactLimit is the most records of which percentiles are exact.
const exactLimit = 10_000

// A tallyQuery counts a filter's records: exactly if they are few, and otherwise in
// sketches, from rollups as far as those can answer.
type tallyQuery struct {
	*reader
	filter     Filter
	exactLimit int
	// spans are the rollups that may be used.
	spans []time.Duration
	// wholes gives the tallies, besides its groups', that whatever starts at a time belongs to.
	wholes    func(startedAt int64) []*meter.Tally
	groupings []*grouping

	// These are set by plan.
	many    bool
	rolling period // has its live records read from rollups, where those fit
}

func (q *tallyQuery) rollupsCanAnswer() bool {
	for _, d := range dimensions {
		if q.filter.wanted(d) != nil && (d.ofRollup == nil || d.Name == "run") {
			return false
		}
	}
	return slices.Contains(q.filter.sources(), string(meter.SourceLive))
}

func (q *tallyQuery) plan(ctx context.Context) error {
	p := q.filter.period()
	where := q.filter.records(p)
	var records int
	var cutoff, oldest int64
	err := q.db.QueryRowContext(ctx, `SELECT count(*), (SELECT cutoff FROM retention),
		(SELECT coalesce(min(started_at), 0) FROM records WHERE source = 'live')
		FROM (SELECT 1 FROM records WHERE `+where.sql+" LIMIT ?)",
		append(where.args, q.exactLimit+1)...).Scan(&records, &cutoff, &oldest)
	q.many, q.rolling = records > q.exactLimit, period{p.to, p.to}
	if q.many && q.rollupsCanAnswer() {
		// Rollups from before retention's cutoff are incomplete, and a slow request can be stored after it has passed.
		first := time.UnixMicro(oldest).Truncate(rollupSpans[0]).UnixMicro()
		q.rolling.from = min(max(p.from, first, cutoff), p.to)
	}
	return err
}

func (q *tallyQuery) usesRollups() bool { return q.rolling.from < q.rolling.to }

func (q *tallyQuery) run(ctx context.Context) error {
	before := period{q.filter.period().from, q.rolling.from}
	if err := q.addRecords(ctx, q.filter.records(before)); err != nil || !q.usesRollups() {
		return err
	}
	if slices.Contains(q.filter.sources(), string(meter.SourceReplay)) {
		if err := q.addRecords(ctx, q.filter.within(q.rolling).and("source = 'replay'")); err != nil {
			return err
		}
	}
	return q.addPeriod(ctx, q.rolling, q.spans)
}

// addPeriod covers the live records of p with the longest rollups that fit, and its ends with
// shorter ones and at last with records.
func (q *tallyQuery) addPeriod(ctx context.Context, p period, spans []time.Duration) error {
	if len(spans) == 0 {
		return q.addRecords(ctx, q.filter.within(p).and("source = 'live'"))
	}
	length := spans[0].Microseconds()
	inner := period{(p.from + length - 1) / length * length, p.to / length * length}
	if inner.from >= inner.to {
		return q.addPeriod(ctx, p, spans[1:])
	}
	err := q.addRollups(ctx, length, inner)
	if err == nil {
		err = q.addPeriod(ctx, period{p.from, inner.from}, spans[1:])
	}
	if err == nil {
		err = q.addPeriod(ctx, period{inner.to, p.to}, spans[1:])
	}
	return err
}

func (q *tallyQuery) addRecords(ctx context.Context, where condition) error {
	return q.each(ctx, "records WHERE "+where.sql, where.args, func(r *meter.Record) {
		tallies := q.wholes(r.StartedAt.UnixMicro())
		for _, g := range q.groupings {
			tallies = g.appendTally(tallies, g.by.of(r))
		}
		for _, tally := range tallies {
			if q.many {
				tally.Sketch()
			}
			tally.Add(r)
		}
	})
}

func (q *tallyQuery) addRollups(ctx context.Context, span int64, p period) error {
	where, byName := startingIn(p).and("span = ?", span), false
	for _, d := range dimensions {
		switch values := q.filter.wanted(d); {
		case values == nil, d.Name == "source":
		case d.named:
			where, byName = where.in(d.column, append(slices.Clip(values), Other)), true
		default:
			where = where.in(d.column, values)
		}
	}
	query := "SELECT " + rollupColumns + ", tally FROM rollups WHERE " + where.sql
	return scan(ctx, q.db, query, where.args, func(rows *sql.Rows) error {
		var k rollupKey
		var encoded sql.RawBytes
		err := rows.Scan(&k.span, &k.startedAt, &k.upstream, &k.api, &k.outcome, &k.replica,
			&k.model, &k.client, &encoded)
		switch {
		case err != nil:
			return err
		case byName && (k.model == Other || k.client == Other):
			// Only its records tell which of them have the wanted names.
		case q.merge(k, encoded) == nil:
			return nil
		default:
			q.log.noteRollup(k)
		}
		return q.addRecords(ctx, k.records(q.filter))
	})
}

func (q *tallyQuery) merge(k rollupKey, encoded []byte) error {
	tallies := q.wholes(k.startedAt)
	for _, g := range q.groupings {
		if g.by.ofRollup == nil || (g.by.named && k.rollupNames == shared) {
			g.giveUp()
			continue
		}
		tallies = g.appendTally(tallies, g.by.ofRollup(k))
	}
	return tallies[0].Merge(encoded, tallies[1:]...)
}

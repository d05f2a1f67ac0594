package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// rollupSpans are the lengths of the periods that live records are tallied
// over, longest first. Each divides the one before it.
var rollupSpans = []time.Duration{time.Hour, time.Minute}

// Other stands for names that are past a limit.
const Other = "_OTHER"

// mostNames bounds the pairs of model and client that have rollups of their own in a series of
// them. The first to come keep their places, and the rest share one rollup. Since each outcome has
// its own places, mistyped names cannot crowd out those that are served.
const mostNames = 64

// rollupKey identifies one row of rollups.
type rollupKey struct {
	rollupSeries
	rollupNames
}

// rollupSeries is the part of a key that no client chooses freely.
type rollupSeries struct {
	span, startedAt                 int64
	upstream, api, outcome, replica string
}

type rollupNames struct{ model, client string }

// shared are the names of the rollup for those that have none of their own.
var shared = rollupNames{Other, Other}

const (
	rollupColumns = "span, started_at, upstream, api, outcome, replica, model, client"
	inSeries      = "(span, started_at, upstream, api, outcome, replica) = (?, ?, ?, ?, ?, ?)"
	isRollup      = inSeries + " AND model = ? AND client = ?"
)

func (s rollupSeries) values() []any {
	return []any{s.span, s.startedAt, s.upstream, s.api, s.outcome, s.replica}
}

func (k rollupKey) values() []any { return append(k.rollupSeries.values(), k.model, k.client) }

// records selects those of a filter that the rollup counts.
func (k rollupKey) records(f Filter) condition {
	c := f.within(period{k.startedAt, k.startedAt + k.span}).
		and("source = 'live' AND (upstream, api, outcome, replica) = (?, ?, ?, ?)",
			k.upstream, k.api, k.outcome, k.replica)
	if k.rollupNames != shared {
		return c.and("model = ? AND client = ?", k.model, k.client)
	}
	return c.and("NOT EXISTS (SELECT 1 FROM rollups WHERE "+inSeries+
		" AND model = records.model AND client = records.client AND (model, client) != (?, ?))",
		append(k.rollupSeries.values(), Other, Other)...)
}

// rollupBatch gathers what some new records add to the rollups.
type rollupBatch struct {
	tx      *sql.Tx
	named   map[rollupSeries]map[rollupNames]bool
	tallies map[rollupKey]*meter.Tally
}

func newRollupBatch(tx *sql.Tx) rollupBatch {
	return rollupBatch{tx, map[rollupSeries]map[rollupNames]bool{}, map[rollupKey]*meter.Tally{}}
}

func (b rollupBatch) add(ctx context.Context, r *meter.Record) error {
	for _, span := range rollupSpans {
		key := rollupKey{
			rollupSeries{
				span.Microseconds(), r.StartedAt.Truncate(span).UnixMicro(),
				r.Upstream, string(r.API), string(r.Outcome), text(r.Replica),
			},
			rollupNames{text(r.Model), text(r.Client)},
		}
		named, err := b.namedIn(ctx, key.rollupSeries)
		if err != nil {
			return err
		}
		if named[key.rollupNames] || len(named) < mostNames {
			named[key.rollupNames] = true
		} else {
			key.rollupNames = shared
		}
		if b.tallies[key] == nil {
			b.tallies[key] = &meter.Tally{}
		}
		b.tallies[key].Add(r)
	}
	return nil
}

func (b rollupBatch) namedIn(ctx context.Context, series rollupSeries) (map[rollupNames]bool, error) {
	if named := b.named[series]; named != nil {
		return named, nil
	}
	named := map[rollupNames]bool{}
	b.named[series] = named
	query := "SELECT model, client FROM rollups WHERE " + inSeries
	return named, scan(ctx, b.tx, query, series.values(), func(rows *sql.Rows) error {
		var names rollupNames
		err := rows.Scan(&names.model, &names.client)
		named[names] = true
		return err
	})
}

// save leaves a damaged rollup as it is, to be mended later. Queries read its records meanwhile.
func (b rollupBatch) save(ctx context.Context, damaged *damageLog) error {
	for key, tally := range b.tallies {
		var encoded []byte
		err := b.tx.QueryRowContext(ctx, "SELECT tally FROM rollups WHERE "+isRollup, key.values()...).Scan(&encoded)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if err == nil && tally.Merge(encoded) != nil {
			damaged.noteRollup(key)
			continue
		}
		encoded, err = tally.Encode()
		if err != nil {
			return err
		}
		const query = "REPLACE INTO rollups (" + rollupColumns + ", tally) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
		if _, err := b.tx.ExecContext(ctx, query, append(key.values(), encoded)...); err != nil {
			return err
		}
	}
	return nil
}

// mend builds a rollup again from its records. It holds the write lock only for those that came meanwhile.
func (s *Store) mend(ctx context.Context, key rollupKey) error {
	mark, err := s.End(ctx)
	if err != nil {
		return err
	}
	var tally meter.Tally
	tally.Sketch()
	earlier := key.records(Filter{}).and("seq <= ?", mark)
	if err := s.reader(s.reads).each(ctx, "records WHERE "+earlier.sql, earlier.args, tally.Add); err != nil {
		return s.advise(err)
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		later := key.records(Filter{}).and("seq > ?", mark)
		if err := s.reader(tx).each(ctx, "records NOT INDEXED WHERE "+later.sql, later.args, tally.Add); err != nil {
			return err
		}
		encoded, err := tally.Encode()
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, "UPDATE rollups SET tally = ? WHERE "+isRollup,
			append([]any{encoded}, key.values()...)...)
		return err
	})
}

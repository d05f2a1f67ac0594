package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Summary describes the records that a filter selects, in all and by group.
type Summary struct {
	Since *time.Time `json:"since"`
	Until *time.Time `json:"until"`
	meter.Summary
	Losses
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
	var summary Summary
	q := tallyQuery{filter: f, spans: rollupSpans}
	if by != "" {
		d, err := dimension(by)
		if err != nil {
			return Summary{}, err
		}
		q.by, summary.By = []Dimension{d}, &by
	}
	var all meter.Tally
	byKey := grouping{}
	q.tallies = func(_ int64, keys []string) []*meter.Tally {
		if by == "" {
			return []*meter.Tally{&all}
		}
		return []*meter.Tally{&all, byKey.tally(keys[0], nil)}
	}
	err := s.read(ctx, func(tx querier) (err error) {
		summary.Losses, err = losses(ctx, tx, f.period())
		if err != nil {
			return err
		}
		if err := q.plan(ctx, tx, exactLimit); err != nil {
			return err
		}
		return q.run(ctx, tx)
	})
	if !f.Since.IsZero() {
		summary.Since = new(f.Since.UTC())
	}
	if !f.Until.IsZero() {
		summary.Until = new(f.Until.UTC())
	}
	summary.Summary, summary.Groups = all.Summary(), byKey.groups()
	return summary, err
}

// Losses counts the requests of a period that the store lacks, whatever the filter.
type Losses struct {
	// DroppedRecords were served here but could not be stored.
	DroppedRecords int `json:"dropped_records"`
	// MissedRecords is the most that other replicas served and this one never got.
	MissedRecords int `json:"missed_records"`
}

func losses(ctx context.Context, db querier, p period) (l Losses, err error) {
	err = db.QueryRowContext(ctx, `SELECT (SELECT coalesce(sum(records), 0) FROM losses WHERE at >= ?1 AND at < ?2),
		(SELECT coalesce(sum(records), 0) FROM gaps WHERE until >= ?1 AND since < ?2)`, p.from, p.to).
		Scan(&l.DroppedRecords, &l.MissedRecords)
	return l, err
}

// grouping has a tally for each value of a dimension.
type grouping map[string]*meter.Tally

func (g grouping) tally(key string, only []string) *meter.Tally {
	if g[key] == nil {
		g[key] = &meter.Tally{Only: only}
	}
	return g[key]
}

func (g grouping) groups() []Group {
	all := []Group{}
	for key, tally := range g {
		group := Group{Summary: tally.Summary()}
		if key != "" {
			group.Key = &key
		}
		all = append(all, group)
	}
	slices.SortFunc(all, func(a, b Group) int {
		return cmp.Or(b.Requests-a.Requests, cmp.Compare(text(a.Key), text(b.Key)))
	})
	return all
}

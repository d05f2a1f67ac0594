package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// The groupings by when requests began.
const byHour, byDay = "hour", "day"

// Groupings names all that a summary can be split by.
func Groupings() (names []string) {
	for _, d := range dimensions {
		names = append(names, d.Name)
	}
	return append(names, byHour, byDay)
}

// A calendar splits a summary into hours or days. A page has those that lie within so many of its newest.
type calendar struct {
	unit string
	zone *time.Location
	most int

	page    period
	tallies map[int64]*meter.Tally // by their start
	// rest has what lies outside the page, and older says that some of that lies before it.
	rest  meter.Tally
	older bool
}

func (q *tallyQuery) runByTime(ctx context.Context, g Grouping, from position) ([]Group, *string, error) {
	c := calendar{unit: g.By, zone: cmp.Or(g.Zone, time.Local), most: g.most()}
	if err := c.prepare(ctx, q, from); err != nil {
		return nil, nil, err
	}
	err := q.run(ctx)
	groups, next := c.groups()
	return groups, next, err
}

func (c *calendar) startOf(micros int64) int64 {
	t := time.UnixMicro(micros).In(c.zone)
	if c.unit == byDay {
		return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, c.zone).UnixMicro()
	}
	// The hour's name would not do, since one a year comes twice.
	return t.Truncate(time.Minute).Add(-time.Duration(t.Minute()) * time.Minute).UnixMicro()
}

// prepare finds the page that ends at a position, and has the query fill it.
func (c *calendar) prepare(ctx context.Context, q *tallyQuery, from position) error {
	c.page.to, c.tallies = cmp.Or(from.key, endOfTime), map[int64]*meter.Tally{}
	var newest sql.NullInt64
	where := q.filter.records(q.filter.period()).and("started_at < ?", c.page.to)
	err := q.db.QueryRowContext(ctx, "SELECT max(started_at) FROM records WHERE "+where.sql, where.args...).
		Scan(&newest)
	c.page.from = newest.Int64 + 1
	for range c.most {
		c.page.from = c.startOf(c.page.from - 1)
		if c.page.from%time.Hour.Microseconds() != 0 { // in this zone an hour's rollup lies across two
			q.spans = []time.Duration{time.Minute}
		}
	}
	wholes := q.wholes
	q.wholes = func(startedAt int64) []*meter.Tally { return append(wholes(startedAt), c.tallyAt(startedAt)) }
	return err
}

func (c *calendar) tallyAt(startedAt int64) *meter.Tally {
	if startedAt < c.page.from || startedAt >= c.page.to {
		c.older = c.older || startedAt < c.page.from
		return &c.rest
	}
	start := c.startOf(startedAt)
	if c.tallies[start] == nil {
		c.tallies[start] = &meter.Tally{}
	}
	return c.tallies[start]
}

// groups are newest first.
func (c *calendar) groups() (groups []Group, next *string) {
	layout := map[string]string{byHour: "2006-01-02T15:04Z07:00", byDay: time.DateOnly}[c.unit]
	groups = []Group{}
	for _, start := range slices.Backward(slices.Sorted(maps.Keys(c.tallies))) {
		key := time.UnixMicro(start).In(c.zone).Format(layout)
		if summary := c.tallies[start].Summary(); summary.Requests > 0 {
			groups = append(groups, Group{Key: &key, Summary: summary})
		}
	}
	if rest := c.rest.Summary(); rest.Requests > 0 {
		groups = append(groups, Group{Key: new(Other), Summary: rest, Rest: true})
	}
	if c.older {
		next = new(position{key: c.page.from}.cursor())
	}
	return groups, next
}

package store

import (
	"cmp"
	"context"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Summary describes the records that a filter selects, in all and by group.
type Summary struct {
	Since *time.Time `json:"since"`
	Until *time.Time `json:"until"`
	meter.Summary
	Losses
	// By is what tells Groups apart. They add up to the whole, and the largest or newest comes first.
	By     *string `json:"by"`
	Groups []Group `json:"groups"`
	// Next is the cursor of the following page of groups, or nil on the last.
	Next *string `json:"next"`
}

// Grouping says how a summary is split. The zero value does not split it.
type Grouping struct {
	// By is one of [Groupings].
	By string
	// Zone is that of hours and days. Nil means this machine's.
	Zone *time.Location
	// Limit is the most groups on the page, besides one for the rest. Zero means the default.
	Limit  int
	Cursor string
}

// Summarize summarises the filter's records, with the first page of groups unless by is empty.
func (s *Store) Summarize(ctx context.Context, f Filter, by string) (Summary, error) {
	return s.SummarizeIn(ctx, f, Grouping{By: by})
}

// SummarizeIn is Summarize with any page of groups.
func (s *Store) SummarizeIn(ctx context.Context, f Filter, g Grouping) (Summary, error) {
	return s.summarize(ctx, f, g, exactLimit)
}

// EachGroup gives every group from the cursor on, whatever the limit.
func (s *Store) EachGroup(ctx context.Context, f Filter, g Grouping, take func(Group) error) error {
	g.Limit = MostGroups
	for {
		page, err := s.SummarizeIn(ctx, f, g)
		for i := 0; i < len(page.Groups) && err == nil; i++ {
			if !page.Groups[i].Rest {
				err = take(page.Groups[i])
			}
		}
		if err != nil || page.Next == nil {
			return err
		}
		g.Cursor = *page.Next
	}
}

func (s *Store) summarize(ctx context.Context, f Filter, g Grouping, exactLimit int) (Summary, error) {
	from, err := g.position()
	if err != nil {
		return Summary{}, err
	}
	groupings, err := g.byDimension()
	if err != nil {
		return Summary{}, err
	}
	var total meter.Tally
	summary := Summary{Groups: []Group{}}
	err = s.read(ctx, func(tx querier) (err error) {
		q := tallyQuery{
			reader: s.reader(tx), filter: f, exactLimit: exactLimit, spans: rollupSpans, groupings: groupings,
			wholes: func(int64) []*meter.Tally { return []*meter.Tally{&total} },
		}
		if err := q.plan(ctx); err != nil {
			return err
		}
		if g.byTime() {
			summary.Groups, summary.Next, err = q.runByTime(ctx, g, from)
		} else {
			err = q.run(ctx)
		}
		summary.Summary = total.Summary()
		if err == nil && len(groupings) > 0 {
			summary.Groups, summary.Next, err = q.page(ctx, groupings[0], &total, from)
		}
		if err == nil && g.By == "conversation" {
			err = q.addCourses(ctx, summary.Groups)
		}
		if err != nil {
			return err
		}
		summary.Losses, err = q.losses(ctx)
		return err
	})
	if g.By != "" {
		summary.By = &g.By
	}
	if !f.Since.IsZero() {
		summary.Since = new(f.Since.UTC())
	}
	if !f.Until.IsZero() {
		summary.Until = new(f.Until.UTC())
	}
	return summary, err
}

func (g Grouping) position() (position, error) {
	switch {
	case g.By == "" && g.Cursor != "":
		return position{}, inputErrorf("cursor: it pages through groups, so give by too")
	case g.By != "" && g.Limit < 0:
		return position{}, inputErrorf("limit: %d is not 1 or more", g.Limit)
	case g.Cursor == "":
		return position{}, nil
	}
	return parseCursor(g.Cursor)
}

func (g Grouping) most() int { return min(cmp.Or(g.Limit, DefaultGroups), MostGroups) }

func (g Grouping) byTime() bool { return g.By == byHour || g.By == byDay }

func (g Grouping) byDimension() ([]*grouping, error) {
	if g.By == "" || g.byTime() {
		return nil, nil
	}
	by, err := dimension(g.By)
	one := newGrouping(by, nil, g.most())
	if g.Cursor != "" {
		one.giveUp()
	}
	return []*grouping{one}, err
}

// Losses counts the requests of a period that an answer lacks.
type Losses struct {
	// DroppedRecords were served here but could not be stored, whatever the filter.
	DroppedRecords int `json:"dropped_records"`
	// MissedRecords is the most that other replicas served and this one never got, whatever the filter.
	MissedRecords int `json:"missed_records"`
	Damage
}

// losses is for when the query has read all that it needs.
func (q *tallyQuery) losses(ctx context.Context) (Losses, error) {
	l, p := Losses{Damage: q.Damage}, q.filter.period()
	err := q.db.QueryRowContext(ctx, `SELECT (SELECT coalesce(sum(records), 0) FROM losses WHERE at >= ?1 AND at < ?2),
		(SELECT coalesce(sum(records), 0) FROM gaps WHERE until >= ?1 AND since < ?2)`, p.from, p.to).
		Scan(&l.DroppedRecords, &l.MissedRecords)
	return l, err
}

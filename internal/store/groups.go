package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// A page has DefaultGroups unless more are asked for, and never over MostGroups.
const DefaultGroups, MostGroups = 100, 1000

// Group is the records that share one value of a dimension. Key is nil for
// those that have none.
type Group struct {
	Key *string `json:"key"`
	meter.Summary
	// Rest marks a page's last group, which has the key [Other] and all that the page's others leave.
	Rest bool `json:"rest,omitzero"`
	// Course is nil unless the group is a conversation.
	*Course
}

// Course is a conversation's extent, among the records that the filter selects.
type Course struct {
	// Client sent its first request.
	Client    *string   `json:"client"`
	StartedAt time.Time `json:"started_at"`
	// WallMS runs to the last end of a request, and so includes the pauses.
	WallMS float64 `json:"wall_ms"`
}

func (q *tallyQuery) addCourses(ctx context.Context, conversations []Group) error {
	for i, g := range conversations {
		if g.Key == nil || g.Rest {
			continue
		}
		where := q.filter.records(q.filter.period()).and("conversation_id = ?", *g.Key)
		from := "FROM records INDEXED BY records_by_conversation WHERE " + where.sql
		query := "SELECT min(started_at), max(started_at + e2e_ms / 1000), " +
			"(SELECT nullif(client, '') " + from + " ORDER BY started_at LIMIT 1) " + from
		var course Course
		var start, end sql.NullInt64
		row := q.db.QueryRowContext(ctx, query, slices.Concat(where.args, where.args)...)
		if err := row.Scan(&start, &end, &course.Client); err != nil {
			return err
		}
		course.StartedAt, course.WallMS = time.UnixMicro(start.Int64).UTC(), float64(end.Int64-start.Int64)/1000
		conversations[i].Course = &course
	}
	return nil
}

// A grouping has a tally for each value of a dimension, for as long as they fit a page.
type grouping struct {
	by   Dimension
	only []string
	most int
	// tallies is nil once the values are too many, or some could not be told apart.
	tallies map[string]*meter.Tally
}

func newGrouping(by Dimension, only []string, most int) *grouping {
	return &grouping{by, only, most, map[string]*meter.Tally{}}
}

func (g *grouping) giveUp() { g.tallies = nil }

func (g *grouping) appendTally(tallies []*meter.Tally, key string) []*meter.Tally {
	if g.tallies[key] == nil && len(g.tallies) == g.most {
		g.giveUp()
	}
	if g.tallies == nil {
		return tallies
	}
	if g.tallies[key] == nil {
		g.tallies[key] = &meter.Tally{Only: g.only}
	}
	return append(tallies, g.tallies[key])
}

func (g *grouping) groups() []Group {
	all := []Group{}
	for key, tally := range g.tallies {
		group := Group{Summary: tally.Summary()}
		if key != "" {
			group.Key = &key
		}
		if group.Requests > 0 {
			all = append(all, group)
		}
	}
	slices.SortFunc(all, func(a, b Group) int {
		return cmp.Or(b.Requests-a.Requests, cmp.Compare(text(a.Key), text(b.Key)))
	})
	return all
}

// page gives a grouping's groups after a query has run. If it gave up, the values are ranked from
// an index and those of one page are tallied alone. The total then becomes a sketch.
func (q *tallyQuery) page(
	ctx context.Context, g *grouping, total *meter.Tally, from position,
) (groups []Group, next *string, err error) {
	if g.tallies != nil {
		return g.groups(), nil, nil
	}
	keys, next, err := q.rank(ctx, g, from)
	if err != nil || len(keys) == 0 {
		return []Group{}, nil, err
	}
	shown, g := meter.Tally{Only: g.only}, newGrouping(g.by, g.only, len(keys))
	own := tallyQuery{
		reader: q.reader, filter: q.filter, exactLimit: q.exactLimit, spans: rollupSpans, groupings: []*grouping{g},
		wholes: func(int64) []*meter.Tally { return []*meter.Tally{&shown} },
	}
	own.filter.among = map[string][]string{g.by.Name: keys}
	if err := own.plan(ctx); err != nil {
		return nil, nil, err
	}
	if err := own.run(ctx); err != nil {
		return nil, nil, err
	}
	groups = g.groups()
	if rest := total.SummaryWithout(&shown); rest.Requests > 0 {
		groups = append(groups, Group{Key: new(Other), Summary: rest, Rest: true})
	}
	return groups, next, nil
}

// rank gives a page of the values with most records. A position's key counts the values on earlier
// pages, and its seq is the last record that is ranked, so that new ones move no value between pages.
func (q *tallyQuery) rank(ctx context.Context, g *grouping, from position) (keys []string, next *string, err error) {
	if from == (position{}) {
		if err := q.db.QueryRowContext(ctx, lastSeq).Scan(&from.seq); err != nil {
			return nil, nil, err
		}
	}
	ranked := q.filter
	ranked.UpTo = Mark(from.seq)
	where := ranked.records(ranked.period())
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT ? OFFSET ?",
		g.by.column, q.tableFor(g.by), where.sql)
	err = scan(ctx, q.db, query, append(where.args, g.most+1, from.key), func(rows *sql.Rows) error {
		if len(keys) == g.most {
			next = new(position{from.key + int64(g.most), from.seq}.cursor())
			return nil
		}
		keys = append(keys, "")
		return rows.Scan(&keys[len(keys)-1])
	})
	return keys, next, err
}

// tableFor has a long window's conversations counted from their own index, where that holds all that
// the filter asks. SQLite would go by time, and so read every record.
func (q *tallyQuery) tableFor(by Dimension) string {
	for name := range q.filter.Equal {
		if name != "source" {
			return "records"
		}
	}
	if by.Name == "conversation" && q.many {
		return "records INDEXED BY records_by_conversation"
	}
	return "records"
}

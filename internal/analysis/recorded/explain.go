// Package recorded answers what takes many stored records: why they were slow,
// and what shape of traffic they make.
package recorded

import (
	"context"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// lookBack is how long before a request another may have begun and still delay it.
const lookBack = 30 * time.Minute

// newest returns up to limit records, newest first, and whether that is all.
func newest(ctx context.Context, s *store.Store, f store.Filter, limit int) ([]meter.Record, bool, error) {
	page, err := s.List(ctx, f, limit, "")
	return page.Requests, page.Next == nil || err != nil, err
}

// evidence widens a filter to every request that shared the engines.
func evidence(f store.Filter) store.Filter {
	wide := store.Filter{Until: f.Until, Equal: map[string]string{"source": "all"}}
	if !f.Since.IsZero() {
		wide.Since = f.Since.Add(-lookBack)
	}
	if upstream, ok := f.Equal["upstream"]; ok {
		wide.Equal["upstream"] = upstream
	}
	return wide
}

// endOf is a time just after a request ended.
func endOf(r *meter.Record) time.Time {
	return r.StartedAt.Add(time.Duration(r.E2EMS*float64(time.Millisecond)) + time.Millisecond)
}

// Story explains one request, by its id or the start of it.
func Story(ctx context.Context, s *store.Store, id string) (explain.Story, error) {
	const mostOthers = 5000
	r, err := s.Get(ctx, id)
	if err != nil {
		return explain.Story{}, err
	}
	during := store.Filter{Since: r.StartedAt, Until: endOf(&r), Equal: map[string]string{"upstream": r.Upstream}}
	others, _, err := newest(ctx, s, evidence(during), mostOthers)
	return enginesOf(ctx, s, during).StoryOf(r, others), err
}

// Explanation is what a window's requests lost time to, most first.
type Explanation struct {
	Since    time.Time `json:"since"`
	Requests int       `json:"requests"`
	// Causes counts the requests by their cache verdict.
	Causes map[meter.CacheCause]int `json:"causes"`
	explain.Review
	// Changes are the identities that began in the window, and differ from the one before.
	Changes []engine.Identity `json:"changes"`
	// UnseenText says what could not be judged. Package report fills it in.
	UnseenText string `json:"unseen_text"`
	// Partial says that it covers only an overview's newest requests, and so begins later than was asked.
	Partial bool `json:"partial"`
	store.Damage
}

// Explain covers the last day unless the filter has a start.
func Explain(ctx context.Context, s *store.Store, f store.Filter) (Explanation, error) {
	if f.Since.IsZero() && f.Until.IsZero() {
		f.Since = time.Now().Add(-24 * time.Hour)
	} else if f.Since.IsZero() {
		f.Since = f.Until.Add(-24 * time.Hour)
	}
	e := Explanation{Since: f.Since.UTC(), Causes: map[meter.CacheCause]int{}}
	reviewer := explain.Reviewer{Engines: enginesOf(ctx, s, f), OneConversation: f.Equal["conversation"] != ""}
	last, err := Listing{Filter: evidence(f), Order: store.OldestFirst}.Each(ctx, s, func(r meter.Record) error {
		reviewer.Add(r, e.admit(f, &r))
		return nil
	})
	e.Review, e.Damage, e.Changes = reviewer.Review(), last.Damage, changesIn(f, reviewer.Engines)
	return e, err
}

// admit counts a record if the filter selects it.
func (e *Explanation) admit(f store.Filter, r *meter.Record) bool {
	if !f.Admits(r) {
		return false
	}
	e.Requests++
	if r.Cache != nil {
		e.Causes[r.Cache.Cause]++
	}
	return true
}

// explanationOf takes the evidence, newest first, and whether that is all of it.
func explanationOf(f store.Filter, records []meter.Record, all bool, engines explain.Engines) Explanation {
	e := Explanation{Since: f.Since.UTC(), Causes: map[meter.CacheCause]int{}}
	e.Partial = !all && len(records) > 0 && records[len(records)-1].StartedAt.After(f.Since)
	if e.Partial {
		e.Since = records[len(records)-1].StartedAt
	}
	e.Review = engines.ReviewOf(records, func(r *meter.Record) bool { return e.admit(f, r) })
	e.Changes = changesIn(f, engines)
	return e
}

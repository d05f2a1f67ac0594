// Package recorded answers what takes many stored records: why they were slow,
// and what shape of traffic they make.
package recorded

import (
	"cmp"
	"context"
	"maps"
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
	f = withinADay(f)
	return explainWith(ctx, s, f, reviewerOf(f, enginesOf(ctx, s, f)))
}

func withinADay(f store.Filter) store.Filter {
	if f.Since.IsZero() {
		f.Since = cmp.Or(f.Until, time.Now()).Add(-24 * time.Hour)
	}
	return f
}

// ofAnySender drops what says whose requests they are, and reports whether there was any.
func ofAnySender(f store.Filter) (store.Filter, bool) {
	before := len(f.Equal)
	f.Equal = maps.Clone(f.Equal)
	for _, name := range []string{"client", "conversation", "model"} {
		delete(f.Equal, name)
	}
	return f, len(f.Equal) < before
}

// reviewerOf also counts the time that the filter's requests cost other senders'.
func reviewerOf(f store.Filter, engines explain.Engines) *explain.Reviewer {
	reviewer := &explain.Reviewer{Engines: engines}
	if others, narrowed := ofAnySender(f); narrowed {
		others.Since = time.Time{} // one that began earlier can be held up too
		reviewer.Bystander = others.Admits
	}
	return reviewer
}

func explainWith(ctx context.Context, s *store.Store, f store.Filter, reviewer *explain.Reviewer) (Explanation, error) {
	e := Explanation{Since: f.Since.UTC(), Causes: map[meter.CacheCause]int{}}
	reviewer.OneConversation = f.Equal["conversation"] != ""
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
	e.Review = reviewerOf(f, engines).ReviewOf(records, func(r *meter.Record) bool { return e.admit(f, r) })
	e.Changes = changesIn(f, engines)
	return e
}

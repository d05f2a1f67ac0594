package recorded

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// ByTimeLost is the order that only a [Selection] can give.
const ByTimeLost = "lost"

// LostByID has what requests lost time to, most first. A request that was judged and lost none has an empty list.
type LostByID map[string][]explain.Lost

// A Selection narrows or sorts a list by what only an explanation of its window can tell.
type Selection struct {
	// Cause may also be the kind "cache" or "failure".
	Cause, Finding string
	byTimeLost     bool
	ascending      bool
}

// ParseListing reads how a list is sorted and selected. All may be empty.
func ParseListing(sort, direction, cause, finding string) (Listing, error) {
	l := Listing{Selection: Selection{cause, strings.ToLower(finding), sort == ByTimeLost, direction == "asc"}}
	if known := CauseNames(); cause != "" && !slices.Contains(known, cause) {
		return l, input.Mistakef("cause: %q is not one of %s", cause, strings.Join(known, ", "))
	}
	if l.byTimeLost {
		sort = ""
	} else if sort != "" && !slices.Contains(SortFields(), sort) {
		return l, input.Mistakef("sort: %q is not one of %s", sort, strings.Join(SortFields(), ", "))
	}
	var err error
	l.Order, err = store.ParseOrder(sort, direction)
	return l, input.Mistake(err)
}

// SortFields names all that a listing can be sorted by.
func SortFields() []string { return append([]string{ByTimeLost}, store.SortFields()...) }

// CauseNames are what a selection takes.
func CauseNames() []string {
	names := []string{explain.Cache, explain.Failure}
	for _, cause := range explain.Causes() {
		names = append(names, cause.Name)
	}
	return names
}

// Selects reports whether the listing needs [Listing.Select].
func (s Selection) Selects() bool { return s.Cause != "" || s.Finding != "" || s.byTimeLost }

func (s Selection) leavesOut(l explain.Lost) bool {
	return (s.Finding != "" && l.Finding != s.Finding) || (s.Cause != "" && l.Cause != s.Cause && l.Kind != s.Cause)
}

// Selected is the requests of a window that lost time as was asked.
type Selected struct {
	// Since is the start of the window, which is a day long unless the filter says otherwise.
	Since time.Time `json:"since"`
	// Requests counts them all, though only the [store.MostIDs] that lost most can be listed.
	Requests int     `json:"requests"`
	LostMS   float64 `json:"lost_ms"`
	// Lost has only the losses that were asked for.
	Lost LostByID `json:"-"`
	// Findings are the window's.
	Findings []explain.Finding `json:"-"`

	// ids are by the time lost.
	ids []string
}

// Select explains the listing's window, and narrows the listing to the requests that it selects.
// With a filter on a sender, those include the others' requests that it held up.
func (l *Listing) Select(ctx context.Context, s *store.Store) (*Selected, error) {
	l.Filter = withinADay(l.Filter)
	found := &Selected{Since: l.Filter.Since.UTC(), Lost: LostByID{}, ids: []string{}}
	reviewer := reviewerOf(l.Filter, enginesOf(ctx, s, l.Filter))
	if l.Cause == "" && l.Finding == "" {
		reviewer.Bystander = nil
	}
	reviewer.Judged = func(r *meter.Record, lost []explain.Lost) {
		found.add(r.ID, slices.DeleteFunc(lost, l.leavesOut))
	}
	e, err := explainWith(ctx, s, l.Filter, reviewer)
	found.keepWorst()
	if l.ascending {
		slices.Reverse(found.ids)
	}
	l.Filter, _ = ofAnySender(l.Filter)
	l.Filter.Since = l.Filter.Since.Add(-lookBack)
	l.Filter.IDs, found.Findings = found.ids, e.Findings
	return found, err
}

func (s *Selected) add(id string, lost []explain.Lost) {
	if len(lost) == 0 {
		return
	}
	s.Requests, s.LostMS = s.Requests+1, s.LostMS+TotalMS(lost)
	s.Lost[id], s.ids = lost, append(s.ids, id)
	if len(s.ids) == 2*store.MostIDs {
		s.keepWorst()
	}
}

func (s *Selected) keepWorst() {
	slices.SortFunc(s.ids, func(a, b string) int {
		return cmp.Or(cmp.Compare(TotalMS(s.Lost[b]), TotalMS(s.Lost[a])), cmp.Compare(a, b))
	})
	kept := min(len(s.ids), store.MostIDs)
	for _, id := range s.ids[kept:] {
		delete(s.Lost, id)
	}
	s.ids = s.ids[:kept]
}

// TotalMS adds up what a request lost.
func TotalMS(lost []explain.Lost) (ms float64) {
	for _, l := range lost {
		ms += l.LostMS
	}
	return ms
}

// Page gives up to limit records from a cursor on.
func (l Listing) Page(ctx context.Context, s *store.Store, limit int, cursor string) (store.Page, error) {
	if !l.byTimeLost {
		return s.ListIn(ctx, l.Order, l.Filter, limit, cursor)
	}
	from, err := strconv.Atoi(cmp.Or(cursor, "0"))
	if err != nil || from < 0 {
		return store.Page{}, input.Mistakef("cursor: %q is not the next value of an earlier page", cursor)
	}
	rest := l.Filter.IDs[min(from, len(l.Filter.IDs)):]
	ids := rest[:min(limit, len(rest))]
	l.Filter.IDs = ids
	page, err := s.List(ctx, l.Filter, limit, "")
	slices.SortFunc(page.Requests, func(a, b meter.Record) int {
		return slices.Index(ids, a.ID) - slices.Index(ids, b.ID)
	})
	if len(ids) < len(rest) {
		page.Next = new(strconv.Itoa(from + limit))
	}
	return page, err
}

// LostBy judges some records, each among what ran beside it. Those of a time that is too busy
// to be read quickly are left out.
func LostBy(ctx context.Context, s *store.Store, records []meter.Record) (LostByID, error) {
	const together, mostRead = 10 * time.Minute, 10 * mostExplained
	lost, read := LostByID{}, 0
	records = slices.SortedFunc(slices.Values(records), func(a, b meter.Record) int {
		return a.StartedAt.Compare(b.StartedAt)
	})
	for len(records) > 0 && read < mostRead {
		during, ids := store.Filter{Since: records[0].StartedAt}, map[string]bool{}
		for ; len(records) > 0 && records[0].StartedAt.Sub(during.Since) < together; records = records[1:] {
			ids[records[0].ID] = true
			if end := endOf(&records[0]); end.After(during.Until) {
				during.Until = end
			}
		}
		around, _, err := newest(ctx, s, evidence(during), 2*mostExplained)
		if err != nil {
			return nil, err
		}
		read += len(around)
		reviewer := explain.Reviewer{
			Engines: enginesOf(ctx, s, during),
			Judged:  func(r *meter.Record, own []explain.Lost) { lost[r.ID] = append([]explain.Lost{}, own...) },
		}
		reviewer.ReviewOf(around, func(r *meter.Record) bool { return ids[r.ID] })
	}
	return lost, nil
}

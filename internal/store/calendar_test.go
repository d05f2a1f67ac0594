package store_test

import (
	"fmt"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func TestEachHourAndDayIsOnOnePageWithItsOwnRecords(t *testing.T) {
	// Clocks go back in Berlin on the second day, and in one week nothing happens.
	begin := time.Date(2026, 10, 24, 5, 0, 0, 0, time.UTC)
	records := traffic(seeded(), 500)
	for i := range records {
		records[i].ID, records[i].StartedAt = fmt.Sprint("r", i), begin.Add(time.Duration(i)*7*time.Minute+time.Duration(i/400)*7*24*time.Hour)
	}
	s := open(t, t.TempDir(), records...)
	for _, zone := range []*time.Location{must(time.LoadLocation("Europe/Berlin")), must(time.LoadLocation("Asia/Kolkata"))} {
		for by, layout := range map[string]string{"hour": "2006-01-02T15:00Z07:00", "day": time.DateOnly} {
			keyOf := func(r *meter.Record) string { return r.StartedAt.In(zone).Format(layout) }
			q := query{store.Filter{Since: begin.Add(100 * time.Minute)}, by}
			var want []string
			for _, r := range slices.Backward(records) {
				if q.filter.Admits(&r) {
					want = append(want, keyOf(&r))
				}
			}
			want = slices.Compact(want)
			for _, exactLimit := range []int{0, len(records)} {
				var got []string
				grouping := store.Grouping{By: by, Zone: zone, Limit: map[string]int{"hour": 30, "day": 2}[by]}
				for more := true; more; {
					page, counted := must(store.SummarizeInWithLimit(s, t.Context(), q.filter, grouping, exactLimit)), 0
					for _, g := range page.Groups {
						if counted += g.Requests; !g.Rest {
							got = append(got, *g.Key)
							checkAgreement(t, q, g.Summary, summaryOf(records, func(r *meter.Record) bool { return q.filter.Admits(r) && keyOf(r) == *g.Key }))
						}
					}
					if counted != page.Requests || len(page.Groups) > grouping.Limit+1 {
						t.Fatalf("%s by %s: %d groups hold %d of %d", zone, by, len(page.Groups), counted, page.Requests)
					}
					if more = page.Next != nil; more {
						grouping.Cursor = *page.Next
					}
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s by %s:\n got %v\nwant %v", zone, by, got, want)
				}
			}
		}
	}
}

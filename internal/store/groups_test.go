package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// crowd is traffic with a few busy names among very many, which come in no order.
func crowd(n int) []meter.Record {
	random := seeded()
	records := traffic(random, n)
	name := func(kind string) *string {
		return new([]string{
			fmt.Sprint(kind, random.IntN(3)), fmt.Sprint(kind, random.IntN(n)), fmt.Sprint(kind, random.IntN(n)),
			fmt.Sprint(kind, random.IntN(n)), store.Other,
		}[random.IntN(5)])
	}
	for i := range records {
		r := &records[i]
		r.ID, r.Model, r.Client, r.ConversationID = fmt.Sprint("r", i), name("model"), name("client"), name("talk")
	}
	return records
}

func summaryOf(records []meter.Record, admits func(*meter.Record) bool) meter.Summary {
	var tally meter.Tally
	for i := range records {
		if admits(&records[i]) {
			tally.Add(&records[i])
		}
	}
	return tally.Summary()
}

func TestEachPageOfGroupsHasItsOwnAndTheRest(t *testing.T) {
	records := crowd(900)
	s := open(t, t.TempDir())
	for batch := range slices.Chunk(records, 200) {
		insert(t, s, batch...)
	}
	for _, exactLimit := range []int{0, len(records)} {
		for _, q := range []query{
			{store.Filter{}, "conversation"}, {everything, "client"}, {where("client", "client1"), "model"},
			{store.Filter{Since: noon.Add(61 * time.Second)}, "model"}, {where("model", store.Other), "client"},
		} {
			keyOf := func(r *meter.Record) string {
				return *map[string]*string{"conversation": r.ConversationID, "client": r.Client, "model": r.Model}[q.by]
			}
			grouping, seen, largest := store.Grouping{By: q.by, Limit: 150}, map[string]bool{}, len(records)
			for more := true; more; {
				page := must(store.SummarizeInWithLimit(s, t.Context(), q.filter, grouping, exactLimit))
				checkAgreement(t, q, page.Summary, summaryOf(records, q.filter.Admits))
				shown, counted := map[string]bool{}, 0
				for _, g := range page.Groups {
					counted += g.Requests
					if g.Rest {
						checkAgreement(t, q, g.Summary, summaryOf(records, func(r *meter.Record) bool { return q.filter.Admits(r) && !shown[keyOf(r)] }))
						continue
					}
					if seen[*g.Key] || g.Requests > largest || len(shown) == grouping.Limit {
						t.Fatalf("%+v: %s comes twice, out of order or past the limit", q, *g.Key)
					}
					seen[*g.Key], shown[*g.Key], largest = true, true, g.Requests
					checkAgreement(t, q, g.Summary, summaryOf(records, func(r *meter.Record) bool { return q.filter.Admits(r) && keyOf(r) == *g.Key }))
				}
				if more = page.Next != nil; more {
					grouping.Cursor = *page.Next
				}
				if counted != page.Requests {
					t.Errorf("%+v: the groups hold %d of %d", q, counted, page.Requests)
				}
			}
			if unseen := summaryOf(records, func(r *meter.Record) bool { return q.filter.Admits(r) && !seen[keyOf(r)] }); unseen.Requests > 0 {
				t.Errorf("%+v: %d requests are on no page", q, unseen.Requests)
			}
		}
	}
}

func TestNewRecordsMoveNoGroupBetweenPages(t *testing.T) {
	talking := func(id, conversation string, n int) []meter.Record {
		r := record(id, noon)
		r.ConversationID = &conversation
		return series(r, n, time.Second)
	}
	s := open(t, t.TempDir(), slices.Concat(talking("a", "first", 3), talking("b", "second", 2))...)
	page := must(s.SummarizeIn(t.Context(), store.Filter{}, store.Grouping{By: "conversation", Limit: 1}))
	insert(t, s, talking("c", "second", 5)...)
	page = must(s.SummarizeIn(t.Context(), store.Filter{}, store.Grouping{By: "conversation", Limit: 1, Cursor: *page.Next}))
	if got := page.Groups[0]; *got.Key != "second" || got.Requests != 7 || page.Next != nil {
		t.Errorf("the second page begins with %d of %s", got.Requests, *got.Key)
	}
}

func TestRollupsAreBoundedAndEveryNameStillHasItsFigures(t *testing.T) {
	dir, records := t.TempDir(), series(record("r", noon), 5000, time.Millisecond)
	for i := range records {
		records[i].Model, records[i].Client = new(fmt.Sprint("model", i)), new(fmt.Sprint("client", i))
	}
	late := record("late", noon.Add(10*time.Second))
	late.Model, late.E2EMS = new("served"), 777
	s := open(t, dir, append(records, series(late, 20, time.Second)...)...)

	var rollups int
	check(t, otherProgram(t, dir).QueryRow("SELECT count(*) FROM rollups").Scan(&rollups))
	if rollups != 2*65 {
		t.Errorf("there are %d rollups", rollups)
	}
	if got := must(s.SummarizeRollups(t.Context(), where("model", "served"), "")); got.Requests != 20 || *got.Figures["e2e_ms"].Mean != 777 {
		t.Errorf("a name that came late has %d requests", got.Requests)
	}
	if got := must(s.Get(t.Context(), "r04999")); *got.Model != "model4999" {
		t.Errorf("the record has the model %s", *got.Model)
	}
	overview := must(store.SeriesWithLimit(s, t.Context(), store.Filter{}, []string{"e2e_ms"}, noon.Add(time.Minute), 0))
	models := overview.Groups["model"]
	if first, rest := models[0], models[len(models)-1]; len(models) != store.DefaultGroups+1 || *first.Key != "served" || !rest.Rest || rest.Requests != 5000-99 {
		t.Errorf("%d groups, from %s to one of %d requests", len(models), *first.Key, rest.Requests)
	}
}

func TestAQueryEndsWhenItsCallerHasLeft(t *testing.T) {
	s := open(t, t.TempDir(), crowd(2500)...)
	ctx, leave := context.WithCancel(t.Context())
	taken := 0
	err := s.EachGroup(ctx, store.Filter{}, store.Grouping{By: "conversation"}, func(store.Group) error {
		taken++
		leave()
		return nil
	})
	if !errors.Is(err, context.Canceled) || taken != store.MostGroups {
		t.Errorf("took %d groups, and ended with %v", taken, err)
	}
}

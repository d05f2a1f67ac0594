package store_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// sortable gives records whose every sort field rises from a to d, with b and c equal, and two that lack what they may.
func sortable() (records []meter.Record) {
	for i, id := range strings.Fields("d x b a y c") {
		r := record(id, noon.Add(time.Duration(i)*time.Second))
		if rank, known := map[string]int{"a": 0, "b": 2, "c": 2, "d": 3}[id]; known {
			value := float64(rank) / 1000
			r.TimeToFirstOutputMS, r.TTFTMS, r.DecodeTokS, r.PrefixCacheHit = &value, &value, &value, &value
			r.PromptTokens, r.OutputTokens = &rank, &rank
		}
		r.E2EMS = float64(10 - i)
		records = append(records, r)
	}
	return records
}

func checkSorts(t *testing.T, s *store.Store) {
	t.Helper()
	for _, field := range store.SortFields() {
		want := map[string]string{"desc": "d c b a y x", "asc": "a b c d x y"}
		switch field {
		case "started_at":
			want = map[string]string{"desc": "c y a b x d", "asc": "d x b a y c"}
		case "itl":
			want = map[string]string{"desc": "a b c d x y", "asc": "d c b a y x"}
		case "e2e", "e2e_ms":
			want = map[string]string{"desc": "d x b a y c", "asc": "c y a b x d"}
		}
		for direction, want := range want {
			for limit := 1; limit <= 6; limit++ {
				var listed []meter.Record
				for cursor := new(""); cursor != nil; {
					page := must(s.ListIn(t.Context(), must(store.ParseOrder(field, direction)), store.Filter{}, limit, *cursor))
					listed, cursor = slices.Concat(listed, page.Requests), page.Next
				}
				if got := ids(listed); got != want {
					t.Errorf("%s %s in pages of %d: got %s, want %s", field, direction, limit, got, want)
				}
			}
		}
	}
}

func TestPagesFollowAnyOrderWithTheUnknownLast(t *testing.T) {
	checkSorts(t, open(t, t.TempDir(), sortable()...))
}

func TestAMistakenOrderNamesTheChoices(t *testing.T) {
	_, err := store.ParseOrder("record; DROP TABLE records", "")
	checkInputError(t, err, "is not one of cache_hit, decode, e2e, first_output, first_visible, itl, started_at, ")
	_, err = store.ParseOrder("e2e_ms", "up")
	checkInputError(t, err, "asc or desc")
}

package store_test

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// FuzzQuery requires that a query is called a mistake, or else lists just what its filter admits, from its cursor on.
func FuzzQuery(f *testing.F) {
	records := append(series(record("r", noon), 6, time.Hour), replayed("x", noon, "a"))
	records[1].Model, records[2].PromptTokens, records[3].Client = new("a'%_\x00"), new(5), new("curl")
	s := open(f, f.TempDir(), records...)
	f.Add("model=a'%25_%00&source=all")
	f.Add("since=2026-03-01T13:00&until=1h&sort=prompt_tokens&order=asc")
	f.Add("run=a&api=chat&outcome=ok")
	f.Add("cursor=" + *must(s.List(f.Context(), store.Filter{}, 2, "")).Next)
	f.Fuzz(func(t *testing.T, text string) {
		q, _ := url.ParseQuery(text) // it keeps what it could read
		filter, err := store.ParseFilter(q.Get, noon.Add(6*time.Hour))
		order, orderErr := store.ParseOrder(q.Get("sort"), q.Get("order"))
		var page store.Page
		if err = errors.Join(err, orderErr); err == nil {
			page, err = s.ListIn(t.Context(), order, filter, 100, q.Get("cursor"))
		}
		if err != nil {
			checkInputError(t, err, "")
			return
		}
		whole := must(s.ListIn(t.Context(), order, filter, 100, "")).Requests
		admitted := slices.DeleteFunc(slices.Clone(records), func(r meter.Record) bool { return !filter.Admits(&r) })
		if !strings.HasSuffix(ids(whole), ids(page.Requests)) ||
			!slices.Equal(slices.Sorted(strings.FieldsSeq(ids(whole))), strings.Fields(ids(admitted))) {
			t.Fatalf("it lists %q of %q, and the filter admits %q", ids(page.Requests), ids(whole), ids(admitted))
		}
	})
}

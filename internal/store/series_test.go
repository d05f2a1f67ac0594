package store_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

// Every part of a series must be what a summary of that part gives, whether both read records or rollups.
func TestASeriesAgreesWithSummaries(t *testing.T) {
	random, now := seeded(), noon.Add(17*time.Second)
	var records []meter.Record
	for i := range 400 {
		r := testrecord.Streamed(random, fmt.Sprint("r", i), now.Add(-time.Duration(math.Exp(random.Float64()*13))*time.Second))
		if r.Client = new(fmt.Sprint("client", i%3)); i%9 == 0 {
			r.Outcome, r.Model = meter.OutcomeTruncated, nil
		}
		records = append(records, r)
	}
	s, figures := open(t, t.TempDir(), records...), []string{"ttft_ms", "prefix_cache_hit"}
	for _, limit := range []int{0, len(records)} {
		for _, window := range []time.Duration{5 * time.Minute, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour} {
			series := must(store.SeriesWithLimit(s, t.Context(), store.Filter{Since: now.Add(-window)}, figures, now, limit))
			same := func(what string, got meter.Summary, f store.Filter) {
				t.Helper()
				want := must(store.SummarizeWithLimit(s, t.Context(), f, "", limit)).Summary
				maps.DeleteFunc(want.Figures, func(name string, _ meter.Figure) bool { return name != figures[0] && name != figures[1] })
				if got, want := rounded(got), rounded(want); got != want {
					t.Errorf("%s of %s with limit %d:\ngot  %s\nwant %s", what, window, limit, got, want)
				}
			}
			step, counted := time.Duration(series.StepMS)*time.Millisecond, 0
			if n := len(series.Periods); n < 5 || n > 130 || series.Since.After(now.Add(-window)) || series.Total.Requests < 100 ||
				!series.Periods[n-1].StartedAt.Equal(now.Truncate(step)) {
				t.Fatalf("%s: %d periods of %s from %s, with %d requests", window, n, step, series.Since, series.Total.Requests)
			}
			same("the total", series.Total, store.Filter{Since: series.Since})
			for _, p := range series.Periods {
				counted += p.Requests
				same(p.StartedAt.String(), p.Summary, store.Filter{Since: p.StartedAt, Until: p.StartedAt.Add(step)})
			}
			for _, g := range series.Groups["client"] {
				same(*g.Key, g.Summary, store.Filter{Since: series.Since, Equal: map[string]string{"client": *g.Key}})
			}
			if models := series.Groups["model"]; counted != series.Total.Requests || len(series.Groups["client"]) != 3 || len(models) != 2 || models[1].Key != nil {
				t.Errorf("%s: periods hold %d of %d requests, in groups %+v", window, counted, series.Total.Requests, series.Groups)
			}
		}
	}
}

func TestASeriesCountsEachKeptRecordOnceWhereverItsWindowEnds(t *testing.T) {
	random := seeded()
	ago := func() time.Time {
		return noon.Add(-time.Duration(math.Exp(3+random.Float64()*10) * 1e9)).Truncate(time.Microsecond)
	}
	var records []meter.Record
	for i := range 300 {
		r := record(fmt.Sprint("r", i), ago().Truncate([]time.Duration{1, time.Minute, time.Hour}[i%3]))
		r.Client, r.ConversationID = new(fmt.Sprint(i%2)), new(fmt.Sprint(i%5))
		records = append(records, r)
	}
	const age = 9*time.Hour + 17*time.Minute + 3*time.Second
	s := open(t, t.TempDir(), records...)
	if err := s.Prune(t.Context(), store.Retention{Age: age}, noon); err != nil {
		t.Fatal(err)
	}
	records = slices.DeleteFunc(records, func(r meter.Record) bool { return r.StartedAt.Before(noon.Add(-age)) })
	for i := range 120 {
		ends := []time.Time{ago(), records[i].StartedAt}
		slices.SortFunc(ends, time.Time.Compare)
		f := store.Filter{Since: ends[0], Until: ends[1], Equal: []map[string]string{nil, {"client": "1"}, {"conversation": "2"}, {"source": "all"}}[i%4]}
		series := must(store.SeriesWithLimit(s, t.Context(), f, []string{"e2e_ms"}, noon, 0))
		f.Since = series.Since
		got, want := map[int64]int{}, map[int64]int{}
		for _, p := range series.Periods {
			if p.Requests > 0 {
				got[p.StartedAt.UnixMilli()] = p.Requests
			}
		}
		for j := range records {
			if r := &records[j]; f.Admits(r) {
				want[r.StartedAt.Truncate(time.Duration(series.StepMS)*time.Millisecond).UnixMilli()]++
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("%+v:\ngot  %v\nwant %v", f, got, want)
		}
	}
}

var fraction = regexp.MustCompile(`\d+\.\d+`)

// rounded leaves out the last digits of sums, which depend on their order.
func rounded(s meter.Summary) string {
	return fraction.ReplaceAllStringFunc(string(must(json.Marshal(s))), func(number string) string {
		return fmt.Sprintf("%.9g", must(strconv.ParseFloat(number, 64)))
	})
}

func TestASeriesTakesARecordFromAClockThatIsAhead(t *testing.T) {
	s := open(t, t.TempDir(), record("ahead", noon.Add(time.Hour)))
	series := must(s.Series(t.Context(), store.Filter{}, []string{"e2e_ms"}, noon))
	if last := series.Periods[len(series.Periods)-1]; last.Requests != 1 || !series.Since.Equal(noon.Add(-time.Hour)) {
		t.Errorf("got %+v since %s", last, series.Since)
	}
	for _, f := range []store.Filter{{Since: noon.Add(time.Second)}, {Until: noon.AddDate(5000, 0, 0), Since: noon}} {
		_, err := s.Series(t.Context(), f, nil, noon)
		checkInputError(t, err, "before the window's end")
	}
}

package store_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/testrecord"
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

package store_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

func TestSummaryGroups(t *testing.T) {
	records := series(record("r", noon), 7, time.Minute)
	for i, model := range []*string{new("qwen"), new("qwen"), new("qwen"), nil, nil, new("phi"), new("llama")} {
		records[i].Model, records[i].E2EMS = model, float64(100*(i+1))
	}
	records[2].Outcome = meter.OutcomeTruncated
	s := open(t, t.TempDir(), records...)

	summary := must(s.Summarize(t.Context(), store.Filter{Since: noon.In(time.FixedZone("", 3600))}, "model"))
	describe := func(name string, s meter.Summary) string {
		return fmt.Sprintf("%s: %d, mean %v, p50 %v", name, s.Requests, *s.Figures["e2e_ms"].Mean, *s.Figures["e2e_ms"].P50)
	}
	var got []string
	for _, group := range summary.Groups {
		name := "none"
		if group.Key != nil {
			name = *group.Key
		}
		got = append(got, describe(name, group.Summary))
	}
	want := []string{"qwen: 3, mean 150, p50 100", "none: 2, mean 450, p50 400", "llama: 1, mean 700, p50 700", "phi: 1, mean 600, p50 600"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if summary.Requests != 7 || *summary.Figures["e2e_ms"].P50 != 400 || summary.PercentileError != 0 ||
		*summary.By != "model" || summary.Since.Format(time.RFC3339) != "2026-03-01T12:00:00Z" || summary.Until != nil {
		t.Errorf("got %+v", summary)
	}
	_, err := s.Summarize(t.Context(), store.Filter{}, "record FROM records --")
	checkInputError(t, err, "not one of model, upstream")
}

func TestRollupsAnswerOnlyWhatTheyCover(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, record("live", noon), replayed("run", noon, "first"))
	must(otherProgram(t, dir).Exec("UPDATE records SET record = ''")) // so that only rollups can count one
	for _, c := range []struct {
		filter       store.Filter
		by           string
		needsRecords bool
	}{
		{store.Filter{}, "", false},
		{where("source", "live"), "outcome", false},
		{where("upstream", "gpu"), "client", false},
		{store.Filter{}, "conversation", false},
		{everything, "source", false},
		{where("conversation", ""), "", true},
		{where("run", "first"), "", true},
	} {
		got := must(s.SummarizeRollups(t.Context(), c.filter, c.by))
		if counted := got.Requests > 0; counted == c.needsRecords || got.Requests+got.DamagedRecords == 0 {
			t.Errorf("%+v: %d requests and %d damaged", c, got.Requests, got.DamagedRecords)
		}
	}
}

func TestSummaryIsExactUpToItsLimit(t *testing.T) {
	s := open(t, t.TempDir(), series(record("r", noon), 5, time.Minute)...)
	for limit, wantError := range map[int]float64{5: 0, 4: 0.01} {
		got := must(store.SummarizeWithLimit(s, t.Context(), store.Filter{}, "", limit))
		if got.Requests != 5 || got.PercentileError != wantError {
			t.Errorf("limit %d: %d requests with error %v, want 5 with %v", limit, got.Requests, got.PercentileError, wantError)
		}
	}
}

// moment is within three hours of noon: often on an hour or a minute, or just beside it.
func moment(intN func(int) int) time.Time {
	minutes := []time.Duration{0, 0, 1, 2, 30, 59}
	within := []time.Duration{0, 0, -time.Microsecond, time.Microsecond, 20 * time.Second, 40 * time.Second}
	return noon.Add(time.Duration(intN(3))*time.Hour + minutes[intN(len(minutes))]*time.Minute + within[intN(len(within))])
}

// traffic is varied, out of order, and holds some duplicates and replays.
func traffic(random *rand.Rand, n int) []meter.Record {
	var records []meter.Record
	for range n {
		r := record(fmt.Sprint(random.IntN(10*n)), moment(random.IntN))
		r.Model = []*string{nil, new("qwen")}[random.IntN(2)]
		r.E2EMS, r.PromptTokens = math.Pow(10, 5*random.Float64()), new(1+random.IntN(1000))
		r.CachedTokens = new(max(0, *r.PromptTokens-random.IntN(500)))
		r.PrefixCacheHit = new(float64(*r.CachedTokens) / float64(*r.PromptTokens))
		switch random.IntN(20) {
		case 0:
			r.Outcome, r.ErrorClass = meter.OutcomeHTTPError, new(meter.ClassAuth)
		case 1:
			r.Source = meter.SourceReplay
		case 2:
			r = testrecord.Streamed(random, r.ID, r.StartedAt)
		case 3:
			r.Warnings = []meter.Warning{{Code: "slow_reader"}}
		}
		records = append(records, r)
	}
	return records
}

func TestRollupsAgreeWithRecords(t *testing.T) {
	for name, c := range map[string]struct{ removeBefore, late time.Duration }{
		"everything kept":               {},
		"after retention":               {removeBefore: 61*time.Minute + 30*time.Second},
		"late arrivals after retention": {removeBefore: 61*time.Minute + 30*time.Second, late: 59 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, t.TempDir())
			for batch := range slices.Chunk(traffic(seeded(), 250), 90) {
				insert(t, s, batch...)
			}
			if c.removeBefore > 0 {
				check(t, s.Prune(t.Context(), store.Retention{Age: time.Hour}, noon.Add(c.removeBefore+time.Hour)))
			}
			if c.late > 0 {
				insert(t, s, series(record("slow", noon.Add(c.late)), 3, time.Minute)...)
			}
			// Example draws from a seed, so every run checks the same queries.
			sketched := 0
			for seed := range 40 {
				q := queries.Example(seed)
				got, want := must(s.SummarizeRollups(t.Context(), q.filter, q.by)), must(s.Summarize(t.Context(), q.filter, q.by))
				if len(got.Groups) != len(want.Groups) || want.PercentileError != 0 {
					t.Fatalf("%+v: %d groups, want %d exact ones", q, len(got.Groups), len(want.Groups))
				}
				checkAgreement(t, q, got.Summary, want.Summary)
				for i := range want.Groups {
					checkAgreement(t, q, got.Groups[i].Summary, want.Groups[i].Summary)
				}
				if got.PercentileError > 0 {
					sketched++
				}
			}
			if sketched < 10 {
				t.Errorf("only %d queries used rollups", sketched)
			}
		})
	}
}

type query struct {
	filter store.Filter
	by     string
}

var queries = rapid.Custom(func(t *rapid.T) query {
	intN := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") }
	f := []store.Filter{{}, where("model", "qwen"), where("outcome", "ok")}[intN(3)]
	bounds := []time.Time{moment(intN), moment(intN)}
	slices.SortFunc(bounds, time.Time.Compare)
	f.Since, f.Until = []time.Time{bounds[0], {}}[intN(2)], []time.Time{bounds[1], {}}[intN(2)]
	return query{f, []string{"", "model", "outcome"}[intN(3)]}
})

func checkAgreement(t *testing.T, q query, got, want meter.Summary) {
	t.Helper()
	if got.Requests != want.Requests || !maps.Equal(got.Outcomes, want.Outcomes) ||
		!maps.Equal(got.ErrorClasses, want.ErrorClasses) || !slices.Equal(got.Warnings, want.Warnings) {
		t.Fatalf("%+v: rollups count %v %v %v, records %v %v %v", q,
			got.Outcomes, got.ErrorClasses, got.Warnings, want.Outcomes, want.ErrorClasses, want.Warnings)
	}
	near := func(name string, got, want *float64, stated float64) {
		t.Helper()
		const floatingPoint = 1e-9
		if (got == nil) != (want == nil) {
			t.Errorf("%+v: %s is known in only one summary", q, name)
		} else if got != nil && math.Abs(*got-*want) > (stated+floatingPoint)**want {
			t.Errorf("%+v: %s is %v, want %v within %v", q, name, *got, *want, stated)
		}
	}
	near("weighted hit", got.PrefixCacheHitWeighted, want.PrefixCacheHitWeighted, 0)
	near("reasoning share", got.ReasoningShare, want.ReasoningShare, 0)
	for name, exact := range want.Figures {
		figure := got.Figures[name]
		if figure.N != exact.N {
			t.Errorf("%+v: %s has %d samples, want %d", q, name, figure.N, exact.N)
		}
		near(name+" mean", figure.Mean, exact.Mean, 0)
		near(name+" p50", figure.P50, exact.P50, got.PercentileError)
		near(name+" p95", figure.P95, exact.P95, got.PercentileError)
		near(name+" p99", figure.P99, exact.P99, got.PercentileError)
	}
}

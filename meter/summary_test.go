package meter_test

import (
	"flag"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/streamgauge/streamgauge/meter"
)

// TestMain seeds the property tests. Pass -rapid.seed=0 for a random seed.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func tally(records ...meter.Record) *meter.Tally {
	var t meter.Tally
	for i := range records {
		t.Add(&records[i])
	}
	return &t
}

// rolledUp merges the encoded form of each tally.
func rolledUp(t rapid.TB, parts ...*meter.Tally) *meter.Tally {
	var merged meter.Tally
	for _, part := range parts {
		if err := merged.Merge(must(part.Encode())); err != nil {
			t.Fatal(err)
		}
	}
	return &merged
}

func lasting(e2e ...float64) (records []meter.Record) {
	for _, value := range e2e {
		records = append(records, meter.Record{Outcome: meter.OutcomeOK, E2EMS: value})
	}
	return records
}

// checkFigure compares a figure with the nearest ranks of its samples.
func checkFigure(t rapid.TB, got meter.Figure, samples []float64, tolerance float64) {
	t.Helper()
	sorted, sum := slices.Sorted(slices.Values(samples)), 0.0
	for _, sample := range samples {
		sum += sample
	}
	if got.N != len(samples) || math.Abs(*got.Mean*float64(got.N)-sum) > 1e-9*sum {
		t.Fatalf("n = %d and mean = %v, want %d samples that add up to %v", got.N, *got.Mean, len(samples), sum)
	}
	for _, p := range []struct {
		got            *float64
		percent, least int
	}{{got.P50, 50, 1}, {got.P95, 95, 20}, {got.P99, 99, 100}} {
		want := sorted[int(math.Ceil(float64(p.percent*got.N)/100))-1]
		if (p.got == nil) != (got.N < p.least) {
			t.Fatalf("p%d = %v with %d samples", p.percent, p.got, got.N)
		} else if p.got != nil && math.Abs(*p.got-want) > tolerance*want {
			t.Fatalf("p%d = %v, want %v within %v", p.percent, *p.got, want, tolerance)
		}
	}
}

func TestPercentilesAreNearestRankAndThinTailsWithheld(t *testing.T) {
	for n, want := range map[int]string{
		0:   "n=0 mean=null p50=null p95=null p99=null",
		1:   "n=1 mean=1 p50=1 p95=null p99=null",
		4:   "n=4 mean=2.5 p50=2 p95=null",
		19:  "p50=10 p95=null",
		20:  "p50=10 p95=19 p99=null",
		21:  "p50=11 p95=20",
		99:  "p95=95 p99=null",
		100: "p50=50 p95=95 p99=99",
		101: "p50=51 p95=96 p99=100",
	} {
		var values []float64
		for v := n; v > 0; v-- {
			values = append(values, float64(v))
		}
		expect(t, tally(lasting(values...)...).Summary().Figures["e2e_ms"], want)
	}
}

func TestEmptySummaryHasNoRatios(t *testing.T) {
	expect(t, tally().Summary(), "requests=0 outcomes={} error_classes={} prefix_cache_hit_mean=null "+
		"prefix_cache_hit_weighted=null reasoning_share=null percentile_error=0 warnings=none")
}

func TestFailuresNullsAndEstimatesStayOutOfFigures(t *testing.T) {
	summary := tally(
		chat(say("a"), say("b"), usage(9, 6, 0), done).measure(),
		chat(think("a"), done).measure(),
		chat(think("a"), done).measure(),
		chat(say("a"), say("b"), usage(9, 99, 9), data(`{"error":"x"}`), done).measure(),
		chat(say("a")).endedBy(meter.ClassClientLeft).measure(),
		chat(say("a"), data("?")).measure(),
	).Summary()
	expect(t, summary, `requests=6 outcomes={"client_abort":1,"ok":3,"stream_error":1,"truncated":1} `+
		`error_classes={"client_left":1,"no_terminal_event":1,"server_error":1} `+
		"figures.e2e_ms.n=3 figures.e2e_ms.p50=2 figures.ttft_ms.n=1 figures.ttft_ms.mean=1 figures.chunk_gap_ms.n=1 "+
		"figures.output_tokens.n=1 figures.output_tokens.mean=6 figures.tool_ms.mean=null prefix_cache_hit_weighted=0 "+
		"warnings=usage_missing,event_unreadable warnings.0.requests=2")
}

func TestCacheHitIsGivenBothWaysWithoutUnknowns(t *testing.T) {
	expect(t, tally(
		chat(usage(900, 1, 900), done).measure(),
		chat(usage(100, 1, 0), done).measure(),
		chat(trailer(`"usage":{"prompt_tokens":5000}`), done).measure(),
	).Summary(), "prefix_cache_hit_mean=0.5 prefix_cache_hit_weighted=0.9 figures.prefix_cache_hit.n=2 figures.prompt_tokens.n=3")
}

func TestReasoningShareCoversStreamsWithOutput(t *testing.T) {
	expect(t, tally(
		chat(think("a"), think("b"), think("c"), say("d"), done).measure(), // 3 ms of 5
		chat(say("a"), say("b"), say("c"), say("d"), done).measure(),       // 0 ms of 5
		whole(meter.APIChat, `{"choices":[{"message":{"reasoning":"a"}}]}`).measure(),
	).Summary(), "reasoning_share=0.3")
}

func TestEveryNumericFieldHasItsFigure(t *testing.T) {
	// Each field gets a value of its own, so a figure that reads the wrong one shows.
	want := map[string]float64{}
	number := func(prefix string, record reflect.Value) {
		for field, value := range record.Fields() {
			name, n := prefix+field.Tag.Get("json"), float64(len(want)+1)
			if value.Kind() == reflect.Pointer {
				value.Set(reflect.New(field.Type.Elem()))
				value = value.Elem()
			}
			if name != "status" && (value.CanInt() || value.CanFloat()) {
				value.Set(reflect.ValueOf(n).Convert(value.Type()))
				want[name] = n
			}
		}
	}
	record := meter.Record{Outcome: meter.OutcomeOK}
	number("", reflect.ValueOf(&record).Elem())
	number("server.", reflect.ValueOf(record.Server).Elem())

	got := map[string]float64{}
	for name, figure := range tally(record).Summary().Figures {
		if figure.P50 != nil {
			got[name] = *figure.P50
		}
	}
	if len(want) == 0 || !maps.Equal(got, want) {
		t.Errorf("figures:\n got %v\nwant %v", got, want)
	}
}

func TestMergedTalliesAreWithinTheirStatedError(t *testing.T) {
	samples := rapid.SliceOfN(rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(0.001, 1e7)), 1, 150)
	rapid.Check(t, func(t *rapid.T) {
		var parts []*meter.Tally
		groups := rapid.SliceOfN(samples, 1, 12).Draw(t, "groups")
		for _, group := range groups {
			parts = append(parts, tally(lasting(group...)...))
		}
		all := slices.Concat(groups...)
		checkFigure(t, tally(lasting(all...)...).Summary().Figures["e2e_ms"], all, 0)
		minutes := rolledUp(t, parts...)
		for _, summary := range []meter.Summary{minutes.Summary(), rolledUp(t, minutes).Summary()} {
			if summary.PercentileError != 0.01 {
				t.Fatalf("stated error = %v", summary.PercentileError)
			}
			checkFigure(t, summary.Figures["e2e_ms"], all, summary.PercentileError)
		}
	})
}

func TestStatedErrorHoldsAtTheEdgesOfASketchsBins(t *testing.T) {
	for value := 100.0; value < 130; value += 0.02 {
		samples := []float64{1, value, 1000}
		summary := rolledUp(t, tally(lasting(samples...)...)).Summary()
		checkFigure(t, summary.Figures["e2e_ms"], samples, summary.PercentileError)
	}
}

func TestMergingKeepsCountsAndRatios(t *testing.T) {
	var records []meter.Record
	for _, c := range loadCaptures(t) {
		records = append(records, c.measure())
	}
	merged := tally(records[:20]...) // exact records on both sides of a merge
	if err := merged.Merge(must(rolledUp(t, tally(records[20:40]...), tally(), tally(records[40:60]...)).Encode())); err != nil {
		t.Fatal(err)
	}
	for i := range records[60:] {
		merged.Add(&records[60+i])
	}
	got, want := merged.Summary(), tally(records...).Summary()
	for name, figure := range want.Figures {
		if got.Figures[name].N != figure.N {
			t.Errorf("%s: n = %d, want %d", name, got.Figures[name].N, figure.N)
		}
	}
	expect(t, got, "prefix_cache_hit_mean="+encode(t, want.PrefixCacheHitMean))
	got.Figures, got.PercentileError, got.PrefixCacheHitMean = want.Figures, 0, want.PrefixCacheHitMean
	expectSame(t, "merged", got, want)
}

func TestChunkGapsPoolAcrossRequests(t *testing.T) {
	micros := rapid.SliceOfN(rapid.IntRange(0, 5_000_000), 1, 150)
	rapid.Check(t, func(t *rapid.T) {
		var pool meter.Tally
		var all []float64
		for _, gaps := range rapid.SliceOfN(micros, 1, 12).Draw(t, "streams") {
			m, at, before := chat().start(), time.Duration(0), len(all)
			m.Feed(at, []byte(say("a")), 0)
			for _, gap := range gaps {
				at += time.Duration(gap) * time.Microsecond
				m.Feed(at, []byte(say("a")), 0)
				all = append(all, float64(gap)/1000)
			}
			m.Feed(at, []byte(done), 0)
			record := m.Finish(meter.Ending{At: at})
			checkFigure(t, record.ChunkGapMS.Figure, all[before:], 0.02)
			pool.Add(&record)
		}
		checkFigure(t, pool.Summary().Figures["chunk_gap_ms"], all, 0.02)
		checkFigure(t, rolledUp(t, &pool).Summary().Figures["chunk_gap_ms"], all, 0.02+0.01)
	})
}

func TestMergeRejectsWhatIsNoTally(t *testing.T) {
	for _, encoded := range []string{"", "[]", `{"fields":{"e2e_ms":{"n":1,"sketch":"/w=="}}}`} {
		if err := tally().Merge([]byte(encoded)); err == nil {
			t.Errorf("Merge(%q) succeeded", encoded)
		}
	}
}

package store_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

// fill gives every field under v its own value, so a new field is covered too.
func fill(v reflect.Value, n *int) {
	*n++
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(noon.Add(123456789)))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, n)
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), n)
		}
	case v.CanInt():
		v.SetInt(int64(*n))
	case v.CanFloat():
		v.SetFloat(float64(*n) / 7)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.SetString(fmt.Sprint("text", *n))
	}
}

func TestRecordsComeBackWhole(t *testing.T) {
	var full meter.Record
	fill(reflect.ValueOf(&full).Elem(), new(0))
	zeros := record("zeros", noon)
	zeros.CachedTokens, zeros.PrefixCacheHit = new(0), new(0.0)
	records := []meter.Record{full, zeros, record("unknowns", noon), testrecord.Streamed(seeded(), "measured", noon)}

	dir := t.TempDir()
	check(t, open(t, dir, records...).Close())
	s := openReadOnly(t, dir)
	for _, want := range records {
		if got := must(s.Get(t.Context(), want.ID)); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestDuplicateIsSkipped(t *testing.T) {
	first, changed := record("a", noon), record("a", noon.Add(time.Hour))
	changed.E2EMS = 900
	s := open(t, t.TempDir(), first, first)
	insert(t, s, changed, record("b", noon))
	checkListed(t, s, everything, "b a")
	got := must(s.SummarizeRollups(t.Context(), store.Filter{}, ""))
	if got.PercentileError == 0 || got.Requests != 2 || *got.Figures["e2e_ms"].Mean != first.E2EMS {
		t.Errorf("the rollups hold %+v", got)
	}
}

func TestInsertStoresAllOrNone(t *testing.T) {
	bad := record("bad", noon)
	bad.E2EMS = math.NaN()
	s := open(t, t.TempDir())
	checkError(t, s.Insert(t.Context(), []meter.Record{record("good", noon), bad}), "record bad")
	checkListed(t, s, everything, "")
}

func TestNamesStayText(t *testing.T) {
	names := []string{
		"'; DROP TABLE records; --", `" OR ""="`, "' OR 1=1 --", "%", "_", "?", ":name", "NULL", "7", "007", "7.0",
		"a", "A", "a ", "a\x00b", "a\x00c", "\n\x1b[31m", "<script>&", "模型🙂", strings.Repeat("x", 5000),
	}
	s := open(t, t.TempDir())
	for i, name := range names {
		r := record(fmt.Sprint(i), noon)
		r.Upstream, r.Model, r.Client, r.ConversationID = name, &name, &name, &name
		insert(t, s, r)
	}
	for _, dimension := range []string{"upstream", "model", "client", "conversation"} {
		for i, name := range names {
			checkListed(t, s, where(dimension, name), fmt.Sprint(i))
		}
		var keys []string
		for _, group := range must(s.SummarizeRollups(t.Context(), store.Filter{}, dimension)).Groups {
			keys = append(keys, *group.Key)
		}
		if !slices.Equal(keys, slices.Sorted(slices.Values(names))) {
			t.Errorf("groups by %s: %q", dimension, keys)
		}
	}
}

// BenchmarkInsert stores streamed chats as a writer does at several rates.
// B/record includes indexes and rollups.
func BenchmarkInsert(b *testing.B) {
	random := seeded()
	samples := make([]meter.Record, 200)
	for i := range samples {
		samples[i] = testrecord.Streamed(random, "", noon)
	}
	for _, c := range []struct {
		name  string
		batch int
		apart time.Duration
	}{
		{"one a minute", 1, time.Minute},
		{"one a second", 1, time.Second},
		{"100 a second", 20, 10 * time.Millisecond},
		{"full batches", store.BatchSize, 100 * time.Microsecond},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir := b.TempDir()
			s, batch, n := open(b, dir), make([]meter.Record, c.batch), 0
			for b.Loop() {
				for i := range batch {
					batch[i] = samples[n%len(samples)]
					batch[i].ID, batch[i].StartedAt = fmt.Sprintf("%016x", random.Uint64()), noon.Add(time.Duration(n)*c.apart)
					n++
				}
				insert(b, s, batch...)
			}
			check(b, s.Close())
			b.ReportMetric(float64(n)/b.Elapsed().Seconds(), "records/s")
			b.ReportMetric(float64(fileSize(dir))/float64(n), "B/record")
		})
	}
}

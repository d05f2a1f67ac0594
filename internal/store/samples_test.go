package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
)

func addCounts(t *testing.T, s *store.Store, upstream string, after ...time.Duration) {
	for _, d := range after {
		check(t, store.AddSample(t.Context(), s, upstream, noon.Add(d), 1, func(sum *int, one int) { *sum += one }))
	}
}

// checkCounts takes the samples, their minutes and their hours.
func checkCounts(t *testing.T, s *store.Store, f store.Filter, want string) {
	t.Helper()
	of := func(span time.Duration) []int { return must(store.Samples[int](t.Context(), s, f, span, 100)) }
	if got := fmt.Sprint(of(0), of(time.Minute), of(time.Hour)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSamplesAreRolledUpAndRemovedLikeRecords(t *testing.T) {
	s := open(t, t.TempDir())
	addCounts(t, s, "gpu", 0, 2*time.Second, time.Minute, time.Hour)
	addCounts(t, s, "far", 3*time.Hour)
	checkCounts(t, s, store.Filter{}, "[1 1 1 1 1] [2 1 1 1] [3 1 1]")
	checkCounts(t, s, where("upstream", "far"), "[1] [1] [1]")
	checkCounts(t, s, store.Filter{Since: noon.Add(time.Second), Until: noon.Add(time.Hour)}, "[1 1] [2 1] [3]")

	for i, since := range []time.Duration{-2 * time.Hour, -time.Hour, 2 * time.Hour} {
		check(t, s.AddIdentity(t.Context(), "gpu", noon.Add(since), i))
	}
	check(t, s.Prune(t.Context(), store.Retention{Age: time.Hour}, noon.Add(90*time.Minute)))
	checkCounts(t, s, store.Filter{}, "[1 1] [1 1] [1 1]")
	if got := fmt.Sprint(must(store.Identities[int](t.Context(), s))); got != "[1 2]" {
		t.Errorf("the identities are %s, want the one that held then, and the later", got)
	}
}

func TestADamagedSampleCostsNoOther(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	addCounts(t, s, "gpu", 0)
	must(otherProgram(t, dir).Exec("UPDATE samples SET sample = '{'"))
	addCounts(t, s, "gpu", time.Second)
	checkCounts(t, s, store.Filter{}, "[1] [1] [1]")
}

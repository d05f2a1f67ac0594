package store_test

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

func TestWriterRemovesRecordsAsTheyAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ago := func(d time.Duration) time.Time { return time.Now().Add(-d) }
		s := open(t, t.TempDir(), record("new", ago(0)), record("older", ago(59*time.Minute)), replayed("run", ago(99*time.Hour), "first"))
		// More than one step of retention removes.
		insert(t, s, series(record("expired", ago(2*time.Hour)), 2100, time.Millisecond)...)
		defer s.NewWriter(store.Retention{Age: time.Hour}, slog.New(slog.DiscardHandler)).Close()
		pass(time.Second)
		checkListed(t, s, everything, "new older run")
		pass(2 * time.Minute)
		checkListed(t, s, everything, "new run")
	})
}

func TestRetentionKeeps(t *testing.T) {
	for name, c := range map[string]struct {
		keep store.Retention
		want string
	}{
		"all without limits":            {store.Retention{}, "new edge old run"},
		"all within limits":             {store.Retention{Age: 3 * time.Hour, Bytes: 1 << 30}, "new edge old run"},
		"a record of exactly the age":   {store.Retention{Age: time.Hour, Bytes: 1 << 30}, "new edge run"},
		"runs of any age":               {store.Retention{Age: time.Nanosecond}, "run"},
		"runs that are beyond the size": {store.Retention{Bytes: 1}, "run"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, t.TempDir(), replayed("run", noon.Add(-time.Hour), "first"),
				record("old", noon.Add(-time.Microsecond)), record("edge", noon), record("new", noon.Add(time.Minute)))
			check(t, s.Prune(t.Context(), c.keep, noon.Add(time.Hour)))
			checkListed(t, s, everything, c.want)
		})
	}
}

func TestRetentionBySizeShrinksTheOpenFile(t *testing.T) {
	// Sparse traffic has a rollup for each record, so removing one frees more.
	for name, apart := range map[string]time.Duration{"dense": time.Second, "sparse": time.Hour} {
		t.Run(name, func(t *testing.T) {
			dir, records := t.TempDir(), series(testrecord.Streamed(seeded(), "r", noon), 300, apart)
			check(t, open(t, dir, append([]meter.Record{replayed("run", noon.Add(-time.Hour), "first")}, records...)...).Close())
			limit := fileSize(dir) * 2 / 3

			s := open(t, dir)
			check(t, s.Prune(t.Context(), store.Retention{Bytes: limit}, noon))
			if size := fileSize(dir); size > limit || size < limit*8/10 {
				t.Errorf("the file has %d bytes, want a little under %d", size, limit)
			}
			kept := must(s.List(t.Context(), store.Filter{}, len(records), "")).Requests
			if len(kept) == 0 || kept[len(kept)-1].ID != records[len(records)-len(kept)].ID {
				t.Errorf("kept %q, want the newest", ids(kept))
			}
			if got := must(s.SummarizeRollups(t.Context(), store.Filter{}, "")).Requests; got != len(kept) {
				t.Errorf("the summary counts %d records of %d", got, len(kept))
			}
			checkListed(t, s, where("run", "first"), "run")
		})
	}
}

func TestRetentionRemovesRollupsToo(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, record("a", noon.Add(90*time.Second)))
	check(t, s.Prune(t.Context(), store.Retention{Age: time.Hour}, noon.Add(24*time.Hour)))
	var left int
	check(t, otherProgram(t, dir).QueryRow("SELECT count(*) FROM rollups").Scan(&left))
	if left != 0 {
		t.Errorf("%d rollups outlive their records", left)
	}
}

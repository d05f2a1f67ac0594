package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

func saveRun(t *testing.T, s *store.Store, id string, at time.Time, whole []byte, records ...meter.Record) {
	t.Helper()
	check(t, s.SaveRun(t.Context(), store.Run{ID: id, StartedAt: at, SavedAt: at, Headline: []byte("{}"), Whole: whole}, records))
}

func TestRunsAreReplacedFoundByPrefixAndRemovedAlone(t *testing.T) {
	s := open(t, t.TempDir(), record("live", noon))
	saveRun(t, s, "abc", noon, []byte("1"), replayed("second", noon.Add(time.Second), "abc"))
	saveRun(t, s, "abc", noon, []byte("2"), replayed("first", noon, "abc"))
	saveRun(t, s, "abd", noon.Add(time.Hour), []byte("3"), replayed("other", noon.Add(time.Hour), "abd"))
	if all := must(s.Runs(t.Context())); len(all) != 2 || all[0].ID != "abd" || string(must(s.Run(t.Context(), "ABC")).Whole) != "2" {
		t.Errorf("the runs are %+v", all)
	}
	if got := ids(must(s.RunRecords(t.Context(), "abc"))); got != "first second" {
		t.Errorf("its records are %q", got)
	}
	_, err := s.Run(t.Context(), "ab")
	checkInputError(t, err, "several runs")

	check(t, s.RemoveRun(t.Context(), "abc"))
	checkListed(t, s, everything, "other live")
	if got := must(s.Run(t.Context(), "ab")).ID; got != "abd" {
		t.Errorf("the prefix finds %s", got)
	}
	for _, id := range []string{"abc", "", "%"} {
		if _, err := s.Run(t.Context(), id); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%q: %v", id, err)
		}
	}
}

func TestLargeRunsNeitherGoNorPushLiveRecordsOut(t *testing.T) {
	const limit, saves, each = 1 << 20, 20, 50
	dir, live := t.TempDir(), testrecord.Streamed(seeded(), "live", noon)
	s, own := open(t, dir), live
	own.Source, own.RunID = meter.SourceReplay, new("large")
	for i := range saves { // a growing run among live traffic
		live.ID, own.ID = fmt.Sprint("live", i), fmt.Sprint("own", i)
		insert(t, s, live)
		saveRun(t, s, "large", noon, bytes.Repeat([]byte("x"), i*limit/10), series(own, each, time.Second)...)
	}
	for _, c := range []struct {
		keep store.Retention
		live int
	}{{store.Retention{Bytes: limit}, saves}, {store.Retention{Age: time.Second, Bytes: 1}, 0}} {
		check(t, s.Prune(t.Context(), c.keep, noon.Add(time.Hour)))
		left, kept := must(s.List(t.Context(), store.Filter{}, 1000, "")).Requests, must(s.RunRecords(t.Context(), "large"))
		if whole := must(s.Run(t.Context(), "large")).Whole; len(left) != c.live || len(kept) != saves*each || len(whole) < limit {
			t.Errorf("%+v leaves %d live records, and %d records and %d bytes of the run", c.keep, len(left), len(kept), len(whole))
		}
	}
	check(t, s.RemoveRun(t.Context(), "large"))
	if check(t, s.Close()); fileSize(dir) > limit {
		t.Errorf("the file still has %d bytes", fileSize(dir))
	}
}

func TestAStoreFromBeforeRunsIsUpgraded(t *testing.T) {
	dir := inFormat(t, 1, record("old", noon))
	reader := openReadOnly(t, dir)
	saveRun(t, open(t, dir), "new", noon, []byte("{}"))
	checkListed(t, reader, everything, "old")
	if all := must(reader.Runs(t.Context())); len(all) != 1 {
		t.Errorf("the runs are %+v", all)
	}
}

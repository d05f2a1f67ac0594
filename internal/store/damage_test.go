package store_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
)

const damageRecord = `UPDATE records SET record = substr(record, 1, 20) || '"' || substr(record, 22) WHERE id = ?`

func TestADamagedRecordIsSkippedCountedAndNamed(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, series(record("r", noon), 400, time.Second)...)
	must(otherProgram(t, dir).Exec(damageRecord, "r00399"))
	checkDamage := func(what string, requests int, got store.Damage) {
		t.Helper()
		if requests != 399 || got.DamagedRecords != 1 || !slices.Equal(got.DamagedIDs, []string{"r00399"}) {
			t.Errorf("%s has %d requests and %+v", what, requests, got)
		}
	}
	for _, by := range []string{"", "conversation"} {
		summary := must(s.Summarize(t.Context(), store.Filter{}, by))
		checkDamage("a summary", summary.Requests, summary.Damage)
	}
	overview := must(s.Series(t.Context(), store.Filter{}, nil, noon.Add(time.Hour)))
	checkDamage("a series", overview.Total.Requests, overview.Damage)
	first := must(s.List(t.Context(), store.Filter{}, 1, ""))
	checkDamage("the pages", len(must(s.List(t.Context(), store.Filter{}, 1000, *first.Next)).Requests), first.Damage)
	followed, _, err := s.After(t.Context(), store.Filter{}, 0)
	check(t, err)
	checkDamage("the store", len(followed), s.Damage())

	_, err = s.Get(t.Context(), "r00399")
	checkError(t, err, "r00399", "damaged")
	must(s.Join(t.Context(), "replica"))
}

func TestAnOlderStoreWithADamagedRecordIsUpgraded(t *testing.T) {
	dir, _ := copyFixture(t, firstFixture)
	var id string
	db := otherProgram(t, dir)
	check(t, db.QueryRow("SELECT id FROM records WHERE source = 'live'").Scan(&id))
	must(db.Exec(damageRecord, id))
	if got := must(openReadOnly(t, dir).Summarize(t.Context(), store.Filter{}, "")); got.Requests != 4 || got.DamagedRecords != 1 {
		t.Errorf("%d requests and %d damaged", got.Requests, got.DamagedRecords)
	}
}

func TestADamagedRollupCostsNoRecordAndIsRebuilt(t *testing.T) {
	for name, damage := range map[string]string{
		"not JSON":     "x'00'",
		"empty":        "'{}'",
		"a bad sketch": `json_set(CAST(tally AS TEXT), '$.fields.e2e_ms.sketch', 'BQH+////DwI=')`,
	} {
		t.Run(name, func(t *testing.T) {
			withWriter(t, func(t *testing.T, w *writing) {
				w.add(testrecord.Streamed(seeded(), "a", noon), 30)
				pass(time.Second)
				db := otherProgram(t, w.dir)
				must(db.Exec("UPDATE rollups SET tally = " + damage))
				if got := must(openReadOnly(t, w.dir).SummarizeRollups(t.Context(), store.Filter{}, "model")); got.Requests != 30 || got.Groups[0].Requests != 30 {
					t.Errorf("a reader counts %d", got.Requests)
				}
				w.add(testrecord.Streamed(seeded(), "b", noon), 50)
				pass(time.Second)
				w.checkLog("rebuilt")
				// Only the rollups can now give the count.
				must(db.Exec("UPDATE records SET record = ''"))
				w.checkSettled(80, 0)
			})
		})
	}
}

func TestARollupThatAQueryFindsDamagedIsRebuiltToo(t *testing.T) {
	withWriter(t, func(t *testing.T, w *writing) {
		records := crowd(400)
		insert(t, w.store, records...)
		want := summaryOf(records, store.Filter{}.Admits)
		for _, damage := range []string{"UPDATE rollups SET tally = ''", "UPDATE records SET record = ''"} {
			must(otherProgram(t, w.dir).Exec(damage))
			checkAgreement(t, query{}, must(w.store.SummarizeRollups(t.Context(), store.Filter{}, "")).Summary, want)
			pass(time.Second)
		}
	})
}

func TestARecordThatCannotBeStoredCostsNoOther(t *testing.T) {
	withWriter(t, func(_ *testing.T, w *writing) {
		absurd := record("absurd", noon)
		absurd.E2EMS = math.Inf(1)
		w.add(record("a", noon), 5)
		w.Add(absurd)
		w.add(record("b", noon), 5)
		pass(time.Second)
		w.checkSettled(10, 1)
	})
}

func TestAStoreIsReadWithoutWritingBesideIt(t *testing.T) {
	closed, unclean := t.TempDir(), t.TempDir()
	s := must(store.Open(t.Context(), closed))
	insert(t, s, series(record("r", noon), 5, time.Second)...)
	for _, name := range []string{store.FileName, store.FileName + "-wal"} {
		check(t, os.WriteFile(filepath.Join(unclean, name), must(os.ReadFile(filepath.Join(closed, name))), 0o600))
	}
	check(t, s.Close())
	older := t.TempDir()
	fixture, _ := copyFixture(t, firstFixture)
	check(t, os.WriteFile(filepath.Join(older, store.FileName), must(os.ReadFile(filepath.Join(fixture, store.FileName))), 0o600))

	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	contents := func(dir string) (all []string) {
		for _, entry := range must(os.ReadDir(dir)) {
			all = append(all, fmt.Sprint(entry.Name(), must(entry.Info()).ModTime()))
		}
		return all
	}
	for name, dir := range map[string]string{"closed": closed, "with a log": unclean, "older": older} {
		before := contents(dir)
		s := must(store.OpenUnwritable(t.Context(), filepath.Join(dir, store.FileName)))
		read := must(s.List(t.Context(), store.Filter{}, 100, "")).Requests
		if len(read) != 5 || !slices.Equal(contents(dir), before) {
			t.Errorf("%s: read %d records, and left %q", name, len(read), contents(dir))
		}
		if check(t, s.Close()); len(contents(temporary)) > 0 {
			t.Errorf("%s: a copy was left", name)
		}
	}
}

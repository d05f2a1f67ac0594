package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

var everything = where("source", "all")

func where(dimension, value string) store.Filter {
	return store.Filter{Equal: map[string]string{dimension: value}}
}

// must unwraps a result whose failure is not what the test is about.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkError(t *testing.T, err error, says ...string) {
	t.Helper()
	for _, want := range says {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one that says %q", err, want)
		}
	}
}

func checkInputError(t *testing.T, err error, says string) {
	t.Helper()
	if _, ok := errors.AsType[store.InputError](err); !ok || !strings.Contains(err.Error(), says) {
		t.Errorf("got error %v, want an InputError that says %q", err, says)
	}
}

// open opens a store until the test ends, and inserts the records.
func open(t testing.TB, dir string, records ...meter.Record) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), dir)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	insert(t, s, records...)
	return s
}

func openReadOnly(t *testing.T, dir string) *store.Store {
	t.Helper()
	s, err := store.OpenReadOnly(t.Context(), dir)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func insert(t testing.TB, s *store.Store, records ...meter.Record) {
	t.Helper()
	check(t, s.Insert(t.Context(), records))
}

// otherProgram connects to the store's file without going through the package.
func otherProgram(t *testing.T, dir string) *sql.DB {
	db := must(sql.Open("sqlite", filepath.Join(dir, store.FileName)))
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// lock takes the write lock as another program would.
func lock(t *testing.T, dir string) (unlock func()) {
	tx := must(otherProgram(t, dir).Begin())
	must(tx.Exec("DELETE FROM losses WHERE false"))
	return func() { check(t, tx.Rollback()) }
}

func fileSize(dir string) int64 { return must(os.Stat(filepath.Join(dir, store.FileName))).Size() }

// record is a small live record.
func record(id string, startedAt time.Time) meter.Record {
	return meter.Record{
		ID: id, StartedAt: startedAt, Upstream: "gpu", API: meter.APIChat,
		Source: meter.SourceLive, Outcome: meter.OutcomeOK, InFlight: 1, E2EMS: 100,
	}
}

func replayed(id string, startedAt time.Time, run string) meter.Record {
	r := record(id, startedAt)
	r.Source, r.RunID = meter.SourceReplay, &run
	return r
}

// series is n copies of a record, each with its own id and a step after the last.
func series(first meter.Record, n int, step time.Duration) []meter.Record {
	records := slices.Repeat([]meter.Record{first}, n)
	for i := range records {
		records[i].ID = fmt.Sprintf("%s%05d", first.ID, i)
		records[i].StartedAt = first.StartedAt.Add(time.Duration(i) * step)
	}
	return records
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func ids(records []meter.Record) string {
	var all []string
	for _, r := range records {
		all = append(all, r.ID)
	}
	return strings.Join(all, " ")
}

// checkListed checks the ids that a filter selects, newest first.
func checkListed(t *testing.T, s *store.Store, f store.Filter, want string) {
	t.Helper()
	page, err := s.List(t.Context(), f, 1000, "")
	if got := ids(page.Requests); got != want || err != nil {
		t.Errorf("%+v lists %q, %v; want %q", f, got, err, want)
	}
}

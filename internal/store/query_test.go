package store_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func TestPagingGivesEachRecordOnce(t *testing.T) {
	// Ties, starts that differ by less than is stored, and arrival out of order.
	const want = "late00002 late00001 late00000 run tie00003 tie00002 tie00001 tie00000 early00001 early00000"
	records := slices.Concat(
		series(record("late", noon.Add(time.Microsecond)), 3, time.Nanosecond),
		series(record("tie", noon), 4, 0),
		series(record("early", noon.Add(-time.Hour)), 2, time.Second),
		[]meter.Record{replayed("run", noon, "first")})
	for _, limit := range []int{1, 2, 3, 5, 9, 10, 11} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			s := open(t, t.TempDir(), records...)
			var got []meter.Record
			pages := 0
			for cursor := new(""); cursor != nil && pages <= len(records); pages++ {
				if url.QueryEscape(*cursor) != *cursor {
					t.Errorf("cursor %q is not safe in a URL", *cursor)
				}
				page := must(s.List(t.Context(), everything, limit, *cursor))
				got, cursor = append(got, page.Requests...), page.Next
				insert(t, s, record(fmt.Sprint("meanwhile", pages), noon.Add(time.Hour)))
			}
			if wantPages := (len(records) + limit - 1) / limit; ids(got) != want || pages != wantPages {
				t.Errorf("%d pages gave %s\nwant %d with %s", pages, ids(got), wantPages, want)
			}
		})
	}
}

func TestBadPageIsRefused(t *testing.T) {
	s := open(t, t.TempDir(), record("a", noon))
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	for _, cursor := range []string{"!", "null", encode("1"), encode("a.b"), encode("1.2 and more")} {
		_, err := s.List(t.Context(), everything, 1, cursor)
		checkInputError(t, err, "cursor")
	}
	for _, limit := range []int{0, -1, -2} {
		_, err := s.List(t.Context(), everything, limit, "")
		checkInputError(t, err, "limit")
	}
}

func TestGetByPrefix(t *testing.T) {
	s := open(t, t.TempDir(), record("abc", noon), record("abcd", noon), record("abxyz", noon), replayed("run1", noon, "first"))
	for given, want := range map[string]string{"abc": "abc", "ABC": "abc", "abcd": "abcd", "abx": "abxyz", "r": "run1"} {
		if got, err := s.Get(t.Context(), given); got.ID != want || err != nil {
			t.Errorf("%q gave %q, %v; want %q", given, got.ID, err, want)
		}
	}
	for _, given := range []string{"", "b", "abcde", "%", "ab_", "a*", "' OR 1=1 --"} {
		if got, err := s.Get(t.Context(), given); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%q gave %q, %v; want ErrNotFound", given, got.ID, err)
		}
	}
	_, err := s.Get(t.Context(), "ab")
	checkInputError(t, err, "give more of it")
}

func TestFollowGivesNewRecordsInOrderOfArrival(t *testing.T) {
	dir := t.TempDir()
	writer := open(t, dir, record("before", noon))
	reader := openReadOnly(t, dir)
	mark := must(reader.End(t.Context()))
	expect := func(want string) {
		t.Helper()
		got, next, err := reader.After(t.Context(), store.Filter{}, mark)
		if mark = next; ids(got) != want || err != nil {
			t.Errorf("got %q, %v; want %q", ids(got), err, want)
		}
	}
	expect("")
	insert(t, writer, record("quick", noon.Add(time.Minute)), replayed("run", noon, "first"), record("slow", noon.Add(-time.Hour)))
	expect("quick slow")
	expect("")
	check(t, writer.Prune(t.Context(), store.Retention{Age: time.Hour}, noon.Add(24*time.Hour)))
	insert(t, writer, record("after-retention", noon))
	expect("after-retention")
}

func TestFollowKeepsItsMarkOnFailure(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, series(record("r", noon), 3, time.Second)...)
	must(otherProgram(t, dir).Exec("ALTER TABLE records RENAME COLUMN record TO gone"))
	records, mark, err := s.After(t.Context(), store.Filter{}, 0)
	checkError(t, err, "no such column")
	if len(records) != 0 || mark != 0 {
		t.Errorf("got %q and mark %d, so trying again would skip records", ids(records), mark)
	}
}

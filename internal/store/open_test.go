package store_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/errgroup"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func TestDataDirectoryMayHaveAnyName(t *testing.T) {
	for _, name := range []string{"my data", "a?mode=memory", "a#b", "100%", "a%20b", "a&b=c+d", "données/新しい"} {
		t.Run(name, func(t *testing.T) {
			if runtime.GOOS == "windows" && strings.Contains(name, "?") {
				t.Skip("Windows has no such names")
			}
			t.Chdir(t.TempDir())
			check(t, open(t, name, record("a", noon)).Close())
			if fileSize(name) == 0 {
				t.Error("the file is empty")
			}
			checkListed(t, openReadOnly(t, must(filepath.Abs(name))), everything, "a")
		})
	}
}

func TestDataDirectoryIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := filepath.Join(t.TempDir(), "data")
	open(t, dir)
	if mode := must(os.Stat(dir)).Mode().Perm(); mode != 0o700 {
		t.Errorf("mode %v", mode)
	}
}

func TestReadOnly(t *testing.T) {
	t.Run("without a store", func(t *testing.T) {
		dir := t.TempDir()
		if _, err := store.OpenReadOnly(t.Context(), dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want fs.ErrNotExist", err)
		}
		if made := must(os.ReadDir(dir)); len(made) > 0 {
			t.Errorf("made %v", made)
		}
	})
	t.Run("while writers come and go", func(t *testing.T) {
		dir := t.TempDir()
		check(t, open(t, dir, record("a", noon)).Close())
		reader := openReadOnly(t, dir)
		checkListed(t, reader, everything, "a")
		writer := open(t, dir, record("b", noon))
		checkListed(t, reader, everything, "b a")
		checkListed(t, openReadOnly(t, dir), everything, "b a")
		check(t, writer.Close())
		checkListed(t, reader, everything, "b a")
	})
	t.Run("before the store has its tables", func(t *testing.T) {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, store.FileName), nil, 0o600))
		checkListed(t, openReadOnly(t, dir), everything, "")
	})
	t.Run("refuses to write", func(t *testing.T) {
		dir := t.TempDir()
		open(t, dir)
		checkError(t, openReadOnly(t, dir).Insert(t.Context(), []meter.Record{record("a", noon)}), "read-only")
	})
}

func TestLockedStoreStillOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		open(t, dir, record("a", noon))
		defer lock(t, dir)()
		checkListed(t, openReadOnly(t, dir), everything, "a")
		s := must(store.Open(t.Context(), dir))
		checkError(t, s.Insert(t.Context(), []meter.Record{record("b", noon)}), "another program holds a lock")
		check(t, s.Close())
	})
}

// A copy of the files of an open store is what a killed process leaves.
func TestOpensAfterUncleanExit(t *testing.T) {
	const log = store.FileName + "-wal"
	running := t.TempDir()
	insert(t, open(t, running, record("a", noon)), record("b", noon))
	for name, c := range map[string]struct {
		damage func(dir string) error
		want   string
	}{
		"every file left": {func(string) error { return nil }, "b a"},
		"index lost":      {func(dir string) error { return os.Remove(filepath.Join(dir, store.FileName+"-shm")) }, "b a"},
		"last write torn": {func(dir string) error {
			return os.Truncate(filepath.Join(dir, log), must(os.Stat(filepath.Join(dir, log))).Size()-100)
		}, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.CopyFS(dir, os.DirFS(running)))
			check(t, c.damage(dir))
			checkListed(t, openReadOnly(t, dir), everything, c.want)
			checkListed(t, open(t, dir, record("c", noon)), everything, "c "+c.want)
		})
	}
}

func TestUnusableFileIsRefusedAndLeftAlone(t *testing.T) {
	database := func(script string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { must(otherProgram(t, dir).Exec(script)) }
	}
	for name, c := range map[string]struct {
		create func(t *testing.T, dir string)
		advice string
	}{
		"not a database": {func(t *testing.T, dir string) {
			check(t, os.WriteFile(filepath.Join(dir, store.FileName), []byte(strings.Repeat("notes\n", 100)), 0o600))
		}, "move it away"},
		"another program's database": {database("CREATE TABLE recipes (name)"), "move it away"},
		"negative format":            {database("PRAGMA user_version = -1"), "move it away"},
		"newer format":               {database("PRAGMA user_version = 999"), "upgrade streamgauge"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			c.create(t, dir)
			path := filepath.Join(dir, store.FileName)
			before := string(must(os.ReadFile(path)))
			_, err := store.Open(t.Context(), dir)
			checkError(t, err, path, c.advice)
			_, err = store.OpenReadOnly(t.Context(), dir)
			checkError(t, err, path, c.advice)
			if string(must(os.ReadFile(path))) != before {
				t.Error("the file was changed")
			}
		})
	}
}

func TestDataDirectoryThatIsAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, nil, 0o600))
	_, err := store.Open(t.Context(), path)
	checkError(t, err, path, "--data-dir")
	if runtime.GOOS != "windows" { // which says only that the store does not exist
		_, err = store.OpenReadOnly(t.Context(), path)
		checkError(t, err, path, "--data-dir")
	}
}

func TestSeveralWritersCreateOneStore(t *testing.T) {
	const rounds, writers = 5, 6
	for range rounds {
		dir := t.TempDir()
		var group errgroup.Group
		for i := range writers {
			group.Go(func() error {
				s, err := store.Open(t.Context(), dir)
				if err != nil {
					return err
				}
				own, shared := record(fmt.Sprint(i), noon), record("shared", noon)
				return errors.Join(s.Insert(t.Context(), []meter.Record{own, shared}), s.Close())
			})
		}
		check(t, group.Wait())
		if got := must(openReadOnly(t, dir).SummarizeRollups(t.Context(), store.Filter{}, "")).Requests; got != writers+1 {
			t.Errorf("%d requests, want %d", got, writers+1)
		}
		var modes string
		check(t, otherProgram(t, dir).QueryRow(
			"SELECT journal_mode || ' ' || auto_vacuum FROM pragma_journal_mode, pragma_auto_vacuum").Scan(&modes))
		if modes != "wal 2" {
			t.Errorf("journal and vacuum modes are %q, want WAL and incremental", modes)
		}
	}
}

func TestEmptyAnswersEveryQuery(t *testing.T) {
	s := must(store.Empty(t.Context()))
	checkListed(t, s, everything, "")
	if _, err := s.Get(t.Context(), "a"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("Get gave %v", err)
	}
	if records, mark, err := s.After(t.Context(), everything, 0); len(records) != 0 || mark != 0 || err != nil {
		t.Errorf("After gave %v, %v, %v", records, mark, err)
	}
	if got := must(s.Summarize(t.Context(), store.Filter{}, "model")); got.Requests != 0 || got.Figures["e2e_ms"].Mean != nil {
		t.Errorf("Summarize gave %+v", got)
	}
	check(t, s.Close())
}

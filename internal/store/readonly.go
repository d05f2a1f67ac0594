package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	sqlite3 "modernc.org/sqlite/lib"
)

// OpenReadOnly opens the store for reading. Where there is none yet, the error is [fs.ErrNotExist].
// A store from an older release is upgraded first. Nothing needs to be writable.
func OpenReadOnly(ctx context.Context, dir string) (*Store, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w; --data-dir must be a directory that you can read", err)
	}
	s, err := openShared(ctx, path)
	if code := sqliteCode(err); code == sqlite3.SQLITE_READONLY || code == sqlite3.SQLITE_CANTOPEN {
		return openUnwritable(ctx, path)
	}
	return s, err
}

// openShared reads beside any writers, for which SQLite makes files of its own in the directory.
func openShared(ctx context.Context, path string) (*Store, error) {
	s, current, err := openReader(ctx, path, "mode=ro")
	if err != nil || current {
		return s, err
	}
	upgraded, err := Open(ctx, filepath.Dir(path))
	if err == nil {
		err = upgraded.Close()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// openUnwritable reads a store where it lies, if it is whole and current. Otherwise it reads a copy.
func openUnwritable(ctx context.Context, path string) (*Store, error) {
	if log, err := os.Stat(path + logSuffix); err != nil || log.Size() == 0 {
		s, current, err := openReader(ctx, path, "mode=ro&immutable=1")
		if err != nil || current {
			return s, err
		}
		if err := s.Close(); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp("", "streamgauge-")
	if err == nil {
		err = copyStore(path, dir)
	}
	var s *Store
	if err == nil {
		s, err = openShared(ctx, filepath.Join(dir, FileName))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("store %s cannot be read where it lies, and neither can a copy: %w; "+
			"make its directory writable, or set TMPDIR to one with room for it", path, err), os.RemoveAll(dir))
	}
	s.path, s.copyDir = path, dir
	return s, nil
}

func openReader(ctx context.Context, path, options string) (s *Store, current bool, err error) {
	s = &Store{path: path}
	s.reads, err = connect(path, options)
	if err != nil {
		return nil, false, s.advise(err)
	}
	version, err := formatVersion(ctx, s.reads)
	if err != nil {
		return nil, false, errors.Join(s.advise(err), s.Close())
	}
	return s, version == len(migrations), nil
}

// logSuffix names SQLite's log, which has the latest changes of a store that was not closed.
const logSuffix = "-wal"

func copyStore(path, dir string) error {
	if err := copyFile(path, filepath.Join(dir, FileName)); err != nil {
		return err
	}
	if err := copyFile(path+logSuffix, filepath.Join(dir, FileName+logSuffix)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // it was only read
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

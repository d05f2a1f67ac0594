// Package store keeps records in a SQLite file that a server, a replay and any
// number of readers can share.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the store's name in the data directory.
const FileName = "streamgauge.db"

var errNotOurs = errors.New("it is damaged or not streamgauge's, so move it away or choose another --data-dir")

// Store is an open store. It is safe for concurrent use.
type Store struct {
	path   string
	reads  *sql.DB
	writes *sql.DB // nil if read-only
	// copyDir holds the copy that is read in the file's place, if there is one.
	copyDir string
	damaged damageLog
}

// Open opens the store in a data directory for writing, and creates or upgrades it.
func Open(ctx context.Context, dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w; choose another with --data-dir", err)
	}
	s := &Store{path: filepath.Join(dir, FileName)}
	var err error
	// Ids are random, so a batch touches many pages of their indexes, which the default cache would write more than
	// once. The cache is 32 MiB. Given in bytes, a new store's would be counted in the smaller pages it begins with.
	const options = "_txlock=immediate&_pragma=synchronous(NORMAL)" +
		"&_pragma=journal_size_limit(16777216)&_pragma=cache_size(2048)"
	s.writes, err = connect(s.path, options)
	if err != nil {
		return nil, s.advise(err)
	}
	s.writes.SetMaxOpenConns(1)
	err = migrate(ctx, s.writes)
	if err == nil {
		s.reads, err = connect(s.path, "mode=ro")
	}
	if err != nil {
		return nil, errors.Join(s.advise(err), s.writes.Close())
	}
	return s, nil
}

// Empty returns a read-only store in memory, to stand in where none exists yet.
func Empty(ctx context.Context) (*Store, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // each connection would have its own database
	return &Store{reads: db}, migrate(ctx, db)
}

func connect(path, options string) (*sql.DB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"),
		RawQuery: "_pragma=busy_timeout(2000)&" + options,
	}
	return sql.Open("sqlite", uri.String())
}

// Close closes the store. Close its [Writer] first.
func (s *Store) Close() error {
	err := s.reads.Close()
	if s.writes != nil { // last, so that it folds the log into the file
		err = errors.Join(err, s.writes.Close())
	}
	if s.copyDir != "" {
		err = errors.Join(err, os.RemoveAll(s.copyDir))
	}
	return err
}

// write runs a change as one transaction.
func (s *Store) write(ctx context.Context, change func(*sql.Tx) error) error {
	if s.writes == nil {
		return errors.New("the store was opened read-only")
	}
	tx, err := s.writes.BeginTx(ctx, nil)
	if err != nil {
		return s.advise(err)
	}
	defer tx.Rollback()
	if err := change(tx); err != nil {
		return s.advise(err)
	}
	return s.advise(tx.Commit())
}

// read runs queries as one transaction, so that they see the same records and rollups.
func (s *Store) read(ctx context.Context, queries func(querier) error) error {
	tx, err := s.reads.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return s.advise(err)
	}
	defer tx.Rollback()
	return s.advise(queries(tx))
}

func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff // without the extended code
	}
	return sqlite3.SQLITE_OK
}

// IsBusy reports whether another program held the store locked.
func IsBusy(err error) bool { return sqliteCode(err) == sqlite3.SQLITE_BUSY }

// advise adds the file and the fix to an error of SQLite's.
func (s *Store) advise(err error) error {
	if err == nil {
		return nil
	}
	fix := ""
	switch sqliteCode(err) {
	case sqlite3.SQLITE_BUSY:
		fix = "; another program holds a lock on it"
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		fix = "; free some disk space, or lower --retention-size"
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		fix = "; " + errNotOurs.Error()
	case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM:
		fix = "; check the permissions of its directory, or choose another --data-dir"
	}
	return fmt.Errorf("store %s: %w%s", s.path, err, fix)
}

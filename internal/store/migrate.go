package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// migrations[n] takes a store from format n to format n+1. Once released, what an
// entry makes never changes: add another.
//
// Times are microseconds since 1970. A record's columns repeat the fields that
// are filtered on, with "" for null; its JSON is the whole truth.
var migrations = []string{`
CREATE TABLE records (
	seq             INTEGER PRIMARY KEY AUTOINCREMENT,
	id              TEXT NOT NULL UNIQUE,
	started_at      INTEGER NOT NULL,
	source          TEXT NOT NULL,
	run_id          TEXT NOT NULL,
	upstream        TEXT NOT NULL,
	model           TEXT NOT NULL,
	client          TEXT NOT NULL,
	api             TEXT NOT NULL,
	outcome         TEXT NOT NULL,
	conversation_id TEXT NOT NULL,
	record          TEXT NOT NULL
);
CREATE INDEX records_by_time ON records (source, started_at);
CREATE INDEX records_by_conversation ON records (conversation_id, source, started_at);
CREATE INDEX records_by_run ON records (run_id, source, started_at);

CREATE TABLE rollups (
	span       INTEGER NOT NULL,
	started_at INTEGER NOT NULL,
	upstream   TEXT NOT NULL,
	model      TEXT NOT NULL,
	client     TEXT NOT NULL,
	api        TEXT NOT NULL,
	outcome    TEXT NOT NULL,
	tally      BLOB NOT NULL,
	PRIMARY KEY (span, started_at, upstream, model, client, api, outcome)
);

CREATE TABLE losses (
	at      INTEGER NOT NULL,
	records INTEGER NOT NULL
);

-- One row: the latest cutoff of retention. Rollups before it are incomplete.
CREATE TABLE retention (cutoff INTEGER NOT NULL);
INSERT INTO retention VALUES (0);
`, `
-- A run's JSON is opaque here. bytes counts it and its records.
CREATE TABLE IF NOT EXISTS runs (
	id         TEXT PRIMARY KEY,
	started_at INTEGER NOT NULL,
	saved_at   INTEGER NOT NULL,
	bytes      INTEGER NOT NULL,
	headline   TEXT NOT NULL,
	run        TEXT NOT NULL
);
`, `
-- Keyed hashes and lengths of a live prompt's messages. They are opaque here.
ALTER TABLE records ADD COLUMN fingerprint BLOB;
`, `
-- The fields that lists are sorted by, in millionths.
ALTER TABLE records ADD COLUMN time_to_first_output_ms INTEGER;
ALTER TABLE records ADD COLUMN ttft_ms INTEGER;
ALTER TABLE records ADD COLUMN e2e_ms INTEGER;
ALTER TABLE records ADD COLUMN decode_tok_s INTEGER;
ALTER TABLE records ADD COLUMN prompt_tokens INTEGER;
ALTER TABLE records ADD COLUMN output_tokens INTEGER;
ALTER TABLE records ADD COLUMN prefix_cache_hit INTEGER;
UPDATE records SET
	time_to_first_output_ms = round((record ->> 'time_to_first_output_ms') * 1e6),
	ttft_ms = round((record ->> 'ttft_ms') * 1e6),
	e2e_ms = round((record ->> 'e2e_ms') * 1e6),
	decode_tok_s = round((record ->> 'decode_tok_s') * 1e6),
	prompt_tokens = round((record ->> 'prompt_tokens') * 1e6),
	output_tokens = round((record ->> 'output_tokens') * 1e6),
	prefix_cache_hit = round((record ->> 'prefix_cache_hit') * 1e6)
	WHERE json_valid(record);

-- received marks a record that came from another replica.
ALTER TABLE records ADD COLUMN replica TEXT NOT NULL DEFAULT '';
ALTER TABLE records ADD COLUMN received INTEGER NOT NULL DEFAULT 0;
CREATE INDEX records_of_our_own ON records (seq) WHERE received = 0;

-- One index holds all that is filtered and sorted by, so that neither reads a record.
DROP INDEX records_by_time;
CREATE INDEX records_by_time ON records (source, started_at, seq, upstream, model, client, api, outcome, replica,
	time_to_first_output_ms, ttft_ms, e2e_ms, decode_tok_s, prompt_tokens, output_tokens, prefix_cache_hit);

ALTER TABLE rollups RENAME TO old_rollups;
CREATE TABLE rollups (
	span       INTEGER NOT NULL,
	started_at INTEGER NOT NULL,
	upstream   TEXT NOT NULL,
	model      TEXT NOT NULL,
	client     TEXT NOT NULL,
	api        TEXT NOT NULL,
	outcome    TEXT NOT NULL,
	replica    TEXT NOT NULL,
	tally      BLOB NOT NULL,
	PRIMARY KEY (span, started_at, upstream, model, client, api, outcome, replica)
);
INSERT INTO rollups SELECT span, started_at, upstream, model, client, api, outcome, '', tally FROM old_rollups;
DROP TABLE old_rollups;

-- One row once the store has joined a fleet: its id, the last seq that Redis took, and its Position.
CREATE TABLE replica (
	id        TEXT NOT NULL,
	published INTEGER NOT NULL DEFAULT 0,
	epoch     TEXT NOT NULL DEFAULT '',
	entry     TEXT NOT NULL DEFAULT '',
	entry_at  INTEGER NOT NULL DEFAULT 0,
	skipped   INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE gaps (
	since   INTEGER NOT NULL,
	until   INTEGER NOT NULL,
	records INTEGER NOT NULL
);
-- A row for each run that a fleet has ever had. bytes counts its received records.
CREATE TABLE run_revisions (
	id       TEXT PRIMARY KEY,
	replica  TEXT NOT NULL,
	revision INTEGER NOT NULL,
	bytes    INTEGER NOT NULL DEFAULT 0
);
`, `
-- The JSON of both is opaque here. A sample has a span of 0, and its rollups those of records.
CREATE TABLE samples (
	span       INTEGER NOT NULL,
	started_at INTEGER NOT NULL,
	upstream   TEXT NOT NULL,
	sample     TEXT NOT NULL,
	PRIMARY KEY (span, started_at, upstream)
) WITHOUT ROWID;
CREATE TABLE identities (
	upstream TEXT NOT NULL,
	since    INTEGER NOT NULL,
	identity TEXT NOT NULL,
	PRIMARY KEY (upstream, since)
) WITHOUT ROWID;
`}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func formatVersion(ctx context.Context, db querier) (version int, err error) {
	var hasTables bool
	err = db.QueryRowContext(ctx, "SELECT user_version, EXISTS (SELECT 1 FROM sqlite_schema) FROM pragma_user_version").
		Scan(&version, &hasTables)
	if err != nil {
		return 0, err
	}
	if version < 0 || (version == 0 && hasTables) {
		return 0, errNotOurs
	}
	if version > len(migrations) {
		return 0, fmt.Errorf("it has format %d and this streamgauge reads up to %d; upgrade streamgauge",
			version, len(migrations))
	}
	return version, nil
}

// migrate brings the store to the current format. One that is already there is
// not locked, so a server can start while another program is writing.
func migrate(ctx context.Context, db *sql.DB) error {
	// SQLite does not wait for the lock that a change of journal mode needs.
	const patience, pause = 10 * time.Second, 50 * time.Millisecond
	for began := time.Now(); ; time.Sleep(pause) {
		if err := tryMigrate(ctx, db); !IsBusy(err) || time.Since(began) > patience {
			return err
		}
	}
}

func tryMigrate(ctx context.Context, db *sql.DB) error {
	version, err := formatVersion(ctx, db)
	if err != nil || version == len(migrations) {
		return err
	}
	// A record is a little over 2 KiB, so each would take a default page to itself.
	const layout = "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
	if _, err := db.ExecContext(ctx, layout); err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	// Another process may have migrated while this one waited for the lock.
	version, err = formatVersion(ctx, tx)
	if err != nil {
		return err
	}
	for ; version < len(migrations); version++ {
		script := fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[version], version+1)
		if _, err := tx.ExecContext(ctx, script); err != nil {
			return fmt.Errorf("upgrade to format %d: %w", version+1, err)
		}
	}
	return tx.Commit()
}

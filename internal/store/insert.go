package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"

	"github.com/streamgauge/streamgauge/meter"
)

// Row is a record as it is stored.
type Row struct {
	Record meter.Record
	// JSON is the record's. A newer release's may hold more than Record can.
	JSON []byte
	// Fingerprint is nil unless the prompt was hashed.
	Fingerprint []byte
}

func rowsOf(records []meter.Record) []Row {
	rows := make([]Row, len(records))
	for i := range records {
		rows[i].Record = records[i]
	}
	return rows
}

// Insert stores all the records or none. One whose id is already there is skipped.
func (s *Store) Insert(ctx context.Context, records []meter.Record) error {
	return s.write(ctx, func(tx *sql.Tx) error { return s.insertMeasured(ctx, tx, rowsOf(records)) })
}

// insertMeasured takes records that were made here, by a server or by a command
// that knows nothing of the fleet.
func (s *Store) insertMeasured(ctx context.Context, tx *sql.Tx, rows []Row) error {
	replica, err := replicaID(ctx, tx)
	if err != nil {
		return err
	}
	for i := range rows {
		if r := &rows[i].Record; replica != "" && r.Replica == nil {
			r.Replica, r.Upstream, rows[i].JSON = &replica, FleetName(r.Upstream, replica), nil
		}
	}
	_, err = s.insert(ctx, tx, rows, false)
	return err
}

// insert returns the rows that were new.
func (s *Store) insert(ctx context.Context, tx *sql.Tx, rows []Row, received bool) (added []*Row, err error) {
	statement, err := tx.PrepareContext(ctx, `INSERT INTO records
		(id, started_at, source, run_id, upstream, model, client, api, outcome, conversation_id, replica,
		received, record, fingerprint,
		time_to_first_output_ms, ttft_ms, e2e_ms, decode_tok_s, prompt_tokens, output_tokens, prefix_cache_hit)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`)
	if err != nil {
		return nil, err
	}
	defer func() { _ = statement.Close() }() // the transaction reports any fault
	rollups := newRollupBatch(tx)
	for i := range rows {
		r, encoded := &rows[i].Record, rows[i].JSON
		if encoded == nil {
			encoded, err = json.Marshal(r)
			if err != nil {
				return nil, fmt.Errorf("encode record %s: %w", r.ID, err)
			}
		}
		result, err := statement.ExecContext(ctx, r.ID, r.StartedAt.UnixMicro(), r.Source, text(r.RunID), r.Upstream,
			text(r.Model), text(r.Client), r.API, r.Outcome, text(r.ConversationID), text(r.Replica),
			received, string(encoded), rows[i].Fingerprint,
			millionths(r.TimeToFirstOutputMS), millionths(r.TTFTMS), millionths(&r.E2EMS), millionths(r.DecodeTokS),
			millionths(r.PromptTokens), millionths(r.OutputTokens), millionths(r.PrefixCacheHit))
		if err != nil {
			return nil, err
		}
		if n, err := result.RowsAffected(); err != nil {
			return nil, err
		} else if n == 0 {
			continue
		}
		added = append(added, &rows[i])
		if r.Source != meter.SourceLive {
			continue
		}
		if err := rollups.add(ctx, r); err != nil {
			return nil, err
		}
	}
	return added, rollups.save(ctx, &s.damaged)
}

func millionths[N int | float64](value *N) sql.NullInt64 {
	if value == nil {
		return sql.NullInt64{}
	}
	return sql.NullInt64{Int64: int64(math.Round(float64(*value) * 1e6)), Valid: true}
}

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/streamgauge/streamgauge/meter"
)

// Damage counts the stored records that could not be read, and so are left out of an answer.
type Damage struct {
	DamagedRecords int `json:"damaged_records,omitzero"`
	// DamagedIDs names the first ten.
	DamagedIDs []string `json:"damaged_ids,omitzero"`
}

// Add counts another's too.
func (d *Damage) Add(other Damage) {
	const mostNamed = 10
	d.DamagedRecords += other.DamagedRecords
	for _, id := range other.DamagedIDs {
		if slices.Contains(d.DamagedIDs, id) {
			d.DamagedRecords--
		} else if len(d.DamagedIDs) < mostNamed {
			d.DamagedIDs = append(d.DamagedIDs, id)
		}
	}
}

// mostRemembered bounds the damaged records, and the damaged rollups, that a store keeps in mind.
const mostRemembered = 10_000

// damageLog is what a store's queries have met since it was opened.
type damageLog struct {
	mu      sync.Mutex
	met     Damage
	records map[string]bool
	rollups map[rollupKey]bool // until they are mended
}

// Damage is what all queries have met since the store was opened.
func (s *Store) Damage() Damage {
	s.damaged.mu.Lock()
	defer s.damaged.mu.Unlock()
	return Damage{s.damaged.met.DamagedRecords, slices.Clone(s.damaged.met.DamagedIDs)}
}

func (l *damageLog) noteRecord(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.records[id] && remember(&l.records, id) {
		l.met.Add(Damage{1, []string{id}})
	}
}

func (l *damageLog) noteRollup(key rollupKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	remember(&l.rollups, key) // or else it is met again
}

func (l *damageLog) takeRollups() []rollupKey {
	l.mu.Lock()
	defer l.mu.Unlock()
	keys := slices.Collect(maps.Keys(l.rollups))
	l.rollups = nil
	return keys
}

func remember[K comparable](set *map[K]bool, key K) (fits bool) {
	if len(*set) >= mostRemembered {
		return false
	}
	if *set == nil {
		*set = map[K]bool{}
	}
	(*set)[key] = true
	return true
}

// A reader reads records for one answer, and passes over the damaged ones.
type reader struct {
	db  querier
	log *damageLog
	Damage
}

func (s *Store) reader(db querier) *reader { return &reader{db: db, log: &s.damaged} }

// scan reads a row that begins with id and record. It returns nil for a damaged one.
func (r *reader) scan(rows *sql.Rows, more ...any) (*meter.Record, error) {
	var id string
	var encoded sql.RawBytes
	if err := rows.Scan(append([]any{&id, &encoded}, more...)...); err != nil {
		return nil, err
	}
	var record meter.Record
	// It is this library and not encoding/json because a long window is mostly decoding.
	err := json.Unmarshal(encoded, &record, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err == nil && record.ID == id {
		return &record, nil
	}
	r.Add(Damage{1, []string{id}})
	r.log.noteRecord(id)
	return nil, nil
}

// each gives take the records that the rest of a query, from its table on, selects.
func (r *reader) each(ctx context.Context, from string, args []any, take func(*meter.Record)) error {
	return scan(ctx, r.db, "SELECT id, record FROM "+from, args, func(rows *sql.Rows) error {
		record, err := r.scan(rows)
		if record != nil {
			take(record)
		}
		return err
	})
}

package store_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// inFormat makes a store as the release with that format did, without rollups.
func inFormat(t *testing.T, format int, records ...meter.Record) (dir string) {
	dir = t.TempDir()
	db := otherProgram(t, dir)
	for _, script := range store.Migrations[:format] {
		must(db.Exec(script))
	}
	must(db.Exec(fmt.Sprint("PRAGMA user_version = ", format)))
	for _, r := range records {
		must(db.Exec(`INSERT INTO records (id, started_at, source, run_id, upstream, model, client, api, outcome, conversation_id, record)
			VALUES (?, ?, ?, '', ?, '', '', ?, ?, '', ?)`, r.ID, r.StartedAt.UnixMicro(), r.Source, r.Upstream, r.API, r.Outcome, string(must(json.Marshal(r)))))
	}
	return dir
}

// Later formats have the columns from the start, and their fixtures are sorted.
func TestRecordsFromBeforeTheSortColumnsCanBeSorted(t *testing.T) {
	for format := 1; format < 4; format++ {
		checkSorts(t, openReadOnly(t, inFormat(t, format, sortable()...)))
	}
}

package fleet

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func fixture(f *testing.F, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		f.Fatal(err)
	}
	return string(text)
}

// FuzzEntry requires that an entry is skipped, or else can be stored and rolled up.
// One that could not would stop its replica at that place in the stream.
func FuzzEntry(f *testing.F) {
	f.Add(gjson.Get(fixture(f, "entry-format-1.json"), "fields.record").Str)
	for _, field := range []string{
		`"e2e_ms":1e308`, `"e2e_ms":-1`, `"prompt_tokens":1,"cached_tokens":-5`, `"server":{"decode_tok_s":1e-320}`,
		`"chunk_gap_ms":{"n":2,"mean":1e308,"min":1,"max":1,"histogram":[[1,2]]}`, `"chunk_gap_ms":{"n":1,"histogram":[[1e308,1.5]]}`,
		`"chunk_gap_ms":{"n":9000000000000000000,"mean":1,"min":1,"max":1,"histogram":[[1,9e18]]}`,
		`"reasoning_ms":1e308,"generation_ms":1e308,"time_to_first_output_ms":1`,
	} {
		f.Add(`{"id":"a","source":"live","outcome":"ok",` + field + "}")
	}
	f.Fuzz(func(t *testing.T, record string) {
		row, err := readEntry(redis.XMessage{Values: map[string]any{"format": format, "record": record}})
		if err != nil {
			return
		}
		var rollup []byte
		for range 3 { // as the store adds to one
			var tally meter.Tally
			if tally.Add(&row.Record); rollup != nil {
				err = tally.Merge(rollup)
			}
			if err == nil {
				rollup, err = tally.Encode()
			}
			if err == nil {
				_, err = json.Marshal(store.Summary{Summary: tally.Summary()})
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}

// FuzzSnapshot requires that a run is skipped, or else can be offered to Redis again and read back.
func FuzzSnapshot(f *testing.F) {
	seed := gjson.Get(fixture(f, "run-format-1.json"), "@ugly").Raw
	id := gjson.Get(seed, "run.run_id").Str
	f.Add(seed)
	f.Add(`{"format":"1","started_at":"2026-03-01T12:00:00Z","headline":{},"run":{"run_id":"` + id + `","cells":[{}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := readSnapshot(id, []byte(text))
		if err != nil {
			return
		}
		s.Format, s.StartedAt, s.SavedAt = format, s.StartedAt.UTC(), s.SavedAt.UTC()
		offered, err := json.Marshal(s)
		if err == nil {
			_, err = readSnapshot(id, offered)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

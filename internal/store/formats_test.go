package store_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// Each store in testdata was made by the program of its format, in front of the simulated engine: three turns of
// a conversation, an unstreamed request, a failed one and a capacity run. The JSON beside it is what that
// program printed. Every release must read them, so they never change: add a pair for each new format.
const firstFixture = 3

type printed struct {
	FingerprintKey string `json:"fingerprint_key"`
	Fingerprints   map[string][]byte
	Headline, Run  json.RawMessage
	Requests       json.RawMessage
	// Samples and Identities came with format 5.
	Samples, Identities json.RawMessage
}

func copyFixture(t *testing.T, format int) (dir string, want printed) {
	dir, name := t.TempDir(), fmt.Sprint("testdata/format-", format)
	packed, err := os.ReadFile(name + ".db.gz")
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, store.FileName), must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed))))), 0o600))
	check(t, json.Unmarshal(must(os.ReadFile(name+".json")), &want))
	var version int
	if err := otherProgram(t, dir).QueryRow("PRAGMA user_version").Scan(&version); err != nil || version != format {
		t.Fatalf("the fixture has format %d, %v", version, err)
	}
	return dir, want
}

// checkHolds requires every value of want, and allows further fields.
func checkHolds(t *testing.T, path string, got, want gjson.Result) {
	t.Helper()
	if want.Type != got.Type || !got.Exists() || (want.IsArray() && len(got.Array()) != len(want.Array())) ||
		(want.Type != gjson.JSON && got.Value() != want.Value()) {
		t.Errorf("%s is %.80s, want %.80s", path, got.Raw, want.Raw)
	} else if want.Type == gjson.JSON {
		for key, value := range want.ForEach {
			checkHolds(t, path+"."+key.String(), got.Get(gjson.Escape(key.String())), value)
		}
	}
}

func TestAStoreOfEachReleaseIsReadWhole(t *testing.T) {
	for format := firstFixture; format <= len(store.Migrations); format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			dir, want := copyFixture(t, format)
			s, asJSON := openReadOnly(t, dir), func(v any) gjson.Result { return gjson.ParseBytes(must(json.Marshal(v))) }
			records := must(s.List(t.Context(), everything, 100, "")).Requests
			checkHolds(t, "requests", asJSON(records), gjson.ParseBytes(want.Requests))

			if format >= 5 {
				samples := must(store.Samples[engine.Sample](t.Context(), s, store.Filter{}, 0, 100))
				checkHolds(t, "samples", asJSON(samples), gjson.ParseBytes(want.Samples))
				checkHolds(t, "identities", asJSON(must(store.Identities[engine.Identity](t.Context(), s))), gjson.ParseBytes(want.Identities))
			}

			library := runs.Library{Store: s}
			headlines := must(library.List(t.Context())).Runs
			checkHolds(t, "runs", asJSON(headlines), gjson.Parse("["+string(want.Headline)+"]"))
			run := must(library.Entry(t.Context(), headlines[0].ID))
			checkHolds(t, "run", asJSON(run.Run), gjson.ParseBytes(want.Run))
			if differences := run.Differences(); differences != nil {
				t.Errorf("the run does not follow from its records: %v", differences)
			}

			fingerprints := map[string][]byte{}
			check(t, s.Fingerprints(t.Context(), 100, func(r meter.Record, fingerprint []byte) { fingerprints[r.ID] = fingerprint }))
			if len(fingerprints) == 0 || !maps.EqualFunc(fingerprints, want.Fingerprints, bytes.Equal) {
				t.Errorf("the fingerprints are %x, want %x", fingerprints, want.Fingerprints)
			}

			var tokens []int
			for _, r := range must(s.ListIn(t.Context(), must(store.ParseOrder("prompt_tokens", "asc")), where("outcome", "ok"), 100, "")).Requests {
				tokens = append(tokens, *r.PromptTokens)
			}
			if got := fmt.Sprint(tokens); got != "[11 444 464 485]" {
				t.Errorf("sorted by size, the prompts have %s tokens", got)
			}
		})
	}
}

func TestAStoreOfEachReleaseCarriesOn(t *testing.T) {
	for format := firstFixture; format <= len(store.Migrations); format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			dir, want := copyFixture(t, format)
			s := open(t, dir)
			first := must(s.ListIn(t.Context(), must(store.ParseOrder("", "asc")), store.Filter{}, 1, "")).Requests[0]

			// Another turn finds its conversation, and joins the first one's rollups.
			next := record("next", first.StartedAt.Add(time.Microsecond))
			next.Model, next.Client = first.Model, first.Client
			stage := explain.NewStage([]byte(want.FingerprintKey))
			check(t, s.Fingerprints(t.Context(), 100, stage.Restore))
			stage.End(stage.Begin(&next, []byte(`{"model":"simulated","messages":[
				{"role":"system","content":"`+strings.Repeat("You answer questions about trains. ", 60)+`"},
				{"role":"user","content":"When does the first train leave?"},{"role":"assistant","content":"At six."},
				{"role":"user","content":"And the last?"},{"role":"assistant","content":"At ten."},{"role":"user","content":"Go on"}]}`)),
				next, func(r meter.Record, _ []byte) { next = r })
			stage.Close()
			if next.ConversationID == nil || *next.ConversationID != *first.ConversationID {
				t.Errorf("the next turn is not in conversation %s", *first.ConversationID)
			}
			insert(t, s, next)

			minute := first.StartedAt.Truncate(time.Minute)
			for _, f := range []store.Filter{{}, {Since: minute, Until: minute.Add(2 * time.Minute)}} {
				got := must(s.SummarizeRollups(t.Context(), f, ""))
				if got.Requests != 6 || got.PercentileError == 0 {
					t.Errorf("%+v: %d requests with error %v, want 6 from rollups", f, got.Requests, got.PercentileError)
				}
				checkAgreement(t, query{filter: f}, got.Summary, must(s.Summarize(t.Context(), f, "")).Summary)
			}
		})
	}
}

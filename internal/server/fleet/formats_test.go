package fleet_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// The files in testdata are what replicas in front of llama.cpp wrote to Redis, with other host names.
// Every release must read them, so they never change: add others beside them.

// checkHolds requires every value of the JSON, and allows further fields.
func checkHolds(t *testing.T, got any, want string) {
	t.Helper()
	encoded := must(json.Marshal(got))
	var walk func(path string, want gjson.Result)
	walk = func(path string, want gjson.Result) {
		if want.IsObject() || want.IsArray() {
			want.ForEach(func(key, value gjson.Result) bool {
				walk(path+"."+gjson.Escape(key.String()), value)
				return true
			})
		} else if got := gjson.GetBytes(encoded, path); !got.Exists() || got.Value() != want.Value() {
			t.Errorf("%s is %q, want %q", path, got.Raw, want.Raw)
		}
	}
	walk("@this", gjson.Parse(want))
}

func TestAnEntryOfFormat1IsReadWhole(t *testing.T) {
	var entry struct {
		ID          string
		Fields      map[string]string
		Fingerprint []byte `json:"fingerprint_base64"`
	}
	check(json.Unmarshal(must(os.ReadFile("testdata/entry-format-1.json")), &entry))
	redis, values := miniredis.RunT(t), []string{"fingerprint", string(entry.Fingerprint)}
	for name, value := range entry.Fields {
		values = append(values, name, value)
	}
	must(redis.XAdd("sg:records", entry.ID, values))
	a := join(t, redis, "a")
	settle(a)
	stored := must(a.store.List(t.Context(), store.Filter{Equal: map[string]string{"replica": "gpu1-4yolca"}}, 10, "")).Requests
	if len(stored) != 1 {
		t.Fatalf("got %+v:\n%s", stored, a.log)
	}
	checkHolds(t, stored[0], entry.Fields["record"])

	// Its fingerprint, made with this key, still leads the next turn to it.
	stage := explain.NewStage([]byte("same"))
	check(a.store.Fingerprints(t.Context(), 1, stage.Restore))
	next := record("next", stored[0].StartedAt.Add(time.Second))
	next.Upstream = stored[0].Upstream
	stage.End(stage.Begin(&next, []byte(`{"model":"tiny","messages":[
		{"role":"system","content":"You are a helpful assistant that talks at length about many many things."},
		{"role":"user","content":"hello there"},{"role":"assistant","content":"Hello"},{"role":"user","content":"Go on"}]}`)),
		next, func(r meter.Record, _ []byte) { next = r })
	stage.Close()
	checkHolds(t, next, fmt.Sprintf(`{"conversation_id":%q}`, stored[0].ID))
}

func TestARunOfFormat1IsReadWhole(t *testing.T) {
	snapshot := string(must(os.ReadFile("testdata/run-format-1.json")))
	redis, id := miniredis.RunT(t), gjson.Get(snapshot, "run.run_id").String()
	redis.HSet("sg:runs", id, snapshot)
	redis.HSet("sg:revisions", id, "3")
	a := join(t, redis, "a")
	settle(a)
	checkRuns(t, id+" completed on gpu1-o74myh", a)
	checkHolds(t, must(a.Get(t.Context(), id)), gjson.Get(snapshot, "run").Raw)
	headline := must(a.List(t.Context())).Runs[0]
	headline.Replica = nil // which is beside the headline in a snapshot
	checkHolds(t, headline, gjson.Get(snapshot, "headline").Raw)
	if stored := must(a.store.Run(t.Context(), id)); stored.Revision != 3 || !stored.StartedAt.Equal(gjson.Get(snapshot, "started_at").Time()) ||
		stored.SavedAt.Sub(gjson.Get(snapshot, "saved_at").Time()).Abs() > time.Minute {
		t.Errorf("revision %d began at %s and was saved at %s", stored.Revision, stored.StartedAt, stored.SavedAt)
	}
}

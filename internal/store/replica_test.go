package store_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
)

func TestOnlyLoopbackUpstreamsAreNamedAfterTheirReplica(t *testing.T) {
	for name, want := range map[string]string{
		"127.0.0.1:8080": "me:8080", "127.0.0.1": "me", "localhost:8080": "me.localhost:8080", "[::1]:80": "me.::1:80",
		"127.0.0.2:80": "me.127.0.0.2:80", "0.0.0.0:80": "me.0.0.0.0:80", "10.0.0.5:80": "10.0.0.5:80", "gpu": "gpu", "me:8080": "me:8080",
	} {
		if got := store.FleetName(name, "me"); got != want {
			t.Errorf("%s becomes %s, want %s", name, got, want)
		}
	}
}

func TestJoiningRenamesTheRollupsToo(t *testing.T) {
	old := record("old", noon)
	old.Upstream = "127.0.0.1:8080"
	s := open(t, t.TempDir(), old)
	must(s.Join(t.Context(), "me"))
	old.ID = "new"
	insert(t, s, old)
	got := must(s.SummarizeRollups(t.Context(), where("replica", "me"), "upstream"))
	if got.PercentileError == 0 || len(got.Groups) != 1 || *got.Groups[0].Key != "me:8080" || got.Requests != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestReceivedRunsDoNotCountTowardsRetentionAndRemovedRecordsStayAway(t *testing.T) {
	s := open(t, t.TempDir(), record("old", noon.Add(-2*time.Hour)), record("live", noon))
	must(s.Join(t.Context(), "me"))
	check(t, s.Prune(t.Context(), store.Retention{Age: time.Hour}, noon))
	rows := []store.Row{{Record: record("old", noon.Add(-2*time.Hour))}}
	for _, r := range series(replayed("r", noon, "run"), 2000, time.Second) {
		rows = append(rows, store.Row{Record: r, JSON: must(json.Marshal(r))})
	}
	if added := must(s.Receive(t.Context(), rows, store.Position{}, nil)); len(added) != 2000 {
		t.Errorf("%d were new", len(added))
	}
	check(t, s.Prune(t.Context(), store.Retention{Bytes: 1 << 20}, noon))
	checkListed(t, s, store.Filter{}, "live")
}

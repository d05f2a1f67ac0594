package fleet_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
)

func TestEntriesThatAnOlderReleaseSkippedAreReadAfterTheUpgrade(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b := join(t, redis, "a"), join(t, redis, "b")
	a.serve(1)
	settle(a)
	const readable = 120 // more than a batch
	for i := range readable + 1 {
		encoded := string(must(json.Marshal(record(fmt.Sprint("new", i), noon))))
		format := map[bool]string{true: "1", false: "99"}[i < readable]
		must(redis.XAdd("sg:records", fmt.Sprint(i+2, "-1"), []string{"format", format, "record", encoded}))
	}
	// The older release has passed over them all.
	skipped := store.Position{Epoch: redis.HGet("sg:log", "epoch"), Entry: fmt.Sprint(readable+2, "-1"), Skipped: readable + 1}
	must(b.store.Receive(t.Context(), []store.Row{{Record: record("a1", noon)}}, skipped, nil))

	for range 2 {
		upgraded := rejoin(t, redis.Addr(), b.store, "b")
		settle(upgraded)
		summary := must(b.store.Summarize(t.Context(), store.Filter{}, ""))
		if left := upgraded.seen("b").Skipped; summary.Requests != readable+1 || left != 1 || summary.MissedRecords != 0 {
			t.Errorf("it has %d records, with %d skipped and %d missed", summary.Requests, left, summary.MissedRecords)
		}
	}
}

func TestAReplicaWithAnotherFingerprintKeyIsNamed(t *testing.T) {
	redis := miniredis.RunT(t)
	keyed := func(key string) func(*fleet.Config) { return func(c *fleet.Config) { c.FingerprintKey = []byte(key) } }
	a, b := join(t, redis, "a", keyed("one")), join(t, redis, "b", keyed("one"))
	settle(a, b)
	a.checkSaid(0, "fingerprint key")
	c := join(t, redis, "c", keyed("two"))
	settle(a, b, c)
	a.checkSaid(1, "replica c has another fingerprint key")
	c.checkSaid(1, "another fingerprint key")
	if a.seen("a").OtherKey || a.seen("b").OtherKey || !a.seen("c").OtherKey {
		t.Errorf("got %+v", a.Status().Replicas)
	}
}

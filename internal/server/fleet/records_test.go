package fleet_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func TestEachReplicaGetsTheOthersRecordsOnceAndPassesNoneOn(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b, other := join(t, redis, "a"), join(t, redis, "b"), join(t, redis, "x", func(c *fleet.Config) { c.Prefix = "other:" })
	a.serve(2)
	b.serve(1)
	other.serve(1)
	settle(a, b, other)
	late := join(t, redis, "c")
	settle(late, a, b)
	checkAllHave(t, "a1 a2 b1", a, b, late)
	checkAllHave(t, "x1", other)
	if entries := must(redis.Stream("sg:records")); len(entries) != 3 || len(a.received) != 1 || len(b.received) != 2 {
		t.Errorf("%d entries; a was told of %d and b of %d", len(entries), len(a.received), len(b.received))
	}
	if of := must(late.store.Summarize(t.Context(), store.Filter{Equal: map[string]string{"replica": "a"}}, "")); of.Requests != 2 || of.MissedRecords != 0 {
		t.Errorf("a's summary is %+v", of)
	}
}

func TestWhatAStoreHeldBeforeItJoinedBecomesItsReplicas(t *testing.T) {
	redis, s := miniredis.RunT(t), must(store.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { check(s.Close()) })
	before, after := record("before", noon), record("after", noon)
	before.Upstream, after.Upstream = "127.0.0.1:8080", "127.0.0.1:8080"
	check(s.Insert(t.Context(), []meter.Record{before}))
	a, b := rejoin(t, redis.Addr(), s, "a"), join(t, redis, "b")
	check(s.Insert(t.Context(), []meter.Record{after}))
	settle(a, b)
	for _, r := range []*replica{a, b} {
		page := must(r.store.List(t.Context(), store.Filter{Equal: map[string]string{"replica": "a", "upstream": "a:8080"}}, 10, ""))
		if len(page.Requests) != 2 || page.Requests[1].Upstream != "a:8080" || *page.Requests[1].Replica != "a" {
			t.Errorf("%s lists %+v", r.Replica, page)
		}
	}
	if id := must(s.Join(t.Context(), "another")); id != "a" {
		t.Errorf("a second start made it %s", id)
	}
}

func TestRecordsWaitWhileRedisIsDownAndThatIsSaidOnce(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b := join(t, redis, "a"), join(t, redis, "b")
	settle(a, b)
	redis.Close()
	for range 3 {
		a.serve(1)
		if _, err := a.step(); err == nil {
			t.Fatal("a step worked without Redis")
		}
	}
	if a.checkSaid(1, "cannot share records"); a.Status().Problem == nil || a.seen("a").Backlog != 3 {
		t.Errorf("got %+v", a.Status())
	}
	check(redis.Restart())
	for _, r := range []*replica{a, b} {
		for range 100 { // until the old connections are used up
			if _, err := r.step(); err == nil {
				break
			}
		}
	}
	settle(a, b)
	checkAllHave(t, "a1 a2 a3", a, b)
	if a.checkSaid(2, "sharing records through"); a.Status().Problem != nil || b.seen("a").Backlog != 0 {
		t.Errorf("got %+v", a.Status())
	}
}

// backup returns a function that takes Redis back to this moment, as a restart from a snapshot would.
func backup(redis *miniredis.Miniredis) (restore func()) {
	entries, _ := redis.Stream("sg:records") // there may be none yet
	fields, _ := redis.HKeys("sg:log")
	log := map[string]string{}
	for _, field := range fields {
		log[field] = redis.HGet("sg:log", field)
	}
	return func() {
		redis.FlushAll()
		for _, entry := range entries {
			must(redis.XAdd("sg:records", entry.ID, entry.Values))
		}
		for field, value := range log {
			redis.HSet("sg:log", field, value)
		}
	}
}

func TestAReplicaThatIsAheadOfARestoredStreamMissesNothing(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b, c := join(t, redis, "a"), join(t, redis, "b"), join(t, redis, "c")
	a.serve(1)
	settle(a, b, c)
	restore := backup(redis)
	a.serve(2)
	settle(a, c)
	restore()
	b.serve(3) // these take the numbers that c has read
	settle(b)
	settle(c)
	checkAllHave(t, "a1 a2 a3 b1 b2 b3", c)
	settle(a, b)
	checkAllHave(t, "a1 a2 a3 b1 b2 b3", a, b)
	a.checkSaid(1, "Redis has lost records")
}

func TestReplicasAgreeAfterAnyMishaps(t *testing.T) {
	events := strings.Fields("serve serve step step step step backup restore empty evict restart")
	redis := miniredis.RunT(t)
	all := []*replica{join(t, redis, "a"), join(t, redis, "b"), join(t, redis, "c")}
	restore, served, random := backup(redis), 0, rand.New(rand.NewPCG(1, 2))
	for round := range 25 {
		for range 12 {
			at := random.IntN(len(all))
			switch r := all[at]; events[random.IntN(len(events))] {
			case "serve":
				r.serve(2)
				served += 2
			case "step":
				must(r.step())
			case "backup":
				restore = backup(redis)
			case "restore":
				restore()
			case "empty":
				redis.FlushAll()
			case "evict":
				redis.Del([]string{"sg:records", "sg:log"}[random.IntN(2)])
			case "restart":
				all[at] = rejoin(t, redis.Addr(), r.store, "")
				all[at].made = r.made
			}
		}
		settle(all...)
		for _, r := range all {
			if summary := must(r.store.Summarize(t.Context(), store.Filter{}, "")); summary.Requests != served || summary.MissedRecords != 0 {
				t.Fatalf("after round %d, %s has %q of %d, and says that it missed %d", round, r.Replica, r.ids(), served, summary.MissedRecords)
			}
		}
	}
}

func TestAReplicaThatWasAwayTooLongSaysWhatItMissed(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b := join(t, redis, "a", keeping(4)), join(t, redis, "b", keeping(4))
	a.serve(2)
	settle(a, b)
	redis.HDel("sg:replicas", "b")
	a = rejoin(t, redis.Addr(), a.store, "", keeping(4)) // it has not heard of b, so it does not wait for it
	a.made = 2
	a.serve(7)
	settle(a)
	settle(b)
	checkAllHave(t, "a1 a2 a6 a7 a8 a9", b)
	b.checkSaid(1, "lacks up to 3 records")
	if got, want := string(must(json.Marshal(must(b.store.Gaps(t.Context()))))),
		`[{"since":"2026-03-01T12:00:02Z","until":"2026-03-01T12:00:06Z","records":3}]`; got != want || len(must(redis.Stream("sg:records"))) != 4 {
		t.Errorf("got %s, want %s", got, want)
	}
	for since, want := range map[time.Duration]int{0: 3, 7 * time.Second: 0} {
		if got := must(b.store.Summarize(t.Context(), store.Filter{Since: noon.Add(since)}, "")).MissedRecords; got != want {
			t.Errorf("a summary from %s says %d missed, want %d", since, got, want)
		}
	}
	a.checkSaid(0, "lacks")
}

func TestABacklogDoesNotPushOutWhatAnotherHasYetToRead(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b := join(t, redis, "a", keeping(64)), join(t, redis, "b", keeping(64))
	settle(a, b)
	a.serve(200)
	settle(a)
	must(b.step())
	if behind := a.seen("b"); *behind.Lag <= 32 || a.seen("a").Backlog == 0 || !strings.HasPrefix(b.ids(), "a1 ") {
		t.Errorf("b has %q, and a sees %+v", b.ids(), a.Status())
	}
}

func TestWhatCannotBeReadIsSkippedAndCounted(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b := join(t, redis, "a"), join(t, redis, "b")
	a.serve(1)
	settle(a)
	const fields = `"started_at":"2026-03-01T12:00:00Z","source":"live","outcome":"ok"`
	for i, entry := range [][]string{
		{"format", "2", "record", `{"id":"future",` + fields + `}`},
		{"what", "ever"},
		{"format", "1", "record", `{"id":"cut",`},
		{"format", "1", "record", `{` + fields + `}`},
		{"format", "1", "record", `{"id":"gaps",` + fields + `,"chunk_gap_ms":{"n":5,"mean":1,"min":1,"max":1,"histogram":[[1,2]]}}`},
		{"format", "1", "more", "x", "record", `{"id":"newer",` + fields + `,"a_new_field":1}`},
	} {
		must(redis.XAdd("sg:records", fmt.Sprint(i+2, "-1"), entry))
	}
	redis.HSet("sg:revisions", "future", "3")
	redis.HSet("sg:runs", "future", `{"format":"2"}`)
	a.serve(1)
	settle(a, b)
	checkAllHave(t, "a1 a2 newer", a, b)
	if b.checkSaid(1, "skipped"); a.seen("b").Skipped != 6 || b.runs() != "" {
		t.Errorf("got %+v and the runs %q", a.seen("b"), b.runs())
	}
}

func TestTwoProcessesWithOneIDAreWarnedAndLoseNothing(t *testing.T) {
	redis := miniredis.RunT(t)
	a, copied := join(t, redis, "a"), join(t, redis, "a")
	copied.made = 5
	a.serve(2)
	copied.serve(1)
	settle(a, copied)
	checkAllHave(t, "a1 a2 a6", a, copied)
	a.checkSaid(1, "another process is replica a too")

	restarted := rejoin(t, redis.Addr(), a.store, "")
	settle(restarted)
	restarted.checkSaid(0, "another process")
}

func TestASilentReplicaIsAwayAndInTheEndForgotten(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b := join(t, redis, "a"), join(t, redis, "b")
	settle(a, b)
	a.serve(3)
	redis.SetTime(time.Now().Add(time.Minute))
	settle(a)
	if own, other := a.seen("a"), a.seen("b"); own.Away || *own.Lag != 0 || !other.Away || *other.Lag != 3 || *own.ClockAheadMS > -50_000 {
		t.Errorf("got %+v and %+v", own, other)
	}
	a.checkSaid(1, "apart from Redis's")
	redis.SetTime(time.Now().Add(8 * 24 * time.Hour))
	if settle(a); len(a.Status().Replicas) != 1 || redis.HGet("sg:replicas", "b") != "" {
		t.Errorf("got %+v", a.Status())
	}
}

package fleet_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// returns fails a test whose function hangs.
func returns(t *testing.T, what string, f func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
	case <-time.After(30 * time.Second):
		t.Fatal(what + " hangs")
	}
}

func TestARedisThatNeverAnswersDoesNotHoldUpTheStop(t *testing.T) {
	t.Parallel()
	frozen := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { check(frozen.Close()) }()
	s := must(store.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { check(s.Close()) })
	a := rejoin(t, frozen.Addr().String()+"?read_timeout=1h", s, "a")
	a.Start(fleet.Hooks{})
	conn := must(frozen.Accept())
	defer func() { check(conn.Close()) }()
	must(conn.Read(make([]byte, 1)))
	returns(t, "closing", func() { check(a.Close()) })
}

func TestALogThatNobodyReadsHoldsUpNothing(t *testing.T) {
	t.Parallel()
	redis := miniredis.RunT(t)
	unread, log := io.Pipe()
	defer func() { check(unread.Close()) }()
	a, b := join(t, redis, "a", func(c *fleet.Config) { c.Log = slog.New(slog.NewTextHandler(log, nil)) }), join(t, redis, "b")
	a.serve(1)
	returns(t, "sharing", func() {
		settle(a)
		redis.FlushAll()
		settle(a, b)
	})
	checkAllHave(t, "a1", b)
}

func TestTroubleThatComesAndGoesDoesNotFillTheLog(t *testing.T) {
	redis := miniredis.RunT(t)
	a, slow := join(t, redis, "a", keeping(2)), join(t, redis, "b", keeping(2), func(c *fleet.Config) { c.Prefix = "slow:" })
	a.serve(1)
	for i := range 3 {
		settle(a)
		for _, failure := range []string{"OOM command not allowed", "LOADING", "OOM command not allowed"} {
			redis.SetError(failure)
			if _, err := a.step(); err == nil || a.Status().Problem == nil {
				t.Fatalf("%s gives %v and %+v", failure, err, a.Status())
			}
		}
		redis.SetError("")
		redis.Del("sg:records")
		must(redis.XAdd("slow:records", fmt.Sprint(10*i+10, "-1"), []string{"format", "2"}))
		settle(slow)
	}
	a.checkSaid(1, "out of memory")
	a.checkSaid(1, "LOADING")
	a.checkSaid(2, "sharing records through")
	a.checkSaid(1, "Redis has lost records")
	if slow.checkSaid(1, "lacks up to"); len(must(slow.store.Gaps(t.Context()))) != 3 {
		t.Error("a gap that is not logged is not listed either")
	}
}

func TestALowerBoundIsAppliedWithoutAddingToTheStream(t *testing.T) {
	redis := miniredis.RunT(t)
	a := join(t, redis, "a")
	a.serve(9)
	settle(a)
	settle(rejoin(t, redis.Addr(), a.store, "", keeping(4)))
	if kept := len(must(redis.Stream("sg:records"))); kept != 4 {
		t.Errorf("the stream has %d entries", kept)
	}
}

func TestAGapIsNotDatedByARecordThatWasPublishedLate(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b := join(t, redis, "a", keeping(2)), join(t, redis, "b", keeping(2))
	a.serve(1)
	settle(a, b)
	redis.HDel("sg:replicas", "b")
	a = rejoin(t, redis.Addr(), a.store, "", keeping(2)) // so that it does not wait for b
	a.made = 1
	a.serve(3)
	check(a.store.Insert(t.Context(), []meter.Record{record("old", noon.Add(-time.Hour))}))
	a.serve(1)
	settle(a)
	settle(b)
	checkAllHave(t, "a1 a5 old", b)
	if got := must(b.store.Summarize(t.Context(), store.Filter{Since: noon}, "")).MissedRecords; got != 3 {
		t.Errorf("a summary of the gap's time says %d missed, want 3", got)
	}
}

func TestARunWhoseSnapshotWasEvictedIsOfferedAgain(t *testing.T) {
	redis := miniredis.RunT(t)
	a, late := join(t, redis, "a"), join(t, redis, "b")
	a.saveRun(replay.StatusCompleted)
	settle(a)
	redis.Del("sg:runs")
	settle(late, a)
	checkRuns(t, "run completed on a", late)
}

func TestARemovedRunNoLongerCountsAsSkipped(t *testing.T) {
	redis := miniredis.RunT(t)
	a := join(t, redis, "a")
	redis.HSet("sg:runs", "future", `{"format":"2"}`)
	for _, then := range []struct{ revision, skipped int64 }{{3, 1}, {store.Removed, 0}} {
		redis.HSet("sg:revisions", "future", fmt.Sprint(then.revision))
		if settle(a); a.seen("a").Skipped != then.skipped {
			t.Errorf("at revision %d: %+v", then.revision, a.seen("a"))
		}
	}
}

func TestALeaseThatIsGrantedLateIsNotUsed(t *testing.T) {
	t.Parallel()
	redis := miniredis.RunT(t)
	a, gaveUp := join(t, redis, "a"), make(chan struct{})
	defer close(gaveUp)
	redis.Server().SetPreHook(func(_ *server.Peer, command string, _ ...string) bool {
		if strings.EqualFold(command, "EVALSHA") {
			select {
			case <-gaveUp:
			case <-time.After(9 * time.Second): // of its ten
			}
		}
		return false
	})
	release, err := a.Lease(t.Context(), "gpu", func(string) {})
	if err == nil {
		release()
	}
	if !errors.Is(err, runs.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

package fleet_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/replay"
)

func checkRuns(t *testing.T, want string, all ...*replica) {
	t.Helper()
	for _, r := range all {
		if got := r.runs(); got != want {
			t.Errorf("%s has the runs %q, want %q", r.Replica, got, want)
		}
	}
}

func TestARunReachesEveryReplicaAndOutlivesItsOwnAndRedis(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b := join(t, redis, "a"), join(t, redis, "b")
	a.saveRun(replay.StatusRunning)
	settle(a, b)
	checkRuns(t, "run running on a", a, b)
	a.saveRun(replay.StatusCompleted)
	settle(a, b)
	checkAllHave(t, "run-1 run-2", b)

	redis.FlushAll()
	c := join(t, redis, "c")
	settle(b, c)
	checkRuns(t, "run completed on a", b, c)
}

func TestARemovedRunNeverComesBack(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b, away := join(t, redis, "a"), join(t, redis, "b"), join(t, redis, "c")
	a.saveRun(replay.StatusRunning)
	settle(a, b, away)
	entry := must(b.Entry(t.Context(), "run"))

	// Its runner is cut off and goes on saving, and Redis loses the removal before anyone else hears of it.
	check(b.store.RemoveRun(t.Context(), "run"))
	settle(b)
	redis.FlushAll()
	a.saveRun(replay.StatusRunning)
	settle(away, a)
	settle(b, a, away)
	a.saveRun(replay.StatusCompleted)
	late := join(t, redis, "d")
	settle(a, b, away, late)
	checkRuns(t, "", a, b, away, late)
	if checkAllHave(t, "", a, b, away, late); !slices.Contains(a.interrupted, "run") || redis.HGet("sg:runs", "run") != "" {
		t.Errorf("its runner was told to stop %v, and Redis holds %q", a.interrupted, redis.HGet("sg:runs", "run"))
	}

	entry.Status = replay.StatusCompleted
	for range 3 {
		imported, added, err := b.Import(t.Context(), entry)
		if _, again, _ := b.Import(t.Context(), entry); err != nil || !added || again || imported.ID == "run" {
			t.Fatalf("importing it gave %+v, %v, %v", imported, added, err)
		}
		settle(b, a)
		checkRuns(t, imported.ID+" completed on b", a)
		check(a.store.RemoveRun(t.Context(), imported.ID))
		settle(a, b)
	}
}

func TestWhetherARunIsAliveGoesByRedissClock(t *testing.T) {
	redis := miniredis.RunT(t)
	a, behind, late := join(t, redis, "a"), join(t, redis, "b"), join(t, redis, "c")
	redis.SetTime(time.Now().Add(-time.Hour))
	a.saveRun(replay.StatusRunning)
	settle(a, behind)
	checkRuns(t, "run running on a", behind)
	redis.SetTime(time.Now().Add(-time.Hour + time.Minute))
	settle(late)
	checkRuns(t, "run interrupted on a", late)
}

func TestALeaseKeepsOthersOffAnEngineUntilItIsReleasedOrLost(t *testing.T) {
	redis := miniredis.RunT(t)
	a, b := join(t, redis, "a"), join(t, redis, "b")
	lost := make(chan string, 1)
	lease := func(r *replica, upstream string) (func(), error) {
		return r.Lease(t.Context(), upstream, func(reason string) { lost <- reason })
	}
	release := must(lease(a, "gpu"))
	if _, err := lease(b, "gpu"); !errors.Is(err, runs.ErrConflict) || !strings.Contains(err.Error(), "on replica a;") {
		t.Errorf("got %v", err)
	}
	must(lease(b, "another"))()
	release()

	release = must(lease(b, "gpu"))
	redis.FastForward(time.Minute)
	if reason := <-lost; !strings.Contains(reason, "no longer had it") {
		t.Error(reason)
	}
	held := must(lease(a, "gpu"))
	if release(); !redis.Exists("sg:lease:gpu") {
		t.Error("a lease that was lost released its successor")
	}

	redis.Close()
	if _, err := lease(b, "gpu"); !errors.Is(err, runs.ErrUnavailable) {
		t.Errorf("without Redis: %v", err)
	}
	must(lease(b, "b:8080"))() // its own loopback needs none
	if reason := <-lost; !strings.Contains(reason, "could not be reached") {
		t.Error(reason)
	}
	held()
}

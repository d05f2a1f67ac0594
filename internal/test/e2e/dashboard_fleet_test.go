//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/replay"
)

func TestDashboardShowsEachReplicaAndFiltersByIt(t *testing.T) {
	b, redis := newBrowser(t), newRedis(t, "REDIS").start()
	all := replicas(t, 2, replicaArgs(redis.address(), simulated(t))...)
	here, there := all[0], all[1].fleet().Replica
	here.record(here.chat())
	id := here.record(all[1].chat()).ID
	run := here.awaitRun(all[1].startWhenFree(shortPlan).ID, replay.StatusCompleted).ID
	here.awaitRun(here.startWhenFree(shortPlan).ID, replay.StatusCompleted)

	b.open(here.admin + "/#/runs")
	b.waitForText("#runs h2", "2 runs")
	b.click(`#runs a[href="#/runs?replica=` + there + `"]`)
	b.waitForText("#runs h2", "1 run")
	is(t, "the run of the other replica", new(b.rows("#runs")[0]["Run"]), run)

	b.click(`nav a[href="#/fleet"]`)
	b.waitForText("#replicas h2", "2 replicas")
	b.click(`#replicas a[href="#/?replica=` + there + `"]`)
	b.waitForText("#requests .value", "1")
	b.open(here.admin + "/#/requests?replica=" + there)
	b.waitForText("#request-list", id[:8])
	is(t, "the replicas in the list", new(fmt.Sprint(columnOf(b.rows("#request-list"), "Replica"))), "["+there+"]")

	redis.kill()
	here.chat()
	b.click(`nav a[href="#/fleet"]`)
	b.waitForText(".notice", "Records are not being shared")
	await(t, "the backlog on the page", func() bool { return slices.Contains(columnOf(b.rows("#replicas"), "Backlog"), "1") })
}

func TestDashboardSaysWhatItCannotSeeOfAFleet(t *testing.T) {
	b, redis := newBrowser(t), newRedis(t, "REDIS").start()
	here := serve(t, replicaArgs(redis.address(), simulated(t))...)
	there := serve(t, replicaArgs(redis.address(), "127.0.0.1:"+freePort())...)
	here.record(here.chat())
	name := there.fleet().Replica

	top := func(want string) {
		t.Helper()
		if got := string(must(streamgauge(t, here.dataDir, "top", "--server", here.admin).Output())); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	b.open(here.admin)
	b.waitForText("main .notice", "Upstream gpu cannot be reached from replica "+name)
	top(name + " cannot reach upstream gpu")
	must(0, there.Process.Kill())
	b.waitForText("main .notice", "Replica "+name+" has been away")
	top(name + " has been away")

	redis.kill()
	b.click(`nav a[href="#/requests"]`)
	b.waitForText("#fleet-problem", "lack other replicas' latest")
	warns := func() bool {
		return strings.Contains(string(must(streamgauge(t, here.dataDir, "requests").CombinedOutput())), "Other replicas' latest requests may be missing")
	}
	await(t, "the command's notice", warns)
	top("may be missing")
	redis.start()
	b.waitFor("#fleet-problem:empty")
	await(t, "the command's notice to go", func() bool { return !warns() })
}

// Each replica's engine may be at the same address of its own machine.
func TestDashboardDoesNotTakeAnotherReplicasLoopbackForItsOwn(t *testing.T) {
	b := newBrowser(t)
	all := replicas(t, 2, replicaArgs(newRedis(t, "REDIS").start().address(), simulated(t))...)
	run := all[0].awaitRun(all[1].startWhenFree(shortPlan).ID, replay.StatusCompleted)
	b.open(all[0].admin + "/#/runs/" + run.ID)
	b.click("#again")
	b.waitForText("#other-engine", "on replica "+all[1].fleet().Replica)
}

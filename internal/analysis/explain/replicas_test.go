package explain

import (
	"fmt"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

// hear gives a rig another's requests, as a fleet would.
func (g *rig) hear(other *rig) {
	g.Receive(func(yield func(*meter.Record, []byte) bool) {
		for i := 0; i < len(other.records) && yield(&other.records[i], other.stored[i]); i++ {
		}
	})
}

func TestATurnIsJudgedAgainstAnotherReplicasEvenIfThatArrivesWhileItRuns(t *testing.T) {
	first := newRig(t)
	first.send(agent(1, 3), 0)
	for _, late := range []bool{false, true} {
		g, c := newRig(t), agent(1, 4)
		g.sent = 1
		if editedAt700(&c); !late {
			g.hear(first)
		}
		end := g.begin(c.String(), c.tokens(), 0)
		if late {
			g.hear(first)
		}
		r := end()
		if checkVerdict(t, r, "cause:history_edited message:3 offset:null previous_id:r1"); *r.ConversationID != "r1" {
			t.Errorf("late %v: it is in %s", late, *r.ConversationID)
		}
	}
}

func TestALaterRequestOfAnotherReplicaIsNoPredecessor(t *testing.T) {
	later, g := newRig(t), newRig(t)
	later.sent = 5
	later.send(agent(1, 3), 0)
	end := g.begin(agent(1, 3).String(), agent(1, 3).tokens(), 0)
	g.hear(later)
	checkVerdict(t, end(), "cause:first_seen previous_id:null")
}

func TestAConversationGoesOnAtAnotherEngineWhoseCacheNeverSawIt(t *testing.T) {
	first, g := newRig(t), newRig(t)
	first.send(agent(1, 2), 0, func(r *meter.Record) { r.Upstream = "elsewhere" })
	g.sent = 1
	g.hear(first)
	r, stranger := g.send(agent(1, 3), 0), g.send(agent(2, 3), 0)
	if checkVerdict(t, r, "cause:first_seen"); *r.ConversationID != "r1" || *stranger.ConversationID != stranger.ID {
		t.Errorf("they are in %s and %s", *r.ConversationID, *stranger.ConversationID)
	}
}

func TestUpstreamsOfOtherReplicasCannotFillMemory(t *testing.T) {
	many, g := newRig(t), newRig(t)
	for i := range 2 * maxRemoteHistories {
		many.send(agent(i, 1), 0, func(r *meter.Record) { r.Upstream = fmt.Sprint("pod", i) })
	}
	g.sent = 100
	g.send(agent(1, 1), 0)
	g.hear(many)
	checkVerdict(t, g.send(agent(1, 2), 0), "previous_id:r101")
	if len(g.histories) != maxRemoteHistories+1 || g.histories["pod0"] != nil {
		t.Errorf("it remembers %d upstreams", len(g.histories))
	}
}

func TestAWaitBehindAnotherReplicasRequestIsSeenThoughInFlightIsOne(t *testing.T) {
	victim := waiting(nil)
	victim.InFlight, victim.Replica = 1, new("a")
	for replica, want := range map[string]int{"a": 0, "b": 1} {
		big := prefilling("big", -10, 1000, func(r *meter.Record) { r.Replica = &replica })
		if delays := unsampled.StoryOf(victim, []meter.Record{big}).Delays; len(delays) != want || (want == 1 && delays[0].Other.ID != "big") {
			t.Errorf("beside one of %s: %+v", replica, delays)
		}
	}
}

package explain

import (
	"fmt"
	"maps"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

func TestAReviewOfAnyLengthHoldsFewRecordsAndMissesNoDelay(t *testing.T) {
	const rounds, roundMS = 2 * mostAtOnce / 3, 20_000
	var v Reviewer
	for i := range rounds {
		// Three to a round, so that some are parted when room is made.
		at := i * roundMS
		victim := stalled(3000, 0, meter.ChannelVisible)
		victim.ID, victim.StartedAt = fmt.Sprint("victim", i), after(&victim, float64(at))
		short := failed(fmt.Sprint("short", i), meter.OutcomeHTTPError, meter.ClassAuth, 1)
		short.StartedAt, short.Client = after(&victim, 1), new(fmt.Sprint("client", i))
		long := prefilling(fmt.Sprint("long", i), at+1000, at+4000, func(r *meter.Record) { r.Client = new("batch") })
		for _, r := range []meter.Record{victim, short, long} {
			v.Add(r, true)
		}
		if len(v.held) > mostAtOnce || len(v.byReason) > mostReasons+1 {
			t.Fatalf("it holds %d records and %d findings", len(v.held), len(v.byReason))
		}
	}
	review := v.Review()
	stalls, others := review.Findings[0], review.Findings[1]
	if stalls.Cause != string(OtherPrefill) || stalls.Requests != rounds {
		t.Errorf("%d of %d requests lost time to %s", stalls.Requests, rounds, stalls.Cause)
	}
	if all := len(review.Findings) + review.MoreFindings; others.Client != otherClient ||
		len(review.Findings) != mostFindings || others.Requests+all-2 != rounds {
		t.Errorf("%d requests of %s, among %d findings", others.Requests, others.Client, all)
	}
}

func TestOthersRequestsThatFindTheStageBusyAreCounted(t *testing.T) {
	stage, busy := NewStage(nil), make(chan struct{})
	for range maxQueued / 4 {
		stage.enqueue(func() { <-busy })
	}
	stage.Receive(maps.All(map[*meter.Record][]byte{{ID: "a"}: nil, {ID: "b"}: nil}))
	close(busy)
	stage.Close()
	if stage.RemoteSkipped() != 2 || stage.Skipped() != 0 {
		t.Errorf("%d of others' and %d of its own", stage.RemoteSkipped(), stage.Skipped())
	}
}

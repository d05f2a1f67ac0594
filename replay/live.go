package replay

import (
	"context"
	"time"
)

// idleness is what the last look at the upstream found.
type idleness struct {
	idle      bool
	liveBegun int64
}

// awaitIdle waits, if the plan says so, until no client has used the upstream
// for a while and the engine reports no running request.
func (r *runner) awaitIdle(ctx context.Context) {
	const quiet, poll = 10 * time.Second, time.Second
	for quietSince := time.Now(); r.plan.WhenIdle; {
		if begun, ended := r.link.Live(); begun > ended || begun != r.idleness.liveBegun || r.engineBusy(ctx) {
			quietSince, r.idleness = time.Now(), idleness{liveBegun: begun}
		}
		if r.idleness.idle || time.Since(quietSince) >= quiet {
			r.idleness.idle = true
			return
		}
		if r.tracker.say("waiting for the upstream to be idle"); !sleep(ctx, poll) {
			return
		}
	}
}

func (r *runner) engineBusy(ctx context.Context) bool {
	q, err := r.queue(ctx)
	return err == nil && *q.Running > 0
}

// countLive runs a pass, and returns how many clients' requests overlapped it.
func (r *runner) countLive(during func()) int {
	_, endedBefore := r.link.Live()
	during()
	begun, _ := r.link.Live()
	return int(begun - endedBefore)
}

package replay

import (
	"context"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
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
	if !r.plan.WhenIdle {
		return
	}
	quietSince := time.Now()
	for {
		begun, ended := r.link.Live()
		if begun > ended || begun != r.idleness.liveBegun || r.engineBusy(ctx) {
			quietSince = time.Now()
			r.idleness = idleness{liveBegun: begun}
		}
		if r.idleness.idle || time.Since(quietSince) >= quiet {
			r.idleness.idle = true
			return
		}
		r.tracker.say("waiting for the upstream to be idle")
		sleep(ctx, poll)
		if ctx.Err() != nil {
			return
		}
	}
}

func (r *runner) engineBusy(ctx context.Context) bool {
	sampler := engine.Sampler{Client: r.engine}
	s, err := sampler.Sample(ctx, r.kind, r.plan.Model)
	return r.midBatch(err) || (err == nil && *s.Running > 0)
}

// countLive starts a count of the clients' requests that are open from now on.
func (r *runner) countLive() (soFar func() int) {
	_, endedBefore := r.link.Live()
	return func() int {
		begun, _ := r.link.Live()
		return int(begun - endedBefore)
	}
}

package replay

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// ExecuteInterleaved is [Execute] for several plans, usually one plan on several
// upstreams. They take turns pass by pass, so that a drift in the machine falls
// on all alike. If one cannot start, none does.
func ExecuteInterleaved(ctx context.Context, config Config, plans []Plan) ([]*Run, error) {
	if config.Proxy == nil {
		return nil, errNoProxy
	}
	runners := make([]*runner, len(plans))
	for i, plan := range plans {
		var err error
		if runners[i], err = newRunner(ctx, config, plan); err != nil {
			return nil, err
		}
	}
	runs, errs := make([]*Run, len(plans)), make([]error, len(plans))
	var all []*turns
	var running sync.WaitGroup
	for _, r := range runners {
		for _, other := range runners {
			if other != r {
				r.run.InterleavedWith = append(r.run.InterleavedWith, other.run.ID)
			}
		}
		r.turns, r.tracker.others = &turns{waiting: make(chan struct{}), proceed: make(chan struct{})}, len(runners)-1
		all = append(all, r.turns)
	}
	for i, r := range runners {
		running.Go(func() {
			defer close(r.turns.waiting)
			runs[i], errs[i] = r.finish(ctx)
		})
	}
	giveTurns(all)
	running.Wait()
	return slices.DeleteFunc(runs, func(run *Run) bool { return run == nil }), errors.Join(errs...)
}

// turns lets a runner say that it waits, and hear when to go on. Waiting is
// closed when it has ended.
type turns struct{ waiting, proceed chan struct{} }

func (r *runner) awaitTurn() {
	if r.turns != nil {
		r.tracker.say("waiting for its turn")
		r.turns.waiting <- struct{}{}
		<-r.turns.proceed
	}
}

// giveTurns goes round in the order A B, B A, A B, so that none is always first.
func giveTurns(all []*turns) {
	ended := func(t *turns) bool {
		_, open := <-t.waiting
		return !open
	}
	for all = slices.DeleteFunc(all, ended); len(all) > 0; slices.Reverse(all) {
		var left []*turns
		for _, t := range all {
			if t.proceed <- struct{}{}; !ended(t) {
				left = append(left, t)
			}
		}
		all = left
	}
}

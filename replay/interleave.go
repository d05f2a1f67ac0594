package replay

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// ExecuteInterleaved is [Execute] for several plans, usually one plan on several
// upstreams. They take turns step by step, so that a drift in the machine falls
// on all alike. If one cannot start, none does.
func ExecuteInterleaved(ctx context.Context, config Config, plans []Plan) ([]*Run, error) {
	if config.Proxy == nil {
		return nil, errNoProxy
	}
	runners := make([]*runner, len(plans))
	for i, plan := range plans {
		var err error
		runners[i], err = newRunner(ctx, config, plan)
		if err != nil {
			return nil, err
		}
	}
	runs := make([]*Run, len(plans))
	errs := make([]error, len(plans))
	var all []*turnSignals
	var running sync.WaitGroup
	for _, r := range runners {
		for _, other := range runners {
			if other != r {
				r.run.InterleavedWith = append(r.run.InterleavedWith, other.run.ID)
				r.tracker.others = append(r.tracker.others, &other.tracker)
			}
		}
		r.turnSignals = &turnSignals{waiting: make(chan struct{}), proceed: make(chan struct{})}
		all = append(all, r.turnSignals)
	}
	for i, r := range runners {
		running.Go(func() {
			defer close(r.turnSignals.waiting)
			runs[i], errs[i] = r.finish(ctx)
		})
	}
	giveTurns(all)
	running.Wait()
	return slices.DeleteFunc(runs, func(run *Run) bool { return run == nil }), errors.Join(errs...)
}

// turnSignals let a runner say that it waits, and hear when to go on. Waiting is
// closed when it has ended.
type turnSignals struct{ waiting, proceed chan struct{} }

func (r *runner) awaitTurn() {
	if r.turnSignals != nil {
		r.tracker.say("waiting for its turn")
		r.turnSignals.waiting <- struct{}{}
		<-r.turnSignals.proceed
	}
}

// giveTurns goes round in the order A B, B A, A B, so that none is always first.
func giveTurns(all []*turnSignals) {
	all = slices.DeleteFunc(all, func(t *turnSignals) bool { return !t.awaitRunner() })
	for len(all) > 0 {
		var left []*turnSignals
		for _, t := range all {
			t.proceed <- struct{}{}
			running := t.awaitRunner()
			if running {
				left = append(left, t)
			}
		}
		slices.Reverse(left)
		all = left
	}
}

// awaitRunner blocks until the runner wants another turn, or has ended.
func (t *turnSignals) awaitRunner() (running bool) {
	_, running = <-t.waiting
	return running
}

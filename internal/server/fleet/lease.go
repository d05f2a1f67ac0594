package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/bsm/redislock"

	"github.com/streamgauge/streamgauge/internal/runs"
)

const (
	leaseLife, renewEvery = 10 * time.Second, time.Second
	// leaseMargin is how long before a lease could pass to another that its holder gives it up.
	leaseMargin = 3 * time.Second
	cancelLife  = time.Minute
)

// Lease implements [runs.Fleet].
func (f *Fleet) Lease(ctx context.Context, upstream string, lost func(reason string)) (release func(), err error) {
	if rest, ok := strings.CutPrefix(upstream, f.Replica); ok && (rest == "" || rest[0] == ':' || rest[0] == '.') {
		return func() {}, nil // no other replica can have this one's loopback
	}
	key, asked := f.key("lease:"+upstream), time.Now()
	// A lease that is granted late could run out before its first renewal.
	asking, cancel := context.WithTimeout(ctx, leaseMargin)
	defer cancel()
	options := &redislock.Options{Token: f.process + " ", Metadata: f.Replica}
	lock, err := redislock.Obtain(asking, f.redis, key, leaseLife, options)
	if errors.Is(err, redislock.ErrNotObtained) {
		holder := "another replica"
		if _, replica, ok := strings.Cut(f.redis.Get(asking, key).Val(), " "); ok {
			holder = "replica " + replica
		}
		return nil, fmt.Errorf("%w: upstream %s is busy with a run on %s; wait for it or cancel it",
			runs.ErrConflict, upstream, holder)
	}
	if err != nil {
		return nil, f.unavailable("a lease on upstream "+upstream, err)
	}
	holding, stop := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() { renew(holding, lock, asked, lost) })
	return func() {
		stop()
		renewing.Wait()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
		defer cancel()
		_ = lock.Release(ctx) // or else it runs out
	}, nil
}

func renew(ctx context.Context, lock *redislock.Lock, renewed time.Time, lost func(reason string)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewEvery):
		}
		asked := time.Now()
		trying, cancel := context.WithTimeout(ctx, renewEvery)
		err := lock.Refresh(trying, leaseLife, nil)
		cancel()
		switch {
		case err == nil:
			renewed = asked
		case ctx.Err() != nil:
		case err == redislock.ErrNotObtained: //nolint:errorlint // it is joined to any timeout
			lost("Redis no longer had it")
			return
		case time.Since(renewed) > leaseLife-leaseMargin:
			lost("Redis could not be reached to renew it")
			return
		}
	}
}

// Cancel implements [runs.Fleet].
func (f *Fleet) Cancel(ctx context.Context, runID string) error {
	pipe := f.redis.TxPipeline()
	pipe.SAdd(ctx, f.key("cancels"), runID)
	pipe.Expire(ctx, f.key("cancels"), cancelLife)
	if _, err := pipe.Exec(ctx); err != nil {
		return f.unavailable("cancelling another replica's run", err)
	}
	return nil
}

// ID implements [runs.Fleet].
func (f *Fleet) ID() string { return f.Replica }

func (f *Fleet) unavailable(what string, err error) error {
	_, advice := f.Server.advise(err)
	return fmt.Errorf("%w: %s needs Redis at %s: %s", runs.ErrUnavailable, what, f.Server.Address, advice)
}

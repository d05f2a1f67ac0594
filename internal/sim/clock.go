package sim

import (
	"context"
	"math"
	"sync"
	"time"
)

// A clock keeps two kinds of time. Prefill time is real time less pauses, and
// decode time is prefill time less stalls. Deadlines set in them move by
// themselves when the engine stops, and a late wake-up does not accumulate.
type clock struct {
	start time.Time

	mu      sync.Mutex
	prefill stopwatch     // runs on real time
	decode  stopwatch     // runs on prefill time
	resumed chan struct{} // closed when a stall ends early
}

// A stopwatch shows reading until the time it runs on reaches resumesAt.
type stopwatch struct{ reading, resumesAt time.Duration }

func (s stopwatch) at(outer time.Duration) time.Duration {
	return s.reading + max(0, outer-s.resumesAt)
}

// when returns the outer time at which s shows t, or 0 if it stopped past t.
func (s stopwatch) when(t time.Duration) time.Duration {
	if t <= s.reading {
		return 0
	}
	return s.resumesAt + t - s.reading
}

func newClock() *clock { return &clock{start: time.Now(), resumed: make(chan struct{})} }

func (c *clock) pause(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Since(c.start)
	c.prefill = stopwatch{c.prefill.at(now), max(c.prefill.resumesAt, now+min(max(d, 0), forever))}
}

// stall stops decode time for d of prefill time, replacing any stall in progress.
func (c *clock) stall(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.prefill.at(time.Since(c.start))
	if now+d < c.decode.resumesAt {
		close(c.resumed)
		c.resumed = make(chan struct{})
	}
	c.decode = stopwatch{c.decode.at(now), now + d}
}

func (c *clock) now() (prefill, decode time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	prefill = c.prefill.at(time.Since(c.start))
	return prefill, c.decode.at(prefill)
}

func (c *clock) awaitPrefill(ctx context.Context, t time.Duration) error {
	return c.await(ctx, func() time.Duration { return c.prefill.when(t) })
}

func (c *clock) awaitDecode(ctx context.Context, t time.Duration) error {
	return c.await(ctx, func() time.Duration { return c.prefill.when(c.decode.when(t)) })
}

// await sleeps until deadline, which it calls under the lock, has passed.
func (c *clock) await(ctx context.Context, deadline func() time.Duration) error {
	for ctx.Err() == nil {
		c.mu.Lock()
		left, resumed := deadline()-time.Since(c.start), c.resumed
		c.mu.Unlock()
		if left <= 0 {
			return nil
		}
		select {
		case <-time.After(left):
		case <-resumed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// forever caps a span so that sums of spans cannot overflow.
const forever = 10 * 365 * 24 * time.Hour

func timeFor(tokens int, rate float64) time.Duration {
	return time.Duration(min(math.Round(float64(tokens)*float64(time.Second)/rate), float64(forever)))
}

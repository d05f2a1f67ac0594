package main

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A trial is one scenario on one target.
type trial struct {
	client
	proxy    *process // nil for the engine itself
	duration time.Duration
	requests atomic.Int64
	figures  map[string]float64
}

func (t *trial) send(ctx context.Context, body []byte, s script, after func(int) error) (reply, error) {
	t.requests.Add(1)
	return t.client.send(ctx, body, s, after)
}

// usedBy gives what the proxy's footprint grew by during some work.
func (t *trial) usedBy(work func() error) (used footprint, err error) {
	if t.proxy == nil {
		return used, work()
	}
	before, err := t.proxy.footprint()
	if err == nil {
		err = work()
	}
	if err == nil {
		used, err = t.proxy.footprint()
	}
	return footprint{cpu: used.cpu - before.cpu, residentKiB: used.residentKiB - before.residentKiB}, err
}

// staggered starts n clients evenly over a time, and waits for them.
func staggered(ctx context.Context, n int, over time.Duration, each func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() error {
			time.Sleep(over * time.Duration(i) / time.Duration(n))
			return each(ctx)
		})
	}
	return group.Wait()
}

const tokenGap = 20 * time.Millisecond

// paced is 200 streams of 50 chunks a second, or 5 for a gateway.
// Their CPU time includes beginning, recording and exporting them.
func (t *trial) paced(ctx context.Context) error {
	streams := 200
	if t.rewritten {
		streams = 5
	}
	var mu sync.Mutex
	var delays []float64
	used, err := t.usedBy(func() error {
		// The odd time spreads the streams evenly within a gap, too.
		err := staggered(ctx, streams, 7*tokenGap, func(ctx context.Context) error {
			s := script{Chunks: max(int(t.duration/tokenGap), 1), Gap: tokenGap}
			r, err := t.send(ctx, prompt(200, streamed), s, nil)
			mu.Lock()
			defer mu.Unlock()
			for i := range r.read {
				delays = append(delays, micros(r.read[i].Sub(r.written[i])))
			}
			return err
		})
		return errors.Join(err, t.awaitRecords())
	})
	if err == nil {
		t.figures["cpu"] = micros(used.cpu) / float64(len(delays))
		t.figures["delay"] = percentile(delays, 50)
	}
	return err
}

func (t *trial) awaitRecords() error {
	if t.proxy == nil || t.proxy.admin == "" {
		return nil
	}
	return t.proxy.awaitRecords(int(t.requests.Load()))
}

// oneAtATime gives the median time until the answer, or its first chunk, in µs.
func (t *trial) oneAtATime(ctx context.Context, body func() []byte, s script, pause time.Duration) (float64, error) {
	var times []float64
	for began := time.Now(); len(times) == 0 || time.Since(began) < t.duration/3; time.Sleep(pause) {
		r, err := t.send(ctx, body(), s, nil)
		if err != nil {
			return 0, err
		}
		times = append(times, micros(r.read[0].Sub(r.began)))
	}
	return percentile(times, 50), nil
}

func (t *trial) short(ctx context.Context) (err error) {
	t.figures["short"], err = t.oneAtATime(ctx, func() []byte { return prompt(200, notStreamed) }, script{}, 0)
	return err
}

func (t *trial) large(ctx context.Context) (err error) {
	body := func() []byte { return prompt(1_000_000, streamed) }
	t.figures["large"], err = t.oneAtATime(ctx, body, script{Chunks: 1}, tokenGap)
	return err
}

// held opens 2,000 streams of a chunk a second over the duration, and looks a third of it later.
func (t *trial) held(ctx context.Context, figure string, promptBytes int) error {
	const streams = 2000
	if t.proxy == nil {
		return nil
	}
	var opening sync.WaitGroup
	opening.Add(streams)
	var leave atomic.Bool
	ended := make(chan error, 1)
	used, err := t.usedBy(func() error {
		go func() {
			ended <- staggered(ctx, streams, t.duration, func(ctx context.Context) error {
				opened := sync.OnceFunc(opening.Done)
				defer opened()
				endless := script{Chunks: 1e6, Gap: time.Second}
				_, err := t.send(ctx, prompt(promptBytes, streamed), endless, func(int) error {
					opened()
					if leave.Load() {
						return errLeft
					}
					return nil
				})
				if errors.Is(err, errLeft) {
					return nil
				}
				return err
			})
		}()
		opening.Wait()
		time.Sleep(t.duration / 3)
		return nil
	})
	leave.Store(true)
	if err != nil {
		return err
	}
	t.figures[figure] = used.residentKiB / streams
	return <-ended
}

// rate is 16 clients, each sending a new 2 KB prompt as soon as its last ten chunks have come.
func (t *trial) rate(ctx context.Context) error {
	began := time.Now()
	before := t.requests.Load()
	err := staggered(ctx, 16, 0, func(ctx context.Context) (err error) {
		for err == nil && time.Since(began) < t.duration/2 {
			_, err = t.send(ctx, prompt(2000, streamed), script{Chunks: 10}, nil)
		}
		return err
	})
	err = errors.Join(err, t.awaitRecords())
	t.figures["rate"] = float64(t.requests.Load()-before) / time.Since(began).Seconds()
	return err
}

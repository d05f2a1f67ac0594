package replay

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// load says when requests are sent. It ends after duration if that is set, and
// otherwise after so many requests.
type load struct {
	concurrency int
	rate        float64 // zero is a closed loop
	poisson     bool
	seed        uint64
	requests    int
	duration    time.Duration
}

// A job prepares request number index. In a closed loop no two requests of one
// client overlap. The function that it returns sends the request, which was due
// at a time unless that is zero.
type job func(index, client int) (send func(due time.Time))

// drive starts no request once starting ends, and returns when all have ended.
func (l load) drive(starting context.Context, prepare job) {
	var running sync.WaitGroup
	defer running.Wait()
	if l.rate > 0 {
		l.driveOpen(starting, prepare, &running)
		return
	}
	began := time.Now()
	var next atomic.Int64
	for client := range l.concurrency {
		running.Go(func() {
			for starting.Err() == nil {
				index := int(next.Add(1) - 1)
				if l.over(index, time.Since(began)) {
					return
				}
				prepare(index, client)(time.Time{})
			}
		})
	}
}

// driveOpen keeps to its schedule whatever the engine does. A request that has
// to wait keeps the time at which it was due.
func (l load) driveOpen(starting context.Context, prepare job, running *sync.WaitGroup) {
	places := make(chan struct{}, l.concurrency)
	var began time.Time
	for index, offset := range l.schedule() {
		send := prepare(index, index)
		if index == 0 {
			began = time.Now()
		}
		due := began.Add(offset)
		sleep(starting, time.Until(due))
		if starting.Err() != nil {
			return
		}
		select {
		case places <- struct{}{}:
		case <-starting.Done():
			return
		}
		running.Go(func() {
			send(due)
			<-places
		})
	}
}

// schedule returns how long after the first each request of an open loop is due.
func (l load) schedule() (offsets []time.Duration) {
	random := rand.New(rand.NewPCG(l.seed, 0))
	for gaps := 0.0; ; {
		offset := time.Duration(math.Round(gaps / l.rate * float64(time.Second)))
		if l.over(len(offsets), offset) {
			return offsets
		}
		offsets = append(offsets, offset)
		if l.poisson {
			gaps += random.ExpFloat64()
		} else {
			gaps++
		}
	}
}

func (l load) over(index int, elapsed time.Duration) bool {
	if l.duration > 0 {
		return elapsed >= l.duration || index >= maxStepRequests
	}
	return index >= l.requests
}

// sleep returns early if ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

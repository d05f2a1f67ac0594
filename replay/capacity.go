package replay

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

func (r *runner) layOutCapacity() []step {
	r.addChecks()
	if r.plan.FindMax {
		return nil
	}
	for _, target := range r.plan.Contexts {
		for _, rate := range orElse(r.plan.Rate, 0) {
			for _, concurrency := range r.plan.Concurrency {
				for _, cache := range r.plan.Cache {
					r.addCell(target, cache, concurrency, rate)
				}
			}
		}
	}
	return interleave(r.run.Cells, r.plan.Repeat, r.cellStep)
}

func (r *runner) addChecks() {
	if r.plan.FindMax { // a search overloads the engine on purpose, so its requests may fail
		r.addCheck(checkMaxLoad, nil)
	} else {
		r.addCheck(checkRequests, nil)
	}
	if r.plan.Canary {
		r.addCheck(checkCanary, nil)
	}
	if r.plan.WordsPolicy == wordsStrict {
		r.addCheck(checkWords, nil)
	}
}

func (r *runner) addCell(target int, cache Cache, concurrency int, rate float64) *Cell {
	c := &Cell{
		Size:        r.sizeOf(target),
		Cache:       cache,
		Concurrency: concurrency,
		Rate:        nilIfZero(rate),
		Attempts:    []Attempt{},
	}
	c.summarize(r.plan, nil)
	r.run.Cells = append(r.run.Cells, c)
	return c
}

func (r *runner) loadOf(c *Cell, repeat int) load {
	const leastRequests, openSeconds = 20, 30 // 20 is the fewest that support a p95
	l := load{
		concurrency: c.Concurrency,
		poisson:     r.plan.Arrival == arrivalPoisson,
		seed:        uint64(r.plan.Seed)<<8 + uint64(repeat),
		duration:    time.Duration(r.plan.Duration),
		requests:    cmp.Or(r.plan.Requests, max(leastRequests, 2*c.Concurrency)),
	}
	switch {
	case c.Rate != nil && l.duration > 0:
		l.rate = *c.Rate
		l.requests = len(l.schedule())
	case c.Rate != nil:
		l.rate = *c.Rate
		byRate := min(max(leastRequests, int(*c.Rate*openSeconds)), maxStepRequests)
		l.requests = cmp.Or(r.plan.Requests, byRate)
	case r.plan.FindMax:
		l.requests = max(l.requests, 2*c.Concurrency) // fewer would never reach the concurrency
	}
	return l
}

// warmPrompts is how many prompts a warm cell uses: as few as can be, since more may
// evict each other, but one for each client, since llama.cpp caches by slot.
func (l load) warmPrompts() int {
	const mostInOpenLoop = 8
	if l.rate > 0 {
		return min(l.concurrency, l.requests, mostInOpenLoop)
	}
	if l.duration > 0 {
		return l.concurrency
	}
	return min(l.concurrency, l.requests)
}

func (r *runner) cellStep(c *Cell, repeat int) step {
	if c.Cache == CacheTraffic {
		return r.trafficStep(c, repeat)
	}
	l := r.loadOf(c, repeat)
	budget := r.timedBudget(c.aim())
	s := step{name: r.stepName(c.String(), repeat), part: c, unbounded: l.rate == 0 && l.duration > 0}
	if l.duration == 0 {
		s.requests = l.requests
	}
	s.totals.add(l.requests, c.aim(), budget)
	if c.Cache != CacheCold {
		s.totals.SetupRequests = l.warmPrompts()
	}
	uncached := map[Cache]float64{CacheCold: 1, CacheShared: 1 - r.plan.SharedPrefix}[c.Cache]
	switch {
	case l.duration > 0:
		s.seconds = l.duration.Seconds()
		s.scheduled = true
	case l.rate > 0:
		s.seconds = float64(l.requests) / l.rate
		s.scheduled = true
	default:
		prefills := float64(l.requests)*uncached + float64(s.totals.SetupRequests)
		// Decoding in a batch is faster than in turn, but not by its whole size.
		decoded := float64(l.requests*budget) / math.Sqrt(float64(c.Concurrency))
		s.seconds = r.speed.seconds(prefills*float64(c.aim()), decoded)
	}
	s.run = func(ctx context.Context) []result { return r.runCell(ctx, c, l, repeat) }
	return s
}

// promptsOf puts so many prompts in the cache, unless the cell is cold. It returns
// what gives the prompt for each request of a client.
func (r *runner) promptsOf(ctx context.Context, c *Cell, count int) func(index, client int) text.Prompt {
	f := r.filler(ctx, c.aim())
	order := r.nextOrder()
	fresh := func(index int) text.Prompt { return r.promptOf(f, order+2*uint64(index)) }
	primed := make([]text.Prompt, count)
	for i := range primed {
		primed[i] = fresh(maxStepRequests + i)
		if c.Cache == CacheShared {
			primed[i].Front = primed[0].Front
		}
	}
	if c.Cache != CacheCold {
		load{concurrency: count, requests: count}.drive(ctx, func(index, _ int) func(time.Time) {
			// The cell's own requests will show any failure.
			return func(time.Time) { r.send(ctx, r.ask(primed[index], 1)) }
		})
	}
	return func(index, client int) text.Prompt {
		if c.Cache == CacheWarm {
			return primed[client%count]
		}
		p := fresh(index)
		if c.Cache == CacheShared {
			p.Front = primed[0].Front
		}
		return p
	}
}

// nextOrder returns a base for a step's orders of paragraphs, apart from all others.
func (r *runner) nextOrder() uint64 {
	r.steps++
	return uint64(r.plan.Seed)<<44 + uint64(r.steps)<<20
}

func (r *runner) runCell(ctx context.Context, c *Cell, l load, repeat int) (results []result) {
	// An engine that refuses at once would otherwise be hammered for the whole duration.
	const mostFailuresInARow = 100
	promptFor := r.promptsOf(ctx, c, l.warmPrompts())
	starting, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	var attempts []Attempt
	failuresInARow := 0
	live := r.countLive()
	l.drive(starting, func(index, client int) func(time.Time) {
		p := promptFor(index, client)
		marker := r.marker(int(r.serial.Add(1)))
		p.Task = r.plan.task(marker)
		body := r.encode(r.timed(p, c.aim()))
		return func(due time.Time) {
			res := r.sendBody(ctx, body, due)
			if res.abandoned {
				return
			}
			attempt := r.gradeTimed(res, marker)
			attempt.Repeat = repeat
			res.reply = meter.Reply{}
			r.tracker.requestEnded()
			mu.Lock()
			defer mu.Unlock()
			attempts = append(attempts, attempt)
			results = append(results, res)
			if res.failure == "" {
				failuresInARow = 0
			} else {
				failuresInARow++
			}
			if res.fatal() || (l.duration > 0 && l.rate == 0 && failuresInARow >= mostFailuresInARow) {
				stop()
			}
		}
	})
	r.addToCell(c, attempts, live(), starting.Err() != nil)
	return results
}

func (r *runner) addToCell(c *Cell, attempts []Attempt, live int, stopped bool) {
	r.update(func() {
		c.Attempts = append(c.Attempts, attempts...)
		c.LiveRequests += live
		c.Partial = c.Partial || (stopped && len(attempts) > 0)
		c.summarize(r.plan, r.journal.byID)
	})
}

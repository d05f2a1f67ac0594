package replay

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

func (r *runner) layOutCapacity() []pass {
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
	return interleave(r.run.Cells, r.plan.Repeat, r.cellPass)
}

func (r *runner) addChecks() {
	for _, check := range []struct {
		name   string
		wanted bool
	}{
		{checkRequests, !r.plan.FindMax}, // a search overloads the engine on purpose
		{checkMaxLoad, r.plan.FindMax},
		{checkCanary, r.plan.Canary},
		{checkWords, r.plan.WordsPolicy == wordsStrict},
	} {
		if check.wanted {
			r.addCheck(check.name, nil)
		}
	}
}

func (r *runner) addCell(target int, cache Cache, concurrency int, rate float64) *Cell {
	c := &Cell{Size: r.sizeOf(target), Cache: cache, Concurrency: concurrency, Rate: nilIfZero(rate), Attempts: []Attempt{}}
	c.summarize(r.plan, nil)
	r.run.Cells = append(r.run.Cells, c)
	return c
}

func (r *runner) loadOf(c *Cell, repeat int) load {
	const leastRequests, openSeconds = 20, 30 // 20 is the fewest that support a p95
	l := load{
		concurrency: c.Concurrency, poisson: r.plan.Arrival == arrivalPoisson, seed: uint64(r.plan.Seed)<<8 + uint64(repeat),
		duration: time.Duration(r.plan.Duration), requests: cmp.Or(r.plan.Requests, max(leastRequests, 2*c.Concurrency)),
	}
	switch {
	case c.Rate != nil && l.duration > 0:
		l.rate = *c.Rate
		l.requests = len(l.schedule())
	case c.Rate != nil:
		l.rate, l.requests = *c.Rate, cmp.Or(r.plan.Requests, min(max(leastRequests, int(*c.Rate*openSeconds)), maxPassRequests))
	case r.plan.FindMax:
		l.requests = max(l.requests, 2*c.Concurrency) // fewer would never reach the concurrency
	}
	return l
}

// lanes is how many prompts a warm cell uses: as few as can be, since more may
// evict each other, but one for each client, since llama.cpp caches by slot.
func (l load) lanes() int {
	const openLanes = 8
	if l.rate > 0 {
		return min(l.concurrency, l.requests, openLanes)
	}
	if l.duration > 0 {
		return l.concurrency
	}
	return min(l.concurrency, l.requests)
}

func (r *runner) cellPass(c *Cell, repeat int) pass {
	if c.Cache == CacheTraffic {
		return r.trafficPass(c, repeat)
	}
	l, budget := r.loadOf(c, repeat), r.timedBudget(c.aim())
	p := pass{name: r.passName(c.String(), repeat), part: c, unbounded: l.rate == 0 && l.duration > 0}
	if l.duration == 0 {
		p.requests = l.requests
	}
	p.totals.add(l.requests, c.aim(), budget)
	if c.Cache != CacheCold {
		p.totals.SetupRequests = l.lanes()
	}
	uncached := map[Cache]float64{CacheCold: 1, CacheShared: 1 - r.plan.SharedPrefix}[c.Cache]
	switch {
	case l.duration > 0:
		p.seconds, p.scheduled = l.duration.Seconds(), true
	case l.rate > 0:
		p.seconds, p.scheduled = float64(l.requests)/l.rate, true
	default:
		prefills := float64(l.requests)*uncached + float64(p.totals.SetupRequests)
		// Decoding in a batch is faster than in turn, but not by its whole size.
		p.seconds = r.speed.seconds(prefills*float64(c.aim()), float64(l.requests*budget)/math.Sqrt(float64(c.Concurrency)))
	}
	p.run = func(ctx context.Context) []result { return r.runCell(ctx, c, l, repeat) }
	return p
}

// promptsOf returns a pass's workload: the prompt for a request and its lane.
func (r *runner) promptsOf(ctx context.Context, c *Cell, lanes int) func(index, lane int) prompt {
	f, order := r.filler(ctx, c.aim()), r.nextOrder()
	fresh := func(index int) prompt { return r.promptOf(f, order+2*uint64(index)) }
	primed := make([]prompt, lanes)
	for lane := range primed {
		primed[lane] = fresh(maxPassRequests + lane)
		if c.Cache == CacheShared {
			primed[lane].front = primed[0].front
		}
	}
	if c.Cache != CacheCold {
		load{concurrency: lanes, requests: lanes}.drive(ctx, func(index, _ int) func(time.Time) {
			return func(time.Time) { r.send(ctx, r.ask(primed[index], 1)) } // the cell's own requests will show any failure
		})
	}
	return func(index, lane int) prompt {
		if c.Cache == CacheWarm {
			return primed[lane%lanes]
		}
		p := fresh(index)
		if c.Cache == CacheShared {
			p.front = primed[0].front
		}
		return p
	}
}

// nextOrder returns a base for a pass's orders of paragraphs, apart from all others.
func (r *runner) nextOrder() uint64 {
	r.passes++
	return uint64(r.plan.Seed)<<44 + uint64(r.passes)<<20
}

func (r *runner) runCell(ctx context.Context, c *Cell, l load, repeat int) (results []result) {
	// An engine that refuses at once would otherwise be hammered for the whole duration.
	const mostFailuresInARow = 100
	promptFor := r.promptsOf(ctx, c, l.lanes())
	starting, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	var attempts []Attempt
	failuresInARow := 0
	live := r.countLive()
	l.drive(starting, func(index, lane int) func(time.Time) {
		p, marker := promptFor(index, lane), r.marker(int(r.serial.Add(1)))
		p.task = r.plan.task(marker)
		body := r.encode(r.timed(p, c.aim()))
		return func(due time.Time) {
			res := r.sendBody(ctx, body, due)
			if res.abandoned {
				return
			}
			attempt := r.gradeTimed(res, marker)
			attempt.Repeat, res.reply = repeat, meter.Reply{}
			r.tracker.requestEnded()
			mu.Lock()
			defer mu.Unlock()
			attempts, results = append(attempts, attempt), append(results, res)
			if failuresInARow++; res.failure == "" {
				failuresInARow = 0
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
		c.Attempts, c.LiveRequests = append(c.Attempts, attempts...), c.LiveRequests+live
		c.Partial = c.Partial || (stopped && len(attempts) > 0)
		c.summarize(r.plan, r.journal.byID)
	})
}

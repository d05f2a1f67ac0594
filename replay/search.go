package replay

import (
	"context"
	"math"
)

const (
	// searchedConcurrency is the most that a search tries, and that an open loop
	// has in flight unless told otherwise.
	searchedConcurrency = 1024
	// sloShare is the share of attempts that must meet the SLO.
	sloShare = 0.95
	// ratePrecision is how close a search comes to the highest rate.
	ratePrecision = 0.05
)

// A search is over a number of clients or a rate.
type search struct {
	start, least, most float64
	byRate             bool
	addCell            func(load float64) *Cell
}

func (r *runner) findMaxLoads(ctx context.Context) {
	if r.plan.Suite == SuiteTraffic {
		r.findMaxLoad(ctx, search{
			start:   float64(r.plan.clients()),
			least:   1,
			most:    float64(r.mostClients()),
			addCell: func(load float64) *Cell { return r.addTrafficCell(int(load)) },
		})
	}
	for _, target := range r.plan.Contexts {
		for _, cache := range r.plan.Cache {
			r.findMaxLoad(ctx, r.capacitySearch(target, cache))
		}
	}
}

func (r *runner) capacitySearch(target int, cache Cache) search {
	clients := r.plan.Concurrency[0]
	if len(r.plan.Rate) == 0 {
		return search{
			start:   float64(clients),
			least:   1,
			most:    float64(max(searchedConcurrency, clients)),
			addCell: func(load float64) *Cell { return r.addCell(target, cache, int(load), 0) },
		}
	}
	return search{
		start:   r.plan.Rate[0],
		least:   r.plan.Rate[0] / 8, // at a low rate each try takes long, and a miss is not from load
		most:    maxRate,
		byRate:  true,
		addCell: func(load float64) *Cell { return r.addCell(target, cache, clients, load) },
	}
}

// findMaxLoad doubles the load until it misses the SLO, and then bisects.
func (r *runner) findMaxLoad(ctx context.Context, s search) {
	next := s.start
	met := 0.0
	missed := math.Inf(1)
	for {
		var c *Cell
		r.update(func() { c = s.addCell(next) })
		for repeat := 1; repeat <= r.plan.Repeat; repeat++ {
			r.runStep(ctx, r.cellStep(c, repeat))
		}
		if ctx.Err() != nil {
			return
		}
		if c.meetsSLO() {
			met = next
		} else {
			missed = next
		}
		next = min((met+missed)/2, s.most)
		if math.IsInf(missed, 1) {
			next = min(2*met, s.most)
		}
		if !s.byRate {
			next = math.Floor(next)
		}
		if next <= met || next < s.least || (s.byRate && missed <= met*(1+ratePrecision)) {
			return
		}
	}
}

func (c *Cell) meetsSLO() bool { return c.SLOMet != nil && *c.SLOMet >= sloShare && !c.Partial }

// maxLoads reads the searches' results from their cells.
func (run *Run) maxLoads() []MaxLoad {
	loads := []MaxLoad{}
	for _, c := range run.Cells {
		if c.SLOMet == nil || !run.Plan.FindMax || (c.Partial && run.Status != StatusCompleted) {
			continue
		}
		if n := len(loads); n == 0 || loads[n-1].TargetTokens != c.TargetTokens || loads[n-1].Cache != c.Cache {
			loads = append(loads, MaxLoad{TargetTokens: c.TargetTokens, Cache: c.Cache})
		}
		// Each load that meets the SLO is higher than the last that did.
		switch found := &loads[len(loads)-1]; {
		case !c.meetsSLO():
			found.Bounded = true
		case c.Rate != nil:
			found.Rate = c.Rate
		default:
			found.Concurrency = new(c.Concurrency)
		}
	}
	return loads
}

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

func (r *runner) findMaxLoads(ctx context.Context) {
	for _, target := range r.plan.Contexts {
		for _, cache := range r.plan.Cache {
			r.findMaxLoad(ctx, target, cache)
		}
	}
}

// findMaxLoad doubles the load until it misses the SLO, and then bisects.
func (r *runner) findMaxLoad(ctx context.Context, target int, cache Cache) {
	open := len(r.plan.Rate) > 0
	next, least, most := float64(r.plan.Concurrency[0]), 1.0, float64(max(searchedConcurrency, r.plan.Concurrency[0]))
	if open {
		// At a low rate each try takes long, and a miss is not from load.
		next, least, most = r.plan.Rate[0], r.plan.Rate[0]/8, maxRate
	}
	for met, missed := 0.0, math.Inf(1); ; {
		var c *Cell
		r.update(func() {
			if open {
				c = r.addCell(target, cache, r.plan.Concurrency[0], next)
			} else {
				c = r.addCell(target, cache, int(next), 0)
			}
		})
		for repeat := 1; repeat <= r.plan.Repeat; repeat++ {
			r.runPass(ctx, r.cellPass(c, repeat))
		}
		if ctx.Err() != nil {
			return
		}
		if c.meetsSLO() {
			met = next
		} else {
			missed = next
		}
		next = min((met+missed)/2, most)
		if math.IsInf(missed, 1) {
			next = min(2*met, most)
		}
		if !open {
			next = math.Floor(next)
		}
		if next <= met || next < least || (open && missed <= met*(1+ratePrecision)) {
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

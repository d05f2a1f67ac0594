package explain

import (
	"cmp"
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// Neighbour is a request that ran on an upstream at the same time as another.
type Neighbour struct {
	ID      string        `json:"id"`
	Client  *string       `json:"client"`
	Model   *string       `json:"model"`
	Source  meter.Source  `json:"source"`
	Outcome meter.Outcome `json:"outcome"`
	// AtMS is its start, counted from the other's. Its own times count from its own start.
	AtMS                float64  `json:"at_ms"`
	TimeToFirstOutputMS *float64 `json:"time_to_first_output_ms"`
	E2EMS               float64  `json:"e2e_ms"`
	PromptTokens        *int     `json:"prompt_tokens"`
	UncachedTokens      *int     `json:"uncached_tokens"`
}

// neighbours keeps those that a delay blames, and then those with most to prefill.
func neighbours(r *meter.Record, delays []Delay, others []meter.Record) (kept []Neighbour, total int) {
	const most = 50
	kept = []Neighbour{}
	for i := range others {
		o := &others[i]
		overlaps := o.StartedAt.Before(after(r, r.E2EMS)) && after(o, o.E2EMS).After(r.StartedAt)
		if o.ID != r.ID && o.Upstream == r.Upstream && overlaps {
			kept = append(kept, Neighbour{
				ID: o.ID, Client: o.Client, Model: o.Model, Source: o.Source, Outcome: o.Outcome,
				AtMS: millis(o.StartedAt.Sub(r.StartedAt)), TimeToFirstOutputMS: o.TimeToFirstOutputMS, E2EMS: o.E2EMS,
				PromptTokens: o.PromptTokens, UncachedTokens: o.UncachedTokens,
			})
		}
	}
	weight := func(n Neighbour) int {
		if slices.ContainsFunc(delays, func(d Delay) bool { return d.Other != nil && d.Other.ID == n.ID }) {
			return 1 << 30
		}
		return value(n.UncachedTokens, value(n.PromptTokens, 0))
	}
	slices.SortStableFunc(kept, func(a, b Neighbour) int { return weight(b) - weight(a) })
	total, kept = len(kept), kept[:min(len(kept), most)]
	slices.SortStableFunc(kept, func(a, b Neighbour) int { return cmp.Compare(a.AtMS, b.AtMS) })
	return kept, total
}

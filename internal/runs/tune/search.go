package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/replay"
)

// search turns one knob at a time, from the leader. It goes on along a knob for as long as that pays.
func (t *Tuner) search(ctx context.Context) {
	knobs := slices.Clone(t.knobs)
	// What the cache saves changes what every other knob should be, so that comes first.
	slices.SortStableFunc(knobs, func(a, b knob) int {
		first := func(k knob) int { return map[role]int{switchesOn: -1}[k.role] }
		return cmp.Or(first(a)-first(b), cmp.Compare(t.lostTo(b), t.lostTo(a)))
	})
	for _, k := range knobs {
		tried := []string{k.valueIn(t.leader.command)}
		for ctx.Err() == nil {
			value, why := t.propose(ctx, k, tried)
			if value == "" {
				break
			}
			tried = append(tried, value)
			trial := Trial{Why: why, command: k.set(t.leader.command, value)}
			trial.Name = t.nameOf(trial.command)
			if t.result.Seconds+t.leader.Seconds+t.proofSeconds(leastRounds) > t.Budget.Seconds() {
				t.result.Untried = append(t.result.Untried, k.name()+"="+value)
				break
			}
			t.tryChange(ctx, trial)
		}
	}
}

// lostTo is the milliseconds that the recorded traffic lost to what a knob cures.
func (t *Tuner) lostTo(k knob) (ms float64) {
	for _, f := range t.Evidence.Findings {
		if f.Cause == k.cures {
			ms += f.LostMS
		}
	}
	return ms
}

// propose gives the next value that is worth a trial, or "".
func (t *Tuner) propose(ctx context.Context, k knob, tried []string) (value, why string) {
	current, values := k.valueIn(t.leader.command), t.worthTrying(k)
	untried := func(value string) bool { return !slices.Contains(tried, value) }
	if k.role == setsSlots && len(tried) == 1 {
		if value, why = t.firstSlots(ctx, values); untried(value) && t.differ(k, value, current) {
			return value, why
		}
	}
	if k.role == setsSlots || k.role == sizesSteps {
		values = neighbours(values, number(current))
	}
	at := slices.IndexFunc(values, func(value string) bool { return untried(value) && t.differ(k, value, current) })
	switch {
	case at < 0:
		return "", ""
	case k.role == switchesOn && current == off:
		return values[at], "the prefix cache is off"
	case k.role == keepsPrompts:
		return values[at], fmt.Sprintf("the cache missed %.0f%% of the prompt tokens that it had seen", 100*t.missedHits())
	case t.lostTo(k) > 0 && len(tried) == 1:
		return values[at], fmt.Sprintf("the traffic lost %.0f s to %s", t.lostTo(k)/1000, k.cures)
	case k.role == anything:
		return values[at], "it is in the range"
	}
	return values[at], "it is next to the best so far"
}

// neighbours gives the next value above and the next below.
func neighbours(values []string, current int) (near []string) {
	if at := slices.IndexFunc(values, func(value string) bool { return number(value) > current }); at >= 0 {
		near = append(near, values[at])
	}
	for _, value := range slices.Backward(values) {
		if number(value) < current {
			return append(near, value)
		}
	}
	return near
}

// worthTrying leaves out what the leader's trial shows to be useless.
func (t *Tuner) worthTrying(k knob) []string {
	const noticeable = 0.1
	switch k.role {
	case keepsPrompts:
		if t.missedHits() < noticeable {
			return nil
		}
	case setsSlots, sizesSteps:
		// All the values that the traffic cannot reach are alike, so the least of them stands for the rest.
		if at := slices.IndexFunc(k.values, func(value string) bool { return number(value) >= t.reach(k) }); at >= 0 {
			return k.values[:at+1]
		}
	}
	return k.values
}

// differ is false for two limits that the traffic reaches neither of.
func (t *Tuner) differ(k knob, a, b string) bool {
	return a != b && (k.role != setsSlots && k.role != sizesSteps || min(number(a), number(b)) < t.reach(k))
}

// reach is the most that the leader's traffic asked of a knob: requests at once, or tokens to prefill.
func (t *Tuner) reach(k knob) int {
	figures := t.leader.run.Cells[0].Figures
	if k.role == setsSlots {
		return int(*cmp.Or(figures["in_flight"].Max, new(1.0)))
	}
	return int(*cmp.Or(figures["uncached_tokens"].Max, figures["prompt_tokens"].Max, new(0.0)))
}

// missedHits is the share of the leader's prompt tokens that a perfect cache would have had, and its own did not.
func (t *Tuner) missedHits() float64 {
	run := t.leader.run
	best, hit := cmp.Or(run.Plan.Totals, &replay.Totals{}).BestCacheHit, run.Cells[0].PrefixCacheHitWeighted
	if best == nil {
		return 0
	}
	return *best - *cmp.Or(hit, new(0.0))
}

// firstSlots takes the number that the forecast favours, or where that cannot tell, a slot for every request.
func (t *Tuner) firstSlots(ctx context.Context, values []string) (value, why string) {
	scenarios := make([]forecast.Scenario, len(values))
	for i, value := range values {
		scenarios[i] = forecast.Scenario{Slots: number(value), Scale: float64(t.Traffic.Scale)}
	}
	var figures []float64
	for _, o := range forecast.Outlooks(ctx, t.Evidence.Traffic, scenarios) {
		if e := t.result.Goal.in(o); e != nil {
			figures = append(figures, e.Value)
		}
	}
	if len(figures) < len(values) {
		return values[len(values)-1], fmt.Sprintf("up to %d requests were in flight", t.reach(knob{role: setsSlots}))
	}
	return values[slices.Index(figures, slices.Min(figures))], "the forecast favours it"
}

// in is the goal's time in a forecast, or the nearest that it has.
func (g Goal) in(o forecast.Outlook) *forecast.Estimate {
	times := o.E2E
	switch g.Figure {
	case targets["first_output"], targets["first_visible"]:
		times = o.FirstOutput
	case targets["itl"]:
		times = o.ITL
	}
	if g.Statistic == "p95" || g.Statistic == "max" {
		return times.P95
	}
	return times.P50
}

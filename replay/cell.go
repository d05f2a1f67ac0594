package replay

import (
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// summarize works out a cell's figures from its attempts.
func (c *Cell) summarize(plan Plan, all records) {
	valid := all.of(validOf(c.Attempts))
	summary := summaryOf(valid)
	*c = Cell{
		Configuration: c.Configuration, Size: c.Size, Concurrency: c.Concurrency, Rate: c.Rate, Cache: c.Cache,
		Partial: c.Partial, LiveRequests: c.LiveRequests, Attempts: c.Attempts,

		Counts:                 countsOf(c.Attempts),
		Figures:                summary.Figures,
		OutputFixed:            outputFixed(plan, summary.Figures),
		PrefixCacheHitMean:     summary.PrefixCacheHitMean,
		PrefixCacheHitWeighted: summary.PrefixCacheHitWeighted,
	}
	c.Eligible = c.Attempted > 0 && c.Valid == c.Attempted && !c.Partial
	c.verify(c.Figures)
	if c.Cache == CacheTraffic {
		c.verifyTurns(all)
	} else {
		c.verifyCache(plan, valid)
	}
	c.fillRates(plan, all)
	c.fillAnswers(plan)
}

// agrees reports whether a hit is what the cell meant. Blocks and paragraphs
// round a shared prefix, so that has some slack.
func (c *Cell) agrees(plan Plan, hit float64) bool {
	switch c.Cache {
	case CacheCold:
		return hit < coldHit
	case CacheShared:
		return hit >= 0.8*plan.SharedPrefix
	}
	return hit >= warmHit
}

func (c *Cell) verifyCache(plan Plan, valid []*meter.Record) {
	if c.PrefixCacheHitMean == nil {
		return
	}
	c.CacheVerified = new(c.agrees(plan, *c.PrefixCacheHitMean))
	disagrees := func(r *meter.Record) bool { return r.PrefixCacheHit != nil && !c.agrees(plan, *r.PrefixCacheHit) }
	if !slices.ContainsFunc(valid, disagrees) {
		return
	}
	byHit := map[string][]*meter.Record{}
	for _, r := range valid {
		switch hit := r.PrefixCacheHit; {
		case hit == nil:
		case *hit < coldHit:
			byHit["cold"] = append(byHit["cold"], r)
		case *hit < warmHit:
			byHit["partial"] = append(byHit["partial"], r)
		default:
			byHit["warm"] = append(byHit["warm"], r)
		}
	}
	c.FiguresByHit = map[string]meter.Figures{}
	for name, group := range byHit {
		c.FiguresByHit[name] = summaryOf(group).Figures
	}
}

func (c *Cell) fillRates(plan Plan, all records) {
	var wall, busy, good float64
	s := series{}
	for _, repeat := range byRepeat(c.Attempts) {
		ms := wallMS(all.of(repeat))
		valid := all.of(validOf(repeat))
		wall += ms
		for _, a := range repeat {
			busy += all[a.ID].E2EMS
		}
		for _, r := range valid {
			if plan.SLO.metBy(r) {
				good++
			}
		}
		figures := summaryOf(valid).Figures
		s.addMedians("", figures)
		s.add("requests_s", perSecond(float64(len(valid)), ms))
		if c.Eligible {
			s.add("throughput_tok_s", tokenRate(figures, len(valid), ms))
		}
	}
	c.Intervals = s.intervals()
	if c.Attempted == 0 {
		return
	}
	c.WallMS = &wall
	c.MeanInFlight = perSecond(busy/1000, wall)
	c.RequestsS = perSecond(float64(c.Valid), wall)
	c.ValidTokS = tokenRate(c.Figures, c.Valid, wall)
	if c.Eligible {
		c.ThroughputTokS = c.ValidTokS
	}
	if plan.SLO != (SLO{}) {
		c.SLOMet = new(good / float64(c.Attempted))
		c.GoodputRequestsS = perSecond(good, wall)
	}
}

// metBy counts a figure that was not observed as a miss.
func (slo SLO) metBy(r *meter.Record) bool {
	keeps := func(limit Duration, ms *float64) bool { return limit == 0 || (ms != nil && *ms <= limit.millis()) }
	oneToken := r.OutputTokens != nil && *r.OutputTokens == 1 // it has no latency between tokens
	return keeps(slo.FirstOutput, r.TimeToFirstOutputMS) && keeps(slo.FirstVisible, r.TTFTMS) &&
		keeps(slo.E2E, &r.E2EMS) && (oneToken || keeps(slo.ITL, r.MeanInterTokenLatencyMS))
}

// fillAnswers counts over all attempts, so that one failure hides no other verdict.
func (c *Cell) fillAnswers(plan Plan) {
	var canaries, counted, exact int
	for _, a := range c.Attempts {
		if a.CanaryPassed != nil && *a.CanaryPassed {
			canaries++
		}
		if a.WordsExact != nil {
			counted++
		}
		if a.WordsExact != nil && *a.WordsExact {
			exact++
		}
	}
	if plan.Canary && c.Attempted > 0 {
		c.CanariesPassed = &canaries
	}
	if counted > 0 {
		c.WordsAdherence = new(float64(exact) / float64(counted))
	}
}

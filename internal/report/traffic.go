package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// traffic sets each replay beside the original.
func (p Page) traffic(run *replay.Run) {
	last := column{"IN\nFLIGHT", number}
	if run.Plan.SLO != (replay.SLO{}) {
		last = column{"SLO\nMET", number}
	}
	t := table{columns: []column{
		{"", word}, {"VALID", number}, {"MEAN\nPROMPT", number}, {"MEAN\nOUTPUT", number}, {"CACHE\nHIT", number},
		{"FIRST\nOUTPUT", number}, {"ITS\nP95", number}, {"DECODE\nTOK/S", number}, {"WORST\nGAP", number}, {"END TO\nEND", number}, last,
	}}
	add := func(name, valid string, f meter.Figures, hit *float64, last string) {
		t.add(cells(name, valid, promptTokens.unit.of(f[promptTokens.field].Mean), outputTokens.unit.of(f[outputTokens.field].Mean),
			cacheHit.unit.of(hit), firstOutput.p50(f), firstOutput.p95(f), decodeRate.p50(f), chunkGap.unit.of(f[chunkGap.field].Max),
			endToEnd.p50(f), last)...)
	}
	if o := run.Original; o != nil {
		add("original", count(o.Requests), o.Figures, o.PrefixCacheHitWeighted, unknown)
	}
	var intervals []namedIntervals
	for _, c := range slices.SortedStableFunc(slices.Values(run.Cells), func(a, b *replay.Cell) int { return a.Concurrency - b.Concurrency }) {
		last := unit(decimal).of(c.MeanInFlight)
		if c.SLOMet != nil {
			last = percent(*c.SLOMet)
		}
		add(clientsOf(run.Plan, c.Concurrency), fmt.Sprintf("%d/%d", c.Valid, c.Attempted), c.Figures, c.PrefixCacheHitWeighted, last)
		intervals = append(intervals, namedIntervals{clientsOf(run.Plan, c.Concurrency), c.Intervals})
	}
	p.blank()
	p.table(t)
	p.wrap(faint, "", "Times and decode are medians of valid requests. The cache hit is by tokens.")
	p.intervals(intervals, []figure{{firstOutput.field, "FIRST OUTPUT", millis}, {decodeRate.field, "DECODE TOK/S", decimal}, {endToEnd.field, "END TO END", millis}})
}

func clientsOf(plan replay.Plan, n int) string {
	switch {
	case plan.Agents > 0:
		return plural(n, "agent")
	case n == 1:
		return "1 copy"
	}
	return count(n) + " copies"
}

func loadFindings(run *replay.Run) (findings []string) {
	if run.Suite != replay.SuiteTraffic {
		return capacityFindings(run)
	}
	for _, l := range run.MaxLoads {
		switch {
		case l.Concurrency == nil:
			findings = append(findings, "No load that was tried met the SLO.")
		case l.Bounded:
			findings = append(findings, "The SLO holds for 95% of attempts with up to "+clientsOf(run.Plan, *l.Concurrency)+".")
		default:
			findings = append(findings, "The SLO still holds with "+clientsOf(run.Plan, *l.Concurrency)+", the most that were tried.")
		}
	}
	t := run.Plan.Totals
	if len(run.Cells) != 1 || t == nil || t.BestCacheHit == nil || t.SharedTokens == 0 || run.Cells[0].PrefixCacheHitWeighted == nil {
		return findings
	}
	const noticeable = 0.1 // filling each slot once loses some points even without eviction
	hit := *run.Cells[0].PrefixCacheHitWeighted
	if hit > *t.BestCacheHit && percent(hit) != percent(*t.BestCacheHit) {
		// The bound counts only what the run's own prompts share.
		return append(findings, fmt.Sprintf("The cache served %s of the prompt tokens. The prompts share %s with each other; "+
			"the rest, such as the chat template, was cached already.", percent(hit), percent(*t.BestCacheHit)))
	}
	finding := fmt.Sprintf("The cache served %s of the prompt tokens, and one that never forgets would serve %s.", percent(hit), percent(*t.BestCacheHit))
	if *t.BestCacheHit-hit > noticeable {
		finding += " Conversations are evicting each other, or the cache is off. On llama.cpp try --slot-prompt-similarity 0.9 " +
			"and a slot for each; on vLLM give the KV cache more memory."
	}
	return append(findings, finding)
}

func (p Page) trafficTotals(t *replay.Totals) {
	if t != nil && t.BestCacheHit != nil {
		p.field("best cache hit", percent(*t.BestCacheHit))
		p.field("least time", time.Duration(t.LeastSeconds*float64(time.Second)).Round(time.Second).String()+", for the pauses alone")
	}
}

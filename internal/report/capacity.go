package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/streamgauge/streamgauge/internal/units"
	"github.com/streamgauge/streamgauge/replay"
)

func loadOf(c *replay.Cell) float64 { return *cmp.Or(c.Rate, new(float64(c.Concurrency))) }

func loadText(c *replay.Cell) string {
	if c.Rate != nil {
		return fmt.Sprintf("%.3g/s", *c.Rate)
	}
	return fmt.Sprintf("x%d", c.Concurrency)
}

func requestRate(perSecond float64) string {
	if perSecond < 9.995 {
		return fmt.Sprintf("%.2f", perSecond)
	}
	return decimal(perSecond)
}

func (p Page) cells(run *replay.Run) {
	last, hasSLO := column{"IN\nFLIGHT", number}, run.Plan.SLO != replay.SLO{}
	if hasSLO {
		last = column{"SLO\nMET", number}
	}
	t := table{columns: []column{
		{"SIZE", word}, {"ACTUAL", number}, {"LOAD", number}, {"CACHE", word}, {"HIT", number}, {"VALID", number},
		{"FIRST\nOUTPUT", number}, {"ITS\nP95", number}, {"FIRST\nVISIBLE", number}, {"DECODE\nTOK/S", number}, {"WORST\nGAP", number},
		{"TOTAL\nTOK/S", number}, {"REQ/S", number}, last,
	}}
	ordered := slices.Clone(run.Cells)
	slices.SortStableFunc(ordered, func(a, b *replay.Cell) int {
		return cmp.Or(a.TargetTokens-b.TargetTokens, cmp.Compare(a.Cache, b.Cache), cmp.Compare(loadOf(a), loadOf(b)))
	})
	var intervals []namedIntervals
	for _, c := range ordered {
		cache, lastValue := flagged(string(c.Cache), c.CacheVerified), unit(decimal).of(c.MeanInFlight)
		if c.Valid == 0 {
			cache = cell{text: string(c.Cache)}
		}
		if hasSLO {
			lastValue = unit(percent).of(c.SLOMet)
		}
		t.add(append([]cell{{text: units.FormatSize(c.TargetTokens)}, actualSize(c.Size), {text: loadText(c)}, cache},
			cells(cacheHit.unit.of(c.PrefixCacheHitMean), fmt.Sprintf("%d/%d", c.Valid, c.Attempted),
				firstOutput.p50(c.Figures), firstOutput.p95(c.Figures), firstVisible.p50(c.Figures), decodeRate.p50(c.Figures),
				chunkGap.unit.of(c.Figures[chunkGap.field].Max), unit(decimal).of(c.ThroughputTokS), unit(requestRate).of(c.RequestsS), lastValue)...)...)
		intervals = append(intervals, namedIntervals{c.String(), c.Intervals})
	}
	p.blank()
	p.table(t)
	p.legend(t, "Medians of valid requests; p95 needs 20. Decode is per request. Total needs a whole cell, all valid.")
	p.splits(ordered)
	p.intervals(intervals, []figure{
		{firstOutput.field, "FIRST OUTPUT", millis}, {decodeRate.field, "DECODE TOK/S", decimal}, {"throughput_tok_s", "TOTAL TOK/S", decimal},
	})
}

func (p Page) splits(all []*replay.Cell) {
	t := table{columns: []column{
		{"CELL", word}, {"OBSERVED", word}, {"REQUESTS", number}, {"HIT", number}, {"FIRST OUTPUT", number}, {"END TO END", number},
	}}
	for _, c := range all {
		for _, observed := range slices.Sorted(maps.Keys(c.FiguresByHit)) {
			f := c.FiguresByHit[observed]
			t.add(cells(c.String(), observed, count(f[endToEnd.field].N), cacheHit.p50(f), firstOutput.p50(f), endToEnd.p50(f))...)
		}
	}
	if len(t.rows) > 0 {
		p.section("Cells whose hits were not as meant, split by observed hit")
		p.table(t)
	}
}

type namedIntervals struct {
	name string
	all  map[string]replay.Interval
}

func (p Page) intervals(rows []namedIntervals, figures []figure) {
	t := table{columns: []column{{"", word}}}
	for _, f := range figures {
		t.columns = append(t.columns, column{f.label, number})
	}
	for _, r := range rows {
		row := cells(r.name)
		for _, f := range figures {
			text := unknown
			if i, ok := r.all[f.field]; ok {
				text = fmt.Sprintf("%s (%s to %s)", f.unit(i.Mean), f.unit(i.Low), f.unit(i.High))
			}
			row = append(row, cell{text: text})
		}
		if len(r.all) > 0 {
			t.add(row...)
		}
	}
	if len(t.rows) > 0 {
		p.section("Means over the repeats, with 95% intervals")
		p.table(t)
	}
}

// capacityFindings draws only on cells that were all valid and not in the wrong cache state.
func capacityFindings(run *replay.Run) (findings []string) {
	for _, l := range run.MaxLoads {
		findings = append(findings, maxLoadFinding(l))
	}
	sound := slices.DeleteFunc(slices.Clone(run.Cells), func(c *replay.Cell) bool {
		return c.ThroughputTokS == nil || (c.CacheVerified != nil && !*c.CacheVerified)
	})
	if len(sound) == 0 {
		return findings
	}
	// The hardest case says the most: the largest prompt, and cold if that was run.
	slices.SortStableFunc(sound, func(a, b *replay.Cell) int {
		return cmp.Or(b.TargetTokens-a.TargetTokens, cmp.Compare(a.Cache, b.Cache), cmp.Compare(loadOf(a), loadOf(b)))
	})
	light, best := sound[0], sound[0]
	for _, c := range sound {
		if c.TargetTokens == light.TargetTokens && c.Cache == light.Cache && *c.ThroughputTokS > *best.ThroughputTokS {
			best = c
		}
	}
	finding := fmt.Sprintf("With %s %s prompts, the best throughput was %s tok/s at %s, with first output after %s",
		units.FormatSize(best.TargetTokens), best.Cache, decimal(*best.ThroughputTokS), loadText(best), firstOutput.p50(best.Figures))
	if best != light {
		finding += fmt.Sprintf(". At %s that is %s tok/s and %s", loadText(light), decimal(*light.ThroughputTokS), firstOutput.p50(light.Figures))
	}
	findings = append(findings, finding+".")
	for _, c := range sound {
		if light.Cache == replay.CacheCold && c.Cache != light.Cache && c.CacheVerified != nil && c.TargetTokens == light.TargetTokens && loadOf(c) == loadOf(light) {
			findings = append(findings, fmt.Sprintf("A %s cache takes first output at %s from %s to %s.",
				c.Cache, loadText(c), firstOutput.p50(light.Figures), firstOutput.p50(c.Figures)))
		}
	}
	return append(findings, goodputFinding(run.Cells)...)
}

func goodputFinding(all []*replay.Cell) []string {
	all = slices.DeleteFunc(slices.Clone(all), func(c *replay.Cell) bool { return c.GoodputRequestsS == nil || *c.GoodputRequestsS == 0 })
	if len(all) == 0 {
		return nil
	}
	best := slices.MaxFunc(all, func(a, b *replay.Cell) int { return cmp.Compare(*a.GoodputRequestsS, *b.GoodputRequestsS) })
	return []string{fmt.Sprintf("Goodput is highest in %s: %s requests a second within the SLO, which is %s of its attempts.",
		best, requestRate(*best.GoodputRequestsS), percent(*best.SLOMet))}
}

func maxLoadFinding(l replay.MaxLoad) string {
	with := fmt.Sprintf("With %s %s prompts, ", units.FormatSize(l.TargetTokens), l.Cache)
	var load string
	switch {
	case l.Rate != nil:
		load = requestRate(*l.Rate) + " requests a second"
	case l.Concurrency != nil:
		load = "a concurrency of " + count(*l.Concurrency)
	default:
		return with + "no load that was tried met the SLO."
	}
	if !l.Bounded {
		return with + "the SLO still holds at " + load + ", the highest that was tried."
	}
	return with + "the SLO holds for 95% of attempts up to " + load + "."
}

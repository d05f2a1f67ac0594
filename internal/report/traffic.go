package report

import (
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// trafficSections set each replay beside the original.
func trafficSections(run *replay.Run, cells []namedCell) (sections []Section) {
	slices.SortStableFunc(cells, func(a, b namedCell) int { return a.Concurrency - b.Concurrency })
	if len(cells) > 1 {
		all, counted := []cellSeries{{Series{Label: "replay"}, cells}}, "Copies"
		if run.Plan.Agents > 0 {
			counted = "Agents"
		}
		sections = append(sections,
			tradeoffChart(all), loadChart(all, firstOutput, counted), loadChart(all, decodeRate, counted))
	}

	t, title := Table{RowKind: "cell"}, "The replay"
	add := func(name string, valid Value, figures meter.Figures, hit, inFlight *float64, slo Value) *Row {
		row := t.add(
			word("Traffic", name).key(),
			valid,
			promptTokens.statistic(figures, "mean"),
			outputTokens.statistic(figures, "mean"),
			cacheHit.value(hit, ""),
			firstOutput.median(figures),
			firstOutput.statistic(figures, "p95").titled("Its p95"),
			decodeRate.median(figures),
			chunkGap.statistic(figures, "max"),
			endToEnd.median(figures),
			meanInFlight.value(inFlight, ""),
			slo.optional(),
		)
		row.Key = name
		return row
	}
	if o := run.Original; o != nil {
		title += " beside the original"
		slo := sloMet.value(nil, "The original was not held to the SLO.")
		add("original", validColumn.of(count(o.Requests)), o.Figures, o.PrefixCacheHitWeighted, nil, slo)
	}
	for _, c := range cells {
		slo := sloMet.value(c.SLOMet, "Not measured.")
		row := add(c.name, validValue(c.Counts), c.Figures, c.PrefixCacheHitWeighted, c.MeanInFlight, slo)
		row.pageOnly = c.Attempted == 0
	}
	const about = "Times and decode are medians of valid requests. The cache hit is by tokens."
	return append(sections,
		Section{ID: "cells", Title: title, About: about, Tables: []Table{t.pruned()}},
		flawsSection(cells),
		cellIntervals(cells, firstOutput, decodeRate, endToEnd),
	)
}

func trafficTiles(cells []namedCell) (tiles []Tile) {
	if len(cells) != 1 || cells[0].Attempted == 0 {
		return nil
	}
	c := cells[0]
	for _, f := range []Figure{firstOutput, decodeRate, endToEnd} {
		note := ""
		if c.number(f) != nil {
			note = "median of " + c.evidence(f)
		}
		tiles = append(tiles, c.value(f).tile(note))
	}
	hit := cacheHit.value(c.PrefixCacheHitWeighted, "")
	return append(tiles, hit.tile("by tokens, of "+plural(c.Valid, "request")))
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

func trafficFindings(run *replay.Run) (findings []string) {
	for _, l := range run.MaxLoads {
		if l.Concurrency == nil {
			findings = append(findings, "No load that was tried met the SLO.")
			continue
		}
		clients := clientsOf(run.Plan, *l.Concurrency)
		if l.Bounded {
			findings = append(findings, "The SLO holds for 95% of attempts with up to "+clients+".")
		} else {
			findings = append(findings, "The SLO still holds with "+clients+", the most that were tried.")
		}
	}
	t := run.Plan.Totals
	if len(run.Cells) != 1 || t == nil || t.BestCacheHit == nil || t.SharedTokens == 0 {
		return findings
	}
	if hit := run.Cells[0].PrefixCacheHitWeighted; hit != nil {
		findings = append(findings, cacheFinding(*hit, *t.BestCacheHit))
	}
	return findings
}

func cacheFinding(hit, best float64) string {
	const noticeable = 0.1 // filling each slot once loses some points even without eviction
	if hit > best && percent(hit) != percent(best) {
		// The bound counts only what the run's own prompts share.
		return fmt.Sprintf("The cache served %s of the prompt tokens. The prompts share %s with each other; "+
			"the rest, such as the chat template, was cached already.", percent(hit), percent(best))
	}
	finding := fmt.Sprintf("The cache served %s of the prompt tokens, and one that never forgets would serve %s.",
		percent(hit), percent(best))
	if best-hit > noticeable {
		finding += " Conversations are evicting each other, or the cache is off. On llama.cpp try " +
			"--slot-prompt-similarity 0.9 and a slot for each; on vLLM give the KV cache more memory."
	}
	return finding
}

package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/streamgauge/streamgauge/replay"
)

func capacitySections(run *replay.Run, cells []namedCell) (sections []Section) {
	if len(byArm(cells)) > 1 {
		sections = append([]Section{cacheGrids(cells)}, rivalCharts(cells)...)
	} else if len(cells) > 1 {
		sections = append([]Section{cacheGrids(cells)}, loadCharts(cells)...)
	}
	return append(sections,
		cellsSection(run, cells),
		flawsSection(cells),
		splitsSection(cells),
		cellIntervals(cells, firstOutput, decodeRate, throughput),
	)
}

// cellsSection has a table for each configuration.
func cellsSection(run *replay.Run, cells []namedCell) Section {
	all := Table{RowKind: "cell"}
	for _, c := range cells {
		row := all.add(cellValues(run, c)...)
		row.Key, row.pageOnly = c.name, c.Attempted == 0
	}
	all = stepTable(run, all)

	s := Section{ID: "cells", Title: fmt.Sprintf("All %d cells", len(cells)), About: "Load is the number of clients."}
	if len(cells) == 1 {
		s.Title = "The cell"
	}
	if len(run.Plan.Rate) > 0 {
		s.About = "Load is the rate sent, and req/s the rate answered."
	}
	s.About += " Times and decode are medians of valid requests, and a p95 needs 20 of them. " +
		"Decode is of one request, and throughput of all together."
	for _, own := range byArm(cells) {
		part := all
		part.Rows, all.Rows = all.Rows[:len(own)], all.Rows[len(own):]
		if arm := own[0].arm; arm != "" {
			part.Title = "Configuration " + arm
		}
		s.Tables = append(s.Tables, part)
	}
	return s
}

func cellValues(run *replay.Run, c namedCell) []Value {
	cache := word("Cache", string(c.Cache)).key().meaning("What the prompts were meant to find in the cache.")
	if c.Valid > 0 {
		cache = cache.verified(cacheState, c.CacheVerified)
	}
	whyNone := whyNoFigures(c.Counts)
	inFlight := meanInFlight.value(c.MeanInFlight, whyNone)
	if run.Plan.SLO != (replay.SLO{}) {
		inFlight = inFlight.pageOnly()
	}
	return []Value{
		sizeValue(c.Size),
		actualValue(c.Size, c.Counts).key(),
		number("Load", c.load).key().meaning("The number of clients, or the rate at which requests were sent."),
		cache,
		cacheHit.value(c.PrefixCacheHitMean, whyNone).
			meaning("The mean of each request's cached tokens over its prompt tokens."),
		validValue(c.Counts),
		firstOutput.median(c.Figures),
		firstOutput.statistic(c.Figures, "p95").titled("Its p95"),
		firstVisible.median(c.Figures),
		decodeRate.median(c.Figures),
		chunkGap.statistic(c.Figures, "max"),
		c.value(throughput).strong(),
		requestsPerSec.value(c.RequestsS, whyNone),
		inFlight,
		sloMet.value(c.SLOMet, whyNone).optional(),
		goodput.value(c.GoodputRequestsS, whyNone).optional().pageOnly(),
		word("Workload", c.workload).optional().meaning("A kind of reply other than the usual one."),
	}
}

func splitsSection(cells []namedCell) Section {
	var t Table
	for _, c := range cells {
		for _, observed := range slices.Sorted(maps.Keys(c.FiguresByHit)) {
			figures := c.FiguresByHit[observed]
			t.add(
				word("Cell", c.name).key(),
				word("Observed", observed).key(),
				number("Requests", count(figures[endToEnd.Field].N)),
				cacheHit.median(figures),
				firstOutput.median(figures),
				endToEnd.median(figures),
			)
		}
	}
	const title = "Cells whose hits were not as meant, split by observed hit"
	return Section{ID: "splits", Title: title, Tables: []Table{t}}
}

// capacityTiles give the best of each figure. Warm cells are the best case, so cold ones speak for a run that has any.
func capacityTiles(cells []namedCell) (tiles []Tile) {
	among, which := where(cells, namedCell.isSound), " "
	cold := where(among, func(c namedCell) bool { return c.Cache == replay.CacheCold })
	if len(cold) > 0 && len(cold) < len(among) {
		among, which = cold, " cold "
	}
	for _, f := range []Figure{throughput, latencyOf(cells), decodeRate} {
		known := where(among, func(c namedCell) bool { return c.number(f) != nil })
		if len(known) == 0 {
			continue
		}
		byNumber := func(a, b namedCell) int { return cmp.Compare(*a.number(f), *b.number(f)) }
		best, extreme := slices.MaxFunc(known, byNumber), "Highest"
		if f.isTime() {
			best, extreme = slices.MinFunc(known, byNumber), "Lowest"
		}
		tile := f.value(best.number(f), "").tile(best.name + ", " + best.evidence(f))
		if len(among) > 1 {
			tile.Label = extreme + which + f.Label
		}
		tiles = append(tiles, tile)
	}
	if len(cells) > 1 {
		eligible := where(cells, func(c namedCell) bool { return c.Eligible })
		v := number("Eligible cells", fmt.Sprintf("%d of %d", len(eligible), len(cells)))
		tiles = append(tiles, v.meaning("Cells that are whole, with every attempt valid.").tile(""))
	}
	return tiles
}

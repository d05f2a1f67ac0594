package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// A rung's turns: a new prompt, and its follow-up.
const coldTurn, cachedTurn = "cold", "cached"

func turnOf(r *replay.Rung, turn string) (figures meter.Figures, verified *bool) {
	if turn == coldTurn {
		return r.Cold, r.ColdVerified
	}
	return r.Cached, r.CachedVerified
}

func rungsBySize(run *replay.Run) []*replay.Rung {
	return slices.SortedStableFunc(slices.Values(run.Rungs), func(a, b *replay.Rung) int {
		return cmp.Compare(a.TargetTokens, b.TargetTokens)
	})
}

func tokensOf(r *replay.Rung) int { return *cmp.Or(r.ActualTokens, &r.TargetTokens) }

func contextSections(run *replay.Run) []Section {
	var cold, cached, engine, intervals Table
	for _, r := range run.Rungs {
		size, unmeasured := sizeValue(r.Size), r.Attempted == 0
		cold.add(
			size,
			actualValue(r.Size, r.Counts),
			validValue(r.Counts),
			firstOutput.median(r.Cold).verified(cacheState, r.ColdVerified),
			firstVisible.median(r.Cold),
			prefillRate.median(r.Cold),
			decodeRate.median(r.Cold),
		).pageOnly = unmeasured
		cached.add(
			size,
			firstOutput.median(r.Cached).verified(cacheState, r.CachedVerified),
			cachedTokens.median(r.Cached),
			uncachedTokens.median(r.Cached),
			decodeRate.median(r.Cached),
		).pageOnly = unmeasured
		engine.add(
			size,
			turnMedian(enginePrefill, r, coldTurn).optional(),
			turnMedian(engineDecode, r, coldTurn).optional(),
			turnMedian(unexplained, r, coldTurn).optional(),
			turnMedian(enginePrefill, r, cachedTurn).optional().pageOnly(),
			turnMedian(engineDecode, r, cachedTurn).optional(),
			turnMedian(unexplained, r, cachedTurn).optional(),
		).pageOnly = unmeasured
		if len(r.Intervals) > 0 {
			intervals.add(
				size,
				firstOutput.interval(r.Cold[firstOutput.Field].P50, r.Intervals, coldTurn),
				decodeRate.interval(r.Cold[decodeRate.Field].P50, r.Intervals, coldTurn),
				firstOutput.interval(r.Cached[firstOutput.Field].P50, r.Intervals, cachedTurn),
			)
		}
	}
	tables := func(t Table) []Table {
		t = stepTable(run, t)
		if len(t.Columns) < 2 { // only the sizes are left
			return nil
		}
		return []Table{t}
	}
	var sections []Section
	if len(run.Rungs) > 1 {
		sections = contextCharts([]namedRun{{run: run}})
	}
	return append(sections,
		Section{ID: "cold", Title: "New prompts (cold)", Tables: tables(cold),
			About: "Medians of prompts that the engine had not seen. Valid counts their follow-ups too."},
		Section{ID: "cached", Title: "The turn after (cached)", Tables: tables(cached),
			About: "Medians of the follow-up to each."},
		Section{ID: "engine", Title: "The engine's own figures", Tables: tables(engine),
			About: "Medians. Unexplained is the time to first output that they do not account for."},
		intervalsSection(intervals),
	)
}

func turnMedian(f Figure, r *replay.Rung, turn string) Value {
	figures, _ := turnOf(r, turn)
	return f.median(figures).titled(f.Title() + ", " + turn)
}

// contextTiles are of the largest size that was measured.
func contextTiles(run *replay.Run) (tiles []Tile) {
	measured := where(rungsBySize(run), func(r *replay.Rung) bool { return r.Valid > 0 })
	if len(measured) == 0 {
		return nil
	}
	largest := measured[len(measured)-1]
	add := func(f Figure, turn string) {
		if figures, verified := turnOf(largest, turn); figures[f.Field].P50 != nil {
			note := fmt.Sprintf("at %s tokens, %s", count(tokensOf(largest)), plural(figures[f.Field].N, "sample"))
			tiles = append(tiles, turnMedian(f, largest, turn).verified(cacheState, verified).tile(note))
		}
	}
	add(firstOutput, coldTurn)
	add(firstOutput, cachedTurn)
	add(observedIn([]*replay.Rung{largest}, decodeRate, engineDecode), coldTurn)
	return tiles
}

// observedIn returns the usual figure, unless the rungs have only the other, as those of an imported file may.
func observedIn(rungs []*replay.Rung, usual, other Figure) Figure {
	has := func(f Figure) bool {
		return slices.ContainsFunc(rungs, func(r *replay.Rung) bool { return r.Cold[f.Field].N > 0 })
	}
	if !has(usual) && has(other) {
		return other
	}
	return usual
}

package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/streamgauge/streamgauge/internal/input/units"
)

// cacheGrids sets cold and warm side by side, shaded by one figure at a time.
func cacheGrids(cells []namedCell) Section {
	rivals := len(byArm(cells)) > 1
	s := Section{ID: "grid", Title: "By size and load", About: "A stronger shade is faster"}
	if slices.ContainsFunc(cells, func(c namedCell) bool { return c.Cache != cells[0].Cache }) {
		s.Title = "Cold and warm"
	}
	chosen := latencyOf(cells)
	if rivals {
		chosen = throughput
		s.About += " within its column"
	}
	s.About += ". Hatched cells were not in the cache state that was meant."

	workloads := groupBy(cells, func(c namedCell) string { return c.workload })
	slices.SortFunc(workloads, func(a, b []namedCell) int { return cmp.Compare(a[0].workload, b[0].workload) })
	for _, f := range []Figure{latencyOf(cells), throughput, decodeRate} {
		grid := Grid{Label: f.Title(), Meaning: f.Meaning, Chosen: f == chosen}
		for _, own := range workloads {
			grid.Tables = append(grid.Tables, cacheGrid(own, f, rivals))
		}
		s.Grids = append(s.Grids, grid)
	}
	return s
}

// cacheGrid has a row for each size, or among rivals for each configuration.
func cacheGrid(cells []namedCell, f Figure, rivals bool) Table {
	corner, columnOrder := "Size", byCache
	rowOf := func(c namedCell) string { return units.FormatSize(c.TargetTokens) }
	groupOf := func(c namedCell) string { return string(c.Cache) }
	if rivals {
		corner, columnOrder = "Configuration", bySize
		rowOf = func(c namedCell) string { return c.arm }
		groupOf = func(c namedCell) string { return promptsOf(c.Cell) }
	}
	if workload := cells[0].workload; workload != "" {
		corner = "Workload " + workload
	}
	ordered := slices.SortedStableFunc(slices.Values(cells), columnOrder)
	columns := groupBy(ordered, func(c namedCell) string { return groupOf(c) + " " + c.load })

	var t Table
	for _, own := range groupBy(cells, rowOf) {
		title := rowOf(own[0])
		values := []Value{name(corner, title)}
		for _, column := range columns {
			peers := cells
			if rivals {
				peers = column
			}
			var v Value
			if at := slices.IndexFunc(column, func(c namedCell) bool { return rowOf(c) == title }); at >= 0 {
				v = shadedValue(column[at], f, peers)
			}
			v.column = Column{Title: column[0].load, Group: groupOf(column[0])}
			values = append(values, v)
		}
		t.add(values...)
	}
	return t
}

// shadedValue shades a cell on the scale that its peers set.
func shadedValue(c namedCell, f Figure, peers []namedCell) Value {
	v := c.value(f).verified(cacheState, c.CacheVerified)
	counts := func(c namedCell) bool { return c.number(f) != nil && !isFalse(c.CacheVerified) }
	if !counts(c) {
		return v
	}
	speedOf := func(c namedCell) float64 {
		speed := math.Log(max(*c.number(f), 1e-3))
		if f.isTime() {
			return -speed
		}
		return speed
	}
	slowest, fastest := speedOf(c), speedOf(c)
	for _, peer := range where(peers, counts) {
		slowest, fastest = min(slowest, speedOf(peer)), max(fastest, speedOf(peer))
	}
	// The scale spans at least a factor of 1.5, or noise would look like a difference.
	v.Share = new(1 - (fastest-speedOf(c))/max(fastest-slowest, math.Log(1.5)))
	return v
}

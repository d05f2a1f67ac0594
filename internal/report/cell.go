package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/replay"
)

// A namedCell is a cell with what people call it.
type namedCell struct {
	*replay.Cell
	name, load string
	// An imported run may hold several configurations, its arms, and give each several workloads.
	arm, workload string
}

func namedCells(run *replay.Run) (cells []namedCell) {
	for _, c := range run.Cells {
		arm, workload, _ := strings.Cut(c.Configuration, "/")
		cells = append(cells, namedCell{c, nameOf(run, c), loadText(run.Plan, c), arm, workload})
	}
	return cells
}

// cellsOf returns a run's cells by configuration, workload, size, cache state and load.
func cellsOf(run *replay.Run) []namedCell {
	cells := namedCells(run)
	slices.SortStableFunc(cells, func(a, b namedCell) int { return cmp.Or(cmp.Compare(a.arm, b.arm), bySize(a, b)) })
	return cells
}

func bySize(a, b namedCell) int {
	return cmp.Or(cmp.Compare(a.workload, b.workload), cmp.Compare(a.TargetTokens, b.TargetTokens), byCache(a, b))
}

func byCache(a, b namedCell) int {
	return cmp.Or(
		cmp.Compare(a.Cache, b.Cache),
		cmp.Compare(loadOf(a.Cell), loadOf(b.Cell)),
		cmp.Compare(a.Concurrency, b.Concurrency),
	)
}

func byArm(cells []namedCell) [][]namedCell {
	return groupBy(cells, func(c namedCell) string { return c.arm })
}

func loadOf(c *replay.Cell) float64 { return *cmp.Or(c.Rate, new(float64(c.Concurrency))) }

// loadText gives a rate's limit on requests in flight only where cells differ by it.
func loadText(plan replay.Plan, c *replay.Cell) string {
	clients := fmt.Sprintf("x%d", c.Concurrency)
	if c.Rate == nil {
		return clients
	}
	rate := fmt.Sprintf("%.3g/s", *c.Rate)
	if *c.Rate >= 100 {
		rate = fmt.Sprintf("%.0f/s", *c.Rate)
	}
	if len(plan.Concurrency) > 1 {
		return rate + " " + clients
	}
	return rate
}

func nameOf(run *replay.Run, c *replay.Cell) string {
	if c.Cache == replay.CacheTraffic {
		return clientsOf(run.Plan, c.Concurrency)
	}
	load := loadText(run.Plan, c)
	if c.Rate != nil {
		load = "at " + load
	}
	return strings.TrimSpace(c.Configuration + " " + promptsOf(c) + " " + load)
}

func promptsOf(c *replay.Cell) string {
	return units.FormatSize(c.TargetTokens) + " " + string(c.Cache)
}

func isFalse(b *bool) bool { return b != nil && !*b }

// isSound reports whether a cell has a throughput, and was not in the wrong cache state.
func (c namedCell) isSound() bool { return c.ThroughputTokS != nil && !isFalse(c.CacheVerified) }

// number is the cell's throughput, or its median of any other figure.
func (c namedCell) number(f Figure) *float64 {
	if f == throughput {
		return c.ThroughputTokS
	}
	return c.Figures[f.Field].P50
}

// evidence says how many samples a figure rests on, or why there is none.
func (c namedCell) evidence(f Figure) string {
	switch {
	case c.number(f) != nil:
		samples := plural(cmp.Or(c.Figures[f.Field].N, c.Valid), "sample")
		if isFalse(c.CacheVerified) {
			samples += ", not really " + string(c.Cache)
		}
		return samples
	case c.Valid == 0:
		return whyNoFigures(c.Counts)
	case f == throughput && !c.Eligible:
		flaw := cmp.Or(strings.Join(failuresOf(c.Counts), ", "), "this one is unfinished")
		return "Throughput needs a whole cell with every attempt valid: " + flaw + "."
	}
	return f.notObserved()
}

func (c namedCell) value(f Figure) Value {
	v := f.value(c.number(f), "")
	v.Tip = c.evidence(f)
	return v
}

// latencyOf is first output, unless an imported file has only first visible.
func latencyOf(cells []namedCell) Figure {
	has := func(f Figure) bool {
		return slices.ContainsFunc(cells, func(c namedCell) bool { return c.number(f) != nil })
	}
	if !has(firstOutput) && has(firstVisible) {
		return firstVisible
	}
	return firstOutput
}

func cellSections(run *replay.Run) []Section {
	switch {
	case len(run.Cells) == 0:
		return nil
	case run.Suite == replay.SuiteTraffic:
		return trafficSections(run, cellsOf(run))
	}
	return capacitySections(run, cellsOf(run))
}

// flawsSection says why cells that were tried are not eligible.
func flawsSection(cells []namedCell) Section {
	var flaws []string
	for _, c := range where(cells, func(c namedCell) bool { return c.Attempted > 0 && !c.Eligible }) {
		reasons := failuresOf(c.Counts)
		if c.Partial {
			reasons = slices.Insert(reasons, 0, "stopped midway")
		}
		flaws = append(flaws, c.name+": "+strings.Join(reasons, ", "))
	}
	const title = "Cells without a throughput, which needs a whole cell and every request valid"
	return Section{ID: "flaws", Title: title, Lines: sentences(plain, flaws...)}
}

func cellIntervals(cells []namedCell, figures ...Figure) Section {
	var t Table
	for _, c := range where(cells, func(c namedCell) bool { return len(c.Intervals) > 0 }) {
		values := []Value{word("Cell", c.name).key()}
		for _, f := range figures {
			values = append(values, f.interval(c.number(f), c.Intervals, ""))
		}
		t.add(values...)
	}
	return intervalsSection(t)
}

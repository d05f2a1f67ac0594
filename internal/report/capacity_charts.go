package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay"
)

// A cellSeries is a line through cells, from the lightest load to the heaviest.
type cellSeries struct {
	Series
	cells []namedCell
}

func cellsIn(all []cellSeries) (cells []namedCell) {
	for _, one := range all {
		cells = append(cells, one.cells...)
	}
	return cells
}

// loadCharts are of one configuration, with a line for each prompt size and cache state.
func loadCharts(cells []namedCell) []Section {
	limits := groupBy(cells, func(c namedCell) string {
		if c.Rate == nil {
			return ""
		}
		return fmt.Sprint(c.Concurrency)
	})
	labelOf := func(c namedCell) string {
		label := strings.TrimSpace(promptsOf(c.Cell) + " " + c.workload)
		if len(limits) > 1 {
			label += fmt.Sprintf(" x%d", c.Concurrency)
		}
		return label
	}
	var all []cellSeries
	for i, own := range groupBy(cells, labelOf) {
		series := Series{Label: labelOf(own[0]), Index: i, Dashed: own[0].Cache != replay.CacheCold}
		all = append(all, cellSeries{series, own})
	}
	if len(loadsOf(cells)) == 1 {
		return []Section{tradeoffChart(all)}
	}
	return []Section{tradeoffChart(all), loadChart(all, throughput, "Clients"), loadChart(all, decodeRate, "Clients")}
}

// rivalCharts has a chart for each kind of prompt that two or more configurations were given.
// As in a ranking, a cell in the wrong cache state has no place among them.
func rivalCharts(cells []namedCell) (sections []Section) {
	colours := map[string]int{}
	for i, own := range byArm(cells) {
		colours[own[0].arm] = i
	}
	cells = slices.SortedStableFunc(slices.Values(cells), bySize)
	for i, c := range cells {
		if isFalse(c.CacheVerified) {
			blank := *c.Cell
			blank.Figures, blank.ThroughputTokS = nil, nil
			cells[i].Cell = &blank
		}
	}
	kindOf := func(c namedCell) string { return strings.TrimSuffix(promptsOf(c.Cell)+", "+c.workload, ", ") }
	for _, alike := range groupBy(cells, kindOf) {
		var rivals []cellSeries
		for _, own := range byArm(alike) {
			if slices.ContainsFunc(own, namedCell.isSound) {
				rivals = append(rivals, cellSeries{Series{Label: own[0].arm, Index: colours[own[0].arm]}, own})
			}
		}
		if len(rivals) > 1 {
			slices.SortFunc(rivals, func(a, b cellSeries) int { return a.Index - b.Index })
			s := tradeoffChart(rivals)
			s.Subject, s.Layout = kindOf(alike[0]), layoutPairs
			sections = append(sections, s)
		}
	}
	return sections
}

// tradeoffChart shows what more load buys, and what it costs. A line breaks at a cell that lacks a figure.
func tradeoffChart(all []cellSeries) Section {
	const mostTagged = 4
	latency := latencyOf(cellsIn(all))
	chart := &Chart{
		Label: "Throughput against latency",
		X:     latency.axis(),
		Y:     throughput.axis(),
		Empty: "No cell is whole with every attempt valid.",
	}
	chart.X.Log = true
	for _, one := range all {
		for i, c := range one.cells {
			x := c.number(latency)
			if x == nil {
				continue
			}
			point := Point{X: *x, Y: c.ThroughputTokS, Note: c.load + ", " + c.evidence(throughput)}
			point.Apart = i > 0 && one.cells[i-1].number(latency) == nil
			if len(all) <= mostTagged {
				point.Tag = c.load
			}
			one.Points = append(one.Points, point)
		}
		chart.Series = append(chart.Series, one.Series)
	}
	const about = "In order of load. Up and to the left is better."
	return Section{Title: chart.Label, About: about, Layout: layoutCharts, Chart: chart}
}

// loadChart draws a figure by load, which is a rate or else a number of what is counted.
func loadChart(all []cellSeries, f Figure, counted string) Section {
	cells := cellsIn(all)
	chart := &Chart{
		Label: f.Title(),
		X:     Axis{Label: counted, Unit: asWhole, Ticks: loadsOf(cells), Log: true},
		Y:     f.axis(),
		Empty: "No cell has been measured.",
	}
	chart.Y.Log = f.isTime()
	if slices.ContainsFunc(cells, func(c namedCell) bool { return c.Rate != nil }) {
		chart.X.Label, chart.X.Unit = "Requests sent a second", asRate
	}
	if slices.ContainsFunc(cells, func(c namedCell) bool { return c.Valid > 0 }) {
		chart.Empty = f.notObserved()
	}
	about := "The median request at each load."
	if f == throughput {
		about = "All requests together."
	}
	for _, one := range all {
		for _, c := range one.cells {
			point := Point{X: loadOf(c.Cell), Y: c.number(f), Note: c.evidence(f)}
			if interval, ok := c.Intervals[f.Field]; ok && f == throughput {
				point.Low, point.High = new(max(interval.Low, 0)), &interval.High
				about = "All requests together, with the 95% interval over the repeats."
			}
			one.Points = append(one.Points, point)
		}
		chart.Series = append(chart.Series, one.Series)
	}
	return Section{Title: f.Title() + " by load", Meaning: f.Meaning, About: about, Layout: layoutCharts, Chart: chart}
}

func loadsOf(cells []namedCell) (loads []float64) {
	for _, c := range cells {
		loads = append(loads, loadOf(c.Cell))
	}
	slices.Sort(loads)
	return slices.Compact(loads)
}

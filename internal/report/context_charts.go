package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay"
)

// A namedRun needs no name where it is alone.
type namedRun struct {
	name string
	run  *replay.Run
}

// contextCharts draw figures against prompt size, with a line for each run and turn.
func contextCharts(all []namedRun) []Section {
	var rungs []*replay.Rung
	for _, one := range all {
		rungs = append(rungs, one.run.Rungs...)
	}
	chartOf := func(f Figure, turns ...string) Section {
		chart := &Chart{
			Label: f.Title(),
			X:     Axis{Label: promptTokens.Title(), Unit: asWhole, Tick: asSize, Ticks: sizeTicks(rungs), Log: true},
			Y:     f.axis(),
			Empty: "No size has been measured.",
		}
		chart.Y.Log = f.isTime()
		if slices.ContainsFunc(rungs, func(r *replay.Rung) bool { return r.Valid > 0 }) {
			chart.Empty = f.notObserved()
		}
		for i, one := range all {
			for j, turn := range turns {
				series := turnSeries(one, f, turn)
				series.Index = i
				if len(all) == 1 {
					series.Index = j
				}
				if series.known() > 0 {
					chart.Series = append(chart.Series, series)
				}
			}
		}
		const about = "The median at each prompt size."
		return Section{Title: f.Title(), Meaning: f.Meaning, About: about, Layout: layoutCharts, Chart: chart}
	}
	return []Section{
		chartOf(observedIn(rungs, firstOutput, firstVisible), coldTurn, cachedTurn),
		chartOf(observedIn(rungs, decodeRate, engineDecode), coldTurn, cachedTurn),
		chartOf(observedIn(rungs, prefillRate, enginePrefill), coldTurn),
	}
}

func turnSeries(one namedRun, f Figure, turn string) Series {
	series := Series{Label: strings.TrimPrefix(one.name+", "+turn, ", "), Dashed: turn != coldTurn}
	for _, r := range rungsBySize(one.run) {
		figures, verified := turnOf(r, turn)
		figure := figures[f.Field]
		note := plural(figure.N, "sample")
		if figure.N == 0 {
			note = cmp.Or(whyNoFigures(r.Counts), "Not observed.")
		} else if isFalse(verified) {
			note += ", not really " + turn
		}
		series.Points = append(series.Points, Point{X: float64(tokensOf(r)), Y: figure.P50, Note: note})
	}
	return series
}

// sizeTicks are powers of two, or the sizes themselves where those span too few.
func sizeTicks(rungs []*replay.Rung) []float64 {
	var sizes, powers []float64
	for _, r := range rungs {
		sizes = append(sizes, float64(tokensOf(r)))
	}
	slices.Sort(sizes)
	for power := 128.0; power < sizes[len(sizes)-1]*1.1; power *= 2 {
		if power > sizes[0]*0.9 {
			powers = append(powers, power)
		}
	}
	if len(powers) > 1 {
		return powers
	}
	return slices.Compact(sizes)
}

package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay"
)

// gpuReadings are charted for each card. A most of 0 lets the axis follow the readings.
var gpuReadings = []struct {
	id, label, meaning string
	most               float64
	read               func(replay.GPUReading) *float64
}{
	{"utilization_pct", "GPU utilisation, %", "The share of time in which the card ran any kernel.", 100,
		func(g replay.GPUReading) *float64 { return g.UtilizationPct }},
	{"memory_used_mib", "GPU memory, MiB", "Memory in use on the card, by any program.", 0,
		func(g replay.GPUReading) *float64 { return g.MemoryUsedMiB }},
	{"power_w", "GPU power, W", "The card's power draw.", 0,
		func(g replay.GPUReading) *float64 { return g.PowerW }},
	{"temperature_c", "GPU temperature, °C", "The temperature of the card's core.", 0,
		func(g replay.GPUReading) *float64 { return g.TemperatureC }},
	{"sm_clock_mhz", "GPU clock, MHz", "The clock of the card's cores, which falls when it is throttled.", 0,
		func(g replay.GPUReading) *float64 { return g.SMClockMHz }},
}

// readingCharts show what the engine and the GPUs were doing during a run.
func readingCharts(run *replay.Run) []Section {
	engine := func(label string, read func(*replay.EngineReading) *float64) Series {
		return readingSeries(label, run.Samples, func(s replay.Sample) Point {
			if s.Engine == nil {
				return Point{}
			}
			return Point{Y: read(s.Engine)}
		})
	}
	sections := []Section{
		readingChart("queue", "Requests running and waiting, by the engine's own metrics.",
			Axis{Label: "Engine requests", Unit: asWhole, Integer: true},
			engine("running", func(e *replay.EngineReading) *float64 { return e.Running }),
			engine("waiting", func(e *replay.EngineReading) *float64 { return e.Waiting })),
		readingChart("kv_use", "The share of the KV cache in use, by the engine's own metrics.",
			Axis{Label: "KV cache in use", Unit: asPercent, Max: 1},
			engine("KV cache", func(e *replay.EngineReading) *float64 { return e.KVUse })),
	}
	var cards []int
	for _, s := range run.Samples {
		for _, g := range s.GPUs {
			if !slices.Contains(cards, g.Index) {
				cards = append(cards, g.Index)
			}
		}
	}
	for _, reading := range gpuReadings {
		var series []Series
		for _, card := range cards {
			series = append(series, gpuSeries(run.Samples, card, reading.read))
		}
		axis := Axis{Label: reading.label, Unit: asWhole, Max: reading.most, Integer: true}
		sections = append(sections, readingChart(reading.id, reading.meaning, axis, series...))
	}
	return sections
}

func gpuSeries(samples []replay.Sample, card int, read func(replay.GPUReading) *float64) Series {
	return readingSeries(fmt.Sprintf("GPU %d", card), samples, func(s replay.Sample) Point {
		at := slices.IndexFunc(s.GPUs, func(g replay.GPUReading) bool { return g.Index == card })
		if at < 0 {
			return Point{}
		}
		point := Point{Y: read(s.GPUs[at])}
		if reasons := s.GPUs[at].Throttled; len(reasons) > 0 {
			point.Note = "held down by " + spaced(strings.Join(reasons, " and "))
		}
		return point
	})
}

// readingSeries makes a gap of a long silence, since a reading that failed leaves no sample.
func readingSeries(label string, samples []replay.Sample, read func(replay.Sample) Point) Series {
	const longestPauseMS = 5000 // readings are 2 s apart
	series := Series{Label: label}
	for i, s := range samples {
		if before := samples[max(i-1, 0)].AtMS; s.AtMS-before > longestPauseMS {
			series.Points = append(series.Points, Point{X: before/2000 + s.AtMS/2000, Note: "No reading."})
		}
		point := read(s)
		point.X = s.AtMS / 1000
		series.Points = append(series.Points, point)
	}
	return series
}

// readingChart is empty if the reading was never taken.
func readingChart(id, meaning string, y Axis, all ...Series) Section {
	taken := 0
	for i := range all {
		all[i].Index = i
		taken = max(taken, all[i].known())
	}
	if taken == 0 {
		return Section{}
	}
	x := Axis{Label: "Time into the run", Unit: asDuration, Integer: true}
	return Section{
		ID: id, Title: y.Label, Meaning: meaning, About: plural(taken, "reading"), Layout: layoutReadings,
		Chart: &Chart{Label: y.Label, X: x, Y: y, Series: all, Height: 160},
	}
}

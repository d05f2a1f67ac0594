package replay

import (
	"cmp"
	"math"
	"slices"
)

// GPUReading is one card at one time. Nil is what the card does not report.
type GPUReading struct {
	Index          int      `json:"index"`
	Name           string   `json:"name"`
	MemoryUsedMiB  *float64 `json:"memory_used_mib"`
	MemoryFreeMiB  *float64 `json:"memory_free_mib"`
	UtilizationPct *float64 `json:"utilization_pct"`
	TemperatureC   *float64 `json:"temperature_c"`
	PowerW         *float64 `json:"power_w"`
	SMClockMHz     *float64 `json:"sm_clock_mhz"`
	MemoryClockMHz *float64 `json:"memory_clock_mhz"`
	// Throttled holds the reasons why its clocks were held down.
	Throttled []string `json:"throttled"`
}

// GPUPeaks are one card's extremes over a run's samples.
type GPUPeaks struct {
	Index             int      `json:"index"`
	Name              string   `json:"name"`
	PeakMemoryUsedMiB *float64 `json:"peak_memory_used_mib"`
	MinMemoryFreeMiB  *float64 `json:"min_memory_free_mib"`
	PeakTemperatureC  *float64 `json:"peak_temperature_c"`
	PeakPowerW        *float64 `json:"peak_power_w"`
	Throttled         []string `json:"throttled"`
}

func peaksOf(samples []Sample) (peaks []GPUPeaks) {
	extreme := func(pick func(a, b float64) float64, kept **float64, value *float64) {
		if value != nil {
			*kept = new(pick(*cmp.Or(*kept, value), *value))
		}
	}
	for _, s := range samples {
		for _, g := range s.GPUs {
			at := slices.IndexFunc(peaks, func(p GPUPeaks) bool { return p.Index == g.Index })
			if at < 0 {
				at = len(peaks)
				peaks = append(peaks, GPUPeaks{Index: g.Index, Name: g.Name})
			}
			p := &peaks[at]
			extreme(math.Max, &p.PeakMemoryUsedMiB, g.MemoryUsedMiB)
			extreme(math.Min, &p.MinMemoryFreeMiB, g.MemoryFreeMiB)
			extreme(math.Max, &p.PeakTemperatureC, g.TemperatureC)
			extreme(math.Max, &p.PeakPowerW, g.PowerW)
			if g.Throttled != nil {
				reasons := slices.Concat(p.Throttled, g.Throttled)
				slices.Sort(reasons)
				p.Throttled = append([]string{}, slices.Compact(reasons)...) // an empty list, and not null
			}
		}
	}
	return peaks
}

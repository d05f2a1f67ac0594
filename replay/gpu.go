package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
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

// The name comes last, since it may hold a comma. Newer drivers call the
// throttle reasons clocks_event_reasons, and still take the old name.
const gpuQuery = "index,memory.used,memory.free,utilization.gpu,temperature.gpu,power.draw,clocks.sm,clocks.mem," +
	"clocks_throttle_reasons.active,name"

const throttlePowerCap = "power_cap"

// throttleBits are NVML's. The others only say that a card is idle or was set so.
var throttleBits = []struct {
	mask   uint64
	reason string
}{{0x04, throttlePowerCap}, {0x08, "hardware_slowdown"}, {0x20 | 0x40, "thermal"}, {0x80, "power_brake"}}

func readGPUs(ctx context.Context) ([]GPUReading, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu="+gpuQuery, "--format=csv,noheader,nounits")
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("nvidia-smi is not on the PATH")
	}
	// One broken card makes it fail, but the others are still listed.
	var readings []GPUReading
	for line := range strings.Lines(string(out)) {
		if reading, ok := parseGPU(line); ok {
			readings = append(readings, reading)
		}
	}
	if len(readings) == 0 {
		said, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		return nil, fmt.Errorf("nvidia-smi gave no reading: %.200s", cmp.Or(said, fmt.Sprint(cmp.Or(err, errors.New("no output")))))
	}
	return readings, nil
}

func parseGPU(line string) (GPUReading, bool) {
	columns := strings.Count(gpuQuery, ",") + 1
	fields := strings.SplitN(line, ",", columns)
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	index, err := strconv.Atoi(fields[0])
	if err != nil || len(fields) < columns {
		return GPUReading{}, false
	}
	g := GPUReading{Index: index, Name: fields[columns-1]}
	for i, target := range []**float64{
		&g.MemoryUsedMiB, &g.MemoryFreeMiB, &g.UtilizationPct, &g.TemperatureC, &g.PowerW, &g.SMClockMHz, &g.MemoryClockMHz,
	} {
		// Anything else is "[N/A]", "[Not Supported]" or the like.
		if value, err := strconv.ParseFloat(fields[1+i], 64); err == nil && value >= 0 && !math.IsInf(value, 0) {
			*target = &value
		}
	}
	if bits, err := strconv.ParseUint(fields[columns-2], 0, 64); err == nil {
		g.Throttled = []string{}
		for _, b := range throttleBits {
			if bits&b.mask != 0 {
				g.Throttled = append(g.Throttled, b.reason)
			}
		}
	}
	return g, true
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
				at, peaks = len(peaks), append(peaks, GPUPeaks{Index: g.Index, Name: g.Name})
			}
			p := &peaks[at]
			extreme(math.Max, &p.PeakMemoryUsedMiB, g.MemoryUsedMiB)
			extreme(math.Min, &p.MinMemoryFreeMiB, g.MemoryFreeMiB)
			extreme(math.Max, &p.PeakTemperatureC, g.TemperatureC)
			extreme(math.Max, &p.PeakPowerW, g.PowerW)
			if g.Throttled != nil {
				p.Throttled = append([]string{}, slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Throttled, g.Throttled))))...)
			}
		}
	}
	return peaks
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// GPU is one card at one time. Nil is what the card does not report.
type GPU struct {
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

// add keeps the more strained of each figure.
func (g *GPU) add(other GPU) {
	g.MemoryUsedMiB = larger(g.MemoryUsedMiB, other.MemoryUsedMiB)
	g.MemoryFreeMiB = smaller(g.MemoryFreeMiB, other.MemoryFreeMiB)
	g.UtilizationPct = larger(g.UtilizationPct, other.UtilizationPct)
	g.TemperatureC, g.PowerW = larger(g.TemperatureC, other.TemperatureC), larger(g.PowerW, other.PowerW)
	g.SMClockMHz = smaller(g.SMClockMHz, other.SMClockMHz)
	g.MemoryClockMHz = smaller(g.MemoryClockMHz, other.MemoryClockMHz)
	g.Throttled = union(g.Throttled, other.Throttled)
}

// The name comes last, since it may hold a comma. Newer drivers call the
// throttle reasons clocks_event_reasons, and still take the old name.
const gpuQuery = "index,memory.used,memory.free,utilization.gpu,temperature.gpu,power.draw,clocks.sm,clocks.mem," +
	"clocks_throttle_reasons.active,name"

// PowerCap is the reason for throttling that a busy card ordinarily has.
const PowerCap = "power_cap"

// throttleBits are NVML's. The others only say that a card is idle or was set so.
var throttleBits = []struct {
	mask   uint64
	reason string
}{{0x04, PowerCap}, {0x08, "hardware_slowdown"}, {0x20 | 0x40, "thermal"}, {0x80, "power_brake"}}

// ReadGPUs asks nvidia-smi about the cards of this machine.
func ReadGPUs(ctx context.Context) ([]GPU, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu="+gpuQuery, "--format=csv,noheader,nounits")
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("nvidia-smi is not on the PATH")
	}
	// One broken card makes it fail, but the others are still listed.
	var readings []GPU
	for line := range strings.Lines(string(out)) {
		if reading, ok := parseGPU(line); ok {
			readings = append(readings, reading)
		}
	}
	if len(readings) == 0 {
		said, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		err = cmp.Or(err, errors.New("no output"))
		return nil, fmt.Errorf("nvidia-smi gave no reading: %.200s", cmp.Or(said, err.Error()))
	}
	return readings, nil
}

func parseGPU(line string) (GPU, bool) {
	columns := strings.Count(gpuQuery, ",") + 1
	fields := strings.SplitN(line, ",", columns)
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	index, err := strconv.Atoi(fields[0])
	if err != nil || len(fields) < columns {
		return GPU{}, false
	}
	g := GPU{Index: index, Name: fields[columns-1]}
	for i, target := range []**float64{
		&g.MemoryUsedMiB, &g.MemoryFreeMiB, &g.UtilizationPct,
		&g.TemperatureC, &g.PowerW, &g.SMClockMHz, &g.MemoryClockMHz,
	} {
		// Anything else is "[N/A]", "[Not Supported]" or the like.
		if value, err := strconv.ParseFloat(fields[1+i], 64); err == nil && value >= 0 && !math.IsInf(value, 0) {
			*target = &value
		}
	}
	if bits, err := strconv.ParseUint(fields[columns-2], 0, 64); err == nil {
		g.Throttled = throttleReasons(bits)
	}
	return g, true
}

func throttleReasons(bits uint64) []string {
	reasons := []string{}
	for _, b := range throttleBits {
		if bits&b.mask != 0 {
			reasons = append(reasons, b.reason)
		}
	}
	return reasons
}

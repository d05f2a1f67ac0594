package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// ReadDCGM reads the cards of a DCGM exporter from the URL of its metrics.
func ReadDCGM(ctx context.Context, transport http.RoundTripper, url string) ([]GPU, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	res, err := transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d %s", res.StatusCode, http.StatusText(res.StatusCode))
	}
	text, err := io.ReadAll(io.LimitReader(res.Body, maxAnswerBytes))
	if err != nil {
		return nil, err
	}
	gpus := parseMetrics(text).gpus()
	if len(gpus) == 0 {
		return nil, errors.New("it has no DCGM_FI_DEV metrics")
	}
	return gpus, nil
}

func (m metrics) gpus() (all []GPU) {
	const mostGPUs = 64
	byIndex := map[int]*GPU{}
	read := func(name string, set func(*GPU, float64)) {
		for _, series := range m["DCGM_FI_DEV_"+name].GetMetric() {
			index, err := strconv.Atoi(labelOf(series, "gpu"))
			if value, sound := valueOf(series); sound && err == nil && index >= 0 && index < mostGPUs {
				name := fmt.Sprintf("%.100s", labelOf(series, "modelName"))
				byIndex[index] = cmp.Or(byIndex[index], &GPU{Index: index, Name: name})
				set(byIndex[index], value)
			}
		}
	}
	// A card that is split has a series for each part.
	read("FB_USED", func(g *GPU, v float64) { g.MemoryUsedMiB = plus(g.MemoryUsedMiB, &v) })
	read("FB_FREE", func(g *GPU, v float64) { g.MemoryFreeMiB = plus(g.MemoryFreeMiB, &v) })
	read("GPU_UTIL", func(g *GPU, v float64) { g.UtilizationPct = &v })
	read("GPU_TEMP", func(g *GPU, v float64) { g.TemperatureC = &v })
	read("POWER_USAGE", func(g *GPU, v float64) { g.PowerW = &v })
	read("SM_CLOCK", func(g *GPU, v float64) { g.SMClockMHz = &v })
	read("MEM_CLOCK", func(g *GPU, v float64) { g.MemoryClockMHz = &v })
	for _, name := range []string{"CLOCK_THROTTLE_REASONS", "CLOCKS_EVENT_REASONS"} {
		read(name, func(g *GPU, v float64) { g.Throttled = throttleReasons(uint64(v)) })
	}
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		all = append(all, *byIndex[index])
	}
	return all
}

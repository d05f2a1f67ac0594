package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/meter"
)

// breakdown loads a real engine that times its requests, and hides those times from the estimator.
func (b *bench) breakdown(ctx context.Context, args []string) error {
	proxy, model, stop, err := b.startProxyToReal(ctx, args[0])
	if err != nil {
		return err
	}
	defer stop()
	sent, err := b.crowd(ctx, proxy.address, model)
	if err != nil {
		return err
	}
	byID, err := proxy.records(sent)
	if err != nil {
		return err
	}
	var timed []meter.Record
	for _, r := range byID {
		if r.Server == nil || r.Server.PrefillMS == nil {
			return errors.New("the engine gives no timings: start vLLM with --enable-per-request-metrics")
		}
		timed = append(timed, *r)
	}
	return b.printBreakdown(timed)
}

// crowd sends three requests alone, and then those of four clients, which pause
// for up to four times as long as those took.
func (b *bench) crowd(ctx context.Context, address, model string) (requests int, err error) {
	const alone, clients = 3, 4
	var sent atomic.Int64
	send := func(ctx context.Context, sentences int) error {
		sent.Add(1)
		_, err := generateText(ctx, address, model, sentences, 8+rand.N(40))
		return err
	}
	began := time.Now()
	for range alone {
		if err := send(ctx, 80); err != nil {
			return 0, err
		}
	}
	usual, end := time.Since(began)/alone, time.Now().Add(b.duration)
	err = staggered(ctx, clients, usual, func(ctx context.Context) (err error) {
		for err == nil && time.Now().Before(end) {
			err = send(ctx, 5+rand.N(120))
			wait(ctx, rand.N(clients*usual))
		}
		return err
	})
	return int(sent.Load()), err
}

func (b *bench) printBreakdown(timed []meter.Record) error {
	hidden := make([]meter.Record, len(timed))
	for i, r := range timed {
		r.Server = nil
		hidden[i] = r
	}
	table := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Part\tRequests\tMedian, ms\tMedian error, ms\tAs a share\tWithin 10% or 20 ms")
	for _, part := range []explain.TimePart{explain.InQueue, explain.InPrefill} {
		var sizes, errors, shares []float64
		near := 0
		for i := range timed {
			reported := explain.Engines{}.StoryOf(timed[i], timed).Breakdown.MS(part)
			estimated := explain.Engines{}.StoryOf(hidden[i], hidden).Breakdown.MS(part)
			if max(reported, estimated) < 20 {
				continue // to find no wait where there was none is too easy
			}
			off := math.Abs(estimated - reported)
			sizes, errors, shares = append(sizes, reported), append(errors, off), append(shares, off/max(reported, 1))
			if off <= max(reported/10, 20) {
				near++
			}
		}
		if len(sizes) > 0 {
			fmt.Fprintf(table, "%s\t%d of %d\t%.0f\t%.0f\t%.1f%%\t%d\n", part, len(sizes), len(timed),
				percentile(sizes, 50), percentile(errors, 50), 100*percentile(shares, 50), near)
		}
	}
	fmt.Fprintf(table, "\nUnexplained: %.1f%% of all time with the engine's timings, and %.1f%% without.\n",
		unexplainedPercent(timed), unexplainedPercent(hidden))
	return table.Flush()
}

func unexplainedPercent(records []meter.Record) float64 {
	all := explain.Engines{}.ReviewOf(records, func(*meter.Record) bool { return true }).Breakdown
	return 100 * all.MS(explain.Unexplained) / all.TotalMS()
}

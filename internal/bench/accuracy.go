package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

const accuracyChunks, accuracyReasoning = 100, 20

var accuracyFigures = []string{"first output", "first visible", "end", "longest gaps", "median gap"}

func (b *bench) accuracy(ctx context.Context, _ []string) error {
	table := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Streams\tRequests\tFigure\tMedian error, ms\tp99, ms\tLargest, ms")
	var notes []string
	for _, streams := range []int{1, 50, 200} {
		replies, records, err := b.stamped(ctx, streams)
		if err != nil {
			return fmt.Errorf("%d streams: %w", streams, err)
		}
		all, warned, worstUnwarned := map[string][]float64{}, 0, 0.0
		for _, r := range replies {
			record := records[r.id]
			starved := slices.ContainsFunc(record.Warnings, func(w meter.Warning) bool { return w.Code == "proxy_starved" })
			if starved {
				warned++
			}
			for figure, errors := range errorsOf(record, r.written) {
				if all[figure] = append(all[figure], errors...); !starved {
					worstUnwarned = max(worstUnwarned, slices.Max(errors))
				}
			}
		}
		for _, figure := range accuracyFigures {
			tail := "-" // under 100 samples it would only be the largest
			if len(all[figure]) >= 100 {
				tail = fmt.Sprintf("%.2f", percentile(all[figure], 99))
			}
			fmt.Fprintf(table, "%d\t%d\t%s\t%.2f\t%s\t%.2f\n", streams, len(replies), figure, percentile(all[figure], 50), tail, slices.Max(all[figure]))
		}
		notes = append(notes, fmt.Sprintf("At %d, %d records carry proxy_starved, and the largest error of the others is %.2f ms.", streams, warned, worstUnwarned))
	}
	err := table.Flush()
	for _, note := range notes {
		fmt.Fprintln(b.out, note)
	}
	return err
}

// stamped keeps so many streams open, one after another on each client. A lone one goes on for eight times as long, to have a p99.
func (b *bench) stamped(ctx context.Context, streams int) (replies []reply, records map[string]*meter.Record, err error) {
	engine, err := b.startEngine(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	defer engine.stop()
	proxy, err := b.startProxy(ctx, engine.address)
	if err != nil {
		return nil, nil, err
	}
	defer proxy.stop()
	c, duration, began := newClient(proxy.address), b.duration, time.Now()
	if streams == 1 {
		duration *= 8
	}
	var mu sync.Mutex
	err = staggered(ctx, streams, min(accuracyChunks*tokenGap, duration), func(ctx context.Context) error {
		for first := true; first || time.Since(began) < duration; first = false {
			r, err := c.send(ctx, prompt(2000, streamed), script{
				Chunks: accuracyChunks, Reasoning: accuracyReasoning, Prefill: rand.N(200 * time.Millisecond), Gap: tokenGap, Uneven: true,
			}, nil)
			if err != nil {
				return err
			}
			mu.Lock()
			replies = append(replies, r)
			mu.Unlock()
		}
		return nil
	})
	if err == nil {
		records, err = proxy.records(len(replies))
	}
	return replies, records, err
}

// errorsOf gives how far, in ms and either way, a record is from when the engine wrote its events and its end.
func errorsOf(r *meter.Record, written []time.Time) map[string][]float64 {
	off := func(measuredMS float64, event int) []float64 {
		return []float64{math.Abs(measuredMS - micros(written[event].Sub(r.StartedAt))/1000)}
	}
	var gaps, longest []float64
	for i := 1; i < len(written)-1; i++ {
		gaps = append(gaps, micros(written[i].Sub(written[i-1]))/1000)
	}
	median := percentile(gaps, 50)
	for i, gap := range r.Timeline.LongestGaps {
		longest = append(longest, math.Abs(gap.GapMS-gaps[len(gaps)-1-i]))
	}
	return map[string][]float64{
		"first output": off(*r.TimeToFirstOutputMS, 0), "first visible": off(*r.TTFTMS, accuracyReasoning), "end": off(r.E2EMS, len(written)-1),
		"longest gaps": longest, "median gap": {math.Abs(*r.ChunkGapMS.P50 - median)},
	}
}

package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"

	"github.com/streamgauge/streamgauge/meter"
)

const accuracyChunks, accuracyReasoning = 100, 20

var accuracyFigures = []string{"first output", "first visible", "end", "longest gaps", "median gap"}

type accuracyLoad struct {
	name    string
	streams int
	// busy keeps every core at other work, and starved also gives the proxy the lowest priority.
	busy, starved bool
}

var accuracyLoads = []accuracyLoad{
	{name: "1", streams: 1},
	{name: "50", streams: 50},
	{name: "200", streams: 200},
	{name: "200, busy", streams: 200, busy: true},
	{name: "50, starved", streams: 50, busy: true, starved: true},
}

func (b *bench) accuracy(ctx context.Context, _ []string) error {
	table := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Streams\tRequests\tFigure\tMedian error, ms\tp99, ms\tLargest, ms")
	var notes []string
	for _, l := range accuracyLoads {
		replies, records, err := b.runAccuracyLoad(ctx, l)
		if err != nil {
			return fmt.Errorf("streams %s: %w", l.name, err)
		}
		// The errors are those of the records without a warning.
		all, warned := map[string][]float64{}, 0
		for _, r := range replies {
			if records[r.id].Warned("proxy_starved") {
				warned++
				continue
			}
			for figure, errors := range errorsOf(records[r.id], r.written) {
				all[figure] = append(all[figure], errors...)
			}
		}
		notes = append(notes, fmt.Sprintf("At %s: %d records carry proxy_starved, and are left out.", l.name, warned))
		if warned == len(replies) {
			continue
		}
		for _, figure := range accuracyFigures {
			tail := "-" // under 100 samples it would only be the largest
			if len(all[figure]) >= 100 {
				tail = fmt.Sprintf("%.2f", percentile(all[figure], 99))
			}
			fmt.Fprintf(table, "%s\t%d\t%s\t%.2f\t%s\t%.2f\n",
				l.name, len(replies), figure, percentile(all[figure], 50), tail, slices.Max(all[figure]))
		}
	}
	err := table.Flush()
	for _, note := range notes {
		fmt.Fprintln(b.out, note)
	}
	return err
}

// runAccuracyLoad keeps so many streams open, one after another on each client.
// A lone one goes on for eight times as long, to have a p99.
func (b *bench) runAccuracyLoad(ctx context.Context, l accuracyLoad) ([]reply, map[string]*meter.Record, error) {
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
	c := newClient(proxy.address)
	duration := b.duration
	began := time.Now()
	if l.streams == 1 {
		duration *= 8
	}
	if l.starved {
		if err := proxy.demote(); err != nil {
			return nil, nil, err
		}
	}
	stopWork := func() {}
	if l.busy {
		stopWork, err = keepCoresBusy(ctx)
		if err != nil {
			return nil, nil, err
		}
	}
	var mu sync.Mutex
	var replies []reply
	err = staggered(ctx, l.streams, min(accuracyChunks*tokenGap, duration), func(ctx context.Context) error {
		for first := true; first || time.Since(began) < duration; first = false {
			r, err := c.send(ctx, prompt(2000, streamed), script{
				Chunks:    accuracyChunks,
				Reasoning: accuracyReasoning,
				Prefill:   rand.N(200 * time.Millisecond),
				Gap:       tokenGap,
				Uneven:    true,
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
	stopWork()
	if err != nil {
		return nil, nil, err
	}
	records, err := proxy.records(len(replies))
	return replies, records, err
}

// demote gives a process the lowest priority.
func (p *process) demote() error {
	threads, err := procfs.AllThreads(p.cmd.Process.Pid)
	if err != nil {
		return err
	}
	args := []string{"19", "-p"}
	for _, thread := range threads { // later threads inherit it
		args = append(args, strconv.Itoa(thread.PID))
	}
	if out, err := exec.Command("renice", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("renice: %w: %s", err, out)
	}
	return nil
}

// keepCoresBusy starts a process for each that never waits.
func keepCoresBusy(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var busy sync.WaitGroup
	stop = func() {
		cancel()
		busy.Wait()
	}
	for range runtime.NumCPU() {
		cmd := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
		if err := cmd.Start(); err != nil {
			stop()
			return nil, err
		}
		busy.Go(func() { _ = cmd.Wait() }) // it is killed
	}
	return stop, nil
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
		"first output":  off(*r.TimeToFirstOutputMS, 0),
		"first visible": off(*r.TTFTMS, accuracyReasoning),
		"end":           off(r.E2EMS, len(written)-1),
		"longest gaps":  longest,
		"median gap":    {math.Abs(*r.ChunkGapMS.P50 - median)},
	}
}

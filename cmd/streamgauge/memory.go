package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbagePercent gives garbage 16 MiB, or a tenth of what is in use if that is more.
// Streams make none, yet by default each would be given room for as much again.
func garbagePercent(inUse uint64) int {
	const leastBytes, leastPercent, mostPercent = 16 << 20, 10, 400
	return int(min(max(100*leastBytes/max(inUse, 1), leastPercent), mostPercent))
}

// saveMemory holds the collector to garbagePercent, unless GOGC is set. Call the result when done.
func (a *app) saveMemory() (done func()) {
	if a.getenv("GOGC") != "" {
		return func() {}
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		percent := 100
		defer debug.SetGCPercent(debug.SetGCPercent(percent))
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
		for awaitCollection(ctx) {
			metrics.Read(samples)
			// Setting it stops the world, so small changes are not made.
			if due := garbagePercent(samples[0].Value.Uint64() + samples[1].Value.Uint64()); 10*max(due-percent, percent-due) > percent {
				percent = due
				debug.SetGCPercent(percent)
			}
		}
	}()
	return func() { stop(); <-ended }
}

// awaitCollection reports whether garbage was collected before the context ended.
func awaitCollection(ctx context.Context) bool {
	collected := make(chan struct{})
	runtime.AddCleanup(new(*byte), func(c chan struct{}) { close(c) }, collected)
	select {
	case <-collected:
		return true
	case <-ctx.Done():
		return false
	}
}

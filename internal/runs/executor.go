package runs

import (
	"context"
	"time"

	"github.com/streamgauge/streamgauge/exporters"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

// Executor carries plans out through a proxy, and stores and exports their runs. Every run
// is made by one: a [Manager]'s on a server, and a [Local]'s in a command.
type Executor struct {
	// Proxy may be nil for a preview, which then assumes nothing of the engine.
	Proxy *proxy.Proxy
	// Library and Exporter are not needed for a preview, and Exporter may always be nil.
	Library  Library
	Exporter *exporters.Exporter
	// Workload reads the recording or the traces that a traffic plan names.
	Workload func(context.Context, replay.Plan) (*replay.Workload, error)
	Version  string
	// Command is what started the engine, if that is known. It must hold no key.
	Command []string
}

// A Watcher sees a run each time that it has been stored. It must not keep or change the run.
type Watcher func(*replay.Run)

// Preview lays a plan out without running it.
func (e Executor) Preview(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
	return replay.Preview(ctx, e.config(nil), plan)
}

// Execute runs a plan to its end, or until ctx ends.
func (e Executor) Execute(ctx context.Context, plan replay.Plan, watch Watcher) (*replay.Run, error) {
	return replay.Execute(ctx, e.config(watch), plan)
}

// Interleave runs plans for several upstreams in turns. It calls watch from a goroutine for each.
func (e Executor) Interleave(ctx context.Context, plans []replay.Plan, watch Watcher) ([]*replay.Run, error) {
	return replay.ExecuteInterleaved(ctx, e.config(watch), plans)
}

func (e Executor) config(watch Watcher) replay.Config {
	config := replay.Config{Proxy: e.Proxy, Workload: e.Workload, Version: e.Version, Command: e.Command}
	if watch != nil {
		config.Store = watched{e.Library, watch}
	}
	if e.Exporter != nil {
		config.Observer = e.Exporter
	}
	return config
}

type watched struct {
	library Library
	watch   Watcher
}

func (w watched) Save(ctx context.Context, run *replay.Run, records []meter.Record) error {
	err := w.library.Save(ctx, run, records)
	if err == nil {
		w.watch(run)
	}
	return err
}

// Flush sends what an exporter holds and shuts it down. It does not wait long for
// a Collector that is gone, and less once force has ended.
func Flush(force context.Context, exporter *exporters.Exporter) {
	const patience, leastPatience = 5 * time.Second, time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(force), patience)
	defer cancel()
	stop := context.AfterFunc(force, func() { time.AfterFunc(leastPatience, cancel) })
	defer stop()
	exporter.Shutdown(ctx)
}

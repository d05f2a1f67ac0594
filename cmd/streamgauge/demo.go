package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/transport/listen"
)

const demoUpstream = "simulated"

func (a *app) demoCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try streamgauge on a simulated engine with sample traffic",
		Long: `Try streamgauge on a simulated engine with sample traffic.

Nothing in it is a real measurement. Its records go to a temporary directory that is removed
at the end, unless --data-dir is on the command line.`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("data-dir") {
				return a.demo(cmd.Context(), o)
			}
			a.dataDir, err = os.MkdirTemp("", "streamgauge-demo-")
			if err != nil {
				return err
			}
			return errors.Join(a.demo(cmd.Context(), o), os.RemoveAll(a.dataDir))
		},
	}
	o.registerShared(cmd.Flags())
	return cmd
}

func (a *app) demo(ctx context.Context, o serveOptions) error {
	if err := a.read(ctx, func(s *store.Store) error { return a.requireNoRealRecords(ctx, s) }); err != nil {
		return err
	}
	engine, err := sim.New(sim.DemoConfig())
	if err != nil {
		return err
	}
	listener, err := listen.Open("--listen", "127.0.0.1:0")
	if err != nil {
		return err
	}
	// The engine outlives the proxy, so that streams can drain.
	var running sync.WaitGroup
	defer running.Wait()
	engineCtx, stopEngine := context.WithCancel(context.WithoutCancel(ctx))
	defer stopEngine()
	running.Go(func() { _ = listen.ServeUntil(engineCtx, listener, engine, nil) }) // the proxy would report it

	o.upstreams.upstreams, o.Simulated = []string{demoUpstream + "=" + listen.URL(listener)}, true
	o.SampleInterval = 2 * time.Second
	s, err := a.startServer(ctx, &o)
	if err != nil {
		return err
	}
	o.Log.Warn("this is a demo: the engine and its traffic are SIMULATED, and no figure is a real measurement")
	s.Announce(ctx)
	o.Log.Info("Ctrl-C ends it. Meanwhile, in another terminal: " +
		"streamgauge summary --by client --data-dir " + a.dataDir)
	running.Go(func() { sim.SendTraffic(engineCtx, ctx.Done(), s.URL()) })
	if err := s.ServeUntil(ctx, a.force); err != nil || o.log == formatJSON {
		return err
	}
	return a.demoSummary(context.WithoutCancel(ctx))
}

func (a *app) requireNoRealRecords(ctx context.Context, s *store.Store) error {
	summary, err := s.Summarize(ctx, store.Filter{}, "upstream")
	if slices.ContainsFunc(summary.Groups, func(g store.Group) bool { return g.Key == nil || *g.Key != demoUpstream }) {
		return input.Mistakef("%s holds real records, which the demo's would spoil: "+
			"give another --data-dir, or none", a.dataDir)
	}
	return err
}

func (a *app) demoSummary(ctx context.Context) error {
	return a.read(ctx, func(s *store.Store) error {
		summary, err := s.Summarize(ctx, store.Filter{}, "client")
		if err == nil && summary.Requests > 0 {
			fmt.Fprint(a.stdout, "\nSummary of the simulated traffic:\n\n")
			a.page(a.stdout).Summary(summary)
		}
		return err
	})
}

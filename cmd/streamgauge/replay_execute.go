package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/exporters"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

// replayOptions say where and how plans are run.
type replayOptions struct {
	upstreamFlags
	server    string
	token     secretFlags
	dryRun    bool
	junitFile string
	format    format
	// These are for a plan file alone.
	planFile string
	restart  bool
}

func (o *replayOptions) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	o.upstreamFlags.register(flags)
	flags.Lookup("upstream").Usage = "the engine, as `[NAME=]URL`; with --server, just its NAME. Give two to interleave and compare them"
	flags.StringVar(&o.server, "server", "", "have the running server at this `ADMIN_URL` do the run, beside its live traffic")
	o.token.register(flags, "admin-token", "that server's `TOKEN`")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the requests and tokens that would be sent, and send none")
	flags.StringVar(&o.junitFile, "junit", "", "also write the checks to this `FILE` as JUnit XML")
	markFlagOnly(flags, "dry-run", "junit")
	addFormatFlag(flags, &o.format)
}

// An executor is this process or a server.
type executor interface {
	Preview(context.Context, replay.Plan) (*replay.Run, error)
	Execute(context.Context, replay.Plan) (*replay.Run, error)
}

// replay finds where a file's plans are to run, and runs them.
func (a *app) replay(cmd *cobra.Command, o replayOptions, file planfile.File) error {
	ctx, given := cmd.Context(), cmd.Flags().Changed
	b := &batch{app: a, options: o, file: file, progress: a.newProgress(), result: batchResult{Runs: []*replay.Run{}}}
	if file.Screening != nil && (given("server") || given("upstream")) {
		return badInputf("the file starts its own engines: leave out --upstream and --server")
	}
	if err := b.checkJUnitFile(); err != nil {
		return err
	}
	// An upstream on the command line outranks a server from the settings.
	if o.server != "" && (given("server") || !given("upstream")) && file.Screening == nil {
		client, err := o.client(given, file.Plans)
		if err != nil {
			return err
		}
		client.Watch = b.progress.show
		return b.execute(ctx, client)
	}
	if file.FromRunFile && file.LastURL != "" && len(o.keys) > 0 && len(o.upstreams) == 0 {
		return badInputf("a key is not sent to an address from a run's file: give --upstream %s if you trust it", file.LastURL)
	}
	here := inProcess{flags: o.upstreamFlags, overrides: given("upstream"), lastURL: file.LastURL, workload: a.workload}
	if o.dryRun && file.Screening != nil {
		return b.previewScreening(ctx)
	} else if o.dryRun {
		return b.execute(ctx, here)
	}
	return a.write(ctx, func(s *store.Store) (err error) {
		if here.exporter, err = exporters.New(ctx, exporters.Config{Version: version(), Logger: a.newLogger(formatText)}); err != nil {
			return err
		}
		defer flush(a.hurry, here.exporter)
		library := runs.Library{Store: s}
		if here.store = (runs.Watched{Store: library, Watch: b.progress.show}); file.Screening != nil {
			return b.screen(ctx, here, library)
		}
		return b.execute(ctx, here)
	})
}

// client also gives the plans the upstream of the command line.
func (o replayOptions) client(given func(flag string) bool, plans []replay.Plan) (client runs.Client, err error) {
	if err := o.token.load(); err != nil {
		return client, err
	}
	client.Token = o.token.value
	client.URL, err = engine.ParseURL(strings.TrimSuffix(strings.TrimRight(o.server, "/"), "/api/v1"))
	switch {
	case err != nil:
		return client, badInputf("--server is not an address: write it like http://127.0.0.1:8401")
	case given("api-key") || given("upstream-ca"):
		return client, badInputf("the server calls the engine, so give --api-key and --upstream-ca to its `streamgauge serve`")
	case given("upstream") && len(o.upstreams) > 1:
		return client, badInputf("a server's run measures one upstream: give one --upstream, or interleave several without --server")
	case given("upstream"):
		for i := range plans {
			plans[i].Upstream = o.upstreams[0]
		}
	}
	return client, nil
}

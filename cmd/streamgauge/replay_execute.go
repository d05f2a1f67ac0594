package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/exporters"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/internal/server/otellog"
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
	// given reports whether a flag is on the command line.
	given func(flag string) bool
	// These are for a plan file alone.
	planFile string
	restart  bool
}

func (o *replayOptions) register(flags *pflag.FlagSet) {
	flags.SortFlags, o.given = false, flags.Changed
	o.upstreamFlags.register(flags)
	flags.Lookup("upstream").Usage = "the engine, as `[NAME=]URL`; with --server, just its NAME. " +
		"Give two to interleave and compare them"
	flags.StringVar(&o.server, "server", "",
		"have the running server at this `ADMIN_URL` do the run, beside its live traffic")
	o.token.register(flags, "admin-token", "that server's `TOKEN`")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the requests and tokens that would be sent, and send none")
	flags.StringVar(&o.junitFile, "junit", "", "also write the checks to this `FILE` as JUnit XML")
	markFlagOnly(flags, "dry-run", "junit")
	addFormatFlag(flags, &o.format)
}

// replay runs a file's plans, and prints each run as it ends.
func (a *app) replay(cmd *cobra.Command, o replayOptions, file planfile.File) error {
	if file.Screening != nil && (o.given("server") || o.given("upstream")) {
		return input.Mistakef("the file starts its own engines: leave out --upstream and --server")
	}
	if err := checkJUnitFile(o.junitFile); err != nil {
		return err
	}
	printer := &batchPrinter{app: a, options: o, terminal: isTerminal(a.stderr)}
	batch := &runs.Batch{File: file, DryRun: o.dryRun, Emit: printer.print}
	execute := a.executeHere
	// An upstream on the command line outranks a server from the settings.
	if o.server != "" && (o.given("server") || !o.given("upstream")) && file.Screening == nil {
		execute = executeOnServer
	}
	result, err := execute(cmd.Context(), o, batch)
	if result.Runs == nil || input.IsMistake(err) {
		return err
	}
	a.warnOfKeptName(file, result.Runs)
	return printer.finish(result, err)
}

// warnOfKeptName is for a run's plan that has now measured another engine.
func (a *app) warnOfKeptName(file planfile.File, measured []*replay.Run) {
	for _, run := range measured {
		name, url := run.Identity.Labels["configuration"], run.Identity.URL
		if name != "" && name == file.LastName && url != "" && url != file.LastURL {
			a.page(a.stderr).Say("This run is of %s, but has the name %q from one of %s. "+
				"--label configuration=NAME gives it its own.", url, name, file.LastURL)
		}
	}
}

// checkJUnitFile finds a mistyped path before the runs, not after.
func checkJUnitFile(path string) error {
	if path == "" {
		return nil
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return input.Mistakef("--junit: there is no directory %s", filepath.Dir(path))
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return input.Mistakef("--junit: %s is a directory; name a file in it", path)
	}
	return nil
}

func executeOnServer(ctx context.Context, o replayOptions, batch *runs.Batch) (none runs.Result, _ error) {
	if err := o.token.load(); err != nil {
		return none, err
	}
	server, err := runs.NewClient(o.server, o.token.value)
	switch {
	case err != nil:
		return none, err
	case o.given("api-key") || o.given("upstream-ca"):
		return none, input.Mistakef("the server calls the engine, " +
			"so give --api-key and --upstream-ca to its `streamgauge serve`")
	case o.given("upstream") && len(o.upstreams) > 1:
		return none, input.Mistakef("a server's run measures one upstream: " +
			"give one --upstream, or interleave several without --server")
	case o.given("upstream"):
		for i := range batch.File.Plans {
			batch.File.Plans[i].Upstream = o.upstreams[0]
		}
	}
	return batch.Execute(ctx, server)
}

func (a *app) executeHere(ctx context.Context, o replayOptions, batch *runs.Batch) (result runs.Result, err error) {
	file := batch.File
	if file.FromRunFile && file.LastURL != "" && len(o.keys) > 0 && len(o.upstreams) == 0 {
		return result, input.Mistakef("a key is not sent to an address from a run's file: "+
			"give --upstream %s if you trust it", file.LastURL)
	}
	if file.Screening != nil {
		o.upstreams = nil // those of the settings are not used
	}
	local := a.local(o)
	local.Chosen, local.LastURL = o.given("upstream"), file.LastURL
	local.Upstreams, local.RootCAs, err = o.load()
	if err != nil {
		return result, err
	}
	if o.dryRun {
		return a.executeLocal(ctx, o, batch, local)
	}
	err = a.storingRuns(ctx, &local, func(*store.Store) (err error) {
		result, err = a.executeLocal(ctx, o, batch, local)
		return err
	})
	return result, err
}

// local runs plans in this process. It has no upstream yet, and can only preview until it stores its runs.
func (a *app) local(o replayOptions) runs.Local {
	return runs.Local{
		Keys: o.keys, Secrets: append(a.private().Keys, o.token.value),
		Executor: runs.Executor{Workload: a.workload, Version: version()},
	}
}

// storingRuns has runs stored and exported for as long as use lasts.
func (a *app) storingRuns(ctx context.Context, local *runs.Local, use func(*store.Store) error) error {
	return a.write(ctx, func(s *store.Store) error {
		log := a.newLogger(formatText)
		otellog.Route(log)
		exporter, err := exporters.New(ctx, exporters.Config{Version: version(), Logger: log})
		if err != nil {
			return err
		}
		defer runs.Flush(a.force, exporter)
		local.Executor.Library, local.Executor.Exporter = runs.Library{Store: s}, exporter
		return use(s)
	})
}

func (a *app) executeLocal(ctx context.Context, o replayOptions, b *runs.Batch, local runs.Local) (runs.Result, error) {
	if b.File.Screening == nil {
		return b.Execute(ctx, local)
	}
	done, err := runs.ReadResumption(a.dataDir, o.planFile)
	if err == nil && o.restart && !o.dryRun {
		err = done.Forget()
	}
	if err != nil {
		return runs.Result{}, err
	}
	return b.Screen(ctx, a.force, local, done), nil
}

// workload reads what a traffic plan names, from files or the data directory.
func (a *app) workload(ctx context.Context, plan replay.Plan) (w *replay.Workload, err error) {
	if len(plan.Trace) > 0 {
		return trace.Read(plan.Trace, plan.Limit)
	}
	err = a.read(ctx, func(s *store.Store) (err error) {
		w, err = recorded.Workload(ctx, s, plan)
		return err
	})
	return w, err
}

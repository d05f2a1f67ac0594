package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/planfile"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

// replayOptions say where and how plans are run.
type replayOptions struct {
	upstreamFlags
	server, adminToken string
	dryRun             bool
	format             format
	// lastUpstream is where a stored run's plan ran before, as NAME=URL.
	lastUpstream string
}

func (o *replayOptions) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	o.upstreamFlags.register(flags)
	flags.Lookup("upstream").Usage = "the engine, as `[NAME=]URL`; with --server, just its NAME"
	flags.StringVar(&o.server, "server", "", "run on the server with this `ADMIN_URL`, beside its live traffic")
	flags.StringVar(&o.adminToken, "admin-token", "", "that server's `TOKEN`")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the requests and tokens that would be sent, and send none")
	markFlagOnly(flags, "dry-run")
	addFormatFlag(flags, &o.format)
}

type executor func(context.Context, replay.Plan) (*replay.Run, error)

// replay runs each plan in turn, and prints each run as it ends.
func (a *app) replay(cmd *cobra.Command, o replayOptions, file planfile.File) error {
	ctx, progress := cmd.Context(), a.newProgress()
	// An upstream on the command line outranks a server from the settings.
	if upstreamGiven := cmd.Flags().Changed("upstream"); o.server != "" && (cmd.Flags().Changed("server") || !upstreamGiven) {
		if !upstreamGiven {
			o.upstreams = nil
		}
		execute, err := o.onServer(progress)
		if err != nil {
			return err
		}
		return a.executeAll(ctx, execute, file, o.format, progress)
	}
	if o.dryRun {
		return a.executeAll(ctx, o.inProcess(nil), file, o.format, progress)
	}
	return a.write(ctx, func(s *store.Store) error {
		return a.executeAll(ctx, o.inProcess(runs.Watched{Store: runs.Library{Store: s}, Watch: progress.show}), file, o.format, progress)
	})
}

func (o replayOptions) onServer(progress *progress) (executor, error) {
	address, err := engine.ParseURL(strings.TrimSuffix(strings.TrimRight(o.server, "/"), "/api/v1"))
	if err != nil {
		return nil, badInputf("--server is not an address: write it like http://127.0.0.1:8401")
	}
	if len(o.upstreams) > 1 {
		return nil, badInputf("a run measures one upstream: give one --upstream")
	}
	client := runs.Client{URL: address, Token: o.adminToken, Watch: progress.show}
	return func(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
		if len(o.upstreams) == 1 {
			plan.Upstream = o.upstreams[0]
		}
		if o.dryRun {
			return client.Preview(ctx, plan)
		}
		return client.Execute(ctx, plan)
	}, nil
}

func (o replayOptions) inProcess(store replay.Store) executor {
	return func(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
		config, flags := replay.Config{Store: store, Version: version()}, o.upstreamFlags
		if len(flags.upstreams) == 0 && plan.Upstream != "" {
			flags.upstreams = []string{cmp.Or(o.lastUpstream, plan.Upstream)}
		}
		switch {
		case len(flags.upstreams) == 0 && o.dryRun:
			return replay.Preview(ctx, config, plan)
		case len(flags.upstreams) == 1:
			plan.Upstream = ""
		case len(flags.upstreams) > 1 && plan.Upstream == "":
			return nil, badInputf("a run measures one upstream: give one --upstream, or name it in a plan file")
		}
		var err error
		if config.Proxy, err = flags.newProxy(proxy.Config{}); err != nil {
			return nil, err
		}
		defer config.Proxy.Close()
		if o.dryRun {
			return replay.Preview(ctx, config, plan)
		}
		return replay.Execute(ctx, config, plan)
	}
}

// runList is the JSON of a plan file that lists suites.
type runList struct {
	Runs []*replay.Run `json:"runs"`
}

// executeAll goes on after a plan that fails, and returns the worst problem.
func (a *app) executeAll(ctx context.Context, execute executor, file planfile.File, f format, progress *progress) error {
	all := runList{[]*replay.Run{}}
	var problems []error
	for _, plan := range file.Plans {
		run, err := execute(ctx, plan)
		progress.clear()
		if run != nil {
			if f == formatText && len(all.Runs) > 0 {
				fmt.Fprintln(a.stdout)
			}
			if all.Runs = append(all.Runs, run); f == formatText {
				a.page(a.stdout).Run(run)
			}
			err = cmp.Or(err, verdictOf(run))
		}
		if problems = append(problems, replayError(err)); ctx.Err() != nil {
			break
		}
	}
	if f == formatJSON && file.Listed {
		problems = append(problems, report.JSON(a.stdout, all))
	} else if f == formatJSON && len(all.Runs) == 1 {
		problems = append(problems, report.JSON(a.stdout, all.Runs[0]))
	}
	if problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil }); len(problems) == 0 {
		return nil
	}
	worst := slices.MaxFunc(problems, func(a, b error) int { return exitCode(a) - exitCode(b) })
	return exitError{exitCode(worst), errors.Join(problems...)}
}

func verdictOf(run *replay.Run) error {
	var failed []string
	for _, c := range run.Checks {
		if c.Status == replay.CheckFailed && !slices.Contains(failed, c.Name) {
			failed = append(failed, c.Name)
		}
	}
	switch {
	case run.Status == replay.StatusFailed:
		return fmt.Errorf("run %s stopped early: %s", run.ID, *cmp.Or(run.Error, new("no reason was given")))
	case run.Status == replay.StatusInterrupted:
		return fmt.Errorf("run %s was interrupted, and keeps what it had finished", run.ID)
	case len(failed) > 0:
		return exitError{exitCheckFailed, fmt.Errorf("run %s has failed checks: %s", run.ID, strings.Join(failed, ", "))}
	}
	return nil
}

// replayError gives a mistake in a plan its flag and its exit code.
func replayError(err error) error {
	if mistake, ok := errors.AsType[*replay.PlanError](err); ok {
		return badInputf("--%s: %s", strings.ReplaceAll(mistake.Field, "_", "-"), mistake.Problem)
	}
	if refusal, ok := errors.AsType[*runs.RefusalError](err); ok && refusal.Status == http.StatusBadRequest {
		return badInput(err)
	}
	return err
}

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

	"github.com/streamgauge/streamgauge/exporters"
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
	server string
	token  tokenFlags
	dryRun bool
	format format
}

func (o *replayOptions) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	o.upstreamFlags.register(flags)
	flags.Lookup("upstream").Usage = "the engine, as `[NAME=]URL`; with --server, just its NAME"
	flags.StringVar(&o.server, "server", "", "have the running server at this `ADMIN_URL` do the run, beside its live traffic")
	o.token.register(flags, "that server's `TOKEN`")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the requests and tokens that would be sent, and send none")
	markFlagOnly(flags, "dry-run")
	addFormatFlag(flags, &o.format)
}

// An executor is this process or a server.
type executor interface {
	Preview(context.Context, replay.Plan) (*replay.Run, error)
	Execute(context.Context, replay.Plan) (*replay.Run, error)
}

// replay runs each plan in turn, and prints each run as it ends.
func (a *app) replay(cmd *cobra.Command, o replayOptions, file planfile.File) error {
	ctx, progress, given := cmd.Context(), a.newProgress(), cmd.Flags().Changed
	// An upstream on the command line outranks a server from the settings.
	if o.server != "" && (given("server") || !given("upstream")) {
		client, err := o.client(given, file.Plans)
		if err != nil {
			return err
		}
		client.Watch = progress.show
		return a.executeAll(ctx, client, file, o, progress)
	}
	here := inProcess{flags: o.upstreamFlags, overrides: given("upstream"), lastURL: file.LastURL}
	if o.dryRun {
		return a.executeAll(ctx, here, file, o, progress)
	}
	return a.write(ctx, func(s *store.Store) error {
		var err error
		if here.exporter, err = exporters.New(ctx, exporters.Config{Version: version(), Logger: a.newLogger(formatText)}); err != nil {
			return err
		}
		defer flush(a.hurry, here.exporter)
		here.store = runs.Watched{Store: runs.Library{Store: s}, Watch: progress.show}
		return a.executeAll(ctx, here, file, o, progress)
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
		return client, badInputf("a run measures one upstream: give one --upstream")
	case given("upstream"):
		for i := range plans {
			plans[i].Upstream = o.upstreams[0]
		}
	}
	return client, nil
}

// inProcess runs plans through a proxy of its own.
type inProcess struct {
	flags upstreamFlags
	// overrides says that the upstreams are from the command line.
	overrides bool
	lastURL   string
	// These are nil in a dry run.
	store    replay.Store
	exporter *exporters.Exporter
}

func (e inProcess) Preview(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
	if len(e.flags.upstreams) == 0 && plan.Upstream == "" {
		return replay.Preview(ctx, replay.Config{Version: version()}, plan)
	}
	return e.call(ctx, plan, replay.Preview)
}

func (e inProcess) Execute(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
	return e.call(ctx, plan, replay.Execute)
}

func (e inProcess) call(ctx context.Context, plan replay.Plan,
	do func(context.Context, replay.Config, replay.Plan) (*replay.Run, error),
) (run *replay.Run, err error) {
	fromPlan := len(e.flags.upstreams) == 0 && plan.Upstream != ""
	switch {
	case fromPlan:
		e.flags.upstreams, plan.Upstream = []string{e.addressOf(plan)}, ""
	case e.overrides && len(e.flags.upstreams) == 1:
		plan.Upstream = ""
	case plan.Upstream != "":
		plan.Upstream, err = e.choose(plan)
	case len(e.flags.upstreams) > 1:
		err = badInputf("a run measures one upstream: give one --upstream, or name it in a plan file")
	}
	if err != nil {
		return nil, err
	}
	config, proxyConfig := replay.Config{Store: e.store, Version: version()}, proxy.Config{}
	if e.exporter != nil {
		config.Observer, proxyConfig.Observe = e.exporter, e.exporter.Observe
	}
	config.Proxy, err = e.flags.newProxy(proxyConfig)
	if err != nil && fromPlan && e.flags.caFile == "" {
		return nil, &replay.PlanError{Field: "upstream", Problem: err.Error()}
	} else if err != nil {
		return nil, err
	}
	defer config.Proxy.Close()
	return do(ctx, config, plan)
}

// addressOf returns the plan's upstream as [NAME=]URL. A run's plan has only the name.
func (e inProcess) addressOf(plan replay.Plan) string {
	if last, err := engine.ParseURL(e.lastURL); err != nil {
		return plan.Upstream
	} else if last.Host == plan.Upstream {
		return e.lastURL
	}
	return plan.Upstream + "=" + e.lastURL
}

// choose finds the plan's upstream by name or address. Any other is refused,
// since the key that is set may not be for it.
func (e inProcess) choose(plan replay.Plan) (name string, err error) {
	all, err := e.flags.parse()
	if err != nil {
		return "", badInput(err)
	}
	wanted, _ := engine.ParseURL(cmp.Or(e.lastURL, plan.Upstream)) // nil if it can only be a name
	var names []string
	for _, u := range all {
		base, err := engine.ParseURL(u.URL)
		if err != nil {
			return "", badInput(err)
		}
		names = append(names, cmp.Or(u.Name, base.Host))
		if wanted != nil && *wanted == *base {
			name = names[len(names)-1]
		}
	}
	if slices.Contains(names, plan.Upstream) {
		return plan.Upstream, nil
	} else if name == "" {
		return "", &replay.PlanError{Field: "upstream", Problem: fmt.Sprintf(
			"the plan's is not among those that are set (%s): give the one to measure with --upstream", strings.Join(names, ", "))}
	}
	return name, nil
}

// runList is the JSON of a plan file that lists suites.
type runList struct {
	Runs []*replay.Run `json:"runs"`
}

// executeAll goes on after a plan that fails, and returns the worst problem.
func (a *app) executeAll(ctx context.Context, e executor, file planfile.File, o replayOptions, progress *progress) error {
	execute, f := e.Execute, o.format
	if o.dryRun {
		execute = e.Preview
	}
	// A mistake that only the engine shows must not wait for the suites before it.
	for i := 0; i < len(file.Plans) && len(file.Plans) > 1; i++ {
		_, err := e.Preview(ctx, file.Plans[i])
		if err = replayError(file, i, err); exitCode(err) == exitBadInput {
			return err
		}
	}
	all := runList{[]*replay.Run{}}
	var problems []error
	for i, plan := range file.Plans {
		if ctx.Err() != nil {
			problems = append(problems, fmt.Errorf("%d of %d suites were not started", len(file.Plans)-i, len(file.Plans)))
			break
		}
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
		problems = append(problems, replayError(file, i, err))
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

// replayError gives a mistake in a file's plan its line or flag, and its exit code.
func replayError(file planfile.File, index int, err error) error {
	if located := file.Locate(index, err); located != nil {
		return badInput(located)
	}
	if mistake, ok := errors.AsType[*replay.PlanError](err); ok {
		return badInputf("--%s: %s", strings.NewReplacer("_", "-", "labels", "label").Replace(mistake.Field), mistake.Problem)
	}
	if refusal, ok := errors.AsType[*runs.RefusalError](err); ok && refusal.Status == http.StatusBadRequest {
		return badInput(err)
	}
	return err
}

package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/planfile"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/textfile"
	"github.com/streamgauge/streamgauge/replay"
)

func (a *app) replayCommand() *cobra.Command {
	cmd := groupCommand("replay", "Measure an engine under made-up load, through the proxy")
	cmd.AddCommand(
		a.suiteCommand(replay.SuiteContext, "Measure prefill, decode and recall as the prompt grows",
			`  streamgauge replay context --upstream 127.0.0.1:8080
  streamgauge replay context --upstream 127.0.0.1:8080 --contexts 2k,16k,64k --repeat 3`),
		a.suiteCommand(replay.SuiteCapacity, "Measure throughput and latency as the load grows",
			`  streamgauge replay capacity --upstream 127.0.0.1:8000 --concurrency 1,4,16 --cache cold,warm
  streamgauge replay capacity --upstream 127.0.0.1:8000 --rate 2,4 --duration 1m --slo first_output=2s
  streamgauge replay capacity --server 127.0.0.1:8401 --slo first_output=2s,itl=50ms --find-max`),
		a.suiteCommand(replay.SuiteGates, "Check that tools, JSON, thinking, recall, vision and voice work",
			`  streamgauge replay gates --upstream 127.0.0.1:8000
  streamgauge replay gates --upstream 127.0.0.1:8000 --gates function,thinking --junit gates.xml
  streamgauge replay gates --upstream 127.0.0.1:8000 --gates suite_file --suite-file mine.json`),
		a.suiteCommand(replay.SuiteTraffic, "Replay the shape of your own traffic, of coding agents, or of a trace",
			`  streamgauge replay traffic --upstream 127.0.0.1:8080 --since 2h --max-idle 10s
  streamgauge replay traffic --upstream 127.0.0.1:8080 --agents 1 --slo first_output=2s,itl=50ms --find-max
  streamgauge replay traffic --trace conversation_trace.jsonl.gz --limit 500 --dry-run`),
		a.planCommand())
	return cmd
}

// groupCommand only holds others. Without Args, cobra takes a misspelt one for a call for help.
func groupCommand(name, short string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}

// needs says what a command's arguments are, where cobra would only count them.
func needs(what string, check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return errors.New("give " + what)
		}
		return nil
	}
}

func (a *app) suiteCommand(suite replay.Suite, short, example string) *cobra.Command {
	var o replayOptions
	plan := replay.Plan{Suite: suite}
	cmd := &cobra.Command{
		Use: string(suite) + " --upstream URL", Short: short, Example: example, Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file := planfile.File{Plans: []replay.Plan{plan}}
			if err := plan.Validate(); err != nil {
				return replayError(file, 0, err)
			}
			return a.replay(cmd, o, file)
		},
	}
	o.register(cmd.Flags())
	planfile.AddFlags(cmd.Flags(), &plan)
	return cmd
}

func (a *app) planCommand() *cobra.Command {
	var o replayOptions
	var override replay.Plan
	cmd := &cobra.Command{
		Use:   "plan FILE|RUN_ID",
		Short: "Run the suites of a YAML file, or a run's plan again",
		Long: `Run the suites of a YAML file, or a run's plan again, from its id or its JSON.

A file's keys are the flags of the other replay commands. Those beside "suites" are shared:

  labels: {gpu: "4090"}
  suites:
    - suite: context
      contexts: [2k, 16k]
    - suite: capacity
      concurrency: [1, 4, 16]
      slo: {first_output: 2s}

With "configurations" it starts each engine in turn, runs the suites on it, and ranks them:

  configurations:
    - name: f16
      command: llama-server -m model.gguf --port {port}
      grid: {--parallel: [1, 4]}`,
		Example: `  streamgauge replay plan nightly.yaml --upstream 127.0.0.1:8000
  streamgauge replay plan k3j6x2ab7qpd --label driver=580`,
		Args: needs("one plan file, or the id of a run", cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := a.readPlans(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			o.planFile = args[0]
			if override.Model != "" {
				file.Overridden = append(file.Overridden, "model")
			}
			if cmd.Flags().Changed("upstream") && len(o.upstreams) == 1 {
				file.Overridden = append(file.Overridden, "upstream")
			}
			for i := range file.Plans {
				p := &file.Plans[i]
				if p.Model = cmp.Or(override.Model, p.Model); p.Labels == nil {
					p.Labels = map[string]string{}
				}
				maps.Copy(p.Labels, override.Labels)
				if err := p.Validate(); err != nil {
					return replayError(file, i, err)
				}
			}
			return a.replay(cmd, o, file)
		},
	}
	o.register(cmd.Flags())
	planfile.AddIdentityFlags(cmd.Flags(), &override)
	cmd.Flags().BoolVar(&o.restart, "restart", false, "begin an interrupted screening again, in place of resuming it")
	markFlagOnly(cmd.Flags(), "model", "label", "restart")
	return cmd
}

// readPlans reads a file, or else finds a stored run.
func (a *app) readPlans(ctx context.Context, name string) (file planfile.File, err error) {
	text, err := textfile.Read(name)
	if err == nil {
		file, err = planfile.ParseOwn(name, text)
	}
	if err == nil {
		return file, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return file, badInput(err)
	}
	err = a.read(ctx, func(s *store.Store) error {
		run, err := runs.Library{Store: s}.Get(ctx, name)
		if errors.Is(err, store.ErrNotFound) {
			return badInputf("%s is neither a file nor the id of a run in %s", name, a.dataDir)
		} else if err != nil {
			return err
		}
		file = planfile.OfRun(run)
		return nil
	})
	return file, err
}

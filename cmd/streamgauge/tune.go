package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/engine/launch"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/internal/runs/tune"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

func (a *app) tuneCommand() *cobra.Command {
	var o replayOptions
	r := tune.Request{Traffic: replay.Plan{Suite: replay.SuiteTraffic}}
	cmd := &cobra.Command{
		Use:   "tune [flags] -- COMMAND...",
		Short: "Start an engine with one setting after another, and prove the best on your traffic",
		Example: `  streamgauge tune --budget 30m -- llama-server -m model.gguf -c 32768
  streamgauge tune --slo first_output=2s --since 7d --range max-num-seqs=8,16,32 -- vllm serve Qwen/Qwen3-8B
  streamgauge tune --agents 4 --dry-run -- llama-server -m model.gguf`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() != 0 {
				return errors.New("give the command that starts the engine last, after --")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			r.Command = args
			return a.tune(cmd, r, o)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(settings.Duration(&r.Budget, "30m"), "budget", "the `DURATION` that it may take, with the proof")
	flags.Var(settings.Parsed(&r.Target, "", settings.OneOf(tune.Targets()...)), "target",
		"the `FIGURE` to improve: "+settings.Join(tune.Targets())+" (default: the tightest of --slo, or e2e)")
	flags.StringArrayVar(&r.Ranges, "range", nil, "the values to try for a flag, as `FLAG=A,B`; repeat it for several")
	flags.StringSliceVar(&r.Kept, "keep", nil, "`FLAGS` to leave as they are")
	flags.StringSliceVar(&r.Gates, "gates", []string{"json", "json_schema", "tool_stream"},
		"the `GATES` or groups that must still pass")
	flags.Var(settings.Parsed(&r.Engine, "", settings.OneOf(engine.LlamaCpp, engine.VLLM)), "engine",
		"the `ENGINE`, llama.cpp or vllm, if the command does not name it")
	flags.StringVar(&r.URL, "url", "", "the `URL` at which it will answer (default: it gets --port with a free one)")
	flags.Var(settings.Duration(&r.StartupTimeout, "20m"), "startup-timeout", "the `DURATION` that it may take to start")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the ranges and the traffic, and start nothing")
	flags.BoolVar(&o.restart, "restart", false, "begin an interrupted tuning again, in place of resuming it")
	planfile.AddFlags(flags, &r.Traffic)
	flags.VisitAll(func(f *pflag.Flag) { markFlagOnly(flags, f.Name) })
	for _, name := range []string{"repeat", "find-max", "answer-tokens", "reasoning-headroom", "when-idle"} {
		flags.Lookup(name).Hidden = true
	}
	flags.StringArrayVar(&o.keys, "api-key", nil, "the engine's `KEY`, if its command sets one")
	addFormatFlag(flags, &o.format)
	return cmd
}

func (a *app) tune(cmd *cobra.Command, r tune.Request, o replayOptions) error {
	ctx := cmd.Context()
	t, err := tune.New(r)
	if err != nil {
		return err
	}
	printer := &batchPrinter{app: a, options: o, terminal: isTerminal(a.stderr)}
	t.Emit, t.Local = printer.print, a.local(o)
	var result tune.Result
	if o.dryRun {
		err = a.read(ctx, func(s *store.Store) error { return t.ChooseTraffic(ctx, s) })
		if err == nil {
			result, err = t.Preview(ctx)
		}
	} else {
		err = a.storingRuns(ctx, &t.Local, func(s *store.Store) (err error) {
			if t.Done, err = a.resumeTuning(cmd, r, o.restart); err == nil {
				result, err = a.runTuning(ctx, t, s)
			}
			return err
		})
	}
	printer.clearProgress()
	switch {
	case err != nil && result.Goal == nil:
		return runs.Locate(planfile.File{}, 0, err)
	case o.format == formatJSON:
		return errors.Join(err, report.JSON(a.stdout, result))
	}
	a.page(a.stdout).Tuning(result)
	return err
}

func (a *app) runTuning(ctx context.Context, t *tune.Tuner, s *store.Store) (tune.Result, error) {
	if err := t.ChooseTraffic(ctx, s); input.IsMistake(err) {
		return tune.Result{}, errors.Join(err, t.Done.Forget())
	} else if err != nil {
		return tune.Result{}, err
	}
	return t.Run(ctx, a.force)
}

// resumeTuning knows a tuning by its directory, its command and the flags that shape its trials.
func (a *app) resumeTuning(cmd *cobra.Command, r tune.Request, restart bool) (*runs.Resumption, error) {
	dir, _ := os.Getwd() // without it, tunings of the same words are one
	var given []string
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if !slices.Contains([]string{"restart", "format", "api-key", "budget"}, f.Name) {
			given = append(given, f.Name+"="+f.Value.String())
		}
	})
	slices.Sort(given)
	words := slices.Concat(launch.Command{Args: r.Command}.WithoutKeys(), []string{dir}, given, r.Traffic.Trace)
	done, err := runs.ReadTuning(a.dataDir, words)
	if err == nil && restart {
		err = done.Forget()
	} else if err == nil && done.Begun() {
		a.page(a.stderr).Say("Resuming an interrupted tuning; --restart would begin again.")
	}
	return done, err
}

package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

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
				p.Model = cmp.Or(override.Model, p.Model)
				if p.Labels == nil {
					p.Labels = map[string]string{}
				}
				maps.Copy(p.Labels, override.Labels)
				if err := p.Validate(); err != nil {
					return runs.Locate(file, i, err)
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
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return file, input.Mistake(err)
	}
	err = a.read(ctx, func(s *store.Store) error {
		run, err := runs.Library{Store: s}.Get(ctx, name)
		if errors.Is(err, store.ErrNotFound) {
			return input.Mistakef("%s is neither a file nor the id of a run in %s", name, a.dataDir)
		} else if err != nil {
			return err
		}
		file = planfile.OfRun(run)
		return nil
	})
	return file, err
}

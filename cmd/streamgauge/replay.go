package main

import (
	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

func (a *app) replayCommand() *cobra.Command {
	cmd := groupCommand("replay", "Run a suite on an engine: context, capacity, gates or traffic")
	cmd.AddCommand(
		a.suiteCommand(replay.SuiteContext, "Measure prefill, decode and recall as the prompt grows",
			`  streamgauge replay context --upstream 127.0.0.1:8080
  streamgauge replay context --upstream 127.0.0.1:8080 --contexts 2k,16k,64k --repeat 3`),
		a.suiteCommand(replay.SuiteCapacity, "Measure throughput and latency as the load grows",
			`  streamgauge replay capacity --upstream 127.0.0.1:8000 --concurrency 1,4,16 --cache cold,warm
  streamgauge replay capacity --upstream 127.0.0.1:8000 --rate 2,4 --duration 1m --slo first_output=2s
  streamgauge replay capacity --server 127.0.0.1:8401 --slo first_output=2s,itl=50ms --find-max`),
		a.suiteCommand(replay.SuiteGates, "Check that tools, JSON, thinking, retrieval, vision and voice work",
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

func (a *app) suiteCommand(suite replay.Suite, short, example string) *cobra.Command {
	var o replayOptions
	plan := replay.Plan{Suite: suite}
	cmd := &cobra.Command{
		Use: string(suite) + " --upstream URL", Short: short, Example: example, Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file := planfile.File{Plans: []replay.Plan{plan}}
			if err := plan.Validate(); err != nil {
				return runs.Locate(file, 0, err)
			}
			return a.replay(cmd, o, file)
		},
	}
	o.register(cmd.Flags())
	planfile.AddFlags(cmd.Flags(), &plan)
	return cmd
}

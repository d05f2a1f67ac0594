// Command bench measures what the proxy costs, how exact it is, and whether it
// lasts. It needs Linux, and starts every program that it uses on loopback.
//
//	go run ./internal/test/bench relay|accuracy|soak|bounds
//	go run ./internal/test/bench agreement|breakdown URL
//	go run ./internal/test/bench findings|forecast|tune ENGINE
//
// docs/performance.md has the method and the figures.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// bench is what every measurement shares.
type bench struct {
	out io.Writer
	// dir holds the logs and data directories, and is removed at the end.
	dir                     string
	program, redis          string
	nginx, haproxy, litellm string
	repeats                 int
	duration                time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// A measurement is one subcommand.
type measurement struct {
	use, short string
	args       cobra.PositionalArgs
	// repeats is the default of --repeats, or zero if the measurement has no such flag.
	repeats int
	// duration is the default of --duration, or zero if the measurement has no use for it.
	duration time.Duration
	measure  func(*bench, context.Context, []string) error
}

var measurements = []measurement{
	{
		use: "relay [SCENARIO...]", short: "Compare the proxy's cost with that of nginx, HAProxy, LiteLLM and none",
		repeats: 5, duration: 10 * time.Second, measure: (*bench).relay,
	},
	{
		use: "accuracy", short: "Compare records with when the engine wrote each event",
		args: cobra.NoArgs, duration: 30 * time.Second, measure: (*bench).accuracy,
	},
	{
		use: "soak", short: "Mistreat the proxy for ten minutes, and check every request",
		args: cobra.NoArgs, duration: 10 * time.Minute, measure: (*bench).soak,
	},
	{
		use: "bounds [CASE...]", short: "Hold time and memory against their caps, under the largest inputs",
		measure: (*bench).bounds,
	},
	{
		use: "agreement URL", short: "Compare records with a real engine's own timings",
		args: cobra.ExactArgs(1), measure: (*bench).agreement,
	},
	{
		use: "breakdown URL", short: "Compare estimated waits and prefills with a real engine's own, under load",
		args: cobra.ExactArgs(1), duration: 2 * time.Minute, measure: (*bench).breakdown,
	},
	{
		use: "findings llama-server|vllm [CAUSE...]", short: "Cause each finding, and apply its remedy",
		args: cobra.MinimumNArgs(1), measure: (*bench).findings,
	},
	{
		use: "forecast llama-server|vllm [WORKLOAD...]", short: "Forecast from live traffic, and then check it",
		args: cobra.MinimumNArgs(1), duration: 100 * time.Second, measure: (*bench).forecast,
	},
	{
		use: "tune llama-server|vllm", short: "Tune from a poor start, and hold that against a full grid",
		args: cobra.ExactArgs(1), duration: 30 * time.Minute, measure: (*bench).tune,
	},
}

func command() *cobra.Command {
	root := &cobra.Command{Use: "bench", SilenceUsage: true}
	for _, m := range measurements {
		root.AddCommand(m.command())
	}
	root.AddCommand(&cobra.Command{
		Use:    "engine ADDRESS",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(cmd *cobra.Command, args []string) error { return serveEngine(cmd.Context(), args[0]) },
	})
	return root
}

func (m measurement) command() *cobra.Command {
	b := &bench{repeats: 1}
	cmd := &cobra.Command{Use: m.use, Short: m.short, Args: m.args}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		b.out = cmd.OutOrStdout()
		if b.repeats < 1 || b.duration <= 0 {
			return errors.New("--repeats and --duration must be above 0")
		}
		b.dir, err = os.MkdirTemp("", "streamgauge-bench-")
		if err != nil {
			return err
		}
		err = b.build(cmd.Context())
		if err == nil {
			err = m.measure(b, cmd.Context(), args)
		}
		return errors.Join(err, os.RemoveAll(b.dir))
	}
	flags := cmd.Flags()
	flags.StringVar(&b.program, "streamgauge", "", "the `PROGRAM` to measure (default: one built from this checkout)")
	flags.StringVar(&b.redis, "redis", "", "also publish each record to the Redis at this `URL`")
	flags.DurationVar(&b.duration, "duration", cmp.Or(m.duration, time.Second), "how long each load lasts")
	flags.Lookup("duration").Hidden = m.duration == 0
	if m.repeats > 0 {
		flags.IntVar(&b.repeats, "repeats", m.repeats, "how many times each target takes its turn")
		flags.StringVar(&b.nginx, "nginx", "nginx", "that `PROGRAM`")
		flags.StringVar(&b.haproxy, "haproxy", "haproxy", "that `PROGRAM`; empty leaves it out")
		flags.StringVar(&b.litellm, "litellm", "litellm", "that `PROGRAM`; empty leaves it out")
	}
	return cmd
}

// build makes the program, unless one was given.
func (b *bench) build(ctx context.Context) error {
	if b.program != "" {
		return nil
	}
	b.program = filepath.Join(b.dir, "streamgauge")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", b.program,
		"github.com/streamgauge/streamgauge/cmd/streamgauge")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build streamgauge: %w: %s; run this in a checkout, or give --streamgauge", err, out)
	}
	return nil
}

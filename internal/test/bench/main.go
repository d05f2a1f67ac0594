// Command bench measures what the proxy costs, how exact it is, and whether it
// lasts. It needs Linux, and starts every program that it uses on loopback.
//
//	go run ./internal/test/bench relay|accuracy|soak|agreement URL
//
// docs/performance.md has the method and the figures.
package main

import (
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
	dir                   string
	program, nginx, redis string
	repeats               int
	duration              time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	if stop(); err != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	root := &cobra.Command{Use: "bench", SilenceUsage: true}
	add := func(use, short string, repeats int, duration time.Duration, measure func(*bench, context.Context, []string) error) *cobra.Command {
		b := &bench{}
		cmd := &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, args []string) (err error) {
			if b.out = cmd.OutOrStdout(); b.repeats < 1 || b.duration <= 0 {
				return errors.New("--repeats and --duration must be above 0")
			}
			if b.dir, err = os.MkdirTemp("", "streamgauge-bench-"); err != nil {
				return err
			}
			if err = b.build(cmd.Context()); err == nil {
				err = measure(b, cmd.Context(), args)
			}
			return errors.Join(err, os.RemoveAll(b.dir))
		}}
		cmd.Flags().StringVar(&b.program, "streamgauge", "", "the `PROGRAM` to measure (default: one built from this checkout)")
		cmd.Flags().StringVar(&b.redis, "redis", "", "also publish each record to the Redis at this `URL`")
		cmd.Flags().DurationVar(&b.duration, "duration", duration, "how long each load lasts")
		if b.repeats = 1; repeats > 0 {
			cmd.Flags().IntVar(&b.repeats, "repeats", repeats, "how many times each target takes its turn")
			cmd.Flags().StringVar(&b.nginx, "nginx", "nginx", "that `PROGRAM`")
		}
		root.AddCommand(cmd)
		return cmd
	}
	add("relay [SCENARIO...]", "Compare the proxy's cost with nginx's and with none", 5, 10*time.Second, (*bench).relay)
	add("accuracy", "Compare records with when the engine wrote each event", 0, 30*time.Second, (*bench).accuracy).Args = cobra.NoArgs
	add("soak", "Mistreat the proxy for ten minutes, and check every request", 0, 10*time.Minute, (*bench).soak).Args = cobra.NoArgs
	agreement := add("agreement URL", "Compare records with a real engine's own timings", 0, time.Second, (*bench).agreement)
	agreement.Args, agreement.Flag("duration").Hidden = cobra.ExactArgs(1), true
	root.AddCommand(&cobra.Command{Use: "engine ADDRESS", Hidden: true, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		return serveEngine(cmd.Context(), args[0])
	}})
	return root
}

// build makes the program, unless one was given.
func (b *bench) build(ctx context.Context) error {
	if b.program != "" {
		return nil
	}
	b.program = filepath.Join(b.dir, "streamgauge")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", b.program, "github.com/streamgauge/streamgauge/cmd/streamgauge")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build streamgauge: %w: %s; run this in a checkout, or give --streamgauge", err, out)
	}
	return nil
}

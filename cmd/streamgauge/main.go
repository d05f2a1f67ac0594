// Command streamgauge is a measuring reverse proxy for OpenAI-compatible engines.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/gin-gonic/gin"
	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/report"
)

// app is what every command shares.
type app struct {
	stdout, stderr io.Writer
	getenv         func(string) string
	// force ends at a second signal, when the user will not wait for a clean stop.
	force context.Context

	dataDir, configFile string
}

func main() {
	// Libraries log here, and could quote what a client or an engine sent.
	log.SetOutput(io.Discard)
	if os.Getenv(gin.EnvGinMode) == "" {
		gin.SetMode(gin.ReleaseMode) // the default mode prints to standard output
	}

	stop, stopNow := context.WithCancel(context.Background())
	force, forceNow := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		stopNow()
		<-signals
		forceNow()
		signal.Stop(signals) // a third one kills
	}()
	a := &app{stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv, force: force}
	os.Exit(a.run(stop, os.Args[1:]))
}

// run executes a command line and returns the exit code.
func (a *app) run(ctx context.Context, args []string) int {
	stdout := &checkedWriter{Writer: a.stdout}
	a.stdout = stdout
	root := a.rootCommand()
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		parsed = true
		return a.applySettings(cmd)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	err = cmp.Or(err, stdout.failure())
	if err == nil {
		return 0
	}
	for line := range strings.SplitSeq("streamgauge: "+strings.TrimSpace(err.Error()), "\n") {
		fmt.Fprintln(a.stderr, report.Printable(line))
	}
	if !parsed {
		fmt.Fprintf(a.stderr, "See `%s --help`.\n", cmd.CommandPath())
		return exitBadInput
	}
	return exitCode(err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "streamgauge",
		Short: "A measuring reverse proxy for vLLM, llama.cpp and other OpenAI-compatible engines",
		Long: `A measuring reverse proxy for vLLM, llama.cpp and other OpenAI-compatible engines.

A setting such as --ask-usage may also be the variable STREAMGAUGE_ASK_USAGE, or a key in the --config file.`,
		Example: `  streamgauge demo                             # try it, with no engine
  streamgauge serve --upstream 127.0.0.1:8080  # then point clients at http://127.0.0.1:8400/v1
  streamgauge summary --since 1h               # how they were served`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate(versionLine())
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.configFile, "config", "", "a YAML `FILE` of settings, named as the flags are")
	flags.StringVar(&a.dataDir, "data-dir", defaultDataDir(), "the `DIR` that holds the records and runs")
	markPath(flags, "data-dir")
	addSection(root, "Measure live traffic:", a.demoCommand(), a.serveCommand(), a.topCommand(), a.doctorCommand())
	addSection(root, "Read what was measured:",
		a.requestsCommand(), a.summaryCommand(), a.explainCommand(), a.forecastCommand())
	addSection(root, "Benchmark an engine:", a.replayCommand(), a.tuneCommand(), a.runsCommand(), a.compareCommand())
	root.AddCommand(a.simCommand())
	addCompletions(root)
	addCompletionCommand(root)
	return root
}

// addSection lists commands under a title in the help.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

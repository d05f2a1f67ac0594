package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/analysis/doctor"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/proxy"
)

type diagnoses struct {
	Upstreams []doctor.Diagnosis `json:"upstreams"`
}

func (a *app) doctorCommand() *cobra.Command {
	var upstreams upstreamFlags
	var f format
	var model string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "doctor --upstream URL",
		Short: "Show what an engine reports, and the flag that turns on what it does not",
		Long: `Show what an engine reports, and the flag that turns on what it does not.

It sends each upstream two short chat requests, which load the model if it is not loaded.
It sets slots and window against the recorded traffic, and stores nothing.`,
		Example: "  streamgauge doctor --upstream http://127.0.0.1:8000",
		Args:    onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			engines, trusted, err := upstreams.load()
			if err != nil {
				return err
			}
			p, err := proxy.New(proxy.Config{
				Upstreams: engine.As[proxy.Upstream](engines), RootCAs: trusted, Secrets: a.private().Keys,
			})
			if err != nil {
				return input.Mistake(err)
			}
			defer p.Close()
			var all diagnoses
			for _, u := range p.Upstreams(cmd.Context()) {
				ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
				all.Upstreams = append(all.Upstreams, doctor.Examine(ctx, p, u, model))
				cancel()
			}
			if err := cmd.Context().Err(); err != nil {
				return fmt.Errorf("interrupted: %w", err)
			}
			a.addTraffic(cmd.Context(), all.Upstreams)
			return a.writeDiagnoses(all, f)
		},
	}
	flags := cmd.Flags()
	upstreams.register(flags)
	addFormatFlag(flags, &f)
	flags.StringVar(&model, "model", "", "the `NAME` of the model to test (default: the engine's first that is loaded)")
	flags.Var(settings.Duration(&timeout, "2m"), "timeout", "give up on an upstream after this `DURATION`")
	markFlagOnly(flags, "timeout")
	return cmd
}

// addTraffic only warns of a store that cannot be read, since the engines have been examined all the same.
func (a *app) addTraffic(ctx context.Context, all []doctor.Diagnosis) {
	err := a.read(ctx, func(s *store.Store) (err error) {
		for i := 0; i < len(all) && err == nil; i++ {
			err = all[i].AddTraffic(ctx, s)
		}
		return err
	})
	if err != nil {
		a.page(a.stderr).Say("The recorded traffic is left out: %v", err)
	}
}

// writeDiagnoses returns the worst problem as its error.
func (a *app) writeDiagnoses(all diagnoses, f format) (problem error) {
	for i, d := range all.Upstreams {
		if f == formatText {
			if i > 0 {
				fmt.Fprintln(a.stdout)
			}
			a.page(a.stdout).Diagnosis(d)
		}
		if !d.Reachable {
			problem = fmt.Errorf("upstream %s is not reachable", d.Name)
		} else if d.Problem != nil && problem == nil {
			problem = runs.CheckFailedf("upstream %s could not be tested", d.Name)
		}
	}
	if f == formatJSON {
		if err := report.JSON(a.stdout, all); err != nil {
			return err
		}
	}
	return problem
}

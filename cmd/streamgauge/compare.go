package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/compare"
	"github.com/streamgauge/streamgauge/internal/dashboard"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/units"
	"github.com/streamgauge/streamgauge/replay"
)

type compareOptions struct {
	format   format
	output   string
	failOn   compare.FailOn
	rankOnly bool
}

var compareEndings = map[string]format{".json": formatJSON, ".html": formatHTML, ".htm": formatHTML}

func (a *app) compareCommand() *cobra.Command {
	var o compareOptions
	cmd := &cobra.Command{
		Use:   "compare BASELINE CANDIDATE...",
		Short: "Say whether a configuration is better or worse than another, or rank several",
		Long: "Say whether a configuration is better or worse than another, or rank several.\n\n" +
			"Each argument is a run's id, a file that `runs import` takes, or a window of live traffic like 4h..2h.",
		Example: `  streamgauge compare RUN_A RUN_B
  streamgauge compare baseline.json RUN_B --fail-on worse
  streamgauge compare RUN_A RUN_B RUN_C --rank --output ranking.html
  streamgauge compare 4h..2h 2h..now --model qwen3`,
		Args: needs("a baseline and a candidate: run ids, files, or windows like 4h..2h 2h..now", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("format") {
				o.format = cmp.Or(compareEndings[strings.ToLower(filepath.Ext(o.output))], formatText)
			}
			return a.compare(cmd, args, o)
		},
	}
	flags := cmd.Flags()
	flags.Var(&o.failOn, "fail-on", "exit with 1 on any in a `LIST`: gates, worse, inconclusive, or limits like decode=5%")
	flags.BoolVar(&o.rankOnly, "rank", false, "only rank the configurations, with no baseline")
	flags.StringVarP(&o.output, "output", "o", "", "write to this `FILE`, whose ending .html or .json implies the format")
	markFlagOnly(flags, "fail-on", "rank", "output")
	for _, d := range store.Dimensions() {
		flags.String(d.Name, "", "filter windows by "+d.Help)
		markFlagOnly(flags, d.Name)
	}
	addFormatFlag(flags, &o.format, formatHTML)
	return cmd
}

func (a *app) compare(cmd *cobra.Command, args []string, o compareOptions) (err error) {
	var result compare.Result
	var all []*replay.Run
	if slices.ContainsFunc(args, isWindow) {
		result.Comparison, err = a.compareWindows(cmd, args, o.rankOnly)
	} else if all, err = a.runsToCompare(cmd, args); err == nil {
		if result, err = compare.Judge(all, o.rankOnly); err != nil {
			err = badInput(err)
		}
	}
	switch {
	case err != nil:
		return err
	case result.Comparison != nil:
		result.Breaches = o.failOn.Breaches(*result.Comparison)
	case o.failOn.Given():
		return badInputf("--fail-on needs a baseline, and a ranking has none: compare runs of one configuration each, without --rank")
	}
	if err := a.writeCompared(result, all, o); err != nil {
		return err
	} else if len(result.Breaches) > 0 {
		return exitError{exitCheckFailed, errors.New("the comparison fails --fail-on:\n  " + strings.Join(result.Breaches, "\n  "))}
	}
	return nil
}

func (a *app) writeCompared(result compare.Result, all []*replay.Run, o compareOptions) (err error) {
	var out bytes.Buffer
	switch o.format {
	case formatJSON:
		err = report.JSON(&out, result)
	case formatHTML:
		var document report.Document
		if document, err = report.OfComparison(result, all, a.private().Keys); err == nil {
			err = dashboard.WriteReport(&out, document, version())
		}
	default:
		page := a.page(&out)
		if page.Color = o.output == "" && a.takesColor(a.stdout); result.Comparison != nil {
			page.Comparison(*result.Comparison)
		}
		if result.Comparison != nil && result.Ranking != nil {
			fmt.Fprintln(&out)
		}
		if result.Ranking != nil {
			page.Ranking(*result.Ranking)
		}
	}
	if err != nil {
		return err
	}
	return a.writeOutput(o.output, out.Bytes())
}

func (a *app) runsToCompare(cmd *cobra.Command, args []string) (all []*replay.Run, err error) {
	for _, d := range store.Dimensions() {
		if cmd.Flags().Changed(d.Name) {
			return nil, badInputf("--%s filters windows of live traffic, like 4h..2h, and does not apply to runs", d.Name)
		}
	}
	for _, arg := range args {
		named, err := a.runsNamed(cmd.Context(), arg)
		if err != nil {
			return nil, err
		}
		all = append(all, named...)
	}
	return all, nil
}

// looksLikeFile is true of no run id and no time.
func looksLikeFile(arg string) bool {
	info, err := os.Stat(arg)
	return (err == nil && !info.IsDir()) || strings.ContainsAny(arg, `/\`) || filepath.Ext(arg) == ".json"
}

func isWindow(arg string) bool { return strings.Contains(arg, "..") && !looksLikeFile(arg) }

// runsNamed returns a stored run, or all those of a file.
func (a *app) runsNamed(ctx context.Context, arg string) (named []*replay.Run, err error) {
	if looksLikeFile(arg) {
		file, err := readRunFile(arg)
		if err != nil {
			return nil, badInput(err) // exit code 1 is for the verdict alone
		}
		for _, e := range file.Entries {
			named = append(named, e.Run)
		}
		return named, nil
	}
	err = a.read(ctx, func(s *store.Store) error {
		run, err := runs.Library{Store: s}.Get(ctx, arg)
		named = append(named, run)
		return a.runError(err)
	})
	return named, err
}

func (a *app) compareWindows(cmd *cobra.Command, args []string, rankOnly bool) (*compare.Comparison, error) {
	if rankOnly {
		return nil, badInputf("--rank takes runs, and windows of live traffic cannot be ranked")
	}
	windows, err := windowsOf(args, time.Now())
	if err != nil {
		return nil, badInput(err)
	}
	err = a.read(cmd.Context(), func(s *store.Store) error {
		for i := range windows {
			if err := a.fillWindow(cmd.Context(), s, cmd.Flags(), &windows[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return new(compare.Windows(windows[0], windows[1:]...)), nil
}

func windowsOf(args []string, now time.Time) ([]compare.Window, error) {
	if len(args) < 2 {
		return nil, errors.New("give two windows, like 4h..2h 2h..now")
	}
	windows := make([]compare.Window, len(args))
	for i, arg := range args {
		if !isWindow(arg) {
			return nil, fmt.Errorf("%s is not a window like 2h..now, and a run cannot be compared with live traffic", arg)
		}
		since, until, _ := strings.Cut(arg, "..")
		w := compare.Window{Name: arg, Until: now}
		var err error
		if since == "now" {
			w.Since = now
		} else if w.Since, err = units.ParseTime(since, now); err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		}
		if until != "now" && until != "" {
			if w.Until, err = units.ParseTime(until, now); err != nil {
				return nil, fmt.Errorf("%s: %w", arg, err)
			}
		}
		if w.Until.After(now) {
			w.Until = now // slices in the future would be empty
		}
		if !w.Since.Before(w.Until) {
			return nil, fmt.Errorf("%s must begin in the past and before it ends, like 4h..2h", arg)
		}
		if i > 0 && w.Since.Before(windows[0].Until) && windows[0].Since.Before(w.Until) {
			return nil, fmt.Errorf("%s and %s overlap, so some requests would count on both sides: end one where the other begins", args[0], arg)
		}
		windows[i] = w
	}
	return windows, nil
}

func (a *app) fillWindow(ctx context.Context, s *store.Store, flags *pflag.FlagSet, w *compare.Window) error {
	filter, err := store.ParseFilter(func(name string) string {
		if f := flags.Lookup(name); f != nil {
			return f.Value.String()
		}
		return ""
	}, w.Until)
	if err != nil {
		return err
	}
	filter.Since, filter.Until, w.Mixes = w.Since, w.Until, map[string]map[string]int{}
	for _, by := range []string{"model", "client", "upstream", "api"} {
		summary, err := s.Summarize(ctx, filter, by)
		if err != nil {
			return err
		} else if summary.Requests == 0 {
			return badInputf("no request in %s falls in %s and matches the filters; `streamgauge requests` lists what there is", a.dataDir, w.Name)
		}
		w.Whole, w.Mixes[by] = summary.Summary, map[string]int{}
		for _, group := range summary.Groups {
			key := ""
			if group.Key != nil {
				key = *group.Key
			}
			w.Mixes[by][key] += group.Requests
		}
	}
	length := w.Until.Sub(w.Since) / compare.Slices
	for i := range time.Duration(compare.Slices) {
		filter.Since, filter.Until = w.Since.Add(i*length), w.Since.Add((i+1)*length)
		summary, err := s.Summarize(ctx, filter, "")
		if err != nil {
			return err
		}
		w.Slices = append(w.Slices, summary.Summary)
	}
	return nil
}

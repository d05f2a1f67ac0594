package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/report/dashboard"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

type compareOptions struct {
	format   format
	output   string
	failOn   compare.FailOn
	rankOnly bool
}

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
  streamgauge compare 7d..today today..now --model qwen3`,
		Args: needs("a baseline and a candidate: run ids, files, or windows like 4h..2h 2h..now",
			cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			implyFormat(cmd.Flags(), o.output)
			return a.compare(cmd, args, o)
		},
	}
	flags := cmd.Flags()
	flags.Var(&o.failOn, "fail-on",
		"exit with 1 on any in a `LIST`: gates, worse, inconclusive, or limits like decode=5%")
	flags.BoolVar(&o.rankOnly, "rank", false, "only rank the configurations, with no baseline")
	flags.StringVarP(&o.output, "output", "o", "",
		"write to this `FILE`, whose ending .html or .json implies the format")
	markFlagOnly(flags, "fail-on", "rank", "output")
	addDimensionFlags(flags, "filter windows by ")
	addFormatFlag(flags, &o.format, formatHTML)
	return cmd
}

func (a *app) compare(cmd *cobra.Command, args []string, o compareOptions) error {
	result, all, err := a.judge(cmd, args, o.rankOnly)
	switch {
	case err != nil:
		return err
	case result.Comparison != nil:
		result.Breaches = o.failOn.Breaches(*result.Comparison)
	case o.failOn.Given():
		return input.Mistakef("--fail-on needs a baseline, and a ranking has none: " +
			"compare runs of one configuration each, without --rank")
	}
	if err := a.writeCompared(result, all, o); err != nil {
		return err
	}
	if len(result.Breaches) > 0 {
		return runs.CheckFailedf("the comparison fails --fail-on:\n  %s", strings.Join(result.Breaches, "\n  "))
	}
	return nil
}

func (a *app) judge(cmd *cobra.Command, args []string, rankOnly bool) (compare.Result, []*replay.Run, error) {
	if slices.ContainsFunc(args, isWindow) {
		result, err := a.compareWindows(cmd, args, rankOnly)
		return result, nil, err
	}
	all, err := a.runsToCompare(cmd, args)
	if err != nil {
		return compare.Result{}, nil, err
	}
	result, err := compare.Judge(all, rankOnly)
	return result, all, input.Mistake(err)
}

func isWindow(arg string) bool { return strings.Contains(arg, "..") && !looksLikeFile(arg) }

func (a *app) compareWindows(cmd *cobra.Command, args []string, rankOnly bool) (result compare.Result, err error) {
	switch other := slices.IndexFunc(args, func(arg string) bool { return !isWindow(arg) }); {
	case rankOnly:
		return result, input.Mistakef("--rank takes runs, and windows of live traffic cannot be ranked")
	case other >= 0:
		return result, input.Mistakef("%s is not a window like 2h..now, "+
			"and a run cannot be compared with live traffic", args[other])
	}
	filter, err := filterOf(cmd.Flags())
	if err != nil {
		return result, err
	}
	err = a.readFiltered(cmd.Context(), filter, func(s *store.Store) (err error) {
		result, err = recorded.CompareWindows(cmd.Context(), s, filter, args)
		return err
	})
	if errors.Is(err, recorded.ErrEmptyWindow) {
		err = fmt.Errorf("%w; `streamgauge requests` lists what %s has", err, a.dataDir)
	}
	return result, err
}

func (a *app) writeCompared(result compare.Result, all []*replay.Run, o compareOptions) (err error) {
	var out bytes.Buffer
	switch o.format {
	case formatJSON:
		err = report.JSON(&out, result)
	case formatHTML:
		var document report.Document
		document, err = report.OfComparison(result, all, a.private().Keys)
		if err == nil {
			err = dashboard.WriteReport(&out, document, version())
		}
	default:
		page := a.page(&out)
		page.Color = o.output == "" && a.takesColor(a.stdout)
		if result.Comparison != nil {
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
			return nil, input.Mistakef("--%s filters windows of live traffic, like 4h..2h, "+
				"and does not apply to runs", d.Name)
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

// runsNamed returns a stored run, or all those of a file.
func (a *app) runsNamed(ctx context.Context, arg string) (named []*replay.Run, err error) {
	if looksLikeFile(arg) {
		file, err := runs.ReadFile(arg)
		if err != nil {
			return nil, input.Mistake(err) // exit code 1 is for the verdict alone
		}
		for _, e := range file.Entries {
			named = append(named, e.Run)
		}
		return named, nil
	}
	err = a.read(ctx, func(s *store.Store) error {
		run, err := runs.Library{Store: s}.Get(ctx, arg)
		named = append(named, run)
		return a.notFound(err, "runs list")
	})
	return named, err
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/compare"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/textfile"
	"github.com/streamgauge/streamgauge/internal/units"
	"github.com/streamgauge/streamgauge/replay"
)

// compared is what the command prints: a comparison, a ranking, or both.
type compared struct {
	*compare.Comparison
	Ranking  *compare.Ranking `json:"ranking"`
	Breaches []string         `json:"breaches"`
}

func (a *app) compareCommand() *cobra.Command {
	var f format
	var failOn compare.FailOn
	var rankOnly bool
	cmd := &cobra.Command{
		Use:   "compare BASELINE CANDIDATE...",
		Short: "Say whether a configuration is better or worse than another, or rank several",
		Long: "Say whether a configuration is better or worse than another, or rank several.\n\n" +
			"Each argument is a run's id, a file with a run's JSON, or a window of live traffic like 4h..2h.",
		Example: `  streamgauge compare RUN_A RUN_B
  streamgauge compare baseline.json RUN_B --fail-on worse
  streamgauge compare RUN_A RUN_B RUN_C --rank
  streamgauge compare 4h..2h 2h..now --model qwen3`,
		Args: needs("a baseline and a candidate: run ids, files, or windows like 4h..2h 2h..now", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			result := compared{Breaches: []string{}}
			var err error
			if slices.ContainsFunc(args, isWindow) {
				result.Comparison, err = a.compareWindows(cmd, args, rankOnly)
			} else {
				result.Comparison, result.Ranking, err = a.compareRuns(cmd, args, rankOnly)
			}
			switch {
			case err != nil:
				return err
			case result.Comparison != nil:
				result.Breaches = failOn.Breaches(*result.Comparison)
			case failOn.Given():
				return badInputf("--fail-on needs a baseline, and a ranking has none: compare runs of one configuration each, without --rank")
			}
			return a.writeCompared(result, f)
		},
	}
	flags := cmd.Flags()
	flags.Var(&failOn, "fail-on", "exit with 1 on any in a `LIST`: gates, worse, inconclusive, or limits like decode=5%")
	flags.BoolVar(&rankOnly, "rank", false, "only rank the configurations, with no baseline")
	markFlagOnly(flags, "fail-on", "rank")
	for _, d := range store.Dimensions() {
		flags.String(d.Name, "", "filter windows by "+d.Help)
		markFlagOnly(flags, d.Name)
	}
	addFormatFlag(flags, &f)
	return cmd
}

func (a *app) writeCompared(result compared, f format) error {
	if f == formatJSON {
		if err := report.JSON(a.stdout, result); err != nil {
			return err
		}
	}
	if f == formatText && result.Comparison != nil {
		if a.page(a.stdout).Comparison(*result.Comparison); result.Ranking != nil {
			fmt.Fprintln(a.stdout)
		}
	}
	if f == formatText && result.Ranking != nil {
		a.page(a.stdout).Ranking(*result.Ranking)
	}
	if len(result.Breaches) > 0 {
		return exitError{exitCheckFailed, errors.New("the comparison fails --fail-on:\n  " + strings.Join(result.Breaches, "\n  "))}
	}
	return nil
}

func (a *app) compareRuns(cmd *cobra.Command, args []string, rankOnly bool) (*compare.Comparison, *compare.Ranking, error) {
	for _, d := range store.Dimensions() {
		if cmd.Flags().Changed(d.Name) {
			return nil, nil, badInputf("--%s filters windows of live traffic, like 4h..2h, and does not apply to runs", d.Name)
		}
	}
	all := make([]*replay.Run, len(args))
	for i, arg := range args {
		var err error
		if all[i], err = a.runToCompare(cmd.Context(), arg); err != nil {
			return nil, nil, err
		}
	}
	ranking := compare.Rank(all)
	if rankOnly || slices.ContainsFunc(all, compare.HoldsSeveral) {
		return nil, &ranking, nil
	}
	comparison, err := compare.Runs(all)
	switch {
	case err != nil:
		return nil, nil, badInput(err)
	case len(ranking.Configurations) < 3:
		return &comparison, nil, nil
	}
	return &comparison, &ranking, nil
}

// looksLikeFile is true of no run id and no time.
func looksLikeFile(arg string) bool {
	info, err := os.Stat(arg)
	return (err == nil && !info.IsDir()) || strings.ContainsAny(arg, `/\`) || filepath.Ext(arg) == ".json"
}

func isWindow(arg string) bool { return strings.Contains(arg, "..") && !looksLikeFile(arg) }

func (a *app) runToCompare(ctx context.Context, arg string) (run *replay.Run, err error) {
	if looksLikeFile(arg) {
		if run, err = runInFile(arg); err != nil {
			return nil, badInput(err)
		}
		return run, nil
	}
	err = a.read(ctx, func(s *store.Store) error {
		run, err = runs.Library{Store: s}.Get(ctx, arg)
		return a.runError(err)
	})
	return run, err
}

func runInFile(path string) (*replay.Run, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	switch schema := gjson.GetBytes(text, "schema").String(); {
	case !gjson.ValidBytes(text):
		return nil, fmt.Errorf("%s is not JSON; `streamgauge runs show ID --format json` writes a run", path)
	case schema != replay.Schema:
		return nil, fmt.Errorf("%s is not one run with the schema %s; try `streamgauge runs import` on it, and compare the ids", path, replay.Schema)
	}
	var run replay.Run
	if err := json.Unmarshal(text, &run); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if slices.Contains(run.Cells, nil) || slices.Contains(run.Rungs, nil) || slices.Contains(run.Checks, nil) {
		return nil, fmt.Errorf("%s has a null among its cells, rungs or checks: remove it", path)
	}
	if run.ID == "" {
		run.ID = filepath.Base(path)
	}
	return &run, nil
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

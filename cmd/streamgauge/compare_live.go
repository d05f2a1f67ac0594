package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/internal/store"
)

func isWindow(arg string) bool { return strings.Contains(arg, "..") && !looksLikeFile(arg) }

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
	filter, err := filterOf(flags)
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

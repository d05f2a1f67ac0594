package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
)

func (a *app) summaryCommand() *cobra.Command {
	var f format
	var grouping store.Grouping
	var thresholds compare.Thresholds
	cmd := &cobra.Command{
		Use:   "summary",
		Short: "Give percentiles, outcomes and cache hits over measured requests",
		Example: `  streamgauge summary --since 1h
  streamgauge summary --since 7d --by client
  streamgauge summary --since 1d --by hour --fail-on first_output.p95=2s,errors=1%`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter, err := filterOf(cmd.Flags())
			if err != nil {
				return err
			}
			rows := f == formatJSONL || f == formatCSV
			if grouping.Limit < 0 || grouping.Limit > store.MostGroups || (grouping.Limit == 0 && !rows) {
				return input.Mistakef("--limit is %d: give 1 to %d, or 0 for all with --format jsonl or csv",
					grouping.Limit, store.MostGroups)
			}
			return a.readFiltered(cmd.Context(), filter, func(s *store.Store) error {
				summary, err := s.SummarizeIn(cmd.Context(), filter, grouping)
				switch {
				case err != nil:
				case grouping.Limit == 0 && grouping.By != "":
					err = a.writeAllGroups(cmd.Context(), s, filter, grouping, f)
				default:
					err = a.writeSummary(summary, filter, f)
				}
				if breaches := thresholds.Breaches(summary.Summary); err == nil && len(breaches) > 0 {
					return runs.CheckFailedf("the summary fails --fail-on:\n  %s", strings.Join(breaches, "\n  "))
				}
				return err
			})
		},
	}
	flags := cmd.Flags()
	addFilterFlags(flags)
	addFormatFlag(flags, &f, formatJSONL, formatCSV)
	flags.StringVar(&grouping.By, "by", "", "add a row for each value of a `FIELD`, or for each hour or day")
	flags.IntVarP(&grouping.Limit, "limit", "n", store.DefaultGroups,
		"give the `N` values with most requests, and a row for all others")
	flags.StringVar(&grouping.Cursor, "cursor", "", "go on from the `NEXT` value of an earlier page")
	flags.Var(&thresholds, "fail-on", "exit with 1 past any in a `LIST`, like e2e.p95=10s,decode=20,errors=1%")
	offer(flags, "by", store.Groupings()...)
	markFlagOnly(flags, "by", "limit", "cursor", "fail-on")
	return cmd
}

func (a *app) writeAllGroups(ctx context.Context, s *store.Store, f store.Filter, g store.Grouping, as format) error {
	write, err := rowsIn[store.Group](as, a.stdout)
	if err != nil {
		return err
	}
	return s.EachGroup(ctx, f, g, write)
}

func (a *app) writeSummary(s store.Summary, filter store.Filter, f format) error {
	if s.Next != nil && f != formatJSON {
		defer a.page(a.stderr).Say("--cursor %s gives the next page, and --limit 0 --format csv all.", *s.Next)
	}
	switch {
	case f == formatJSON:
		return report.JSON(a.stdout, s)
	case f != formatText && s.By == nil:
		return writeRows(f, a.stdout, []store.Group{{Summary: s.Summary}})
	case f != formatText:
		return writeRows(f, a.stdout, s.Groups)
	case s.Requests == 0:
		a.sayEmpty(filter)
		a.page(a.stdout).Losses(s.Losses)
	default:
		a.page(a.stdout).Summary(s)
	}
	return nil
}

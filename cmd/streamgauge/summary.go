package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/store"
)

func (a *app) summaryCommand() *cobra.Command {
	var f format
	var grouping store.Grouping
	cmd := &cobra.Command{
		Use:   "summary",
		Short: "Give percentiles, outcomes and cache hits over measured requests",
		Example: `  streamgauge summary --since 1h
  streamgauge summary --since 7d --by client`,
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
			return a.read(cmd.Context(), func(s *store.Store) error {
				if grouping.Limit == 0 && grouping.By != "" {
					return a.writeAllGroups(cmd.Context(), s, filter, grouping, f)
				}
				summary, err := s.SummarizeIn(cmd.Context(), filter, grouping)
				if err != nil {
					return err
				}
				return a.writeSummary(summary, filter, f)
			})
		},
	}
	var dimensions []string
	for _, d := range store.Dimensions() {
		dimensions = append(dimensions, d.Name)
	}
	flags := cmd.Flags()
	addFilterFlags(flags)
	addFormatFlag(flags, &f, formatJSONL, formatCSV)
	flags.StringVar(&grouping.By, "by", "", "add a row for each value of a `FIELD`")
	flags.IntVarP(&grouping.Limit, "limit", "n", store.DefaultGroups,
		"give the `N` values with most requests, and a row for all others")
	flags.StringVar(&grouping.Cursor, "cursor", "", "go on from the `NEXT` value of an earlier page")
	offer(flags, "by", dimensions...)
	markFlagOnly(flags, "by", "limit", "cursor")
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

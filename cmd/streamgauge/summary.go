package main

import (
	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/store"
)

func (a *app) summaryCommand() *cobra.Command {
	var f format
	var by string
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
			return a.read(cmd.Context(), func(s *store.Store) error {
				summary, err := s.Summarize(cmd.Context(), filter, by)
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
	flags.StringVar(&by, "by", "", "add a row for each value of a `FIELD`")
	offer(flags, "by", dimensions...)
	markFlagOnly(flags, "by")
	return cmd
}

func (a *app) writeSummary(s store.Summary, filter store.Filter, f format) error {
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

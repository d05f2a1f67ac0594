package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/internal/store"
)

func (a *app) forecastCommand() *cobra.Command {
	var f format
	var question forecast.Question
	cmd := &cobra.Command{
		Use:   "forecast",
		Short: "Say how much more of the last day's traffic fits, and what a change would do. It sends nothing",
		Example: `  streamgauge forecast --slo first_output=2s,itl=50ms
  streamgauge forecast --since 7d --scale 3 --slots 8
  streamgauge forecast --client aider --fix system_changed`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter, err := filterOf(cmd.Flags())
			if err != nil {
				return err
			} else if err := question.Validate(); err != nil {
				return input.Mistakef("--%s", strings.ReplaceAll(err.Error(), "\n", "\n--"))
			}
			var flags []string
			if cmd.Flags().Changed("data-dir") {
				flags = []string{"--data-dir", a.dataDir}
			}
			return a.readFiltered(cmd.Context(), filter, func(s *store.Store) error {
				answer, err := recorded.Forecast(cmd.Context(), s, filter, question, flags...)
				switch {
				case err != nil:
					return err
				case f == formatJSON:
					return report.JSON(a.stdout, answer)
				case answer.Upstream == "":
					a.sayEmpty(filter)
				default:
					a.page(a.stdout).Forecast(answer)
				}
				return nil
			})
		},
	}
	cmd.Flags().SortFlags = false
	planfile.AddQuestionFlags(cmd.Flags(), &question)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { markFlagOnly(cmd.Flags(), flag.Name) })
	addFilterFlags(cmd.Flags())
	addFormatFlag(cmd.Flags(), &f)
	return cmd
}

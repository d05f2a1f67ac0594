package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/store"
)

func (a *app) explainCommand() *cobra.Command {
	var f format
	cmd := &cobra.Command{
		Use:   "explain [ID]",
		Short: "Say why requests were slow: one by its id, or the last day's by seconds lost",
		Example: `  streamgauge explain
  streamgauge explain --since 7d --client aider
  streamgauge explain k3j6x2ab`,
		Args: optionalRequestID,
		RunE: func(cmd *cobra.Command, args []string) error {
			filter, err := filterOf(cmd.Flags())
			if err != nil {
				return err
			} else if len(args) == 1 && filters(filter) {
				return input.Mistakef("an id names one request: leave out the filters, or the id")
			}
			return a.readFiltered(cmd.Context(), filter, func(s *store.Store) error {
				if len(args) == 1 {
					return a.explainRequest(cmd.Context(), s, args[0], f)
				}
				return a.explainWindow(cmd.Context(), s, filter, f)
			})
		},
	}
	addFilterFlags(cmd.Flags())
	addFormatFlag(cmd.Flags(), &f, formatJSONL, formatCSV)
	return cmd
}

func (a *app) explainRequest(ctx context.Context, s *store.Store, id string, f format) error {
	story, err := recorded.Story(ctx, s, id)
	story = report.WordStory(story)
	switch {
	case err != nil:
		return a.requestNotFound(err)
	case f == formatJSON:
		return report.JSON(a.stdout, story)
	case f != formatText:
		return writeRows(f, a.stdout, story.Delays)
	}
	a.page(a.stdout).Story(story)
	return nil
}

func (a *app) explainWindow(ctx context.Context, s *store.Store, filter store.Filter, f format) error {
	e, err := recorded.Explain(ctx, s, filter)
	e = report.WordExplanation(e)
	switch {
	case err != nil:
		return err
	case f == formatJSON:
		return report.JSON(a.stdout, e)
	case f != formatText:
		return writeRows(f, a.stdout, e.Findings)
	case e.Requests == 0 && !filters(filter):
		a.page(a.stdout).Say("No requests of the last day in %s. --since 7d looks further back.", a.dataDir)
	case e.Requests == 0:
		a.sayEmpty(filter)
	default:
		a.page(a.stdout).Explanation(e)
	}
	return nil
}

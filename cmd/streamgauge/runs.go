package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
)

func (a *app) runsCommand() *cobra.Command {
	cmd := groupCommand("runs", "List, show, export, import and remove replay runs")
	cmd.AddCommand(a.runsListCommand(), a.runsShowCommand(), a.runsRemoveCommand(),
		a.runsExportCommand(), a.runsImportCommand(), a.runsBundleCommand(), a.runsVerifyCommand())
	return cmd
}

func (a *app) runsListCommand() *cobra.Command {
	var f format
	var replica string
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List runs, newest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.read(cmd.Context(), func(s *store.Store) error {
				list, err := runs.Library{Store: s}.List(cmd.Context())
				switch list = list.Of(replica); {
				case err != nil:
					return err
				case f == formatJSON:
					return report.JSON(a.stdout, list)
				case f != formatText:
					return writeRows(f, a.stdout, list.Runs)
				case len(list.Runs) == 0 && replica != "":
					a.page(a.stdout).Say("No run in %s is from replica %s.", a.dataDir, replica)
				case len(list.Runs) == 0:
					a.page(a.stdout).Say("No runs yet in %s. Try `streamgauge replay context --upstream URL`.", a.dataDir)
				default:
					a.page(a.stdout).Runs(list.Runs)
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&replica, "replica", "", "filter by the replica's id, in a fleet")
	markFlagOnly(cmd.Flags(), "replica")
	addFormatFlag(cmd.Flags(), &f, formatJSONL, formatCSV)
	return cmd
}

func (a *app) runsShowCommand() *cobra.Command {
	var f format
	cmd := &cobra.Command{
		Use: "show RUN_ID", Short: "Show a run as replay printed it", Args: needs("one id from `streamgauge runs list`, or its beginning", cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.read(cmd.Context(), func(s *store.Store) error {
				run, err := runs.Library{Store: s}.Get(cmd.Context(), args[0])
				if err != nil {
					return a.runError(err)
				} else if f == formatJSON {
					return report.JSON(a.stdout, run)
				}
				a.page(a.stdout).Run(run)
				return nil
			})
		},
	}
	addFormatFlag(cmd.Flags(), &f)
	return cmd
}

func (a *app) runsRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm RUN_ID...", Short: "Remove runs and their records", Args: needs("one or more ids from `streamgauge runs list`", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.write(cmd.Context(), func(s *store.Store) error {
				// Nothing is removed unless every id is good.
				var ids []string
				for _, id := range args {
					run, err := runs.Library{Store: s}.Removable(cmd.Context(), id)
					if err != nil {
						return a.runError(err)
					}
					if !slices.Contains(ids, run.ID) {
						ids = append(ids, run.ID)
					}
				}
				for _, id := range ids {
					if err := s.RemoveRun(cmd.Context(), id); err != nil {
						return err
					}
					fmt.Fprintln(a.stderr, "Removed run", id)
				}
				return nil
			})
		},
	}
}

func (a *app) runError(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%w in %s; `streamgauge runs list` gives the ids", err, a.dataDir)
	}
	return err
}

package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/internal/store"
)

func (a *app) runsCommand() *cobra.Command {
	cmd := groupCommand("runs", "List, show, export, import, bundle and remove runs")
	cmd.AddCommand(a.runsListCommand(), a.runsShowCommand(), a.runsRemoveCommand(),
		a.runsExportCommand(), a.runsImportCommand(), a.runsBundleCommand(), a.runsVerifyCommand())
	return cmd
}

func (a *app) runsListCommand() *cobra.Command {
	var f format
	var replica string
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List runs, newest first", Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.read(cmd.Context(), func(s *store.Store) error {
				list, err := runs.Library{Store: s}.List(cmd.Context())
				list = list.Of(replica)
				defer a.sayIsolation(s)
				for _, id := range list.Damaged {
					a.page(a.stderr).Say("Skipped the damaged run %s. `streamgauge runs rm %[1]s` removes it.", id)
				}
				switch {
				case err != nil:
					return err
				case f == formatJSON:
					return report.JSON(a.stdout, list)
				case f != formatText:
					return writeRows(f, a.stdout, list.Runs)
				case len(list.Runs) == 0 && replica != "":
					a.page(a.stdout).Say("No run in %s is from replica %s.", a.dataDir, replica)
				case len(list.Runs) == 0:
					a.page(a.stdout).Say("No runs yet in %s. Try `streamgauge replay context --upstream URL`.",
						a.dataDir)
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
		Use: "show RUN_ID", Short: "Show a run as replay printed it",
		Args: needs("one id from `streamgauge runs list`, or its beginning", cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.read(cmd.Context(), func(s *store.Store) error {
				run, err := runs.Library{Store: s}.Get(cmd.Context(), args[0])
				if err != nil {
					return a.notFound(err, "runs list")
				}
				if f == formatJSON {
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
		Use: "rm RUN_ID...", Short: "Remove runs and their records", Args: needsRunIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.write(cmd.Context(), func(s *store.Store) error {
				removed, err := runs.Library{Store: s}.Remove(cmd.Context(), args)
				for _, id := range removed {
					fmt.Fprintln(a.stderr, "Removed run", id)
				}
				return a.notFound(err, "runs list")
			})
		},
	}
}

// entries returns each run once, with its records.
func (a *app) entries(ctx context.Context, ids []string) (entries []runfile.Entry, err error) {
	err = a.read(ctx, func(s *store.Store) error {
		entries, err = runs.Library{Store: s}.Entries(ctx, ids)
		return a.notFound(err, "runs list")
	})
	return entries, err
}

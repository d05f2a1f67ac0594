package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

func (a *app) runsImportCommand() *cobra.Command {
	var f format
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Read an export, a bundle, or a bakeoff, candidate, screening or ladder result",
		Args: needs("one file to import", cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := runs.ReadFile(args[0])
			if err != nil {
				return err
			}
			var all struct {
				Runs []*replay.Run `json:"runs"`
			}
			err = a.write(cmd.Context(), func(s *store.Store) error {
				for _, e := range file.Entries {
					run, added, err := runs.Library{Store: s}.Import(cmd.Context(), e)
					if err != nil {
						return err
					}
					all.Runs = append(all.Runs, run)
					if added {
						fmt.Fprintln(a.stderr, "Imported run", run.ID)
					} else {
						fmt.Fprintln(a.stderr, "Run", run.ID, "is already here")
					}
				}
				return nil
			})
			switch {
			case err != nil:
				return err
			case f == formatJSON && file.Listed:
				return report.JSON(a.stdout, all)
			case f == formatJSON:
				return report.JSON(a.stdout, all.Runs[0])
			}
			for i, run := range all.Runs {
				if i > 0 {
					fmt.Fprintln(a.stdout)
				}
				a.page(a.stdout).Run(run)
			}
			return nil
		},
	}
	addFormatFlag(cmd.Flags(), &f)
	return cmd
}

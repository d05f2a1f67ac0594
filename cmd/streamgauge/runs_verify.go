package main

import (
	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
)

func (a *app) runsVerifyCommand() *cobra.Command {
	var f format
	var recipeFile string
	cmd := &cobra.Command{
		Use: "verify FILE", Short: "Check a bundle's hashes, and recompute its figures from its records",
		Args: needs("one file from `streamgauge runs bundle`", cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			recipe, err := a.readRecipe(recipeFile)
			if err != nil {
				return err
			}
			verdict, err := runs.VerifyBundle(args[0])
			if err != nil {
				return err
			}
			if recipe != nil {
				verdict.CheckRecipe(*recipe)
			}
			if f == formatJSON {
				err = report.JSON(a.stdout, verdict)
			} else {
				a.page(a.stdout).Bundle(verdict, nil)
			}
			if err == nil && !verdict.Verified {
				return runs.CheckFailedf("%s fails verification", args[0])
			}
			return err
		},
	}
	addFormatFlag(cmd.Flags(), &f)
	cmd.Flags().StringVar(&recipeFile, "recipe", "",
		"also check that the bundle's recipe is this `FILE`, apart from layout and comments")
	markFlagOnly(cmd.Flags(), "recipe")
	return cmd
}

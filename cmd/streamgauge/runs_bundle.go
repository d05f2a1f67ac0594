package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/bundle"
)

func (a *app) runsBundleCommand() *cobra.Command {
	var output, recipeFile string
	cmd := &cobra.Command{
		Use:     "bundle RUN_ID... --output FILE",
		Short:   "Pack runs and their records as redacted evidence that others can verify",
		Example: "  streamgauge runs bundle RUN_A RUN_B --recipe launch.toml --output evidence.zip",
		Args:    needsRunIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if output == "" || output == "-" {
				return input.Mistakef("name the archive, as in --output evidence.zip")
			}
			recipe, err := a.readRecipe(recipeFile)
			if err != nil {
				return err
			}
			entries, err := a.entries(cmd.Context(), args)
			if err != nil {
				return err
			}
			options := bundle.Options{Recipe: recipe, Version: version(), Now: time.Now(), Private: a.private()}
			archive, ledger, err := bundle.Make(entries, options)
			if err != nil {
				return input.Mistake(err)
			}
			verdict := bundle.Verify(archive)
			if !verdict.Verified {
				return runs.CheckFailedf("no bundle was written, since it would fail verification:\n%s",
					strings.Join(verdict.Problems, "\n"))
			}
			if err := a.writeOutput(output, archive); err != nil {
				return err
			}
			if slices.Contains([]string{".tar", ".gz", ".tgz", ".zst"}, filepath.Ext(output)) {
				fmt.Fprintln(a.stderr, "It is a zip archive, whatever its name.")
			}
			a.page(a.stdout).Bundle(verdict, &ledger)
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the zip `FILE` to write")
	cmd.Flags().StringVar(&recipeFile, "recipe", "", "the `FILE` that launched the engine; only its digests go in")
	markFlagOnly(cmd.Flags(), "output", "recipe")
	return cmd
}

// readRecipe returns nil if no file is named.
func (a *app) readRecipe(path string) (*bundle.Recipe, error) {
	if path == "" {
		return nil, nil
	}
	recipe, err := bundle.ReadRecipe(path)
	if err != nil {
		return nil, input.Mistakef("--recipe: %w", err)
	}
	if recipe.Parsed == nil {
		fmt.Fprintln(a.stderr, "The recipe's name does not end in .toml, .yaml, .yml or .json, "+
			"so it has only the digest of its bytes.")
	}
	return recipe, nil
}

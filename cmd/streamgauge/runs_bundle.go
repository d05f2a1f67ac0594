package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/bundle"
	"github.com/streamgauge/streamgauge/internal/report"
)

func (a *app) runsBundleCommand() *cobra.Command {
	var output, recipeFile string
	cmd := &cobra.Command{
		Use: "bundle RUN_ID... --output FILE", Short: "Pack runs and their records as redacted evidence that others can verify",
		Example: "  streamgauge runs bundle RUN_A RUN_B --recipe launch.toml --output evidence.zip",
		Args:    needs("one or more ids from `streamgauge runs list`", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if output == "" || output == "-" {
				return badInputf("name the archive, as in --output evidence.zip")
			}
			recipe, err := a.readRecipe(recipeFile)
			if err != nil {
				return err
			}
			entries, err := a.entries(cmd.Context(), args)
			if err != nil {
				return err
			}
			archive, ledger, err := bundle.Make(entries, bundle.Options{Recipe: recipe, Version: version(), Now: time.Now(), Private: a.private()})
			if err != nil {
				return badInput(err)
			}
			verdict := bundle.Verify(archive)
			if !verdict.Verified {
				return exitError{exitCheckFailed, fmt.Errorf("no bundle was written, since it would fail verification:\n%s", strings.Join(verdict.Problems, "\n"))}
			} else if err := a.writeOutput(output, archive); err != nil {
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

// private is what this machine and its settings would give away.
func (a *app) private() (p bundle.Private) {
	const shortestKey = 8 // a shorter one would match ordinary text
	p.Home, _ = os.UserHomeDir()
	p.Host, _ = os.Hostname()
	for _, variable := range []string{variableOf("api-key"), variableOf("admin-token"), "OPENAI_API_KEY", "VLLM_API_KEY", "LLAMA_API_KEY", "HF_TOKEN"} {
		// A value may be a list of NAME=KEY.
		for key := range strings.FieldsSeq(strings.ReplaceAll(a.getenv(variable), ",", " ")) {
			_, named, _ := strings.Cut(key, "=")
			p.Keys = append(p.Keys, key, named)
		}
	}
	p.Keys = slices.DeleteFunc(p.Keys, func(key string) bool { return len(key) < shortestKey })
	return p
}

// readRecipe returns nil if no file is named.
func (a *app) readRecipe(path string) (*bundle.Recipe, error) {
	if path == "" {
		return nil, nil
	}
	recipe, err := bundle.ReadRecipe(path)
	if err != nil {
		return nil, badInputf("--recipe: %w", err)
	} else if recipe.Parsed == nil {
		fmt.Fprintln(a.stderr, "The recipe's name does not end in .toml, .yaml, .yml or .json, so it has only the digest of its bytes.")
	}
	return recipe, nil
}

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
			archive, err := readBounded(args[0])
			if err != nil {
				return badInput(err)
			} else if !bundle.Is(archive) {
				return badInputf("%s is not a bundle: `streamgauge runs bundle` makes one", args[0])
			}
			verdict := bundle.Verify(archive)
			if recipe != nil {
				verdict.CheckRecipe(*recipe)
			}
			if f == formatJSON {
				err = report.JSON(a.stdout, verdict)
			} else {
				a.page(a.stdout).Bundle(verdict, nil)
			}
			if err == nil && !verdict.Verified {
				return exitError{exitCheckFailed, fmt.Errorf("%s fails verification", args[0])}
			}
			return err
		},
	}
	addFormatFlag(cmd.Flags(), &f)
	cmd.Flags().StringVar(&recipeFile, "recipe", "", "also check that the bundle's recipe is this `FILE`, apart from layout and comments")
	markFlagOnly(cmd.Flags(), "recipe")
	return cmd
}

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/dashboard"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runfile"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/settings"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

type exportOptions struct {
	format         format
	shape          runfile.Shape
	output, recipe string
}

// runWriters are the formats besides JSON and HTML, and exportEndings the file names that imply them.
var (
	runWriters    = map[format]func(io.Writer, []*replay.Run) error{formatCSV: report.RunsCSV, "markdown": report.Markdown, "junit": report.JUnit}
	exportEndings = map[string]format{".csv": formatCSV, ".md": "markdown", ".xml": "junit", ".html": formatHTML, ".htm": formatHTML}
)

func (a *app) runsExportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use: "export RUN_ID...", Short: "Write runs as JSON, HTML, CSV, Markdown or JUnit XML, or in another tool's shape",
		Example: `  streamgauge runs export RUN_ID --output run.json
  streamgauge runs export RUN_ID --output report.html
  streamgauge runs export RUN_A RUN_B --format csv
  streamgauge runs export GATES_RUN CAPACITY_RUN --shape candidate --recipe launch.toml`,
		Args: needs("one or more ids from `streamgauge runs list`", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("format") {
				o.format = cmp.Or(exportEndings[strings.ToLower(filepath.Ext(o.output))], formatJSON)
			}
			return a.export(cmd.Context(), args, o)
		},
	}
	flags, formats := cmd.Flags(), []format{formatJSON, formatHTML, formatCSV, "markdown", "junit"}
	flags.Var(settings.Choice(&o.format, formats...), "format", "the `FORMAT`, unless --output ends in .html, .csv, .md or .xml: "+settings.Join(formats))
	flags.Var(settings.Choice(&o.shape, runfile.Shapes()...), "shape", "the `SHAPE` of the JSON: "+settings.Join(runfile.Shapes()))
	flags.StringVarP(&o.output, "output", "o", "", "write to this `FILE` in place of standard output")
	flags.StringVar(&o.recipe, "recipe", "", "the `FILE` that launched the engine, for the digests of --shape candidate")
	markFlagOnly(flags, "format", "shape", "output", "recipe")
	return cmd
}

func (a *app) export(ctx context.Context, ids []string, o exportOptions) error {
	if o.shape != runfile.ShapeOwn && o.format != formatJSON {
		return badInputf("a %s result is JSON, not %s: leave out --shape, or give --format json", o.shape, o.format)
	} else if o.recipe != "" && o.shape != runfile.ShapeCandidate {
		return badInputf("only --shape candidate has a place for --recipe; so has `streamgauge runs bundle`")
	}
	recipe, err := a.readRecipe(o.recipe)
	if err != nil {
		return err
	}
	entries, err := a.entries(ctx, ids)
	if err != nil {
		return err
	}
	var all []*replay.Run
	for i, e := range entries {
		if entries[i], err = e.WithoutKeys(a.private().Keys...); err != nil {
			return fmt.Errorf("run %s: %w", e.ID, err)
		}
		if all = append(all, entries[i].Run); recipe != nil {
			entries[i].SetRecipe(recipe.Raw, recipe.Parsed)
		}
	}
	var out bytes.Buffer
	if write := runWriters[o.format]; write != nil {
		err = write(&out, all)
	} else if o.format == formatHTML {
		err = writeHTML(&out, all)
	} else if err = runfile.WriteShape(&out, o.shape, entries...); err != nil {
		err = badInput(err)
	}
	if err != nil {
		return err
	}
	return a.writeOutput(o.output, out.Bytes())
}

func writeHTML(w io.Writer, all []*replay.Run) error {
	document, err := report.OfRuns(all, nil)
	if err != nil {
		return err
	}
	return dashboard.WriteReport(w, document, version())
}

// entries returns each run once, with its records.
func (a *app) entries(ctx context.Context, ids []string) (entries []runfile.Entry, err error) {
	err = a.read(ctx, func(s *store.Store) error {
		for _, id := range ids {
			e, err := runs.Library{Store: s}.Entry(ctx, id)
			if err != nil {
				return a.runError(err)
			} else if !slices.ContainsFunc(entries, func(have runfile.Entry) bool { return have.ID == e.ID }) {
				entries = append(entries, e)
			}
		}
		return nil
	})
	return entries, err
}

func (a *app) writeOutput(path string, content []byte) error {
	if path == "" || path == "-" {
		_, _ = a.stdout.Write(content) // stdout remembers a failure
		return nil
	} else if err := os.WriteFile(path, content, 0o666); err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	fmt.Fprintln(a.stderr, "Wrote", report.Printable(path))
	return nil
}

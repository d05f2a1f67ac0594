package main

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/report/dashboard"
	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/replay"
)

type exportOptions struct {
	format         format
	shape          runfile.Shape
	output, recipe string
}

// runWriters are the formats besides JSON, which alone holds records.
var runWriters = map[format]func(io.Writer, []*replay.Run) error{
	formatHTML: writeHTML, formatCSV: report.RunsCSV, formatMarkdown: report.Markdown, formatJUnit: report.JUnit,
}

func (a *app) runsExportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export RUN_ID...",
		Short: "Write runs as JSON, HTML, CSV, Markdown or JUnit XML, or in another tool's shape",
		Example: `  streamgauge runs export RUN_ID --output run.json
  streamgauge runs export RUN_ID --output report.html
  streamgauge runs export RUN_A RUN_B --format csv
  streamgauge runs export GATES_RUN CAPACITY_RUN --shape candidate --recipe launch.toml`,
		Args: needsRunIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			implyFormat(cmd.Flags(), o.output)
			return a.export(cmd.Context(), args, o)
		},
	}
	flags := cmd.Flags()
	addChoiceFlag(flags, &o.format, "format", "the `FORMAT`, unless the ending of --output implies another",
		formatJSON, formatHTML, formatCSV, formatMarkdown, formatJUnit)
	addChoiceFlag(flags, &o.shape, "shape", "the `SHAPE` of the JSON", runfile.Shapes()...)
	flags.StringVarP(&o.output, "output", "o", "", "write to this `FILE` in place of standard output")
	flags.StringVar(&o.recipe, "recipe", "",
		"the `FILE` that launched the engine, for the digests of --shape candidate")
	markFlagOnly(flags, "format", "shape", "output", "recipe")
	return cmd
}

func (a *app) export(ctx context.Context, ids []string, o exportOptions) error {
	if o.shape != runfile.ShapeOwn && o.format != formatJSON {
		return input.Mistakef("a %s result is JSON, not %s: leave out --shape, or give --format json",
			o.shape, o.format)
	}
	if o.recipe != "" && o.shape != runfile.ShapeCandidate {
		return input.Mistakef("only --shape candidate has a place for --recipe; so has `streamgauge runs bundle`")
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
		entries[i], err = e.WithoutKeys(a.private().Keys...)
		if err != nil {
			return fmt.Errorf("run %s: %w", e.ID, err)
		}
		all = append(all, entries[i].Run)
		if recipe != nil {
			entries[i].SetRecipe(recipe.Raw, recipe.Parsed)
		}
	}
	var out bytes.Buffer
	if write := runWriters[o.format]; write != nil {
		err = write(&out, all)
	} else {
		err = input.Mistake(runfile.WriteShape(&out, o.shape, entries...))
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

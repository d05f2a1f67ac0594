package main

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/report"
)

type format string

const (
	formatText     format = "text"
	formatJSON     format = "json"
	formatJSONL    format = "jsonl"
	formatCSV      format = "csv"
	formatHTML     format = "html"
	formatMarkdown format = "markdown"
	formatJUnit    format = "junit"
	// formatMooncake is a trace of sizes, times and shared prefixes, for other tools.
	formatMooncake format = "mooncake"
)

var formatOfEnding = map[string]format{
	".json": formatJSON, ".csv": formatCSV, ".html": formatHTML, ".htm": formatHTML,
	".md": formatMarkdown, ".xml": formatJUnit,
}

// implyFormat lets the ending of --output stand in for --format, if the command offers that format.
func implyFormat(flags *pflag.FlagSet, output string) {
	f := flags.Lookup("format")
	implied := string(formatOfEnding[strings.ToLower(filepath.Ext(output))])
	if !f.Changed && slices.Contains(f.Annotations[choicesKey], implied) {
		cobra.CheckErr(f.Value.Set(implied))
	}
}

// addFormatFlag offers text, JSON and any others. It is no setting, since
// commands differ in what they offer.
func addFormatFlag(flags *pflag.FlagSet, target *format, others ...format) {
	choices := append([]format{formatText, formatJSON}, others...)
	addChoiceFlag(flags, target, "format", "the output's `FORMAT`", choices...)
	markFlagOnly(flags, "format")
}

// rowsIn starts a list in jsonl or csv.
func rowsIn[T any](f format, w io.Writer) (report.Rows[T], error) {
	if f == formatCSV {
		return report.CSV[T](w)
	}
	return report.JSONLines[T](w), nil
}

func writeRows[T any](f format, w io.Writer, items []T) error {
	write, err := rowsIn[T](f, w)
	for i := 0; i < len(items) && err == nil; i++ {
		err = write(items[i])
	}
	return err
}

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/input/textfile"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/bundle"
	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

func (a *app) runsImportCommand() *cobra.Command {
	var f format
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Read an export, a bundle, or a bakeoff, candidate, screening or ladder result",
		Args: needs("one file to import", cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readRunFile(args[0])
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
					} else if all.Runs = append(all.Runs, run); added {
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

// readRunFile reads whatever `runs import` takes. A bundle must pass verification.
func readRunFile(path string) (file runfile.File, err error) {
	// A pipe can be read only once, so it is taken for text.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		raw, err := readBounded(path)
		if err != nil {
			return file, badInput(err)
		} else if bundle.Is(raw) {
			return runsOfBundle(path, bundle.Verify(raw))
		} else if bytes.HasPrefix(raw, []byte("\x1f\x8b")) {
			return file, badInputf("%s is compressed: unpack it with gunzip first", path)
		}
	}
	text, err := textfile.Read(path)
	if err != nil {
		return file, badInput(err)
	} else if file, err = runfile.Parse(text); err != nil {
		return file, badInputf("%s: %w", path, err)
	}
	return file, nil
}

func runsOfBundle(path string, v bundle.Verdict) (runfile.File, error) {
	if !v.Verified {
		return runfile.File{}, checkFailedf("%s fails verification:\n%s", path, strings.Join(v.Problems, "\n"))
	}
	for _, e := range v.Entries {
		e.MarkImported(v.SHA256)
	}
	return runfile.File{Entries: v.Entries, Listed: len(v.Entries) > 1}, nil
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	raw, err := io.ReadAll(io.LimitReader(file, bundle.MaxBytes+1))
	if len(raw) > bundle.MaxBytes {
		return nil, fmt.Errorf("%s is over %d MiB: check that it is the right file", path, bundle.MaxBytes>>20)
	}
	return raw, err
}

package main

import (
	"errors"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/settings"
)

type format string

const (
	formatText  format = "text"
	formatJSON  format = "json"
	formatJSONL format = "jsonl"
	formatCSV   format = "csv"
	formatHTML  format = "html"
)

// addFormatFlag offers text, JSON and any others. It is no setting, since
// commands differ in what they offer.
func addFormatFlag(flags *pflag.FlagSet, target *format, others ...format) {
	choices := append([]format{formatText, formatJSON}, others...)
	flags.Var(settings.Choice(target, choices...), "format", "the output's `FORMAT`: "+settings.Join(choices))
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

func (a *app) page(w io.Writer) report.Page {
	return report.Page{Out: w, Color: a.takesColor(w), Now: time.Now()}
}

func (a *app) takesColor(w io.Writer) bool {
	// Of the Windows consoles, only Windows Terminal is sure to understand colours.
	capable := a.getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || a.getenv("WT_SESSION") != "")
	return isTerminal(w) && capable && a.getenv("NO_COLOR") == ""
}

func isTerminal(w io.Writer) bool {
	if checked, ok := w.(*checkedWriter); ok {
		w = checked.Writer
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// checkedWriter remembers a failed write, so that a full disk is not a success.
type checkedWriter struct {
	io.Writer
	failed atomic.Pointer[error]
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil && !errors.Is(err, syscall.EPIPE) { // a reader may stop when it has enough
		w.failed.Store(&err)
	}
	return n, err
}

func (w *checkedWriter) failure() error {
	if err := w.failed.Load(); err != nil {
		return *err
	}
	return nil
}

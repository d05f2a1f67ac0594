package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/streamgauge/streamgauge/internal/report"
)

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

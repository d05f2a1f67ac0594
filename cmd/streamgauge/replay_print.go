package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/replay"
)

const progressWidth = 79

// batchPrinter shows a batch's events: results on standard output, and progress on standard error.
type batchPrinter struct {
	*app
	options replayOptions
	// terminal says that standard error is one.
	terminal bool

	mu sync.Mutex
	// printed says that a result is on standard output.
	printed bool
	// step is that of the last progress shown, at shownAt.
	step    string
	shownAt time.Time
}

func (p *batchPrinter) print(e runs.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Progressed != nil {
		p.showProgress(e.Progressed)
		return
	}
	p.clearProgress()
	if e.Notice != "" {
		p.page(p.stderr).Say("%s", e.Notice)
		return
	}
	if p.options.format != formatText {
		return
	}
	if p.printed {
		fmt.Fprintln(p.stdout)
	}
	p.printed = true
	switch page := p.page(p.stdout); {
	case e.Ended != nil:
		page.Run(e.Ended)
	case e.Compared != nil:
		page.Comparison(*e.Compared)
	case e.Ranked != nil:
		page.Ranking(*e.Ranked)
	}
}

// showProgress changes one line on a terminal, and elsewhere writes one for each step and half minute.
func (p *batchPrinter) showProgress(run *replay.Run) {
	switch {
	case run.Progress == nil || strings.HasSuffix(run.Progress.Step, "its turn"):
		return
	case p.terminal:
		line := runewidth.Truncate(report.Progress(run), progressWidth, "")
		fmt.Fprint(p.stderr, "\r"+runewidth.FillRight(line, progressWidth))
	case run.Progress.Step != p.step || time.Since(p.shownAt) >= 30*time.Second:
		fmt.Fprintln(p.stderr, report.Progress(run))
		p.shownAt = time.Now()
	}
	p.step = run.Progress.Step
}

func (p *batchPrinter) clearProgress() {
	if p.terminal && p.step != "" {
		fmt.Fprintf(p.stderr, "\r%*s\r", progressWidth, "")
	}
	p.step = ""
}

// finish writes what needs all of the runs, and returns the batch's problems with one more, which may be nil.
func (p *batchPrinter) finish(result runs.Result, last error) error {
	p.clearProgress()
	all := append(result.Problems, last)
	switch {
	case p.options.format != formatJSON:
	case result.Several:
		all = append(all, report.JSON(p.stdout, result))
	case len(result.Runs) == 1:
		all = append(all, report.JSON(p.stdout, result.Runs[0]))
	}
	if p.options.junitFile != "" && !p.options.dryRun {
		var xml bytes.Buffer
		all = append(all, report.JUnit(&xml, result.Runs), os.WriteFile(p.options.junitFile, xml.Bytes(), 0o666))
	}
	all = slices.DeleteFunc(all, func(err error) bool { return err == nil })
	if len(all) == 0 {
		return nil
	}
	return problems(all)
}

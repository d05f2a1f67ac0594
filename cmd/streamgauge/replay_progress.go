package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/replay"
)

// progress shows a run going on: in one changing line on a terminal, and
// elsewhere in a line for each step and half minute.
type progress struct {
	out      io.Writer
	terminal bool
	// Interleaved runs save from goroutines of their own.
	mu      sync.Mutex
	step    string
	shownAt time.Time
}

const progressWidth = 79

func (a *app) newProgress() *progress {
	return &progress{out: a.stderr, terminal: isTerminal(a.stderr)}
}

func (p *progress) show(run *replay.Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case run.Progress == nil || strings.HasSuffix(run.Progress.Step, "its turn"):
		return
	case p.terminal:
		fmt.Fprint(p.out, "\r"+runewidth.FillRight(runewidth.Truncate(report.Progress(run), progressWidth, ""), progressWidth))
	case run.Progress.Step != p.step || time.Since(p.shownAt) >= 30*time.Second:
		fmt.Fprintln(p.out, report.Progress(run))
		p.shownAt = time.Now()
	}
	p.step = run.Progress.Step
}

func (p *progress) clear() {
	if p.terminal && p.step != "" {
		fmt.Fprintf(p.out, "\r%*s\r", progressWidth, "")
	}
	p.step = ""
}

package main

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/lmittmann/tint"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/meter"
)

// newLogger returns the log of the program's own messages, on standard error.
func (a *app) newLogger(f format) *slog.Logger {
	if f == formatJSON {
		return slog.New(slog.NewJSONHandler(a.stderr, nil))
	}
	return slog.New(tint.NewTextHandler(a.stderr, &tint.Options{TimeFormat: time.TimeOnly, NoColor: !a.takesColor(a.stderr)}))
}

// requestLog prints live requests on standard output, and each kind of warning
// once. A terminal or pipe that is not read costs lines, never a request.
type requestLog struct {
	queue   chan meter.Record
	done    chan struct{}
	skipped atomic.Int64
}

func (a *app) startRequestLog(o serveOptions, log *slog.Logger) *requestLog {
	l := &requestLog{queue: make(chan meter.Record, 1024), done: make(chan struct{})}
	page, writeJSON := a.page(a.stdout), report.JSONLines[meter.Record](a.stdout)
	page.SeveralUpstreams = len(o.upstreams) > 1
	warned := map[string]bool{}
	go func() {
		defer close(l.done)
		for r := range l.queue {
			switch {
			case o.quiet:
			case o.log == formatJSON:
				_ = writeJSON(r) // a log that has gone cannot be told
			default:
				page.Line(&r)
			}
			for _, w := range r.Warnings {
				if !warned[w.Code] {
					warned[w.Code] = true
					log.Warn(w.Message, "first_request", r.ID)
				}
			}
			if len(l.queue) == 0 && l.skipped.Load() > 0 {
				log.Warn("the log was read too slowly; the store has the requests that it skipped", "skipped", l.skipped.Swap(0))
			}
		}
	}()
	return l
}

func (l *requestLog) add(r meter.Record) {
	select {
	case l.queue <- r:
	default:
		l.skipped.Add(1)
	}
}

// close prints what is queued, unless nobody reads it.
func (l *requestLog) close() {
	close(l.queue)
	select {
	case <-l.done:
	case <-time.After(2 * time.Second):
	}
}

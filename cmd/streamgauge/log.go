package main

import (
	"log/slog"
	"time"

	"github.com/lmittmann/tint"
)

// newLogger returns the log of the program's own messages, on standard error.
func (a *app) newLogger(f format) *slog.Logger {
	if f == formatJSON {
		return slog.New(slog.NewJSONHandler(a.stderr, nil))
	}
	options := &tint.Options{TimeFormat: time.TimeOnly, NoColor: !a.takesColor(a.stderr)}
	return slog.New(tint.NewTextHandler(a.stderr, options))
}

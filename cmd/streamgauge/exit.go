package main

import (
	"errors"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
)

// Exit codes, besides 0.
const (
	exitCheckFailed = 1
	exitBadInput    = 2
	exitCannotRun   = 3
)

// problems are several errors, of which the worst gives the exit code.
type problems []error

func (p problems) Error() string { return errors.Join(p...).Error() }

func exitCode(err error) (code int) {
	if all, ok := errors.AsType[problems](err); ok {
		for _, problem := range all {
			code = max(code, exitCode(problem))
		}
		return code
	}
	_, badQuery := errors.AsType[store.InputError](err)
	_, failed := errors.AsType[runs.CheckError](err)
	switch {
	case input.IsMistake(err), badQuery, errors.Is(err, store.ErrNotFound):
		return exitBadInput
	case failed:
		return exitCheckFailed
	}
	return exitCannotRun
}

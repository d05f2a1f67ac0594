package main

import (
	"errors"
	"fmt"
)

// Exit codes, besides 0.
const (
	exitCheckFailed = 1
	exitBadInput    = 2
	exitCannotRun   = 3
)

// exitError is an error with an exit code other than exitCannotRun.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func badInput(err error) error { return exitError{exitBadInput, err} }

func badInputf(format string, args ...any) error { return badInput(fmt.Errorf(format, args...)) }

func checkFailedf(format string, args ...any) error {
	return exitError{exitCheckFailed, fmt.Errorf(format, args...)}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitCannotRun
}

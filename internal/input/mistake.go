// Package input marks errors in what a user gave. Its subpackages read values and files as people type them.
package input

import (
	"errors"
	"fmt"
)

type mistake struct{ error }

func (m mistake) Unwrap() error { return m.error }

// Mistake marks an error as the user's to mend, and not a failure to run. It keeps nil.
func Mistake(err error) error {
	if err == nil {
		return nil
	}
	return mistake{err}
}

// Mistakef is [Mistake] for a message, which should name the fix.
func Mistakef(format string, args ...any) error { return Mistake(fmt.Errorf(format, args...)) }

// IsMistake reports whether an error has that mark.
func IsMistake(err error) bool {
	_, ok := errors.AsType[mistake](err)
	return ok
}

// A FieldError is a value that a setting does not take.
type FieldError struct {
	Field   string
	Problem error
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem.Error() }
func (e *FieldError) Unwrap() error { return e.Problem }

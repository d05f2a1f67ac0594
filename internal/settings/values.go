package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/units"
)

// parsedFlag is a flag that a function reads.
type parsedFlag[T any] struct {
	target *T
	text   string
	parse  func(string) (T, error)
}

func (f *parsedFlag[T]) String() string { return f.text }
func (f *parsedFlag[T]) Type() string   { return "value" }

func (f *parsedFlag[T]) Set(text string) (err error) {
	f.text = text
	*f.target, err = f.parse(text)
	return err
}

// parsed returns a flag value that starts as its default, unless that is empty.
func parsed[T any](target *T, initial string, parse func(string) (T, error)) pflag.Value {
	f := &parsedFlag[T]{target: target, parse: parse}
	if initial != "" {
		if err := f.Set(initial); err != nil {
			panic(err)
		}
	}
	return f
}

func durationFlag(target *time.Duration, initial string) pflag.Value {
	return parsed(target, initial, units.ParseDuration)
}

func sizeFlag[N int | int64](target *N, initial string) pflag.Value {
	return parsed(target, initial, func(text string) (N, error) {
		n, err := units.ParseSize(text)
		return N(n), err
	})
}

// choiceFlag starts as the first choice.
func choiceFlag[S ~string](target *S, choices ...S) pflag.Value {
	return parsed(target, string(choices[0]), func(text string) (S, error) {
		if choice := S(strings.ToLower(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%q is not one of %s", text, join(choices))
	})
}

func join[S ~string](words []S) string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = string(w)
	}
	return strings.Join(all, ", ")
}

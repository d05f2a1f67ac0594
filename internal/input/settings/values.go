// Package settings reads values as people type them, the same way from a flag,
// a variable or a YAML file.
package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input/units"
)

// Types of flags, besides pflag's.
const (
	typeOne     = "value"
	typeRepeats = "values"
	typeJSON    = "json"
)

// value is a flag that a function sets.
type value struct {
	kind, text string
	set        func(string) error
	// setPair, if there is one, takes a mapping's entries as they are.
	setPair func(key, value string) error
}

func (v *value) String() string { return v.text }
func (v *value) Type() string   { return v.kind }

func (v *value) Set(text string) error {
	v.text = text
	return v.set(strings.TrimSpace(text))
}

// Parsed returns a flag's value that starts as initial, unless that is empty.
func Parsed[T any](target *T, initial string, parse func(string) (T, error)) pflag.Value {
	v := &value{kind: typeOne, set: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}
	if initial != "" {
		if err := v.Set(initial); err != nil {
			panic(err)
		}
	}
	return v
}

// List takes values with commas between, and may be repeated.
func List[T any](target *[]T, parse func(string) (T, error)) pflag.Value {
	return &value{kind: typeRepeats, set: func(text string) error {
		for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
			parsed, err := parse(strings.TrimSpace(item))
			if err != nil {
				return err
			}
			*target = append(*target, parsed)
		}
		return nil
	}}
}

// Repeated calls set each time that the flag is given.
func Repeated(set func(string) error) pflag.Value { return &value{kind: typeRepeats, set: set} }

// severalPairs is text that can only mean more than one pair.
var severalPairs = regexp.MustCompile(`^[\w.-]+=[^=,]*(, *[\w.-]+=[^=,]*)+$`)

// Pairs takes KEY=VALUE, also repeated or with commas between, or a YAML mapping.
func Pairs(target *map[string]string, example string) pflag.Value {
	v := &value{kind: typeRepeats, setPair: func(key, value string) error {
		if key == "" {
			return fmt.Errorf("a key is empty: write it like %s", example)
		} else if *target == nil {
			*target = map[string]string{}
		}
		(*target)[key] = value
		return nil
	}}
	v.set = func(text string) error {
		pairs := []string{text}
		if severalPairs.MatchString(text) {
			pairs = strings.Split(text, ",")
		}
		for _, pair := range pairs {
			key, value, ok := strings.Cut(pair, "=")
			if !ok {
				return fmt.Errorf("%q has no value: write it like %s", pair, example)
			} else if err := v.setPair(strings.TrimSpace(key), strings.TrimSpace(value)); err != nil {
				return err
			}
		}
		return nil
	}
	return v
}

// JSON takes JSON text, which a YAML file may also give as a mapping.
func JSON[B ~[]byte](target *B) pflag.Value {
	return JSONOrText(func(text string) error {
		*target = B(text)
		return nil
	})
}

// JSONOrText calls set with text, or with the JSON of a YAML file's mapping.
func JSONOrText(set func(string) error) pflag.Value {
	return &value{kind: typeJSON, set: func(text string) error {
		if err := CheckDepth([]byte(text)); err != nil {
			return err
		}
		return set(text)
	}}
}

// Duration takes what [units.ParseDuration] does.
func Duration(target *time.Duration, initial string) pflag.Value {
	return Parsed(target, initial, units.ParseDuration)
}

// Size takes what [units.ParseSize] does.
func Size[N int | int64](target *N, initial string) pflag.Value {
	return Parsed(target, initial, ParseSize[N])
}

// ParseSize is [units.ParseSize] for either kind of integer.
func ParseSize[N int | int64](text string) (N, error) {
	n, err := units.ParseSize(text)
	return N(n), err
}

// ParseCount reads a whole number from 1 up.
func ParseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a whole number from 1 up", text)
	}
	return n, nil
}

// Choice starts as the first choice.
func Choice[S ~string](target *S, choices ...S) pflag.Value {
	return Parsed(target, string(choices[0]), OneOf(choices...))
}

// OneOf parses a choice.
func OneOf[S ~string](choices ...S) func(string) (S, error) {
	return func(text string) (S, error) {
		if choice := S(strings.ToLower(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%q is not one of %s", text, Join(choices))
	}
}

// Join lists words with commas.
func Join[S ~string](words []S) string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = string(w)
	}
	return strings.Join(all, ", ")
}

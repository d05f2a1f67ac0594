// Command matrix starts each real engine in turn, runs the checks on it, and prints the manual's
// compatibility tables. .ci/matrix runs it from the repository's root.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	engineNames := pflag.StringSlice("engines", nil, "only these: "+strings.Join(namesOf(engines), ", "))
	checkNames := pflag.StringSlice("checks", nil, "only these, or their groups: "+strings.Join(namesOf(checks), ", "))
	write := pflag.Bool("write", false, "put the results into the manual, keeping those that were not run again")
	missing := pflag.Bool("missing", false, "leave out what the manual has for these versions, unless it failed")
	verbose := pflag.BoolP("verbose", "v", false, "also print what passing tests log, such as each request's figures")
	pflag.Parse()
	chosenEngines, unknownEngine := choose(engines, *engineNames)
	chosenChecks, unknownCheck := choose(checks, *checkNames)
	if err := errors.Join(unknownEngine, unknownCheck); err != nil {
		return err
	}
	if pflag.NArg() > 0 {
		return fmt.Errorf("%q is not a flag: separate names with commas", pflag.Arg(0))
	}

	dir, err := os.MkdirTemp("", "streamgauge-matrix-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	r := runner{verbose: *verbose}
	r.program, err = build(dir)
	if err != nil {
		return err
	}
	if *missing {
		r.done, err = published(".")
		if err != nil {
			return err
		}
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var all results
	for _, e := range chosenEngines {
		if ctx.Err() == nil {
			all = append(all, r.runOn(ctx, e, chosenChecks)...)
		}
	}
	if len(all) == 0 {
		return errors.New("no check ran")
	}
	fmt.Print(all.compatibilityTable(), "\n", all.agreementTable())
	if *write {
		if err := all.publish("."); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(all, func(r result) bool { return r.Status == failed }) {
		return errors.New("a check failed")
	}
	return context.Cause(ctx) // an interrupted run keeps what it finished
}

// build returns the streamgauge to test: the one that the environment names, or else the repository's.
func build(dir string) (string, error) {
	if program := os.Getenv("STREAMGAUGE_TEST_PROGRAM"); program != "" {
		return filepath.Abs(program)
	}
	program := filepath.Join(dir, "streamgauge")
	out, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "./cmd/streamgauge").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return program, nil
}

// A choice is an engine or a check, which flags select by any of its names.
type choice interface{ names() []string }

func namesOf[T choice](all []T) (names []string) {
	for _, item := range all {
		for _, name := range item.names() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// choose returns everything if no names are given.
func choose[T choice](all []T, names []string) ([]T, error) {
	for _, name := range names {
		if !slices.Contains(namesOf(all), name) {
			return nil, fmt.Errorf("%q is not one of %s", name, strings.Join(namesOf(all), ", "))
		}
	}
	wanted := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	unwanted := func(item T) bool { return !slices.ContainsFunc(item.names(), wanted) }
	return slices.DeleteFunc(slices.Clone(all), unwanted), nil
}

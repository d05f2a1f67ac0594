package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

type runner struct {
	program string // the built streamgauge
	verbose bool
	done    results // need not run again
}

// runOn starts the engine, runs those of the checks that suit it, and stops it.
func (run runner) runOn(ctx context.Context, e engine, chosen []check) (all results) {
	done := run.done.over(nil, ".")
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(c check) bool {
		r, found := done.find(e.name, c.name)
		return (found && r.Status != failed) || (e.only != "" && c.group != e.only)
	})
	if len(chosen) == 0 {
		return nil
	}
	log.Printf("starting %s", e.name)
	url, stop, startErr := e.start(ctx)
	defer stop()
	if startErr != nil {
		log.Print(startErr)
	}
	for _, c := range chosen {
		began := time.Now()
		r := result{Status: failed, Reason: "The engine did not start"}
		if startErr == nil {
			r = run.check(c, e, url)
		}
		if ctx.Err() != nil {
			break
		}
		r.Engine, r.EngineVersion, r.Check, r.CheckVersion = e.name, e.pin.version("."), c.name, c.pin.version(".")
		log.Printf("%s on %s: %s in %s", c.name, e.name, r.Status, time.Since(began).Round(time.Second))
		all = append(all, r)
	}
	return all
}

// check is not interrupted: a test ends by itself once its engine has gone, and then stops what it started.
func (run runner) check(c check, e engine, url string) result {
	pkg, name := c.test()
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
	cmd := exec.Command("go", "test", "-json", "-count=1", "-vet=off", "-timeout=30m", "-run", only, pkg)
	cmd.Env = append(os.Environ(), "STREAMGAUGE_TEST_PROGRAM="+run.program, "STREAMGAUGE_TEST_CLIENTS="+c.name,
		"STREAMGAUGE_TEST_ENGINE_URL="+url, "STREAMGAUGE_TEST_ENGINE_MODEL="+e.model,
		"STREAMGAUGE_TEST_REAL_MODEL_URL="+url, "STREAMGAUGE_TEST_REAL_MODEL="+e.model)
	cmd.Stderr = os.Stderr
	events, _ := cmd.Output() // only an event makes a pass
	r, output := judge(name, string(events))
	if run.verbose || r.Status == failed {
		fmt.Fprint(os.Stderr, output)
	}
	return r
}

// A testEvent is a line of go test -json.
type testEvent struct{ Action, Test, Output, Key, Value string }

var logged = regexp.MustCompile(`^\s+\w+_test\.go:\d+: (.+)`)

// judge reads a test's result from its events. A test that did not run, or skipped and gave no reason, has failed.
func judge(test, events string) (r result, output string) {
	r.Status = failed
	var unsupportedBecause string
	var failedParts []string
	for line := range strings.Lines(events) {
		var e testEvent
		if json.Unmarshal([]byte(line), &e) != nil {
			continue
		}
		output += e.Output
		message := logged.FindStringSubmatch(e.Output)
		switch {
		case message != nil && r.Reason == "":
			r.Reason = message[1]
		case e.Action == "fail" && strings.HasPrefix(e.Test, test+"/"):
			failedParts = append(failedParts, path.Base(e.Test))
		case e.Test != test:
		case e.Action == "attr" && e.Key == "unsupported":
			unsupportedBecause = e.Value
		case e.Action == "attr" && e.Key == "agreement":
			if err := json.Unmarshal([]byte(e.Value), &r.Agreement); err != nil {
				return result{Status: failed, Reason: err.Error()}, output
			}
		case e.Action == "pass":
			r.Status, r.Reason = passed, ""
		case e.Action == "skip" && unsupportedBecause != "":
			r.Status, r.Reason = unsupported, unsupportedBecause
		}
	}
	if len(failedParts) > 0 {
		r.Reason = "These parts failed: " + strings.Join(failedParts, ", ")
	}
	if r.Status == failed && r.Reason == "" {
		r.Reason = "The test did not run"
	}
	return r, output
}

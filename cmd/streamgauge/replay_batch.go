package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

// A batch is the runs of one command. It prints each as it ends, goes on after
// one that fails, and ends with the worst problem.
type batch struct {
	app      *app
	options  replayOptions
	file     planfile.File
	progress *progress

	result   batchResult
	problems []error
}

// batchResult is the JSON of a command that makes several runs.
type batchResult struct {
	Runs        []*replay.Run        `json:"runs"`
	Comparisons []compare.Comparison `json:"comparisons,omitempty"`
	Ranking     *compare.Ranking     `json:"ranking,omitempty"`
	// several says that the command asked for several runs, however many it got.
	several bool
}

// interleavedRepeats gives a comparison room for a verdict.
const interleavedRepeats = 5

// variants returns a plan for each upstream that it is to measure.
func variants(e executor, plan replay.Plan) (all []replay.Plan, names []string) {
	here, ok := e.(inProcess)
	if ok {
		names = here.subjects(plan)
	}
	// A file may choose one by name. A run's plan only says where it ran before.
	if len(names) < 2 || (slices.Contains(names, plan.Upstream) && here.lastURL == "") {
		return []replay.Plan{plan}, nil
	}
	if plan.Suite != replay.SuiteGates && !plan.FindMax {
		plan.Repeat = cmp.Or(plan.Repeat, interleavedRepeats)
	}
	for _, plan.Upstream = range names {
		all = append(all, plan)
	}
	return all, names
}

func (b *batch) execute(ctx context.Context, e executor) error {
	plans := b.file.Plans
	// A mistake that only the engine shows must not wait for the suites before it.
	for i := 0; i < len(plans) && len(plans) > 1; i++ {
		all, _ := variants(e, plans[i])
		for _, plan := range all {
			_, err := e.Preview(ctx, plan)
			if err = replayError(b.file, i, err); exitCode(err) == exitBadInput {
				return err
			}
		}
	}
	for i := range plans {
		if ctx.Err() != nil {
			b.problems = append(b.problems, fmt.Errorf("%d of %d suites were not started", len(plans)-i, len(plans)))
			break
		}
		all, names := variants(e, plans[i])
		b.result.several = b.result.several || names != nil
		switch {
		case b.options.dryRun:
			for _, plan := range all {
				run, err := e.Preview(ctx, plan)
				b.add(i, err, run)
			}
		case names != nil:
			made, err := e.(inProcess).interleave(ctx, all[0], names)
			b.add(i, err, made...)
			b.compare(made)
		default:
			run, err := e.Execute(ctx, all[0])
			b.add(i, err, run)
		}
	}
	return b.finish()
}

// add takes what came of the plan at an index.
func (b *batch) add(index int, err error, made ...*replay.Run) {
	b.progress.clear()
	b.problems = append(b.problems, replayError(b.file, index, err))
	for _, run := range made {
		if run == nil {
			continue
		}
		if b.options.format == formatText {
			if len(b.result.Runs) > 0 {
				fmt.Fprintln(b.app.stdout)
			}
			b.app.page(b.app.stdout).Run(run)
		}
		verdict := verdictOf(run)
		if b.file.Screening != nil && verdict != nil {
			verdict = fmt.Errorf("%s: %w", run.Identity.Labels[configurationLabel], verdict)
			// To find that one configuration does not work is what a screening is for.
			if run.Status == replay.StatusFailed {
				verdict = exitError{exitCheckFailed, verdict}
			}
		}
		b.result.Runs, b.problems = append(b.result.Runs, run), append(b.problems, verdict)
	}
}

func (b *batch) compare(interleaved []*replay.Run) {
	if len(interleaved) < 2 {
		return
	}
	comparison, err := compare.Runs(interleaved)
	if err != nil {
		// A run that stopped early has already said why there is nothing to compare.
		if !slices.ContainsFunc(interleaved, func(run *replay.Run) bool { return run.Status != replay.StatusCompleted }) {
			b.problems = append(b.problems, err)
		}
		return
	}
	if b.result.Comparisons = append(b.result.Comparisons, comparison); b.options.format == formatText {
		fmt.Fprintln(b.app.stdout)
		b.app.page(b.app.stdout).Comparison(comparison)
	}
}

// checkJUnitFile finds a mistyped path before the runs, not after.
func (b *batch) checkJUnitFile() error {
	if path := b.options.junitFile; path != "" {
		if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
			return badInputf("--junit: there is no directory %s", filepath.Dir(path))
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			return badInputf("--junit: %s is a directory; name a file in it", path)
		}
	}
	return nil
}

func (b *batch) finish() error {
	if b.options.format == formatJSON && (b.file.Listed || b.result.several) {
		b.problems = append(b.problems, report.JSON(b.app.stdout, b.result))
	} else if b.options.format == formatJSON && len(b.result.Runs) == 1 {
		b.problems = append(b.problems, report.JSON(b.app.stdout, b.result.Runs[0]))
	}
	if b.options.junitFile != "" && !b.options.dryRun {
		var xml bytes.Buffer
		err := report.JUnit(&xml, b.result.Runs)
		b.problems = append(b.problems, cmp.Or(err, os.WriteFile(b.options.junitFile, xml.Bytes(), 0o666)))
	}
	problems := slices.DeleteFunc(b.problems, func(err error) bool { return err == nil })
	if len(problems) == 0 {
		return nil
	}
	worst := slices.MaxFunc(problems, func(a, b error) int { return exitCode(a) - exitCode(b) })
	return exitError{exitCode(worst), errors.Join(problems...)}
}

func verdictOf(run *replay.Run) error {
	var failed []string
	for _, c := range run.Checks {
		if c.Status == replay.CheckFailed && !slices.Contains(failed, c.Name) {
			failed = append(failed, c.Name)
		}
	}
	switch {
	case run.Status == replay.StatusFailed:
		return fmt.Errorf("run %s stopped early: %s", run.ID, *cmp.Or(run.Error, new("no reason was given")))
	case run.Status == replay.StatusInterrupted:
		return fmt.Errorf("run %s was interrupted, and keeps what it had finished", run.ID)
	case len(failed) > 0:
		return checkFailedf("run %s has failed checks: %s", run.ID, strings.Join(failed, ", "))
	}
	return nil
}

// replayError gives a mistake in a file's plan its line or flag, and its exit code.
func replayError(file planfile.File, index int, err error) error {
	if located := file.Locate(index, err); located != nil {
		return badInput(located)
	}
	if mistake, ok := errors.AsType[*replay.PlanError](err); ok {
		return badInputf("--%s: %s", strings.NewReplacer("_", "-", "labels", "label").Replace(mistake.Field), mistake.Problem)
	}
	if refusal, ok := errors.AsType[*runs.RefusalError](err); ok && refusal.Status == http.StatusBadRequest {
		return badInput(err)
	}
	return err
}

package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

// A Target is where plans run: a [Local] or a [Client].
type Target interface {
	Preview(context.Context, replay.Plan) (*replay.Run, error)
	Execute(context.Context, replay.Plan, Watcher) (*replay.Run, error)
}

// Event is something that happened in a batch. One of its fields is set.
type Event struct {
	// Progressed is a run that goes on. It must not be kept.
	Progressed *replay.Run
	Ended      *replay.Run
	Compared   *compare.Comparison
	Ranked     *compare.Ranking
	// Notice is a sentence about the batch itself.
	Notice string
}

// Result is what a batch made.
type Result struct {
	Runs        []*replay.Run        `json:"runs"`
	Comparisons []compare.Comparison `json:"comparisons,omitempty"`
	Ranking     *compare.Ranking     `json:"ranking,omitempty"`
	// Several says that several runs were asked for, however many were made.
	Several bool `json:"-"`
	// Problems are what went wrong or failed, in order.
	Problems []error `json:"-"`
}

// CheckError says that something was tested and did not pass.
type CheckError struct{ Err error }

func (e CheckError) Error() string { return e.Err.Error() }
func (e CheckError) Unwrap() error { return e.Err }

// CheckFailedf makes a [CheckError].
func CheckFailedf(format string, args ...any) error { return CheckError{fmt.Errorf(format, args...)} }

// A Batch is the runs of one plan file or command. It goes on after a run that fails.
type Batch struct {
	File planfile.File
	// DryRun lays the plans out and sends nothing.
	DryRun bool
	// Emit gets each event. Those of progress may come from several goroutines.
	Emit func(Event)

	result Result
}

// Execute runs each plan in turn. It returns an error only for a mistake that stopped it before the first.
func (b *Batch) Execute(ctx context.Context, target Target) (Result, error) {
	b.result = Result{Runs: []*replay.Run{}, Several: b.File.Listed}
	plans := b.File.Plans
	if err := b.checkPlans(ctx, target); err != nil {
		return b.result, err
	}
	for i, plan := range plans {
		if ctx.Err() != nil {
			b.addProblem(fmt.Errorf("%d of %d suites were not started", len(plans)-i, len(plans)))
			break
		}
		b.execute(ctx, target, i, variantsOn(target, plan))
	}
	return b.result, nil
}

func variantsOn(target Target, plan replay.Plan) []replay.Plan {
	if local, ok := target.(Local); ok {
		return local.variants(plan)
	}
	return []replay.Plan{plan}
}

// checkPlans finds a mistake that only the engine shows, which must not wait for the suites before it.
func (b *Batch) checkPlans(ctx context.Context, target Target) error {
	if len(b.File.Plans) < 2 {
		return nil
	}
	for i, plan := range b.File.Plans {
		for _, variant := range variantsOn(target, plan) {
			_, err := target.Preview(ctx, variant)
			if located := Locate(b.File, i, err); input.IsMistake(located) {
				return located
			}
		}
	}
	return nil
}

func (b *Batch) execute(ctx context.Context, target Target, index int, variants []replay.Plan) {
	b.result.Several = b.result.Several || len(variants) > 1
	switch {
	case b.DryRun:
		for _, plan := range variants {
			run, err := target.Preview(ctx, plan)
			b.add(index, err, run)
		}
	case len(variants) > 1:
		made, err := target.(Local).interleave(ctx, variants, b.watch)
		b.add(index, err, made...)
		b.compare(made)
	default:
		run, err := target.Execute(ctx, variants[0], b.watch)
		b.add(index, err, run)
	}
}

func (b *Batch) watch(run *replay.Run) { b.Emit(Event{Progressed: run}) }

func (b *Batch) notice(format string, args ...any) {
	b.Emit(Event{Notice: fmt.Sprintf(format, args...)})
}

func (b *Batch) addProblem(err error) {
	if err != nil {
		b.result.Problems = append(b.result.Problems, err)
	}
}

// add takes what came of the plan at an index.
func (b *Batch) add(index int, err error, made ...*replay.Run) {
	b.addProblem(Locate(b.File, index, err))
	for _, run := range made {
		if run == nil {
			continue
		}
		b.result.Runs = append(b.result.Runs, run)
		b.Emit(Event{Ended: run})
		problem := problemOf(run)
		if problem != nil && b.File.Screening != nil {
			problem = fmt.Errorf("%s: %w", run.Identity.Labels[configurationLabel], problem)
			// To find that one configuration does not work is what a screening is for.
			if run.Status == replay.StatusFailed {
				problem = CheckError{problem}
			}
		}
		b.addProblem(problem)
	}
}

func (b *Batch) compare(interleaved []*replay.Run) {
	if len(interleaved) < 2 {
		return
	}
	comparison, err := compare.Runs(interleaved)
	if err == nil {
		b.result.Comparisons = append(b.result.Comparisons, comparison)
		b.Emit(Event{Compared: &comparison})
		return
	}
	// A run that stopped early has already said why there is nothing to compare.
	if !slices.ContainsFunc(interleaved, func(run *replay.Run) bool { return run.Status != replay.StatusCompleted }) {
		b.addProblem(err)
	}
}

func problemOf(run *replay.Run) error {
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
		return CheckFailedf("run %s has failed checks: %s", run.ID, strings.Join(failed, ", "))
	}
	return nil
}

// Locate marks a mistake in one of a file's plans as such, with its line or flag. Other errors stay as they are.
func Locate(file planfile.File, index int, err error) error {
	if located := file.Locate(index, err); located != nil {
		return input.Mistake(located)
	}
	if mistake, ok := errors.AsType[*replay.PlanError](err); ok {
		flag := strings.NewReplacer("_", "-", "labels", "label").Replace(mistake.Field)
		return input.Mistakef("--%s: %s", flag, mistake.Problem)
	}
	if refusal, ok := errors.AsType[*RefusalError](err); ok && refusal.Status == http.StatusBadRequest {
		return input.Mistake(err)
	}
	return err
}

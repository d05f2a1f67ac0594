package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/engine/launch"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

const configurationLabel = "configuration"

// screening runs a file's suites on each of its configurations.
type screening struct {
	*Batch
	local Local
	done  *Resumption
	// force cuts the wait for an engine's stop short.
	force context.Context
	// quiet leaves unsaid what was done before.
	quiet bool
}

// Screen starts each configuration of the file in turn, runs on it the plans that it has not
// had yet, and ranks them all. A dry run needs no resumption.
func (b *Batch) Screen(ctx, force context.Context, local Local, done *Resumption) Result {
	b.result = Result{Runs: []*replay.Run{}, Several: b.File.Listed}
	s, all := screening{b, local, done, force, false}, b.File.Screening.Configurations
	if b.DryRun {
		for _, c := range all {
			for i := range b.File.Plans {
				run, err := s.preview(ctx, c, i)
				b.add(i, err, run)
			}
		}
		return b.result
	}
	s.takeRounds(ctx)
	if ctx.Err() != nil {
		b.addProblem(errors.New("the screening was interrupted; the same command resumes it"))
	} else {
		b.addProblem(done.Forget())
	}
	if b.File.Screening.Rounds > 1 && len(all) > 1 && ctx.Err() == nil {
		b.compare(b.result.Runs)
	}
	b.result.Ranking = new(compare.Rank(b.result.Runs))
	b.Emit(Event{Ranked: b.result.Ranking})
	return b.result
}

// Measure is [Batch.Screen] without an end: it neither ranks nor forgets what was done.
func (b *Batch) Measure(ctx, force context.Context, local Local, done *Resumption) Result {
	b.result = Result{Runs: []*replay.Run{}}
	screening{b, local, done, force, true}.takeRounds(ctx)
	return b.result
}

// takeRounds goes through the configurations backwards in every other round, so that none is always first.
func (s screening) takeRounds(ctx context.Context) {
	all, rounds := slices.Clone(s.File.Screening.Configurations), s.File.Screening.Rounds
	for round := 1; round <= max(rounds, 1); round++ {
		for i, c := range all {
			if ctx.Err() != nil {
				return
			}
			heading := fmt.Sprintf("Configuration %d of %d: %s", i+1, len(all), c.Name)
			if rounds > 1 {
				heading = fmt.Sprintf("Round %d of %d: %s", round, rounds, c.Name)
				c.Labels = maps.Collect(maps.All(c.Labels))
				c.Labels[compare.RoundLabel] = strconv.Itoa(round)
			}
			if !s.quiet {
				s.notice("%s", heading)
			}
			left := s.resume(ctx, c, round)
			if s.quiet && rounds > 1 && len(left) > 0 {
				s.notice("%s", heading)
			}
			s.measure(ctx, c, left)
		}
		slices.Reverse(all)
	}
}

func commandOf(c planfile.Configuration) launch.Command {
	return launch.Command{Args: c.Command, Env: c.Env, URL: c.URL, StartupTimeout: c.StartupTimeout}
}

// planFor labels the plan at an index with a configuration.
func (s screening) planFor(c planfile.Configuration, index int) replay.Plan {
	plan, labels := s.File.Plans[index], map[string]string{}
	maps.Copy(labels, plan.Labels)
	maps.Copy(labels, c.Labels)
	labels[configurationLabel] = c.Name
	plan.Labels, plan.Upstream = labels, ""
	return plan
}

// preview lays a plan out for an engine that is not running.
func (s screening) preview(ctx context.Context, c planfile.Configuration, index int) (*replay.Run, error) {
	executor := s.local.Executor
	executor.Command = commandOf(c).WithoutKeys()
	return executor.Preview(ctx, s.planFor(c, index))
}

// measure starts the engine only if some plan is left for it.
func (s screening) measure(ctx context.Context, c planfile.Configuration, left []int) {
	if len(left) == 0 {
		return
	}
	command := commandOf(c)
	command.Dir = s.File.Screening.Dir
	process, err := launch.Start(ctx, s.force, command)
	if err != nil {
		if ctx.Err() == nil {
			s.fail(ctx, c, left[0], fmt.Errorf("the engine did not start: %w", err))
		}
		return
	}
	for _, index := range left {
		if ctx.Err() == nil {
			s.execute(ctx, c, index, process)
		}
	}
	if ctx.Err() != nil {
		s.notice("Stopping the engine; another Ctrl-C kills it.")
	}
	s.addProblem(process.Stop(s.force))
}

// resume takes the runs that a configuration had before an interruption, and returns the plans that are left.
func (s screening) resume(ctx context.Context, c planfile.Configuration, round int) (left []int) {
	for i, plan := range s.File.Plans {
		if plan.Suite == replay.SuiteGates && round > 1 {
			continue // drift does not change an answer
		}
		run, err := s.local.Executor.Library.Get(ctx, s.done.runOf(c, i, plan))
		if err != nil {
			left = append(left, i)
			continue
		}
		if !s.quiet {
			s.notice("Keeping run %s from before the interruption; --restart would not.", run.ID)
		}
		s.add(i, nil, run)
	}
	return left
}

func (s screening) execute(ctx context.Context, c planfile.Configuration, index int, process *launch.Process) {
	local := s.local
	upstreams, err := engine.ParseUpstreams([]string{"screened=" + process.URL}, local.Keys)
	if err != nil {
		s.fail(ctx, c, index, err)
		return
	}
	local.Upstreams, local.Chosen, local.Executor.Command = upstreams, true, commandOf(c).WithoutKeys()
	local.Secrets = slices.Concat(local.Secrets, commandOf(c).Secrets())
	run, err := local.Execute(ctx, s.planFor(c, index), s.watch)
	if ctx.Err() == nil && (run == nil || run.Status == replay.StatusFailed) {
		died := process.Died(2 * time.Second)
		if run == nil {
			s.fail(ctx, c, index, cmp.Or(died, err))
			return
		}
		if died != nil {
			s.addProblem(CheckFailedf("%s: %w", c.Name, died))
		}
	}
	if err == nil && run.Status == replay.StatusCompleted {
		err = s.done.note(c, index, s.File.Plans[index], run.ID)
	}
	s.add(index, err, run)
}

// fail stores a failed run in place of one that could not begin, so that the
// ranking and `runs list` show what became of the configuration.
func (s screening) fail(ctx context.Context, c planfile.Configuration, index int, cause error) {
	run, err := s.preview(ctx, c, index)
	if err == nil {
		run.Status, run.EndedAt, run.Error = replay.StatusFailed, new(time.Now().UTC()), new(cause.Error())
		run.Cells, run.Rungs, run.Checks = run.Cells[:0], run.Rungs[:0], run.Checks[:0]
		err = s.local.Executor.Library.Save(ctx, run, nil)
	}
	if run == nil {
		err = cmp.Or(cause, err)
	}
	s.add(index, err, run)
}

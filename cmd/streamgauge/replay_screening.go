package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/internal/runs/screen"
	"github.com/streamgauge/streamgauge/replay"
)

// screening runs a file's suites on each of its configurations.
type screening struct {
	*batch
	here    inProcess
	library runs.Library
	done    *screen.Progress
}

const configurationLabel = "configuration"

// planFor labels a plan with its configuration.
func planFor(c planfile.Configuration, plan replay.Plan) replay.Plan {
	labels := map[string]string{}
	maps.Copy(labels, plan.Labels)
	maps.Copy(labels, c.Labels)
	labels[configurationLabel] = c.Name
	plan.Labels, plan.Upstream = labels, ""
	return plan
}

// preview lays a plan out for an engine that is not running.
func (b *batch) preview(ctx context.Context, c planfile.Configuration, plan replay.Plan) (*replay.Run, error) {
	return replay.Preview(ctx, replay.Config{Workload: b.app.workload, Version: version(), Command: screen.Recorded(c)}, planFor(c, plan))
}

func (b *batch) previewScreening(ctx context.Context) error {
	for _, c := range b.file.Screening.Configurations {
		for i, plan := range b.file.Plans {
			run, err := b.preview(ctx, c, plan)
			b.add(i, err, run)
		}
	}
	return b.finish()
}

func (b *batch) screen(ctx context.Context, here inProcess, library runs.Library) error {
	done, err := screen.ReadProgress(b.app.dataDir, b.options.planFile)
	if err == nil && b.options.restart {
		err = done.Forget()
	}
	if err != nil {
		return err
	}
	s, all := screening{b, here, library, done}, b.file.Screening.Configurations
	for i, c := range all {
		if ctx.Err() == nil {
			b.app.page(b.app.stderr).Say("Configuration %d of %d: %s", i+1, len(all), c.Name)
			s.measure(ctx, c)
		}
	}
	if ctx.Err() != nil {
		b.problems = append(b.problems, errors.New("the screening was interrupted; the same command resumes it"))
	} else {
		b.problems = append(b.problems, done.Forget())
	}
	b.result.Ranking = new(compare.Rank(b.result.Runs))
	if b.options.format == formatText {
		fmt.Fprintln(b.app.stdout)
		b.app.page(b.app.stdout).Ranking(*b.result.Ranking)
	}
	return b.finish()
}

// measure starts the engine only if some plan is left for it.
func (s screening) measure(ctx context.Context, c planfile.Configuration) {
	var left []int
	for i, plan := range s.file.Plans {
		if run, err := s.library.Get(ctx, s.done.RunOf(c, i, plan)); err == nil {
			s.app.page(s.app.stderr).Say("Keeping run %s from before the interruption; --restart would not.", run.ID)
			s.add(i, nil, run)
		} else {
			left = append(left, i)
		}
	}
	if len(left) == 0 {
		return
	}
	engine, err := screen.Start(ctx, s.app.hurry, c, s.file.Screening.Dir)
	if ctx.Err() == nil && err != nil {
		s.fail(ctx, c, left[0], fmt.Errorf("the engine did not start: %w", err))
	}
	if err != nil {
		return
	}
	defer s.stop(ctx, engine)
	here := s.here
	here.flags.upstreams, here.overrides, here.command = []string{"screened=" + engine.URL}, true, screen.Recorded(c)
	for _, i := range left {
		if ctx.Err() != nil {
			return
		}
		run, err := here.Execute(ctx, planFor(c, s.file.Plans[i]))
		var died error
		if ctx.Err() == nil && (run == nil || run.Status == replay.StatusFailed) {
			died = engine.Died(2 * time.Second)
		}
		if run == nil && ctx.Err() == nil {
			s.fail(ctx, c, i, cmp.Or(died, err))
			continue
		} else if died != nil {
			s.problems = append(s.problems, checkFailedf("%s: %w", c.Name, died))
		}
		if err == nil && run.Status == replay.StatusCompleted {
			err = s.done.Note(c, i, s.file.Plans[i], run.ID)
		}
		s.add(i, err, run)
	}
}

func (s screening) stop(ctx context.Context, engine *screen.Engine) {
	if ctx.Err() != nil {
		s.app.page(s.app.stderr).Say("Stopping the engine; another Ctrl-C kills it.")
	}
	s.problems = append(s.problems, engine.Stop(s.app.hurry))
}

// fail stores a failed run in place of one that could not begin, so that the
// ranking and `runs list` show what became of the configuration.
func (s screening) fail(ctx context.Context, c planfile.Configuration, index int, cause error) {
	run, err := s.preview(ctx, c, s.file.Plans[index])
	if err == nil {
		run.Status, run.EndedAt, run.Error = replay.StatusFailed, new(time.Now().UTC()), new(cause.Error())
		run.Cells, run.Rungs, run.Checks = run.Cells[:0], run.Rungs[:0], run.Checks[:0]
		err = s.library.Save(ctx, run, nil)
	}
	if run == nil {
		err = cmp.Or(cause, err)
	}
	s.add(index, err, run)
}

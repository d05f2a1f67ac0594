package tune

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine/launch"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

const startName = "start"

// leastLead is the gain that makes a trial the leader. A smaller one is mostly noise.
const leastLead = 1.05

// nameOf lists the knobs that differ from the start.
func (t *Tuner) nameOf(command []string) string {
	var changes []string
	for _, k := range t.knobs {
		if value := k.valueIn(hidden(command)); value != k.valueIn(t.result.Start) {
			changes = append(changes, k.name()+"="+value)
		}
	}
	return cmp.Or(strings.Join(changes, " "), startName)
}

func (t *Tuner) configurationOf(trial Trial) planfile.Configuration {
	c := planfile.Configuration{Name: trial.Name, Command: trial.command, URL: t.URL, StartupTimeout: t.StartupTimeout}
	if c.URL == "" && !t.takesPort() {
		c.Command = knob{flag: "--port", values: []string{launch.PortMark}}.set(c.Command, launch.PortMark)
	}
	return c
}

// measure runs plans through a screening, and stops a run that lasts past a limit, unless that is zero.
func (t *Tuner) measure(ctx context.Context, s planfile.Screening, limit time.Duration, plans ...replay.Plan) (
	result runs.Result, overran bool,
) {
	within, stop := context.WithCancel(ctx)
	defer stop()
	batch := runs.Batch{File: planfile.File{Plans: plans, Screening: &s}, Emit: func(e runs.Event) {
		if run := e.Progressed; run != nil && limit > 0 && run.Progress != nil && time.Since(run.StartedAt) > limit {
			stop()
		}
		// Its notices after a stop are about Ctrl-C.
		if e.Ended == nil && (within.Err() == nil || ctx.Err() != nil) {
			t.Emit(e)
		}
	}}
	result = batch.Measure(within, t.force, t.Local, t.Done)
	return result, within.Err() != nil && ctx.Err() == nil
}

// try gives a trial its run and its length. A resumed tuning gets both as they were, and so decides as it did.
func (t *Tuner) try(ctx context.Context, trial Trial, limit time.Duration) Trial {
	key := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, trial.Name, t.Traffic.Limit)))
	took, dropped := strings.CutSuffix(t.Done.Recall(key), ","+string(Dropped))
	if !dropped {
		began := time.Now()
		only := planfile.Screening{Configurations: []planfile.Configuration{t.configurationOf(trial)}}
		if t.start.run != nil { // a setting that hangs must not take the budget. It may compile anew.
			left := t.Budget.Seconds() - t.result.Seconds - t.proofSeconds(leastRounds)
			patience := time.Duration(max(min(3*t.start.Seconds+120, left/2), 2*t.start.Seconds) * float64(time.Second))
			only.Configurations[0].StartupTimeout = min(t.StartupTimeout, patience.Round(time.Second)+time.Second)
		}
		var result runs.Result
		result, dropped = t.measure(ctx, only, limit, t.Traffic)
		if len(result.Runs) > 0 {
			trial.run, trial.RunID = result.Runs[0], result.Runs[0].ID
		}
		trial.Problem = t.problemOf(trial.run, result.Problems)
		if took == "" && ctx.Err() == nil {
			took = strconv.FormatFloat(time.Since(began).Seconds(), 'f', 1, 64)
			// Without the note, the trial is only timed again.
			_ = t.Done.Note(key, took+map[bool]string{true: "," + string(Dropped)}[dropped])
		}
	}
	trial.Seconds, _ = strconv.ParseFloat(took, 64) // an interrupted trial has none
	t.result.Seconds += trial.Seconds
	switch {
	case dropped:
		trial.Outcome, trial.Problem = Dropped, fmt.Sprintf("it had not ended after %s", limit.Round(time.Second))
	case trial.Problem != "":
		trial.Outcome = Failed
	}
	return trial
}

// problemOf says why a run cannot lead, or is empty.
func (t *Tuner) problemOf(run *replay.Run, problems []error) string {
	switch {
	case run != nil && run.Error != nil:
		return *run.Error
	case run == nil || run.Status != replay.StatusCompleted:
		return cmp.Or(errors.Join(problems...), ErrInterrupted).Error()
	case !run.Cells[0].Eligible:
		return fmt.Sprintf("%d of %d requests failed", run.Cells[0].Attempted-run.Cells[0].Valid, run.Cells[0].Attempted)
	case t.start.run == nil:
		return ""
	}
	if before, now := t.start.run.Identity.Window, run.Identity.Window; before != nil && now != nil && *now < *before {
		return fmt.Sprintf("its window shrank from %d to %d tokens", *before, *now)
	}
	for _, size := range []string{"prompt_tokens", "output_tokens"} {
		const alike = 0.03
		before, now := t.start.run.Cells[0].Figures[size].Mean, run.Cells[0].Figures[size].Mean
		if before != nil && now != nil && *now < *before*(1-alike) {
			return fmt.Sprintf("it did less work: %s fell from %.0f to %.0f", size, *before, *now)
		}
	}
	return ""
}

func (t *Tuner) tryStart(ctx context.Context) error {
	t.notice("Trial 1: the command as it is")
	limit := t.Budget / (2*leastRounds + 2) // or the proof and one other trial would not fit
	start := t.try(ctx, Trial{Name: startName, Why: "the command as it is", command: t.Command}, limit)
	if start.Outcome == Dropped && t.shorten(start) {
		t.notice("That is too long for the budget, so trials take only the first %d requests.", t.Traffic.Limit)
		if _, err := t.Preview(ctx); err != nil {
			return err
		}
		start = t.try(ctx, Trial{Name: startName, Why: start.Why, command: t.Command}, limit)
	}
	switch start.Outcome {
	case Dropped:
		return input.Mistakef("the traffic had not ended after %s, which is too long for a budget of %s: "+
			"raise --budget, or take less with --limit or --turns", limit.Round(time.Second), t.Budget)
	case Failed:
		return fmt.Errorf("the command as it is gives nothing to compare with: %s", start.Problem)
	}
	goal := goalOf(t.Target, t.Traffic.SLO, start.run.Cells[0])
	if start.Value = goal.of(start.run.Cells[0]); start.Value == nil {
		return input.Mistakef("the traffic has no %s to tune: choose another --target", t.Target)
	}
	start.Outcome = Led
	t.start, t.leader, t.result.Goal, t.result.Trials = start, start, &goal, []Trial{start}
	if met := start.run.Cells[0].SLOMet; met != nil {
		t.result.SLOMet = &Shares{Start: *met}
	}
	return nil
}

// shorten takes a third of the requests that the start got through, if that leaves enough.
func (t *Tuner) shorten(start Trial) bool {
	limit := number(t.Done.Recall("limit"))
	if start.run != nil && len(start.run.Cells) > 0 {
		limit = start.run.Cells[0].Attempted / 3 / max(t.Traffic.Scale, 1)
	}
	if t.Traffic.Agents > 0 || limit < leastRequests/2 {
		return false
	}
	t.Traffic.Limit = limit
	_ = t.Done.Note("limit", strconv.Itoa(limit)) // without it, a resumed tuning asks for a larger budget
	return true
}

// leadNeeded is the gain that makes a trial the leader. One that prefills clearly less may even seem a little
// behind, since a single trial's times move with the machine and its counts do not.
func leadNeeded(leader, trial *replay.Cell) float64 {
	const clearlyMore, littleBehind = 0.1, 0.85
	hit := func(c *replay.Cell) float64 { return *cmp.Or(c.PrefixCacheHitWeighted, new(0.0)) }
	if hit(trial) >= hit(leader)+clearlyMore {
		return littleBehind
	}
	return leastLead
}

// tryChange makes the trial the leader if it is ahead.
func (t *Tuner) tryChange(ctx context.Context, trial Trial) {
	const farBehind, slack = 1.5, 5 * time.Second
	t.notice("Trial %d: %s, since %s", len(t.result.Trials)+1, trial.Name, trial.Why)
	leader := t.leader.run
	trial = t.try(ctx, trial, slack+time.Duration(farBehind*float64(leader.EndedAt.Sub(leader.StartedAt))))
	if ctx.Err() != nil {
		return
	}
	if trial.Outcome == "" {
		goal, cell := *t.result.Goal, trial.run.Cells[0]
		trial.Outcome, trial.Value = Behind, goal.of(cell)
		if trial.Value != nil && goal.gain(*t.leader.Value, *trial.Value) >= leadNeeded(leader.Cells[0], cell) &&
			keepsSLO(leader.Cells[0].SLOMet, cell.SLOMet) {
			trial.Outcome, t.leader = Led, trial
		}
	}
	t.result.Trials = append(t.result.Trials, trial)
}

// keepsSLO allows for a request or so.
func keepsSLO(before, after *float64) bool {
	const slack = 0.05
	return before == nil || after == nil || *after >= *before-slack
}

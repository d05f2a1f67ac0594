package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

const leastRounds, mostRounds = 3, 7

// proofSeconds takes the gates of both sides to last as long as one trial.
func (t *Tuner) proofSeconds(rounds int) float64 {
	return float64(rounds)*(t.start.Seconds+t.leader.Seconds) + t.start.Seconds
}

// confirm measures the start and the leader again, since the best of many trials looks better than it is.
// It looks at the result twice at most, since to go on until a gain shows would find one in noise.
func (t *Tuner) confirm(ctx context.Context) error {
	const earlyRisk = 0.02
	if ctx.Err() != nil {
		return ctx.Err()
	} else if t.leader.Name == startName {
		t.result.Reason = t.whyNoLeader()
		return nil
	}
	rounds := leastRounds
	for rounds < mostRounds && t.result.Seconds+t.proofSeconds(rounds+1) <= t.Budget.Seconds() {
		rounds++
	}
	t.proven, _ = strconv.ParseFloat(t.Done.Recall("proof"), 64) // zero unless it was interrupted
	t.result.Seconds += t.proven
	unproven := t.result
	err := t.takeRounds(ctx, leastRounds)
	gain := t.result.Gain
	if err != nil || gain == nil || rounds == leastRounds || len(t.brokenGates()) > 0 ||
		t.result.Goal.gain(*gain.Baseline, *gain.Candidate) < leastLead || *gain.PValue < earlyRisk {
		return err
	}
	unproven.Seconds = t.result.Seconds
	t.result = unproven
	return t.takeRounds(ctx, rounds)
}

// takeRounds keeps those that were taken already.
func (t *Tuner) takeRounds(ctx context.Context, rounds int) error {
	began := time.Now()
	s := planfile.Screening{
		Configurations: []planfile.Configuration{t.configurationOf(t.start), t.configurationOf(t.leader)},
		Rounds:         rounds,
	}
	gates := t.gatesPlan()
	if gates.Thinking == "" && t.start.run.Plan.Thinking == "off" {
		// The recording has no reasoning, and room for it would only let a model that rambles take the budget.
		gates.Thinking, gates.ReasoningHeadroom = "off", cmp.Or(gates.ReasoningHeadroom, new(0))
	}
	result, _ := t.measure(ctx, s, 0, t.Traffic, gates)
	t.result.Seconds += time.Since(began).Seconds()
	t.proven += time.Since(began).Seconds()
	_ = t.Done.Note("proof", fmt.Sprint(t.proven)) // without it, a resumed tuning only counts less time
	if ctx.Err() != nil {
		return ctx.Err()
	}
	before, after := t.cellsOf(result.Runs, t.start), t.cellsOf(result.Runs, t.leader)
	if len(before) < s.Rounds {
		return fmt.Errorf("the command as it is did not complete its rounds: %w", errors.Join(result.Problems...))
	} else if len(after) < s.Rounds {
		t.result.Reason = fmt.Sprintf("%s led, but then failed in %d of %d fresh rounds.",
			t.leader.Name, s.Rounds-len(after), s.Rounds)
		return nil
	}
	ungated := func(side Trial) bool {
		return !slices.ContainsFunc(result.Runs, func(run *replay.Run) bool {
			return isOf(run, side) && run.Suite == replay.SuiteGates && run.Status == replay.StatusCompleted
		})
	}
	if ungated(t.start) || ungated(t.leader) {
		t.result.Reason = t.leader.Name + " led, but the gates could not be run on both it and the start."
		return errors.Join(result.Problems...)
	}
	comparison, err := compare.Runs(result.Runs)
	if err != nil {
		return err
	}
	t.judge(before, after, comparison)
	if !slices.ContainsFunc(result.Runs, passesAGate) {
		t.result.Reason += " Neither passes any of the gates, so those say nothing of its answers."
	}
	return nil
}

func (t *Tuner) whyNoLeader() string {
	switch others := len(t.result.Trials) - 1; {
	case others > 0:
		return fmt.Sprintf("Of %d trials, the command as it is was the best, or within 5%% of it.", others+1)
	case len(t.result.Untried) > 0:
		return "The budget had no room for another trial and its proof."
	}
	return "On this traffic, no value in the ranges would make a difference. --scale tries more load."
}

func passesAGate(run *replay.Run) bool {
	return slices.ContainsFunc(run.Checks, func(c *replay.Check) bool {
		return c.Group != "" && c.Status == replay.CheckPassed
	})
}

func isOf(run *replay.Run, side Trial) bool { return run.Identity.Labels["configuration"] == side.Name }

// cellsOf gives a side's sound measurements, round by round.
func (t *Tuner) cellsOf(all []*replay.Run, side Trial) (cells []*replay.Cell) {
	for _, run := range all {
		if isOf(run, side) && run.Suite == replay.SuiteTraffic &&
			t.problemOf(run, nil) == "" && *cmp.Or(t.result.Goal.of(run.Cells[0]), new(0.0)) > 0 {
			cells = append(cells, run.Cells[0])
		}
	}
	return cells
}

func (t *Tuner) judge(before, after []*replay.Cell, comparison compare.Comparison) {
	r, goal := &t.result, *t.result.Goal
	values := func(cells []*replay.Cell) (all []float64) {
		for _, c := range cells {
			all = append(all, *goal.of(c))
		}
		return all
	}
	r.Gain, r.Comparison = new(compare.OfRounds(goal.Figure, goal.IsRate(), values(before), values(after))), &comparison
	if r.SLOMet != nil {
		r.SLOMet = &Shares{Start: *sloMet(before), Winner: sloMet(after)}
	}
	name, broken := t.leader.Name, t.brokenGates()
	switch {
	case len(broken) > 0:
		r.Reason = fmt.Sprintf("%s led, but does not pass %s, as the start does.", name, strings.Join(broken, ", "))
	case r.Gain.Verdict != compare.Better:
		r.Reason = fmt.Sprintf("%s led in its trial, but %d fresh rounds do not bear that out.", name, len(after))
	case !keepsSLO(sloMet(before), sloMet(after)):
		r.Reason = fmt.Sprintf("%s led, but fewer of its requests met the SLO.", name)
	default:
		r.Improved, r.Command = true, hidden(t.leader.command)
		r.Reason = fmt.Sprintf("%s beat the start in %d fresh rounds, taken in turns.", name, len(after))
	}
}

// brokenGates are those that the start passed, and the leader did not.
func (t *Tuner) brokenGates() (names []string) {
	for _, g := range t.result.Comparison.Candidates[0].Gates {
		if g.Baseline != nil && *g.Baseline == replay.CheckPassed {
			names = append(names, g.Name)
		}
	}
	return names
}

// sloMet is nil without an SLO.
func sloMet(cells []*replay.Cell) *float64 {
	if slices.ContainsFunc(cells, func(c *replay.Cell) bool { return c.SLOMet == nil }) {
		return nil
	}
	total := 0.0
	for _, c := range cells {
		total += *c.SLOMet
	}
	return new(total / float64(len(cells)))
}

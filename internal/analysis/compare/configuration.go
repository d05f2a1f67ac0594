package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay"
)

// A configuration is what was measured of one way to run an engine.
type configuration struct {
	name   string
	runs   []*replay.Run
	steps  []step
	checks []*replay.Check
}

// HoldsSeveral reports whether a run's cells name their own configurations.
func HoldsSeveral(run *replay.Run) bool {
	return slices.ContainsFunc(run.Cells, func(c *replay.Cell) bool { return c.Configuration != "" })
}

// add keeps every round of a step, or else its last measurement, and the worst result of a check.
func (c *configuration) add(run *replay.Run, steps []step, checks []*replay.Check) {
	if !slices.Contains(c.runs, run) {
		c.runs = append(c.runs, run)
	}
	for _, s := range steps {
		if at := slices.IndexFunc(c.steps, s.matches); at < 0 {
			c.steps = append(c.steps, s)
		} else if s.counts.Attempted > 0 && c.steps[at].takes(s) {
			c.steps[at] = c.steps[at].with(s)
		} else if s.counts.Attempted > 0 {
			c.steps[at] = s
		}
	}
	for _, check := range checks {
		if at := named(c.checks, check.String()); at < 0 {
			c.checks = append(c.checks, check)
		} else if check.Status == replay.CheckFailed || c.checks[at].Status == replay.CheckNotRun {
			c.checks[at] = check
		}
	}
}

func (c *configuration) side() Side {
	side := Side{Name: c.name}
	for _, run := range c.runs {
		side.RunIDs = append(side.RunIDs, run.ID)
		if !run.StartedAt.IsZero() && (side.StartedAt == nil || run.StartedAt.Before(*side.StartedAt)) {
			side.StartedAt = &run.StartedAt
		}
		if run.EndedAt != nil && (side.EndedAt == nil || run.EndedAt.After(*side.EndedAt)) {
			side.EndedAt = run.EndedAt
		}
	}
	return side
}

// configurationsOf groups runs by name, in their order. Namesakes that measure
// the same thing are rivals. For a ranking, a label joins even those, and steps
// are told apart by their workloads.
func configurationsOf(runs []*replay.Run, ranking bool) (all []*configuration) {
	workloads := workloadsOf(runs)
	find := func(name string) *configuration {
		if at := slices.IndexFunc(all, func(c *configuration) bool { return c.name == name }); at >= 0 {
			return all[at]
		}
		all = append(all, &configuration{name: name})
		return all[len(all)-1]
	}
	single := slices.DeleteFunc(slices.Clone(runs), HoldsSeveral)
	names, namesakes := namesOf(single), map[string][]*replay.Run{}
	for _, run := range single {
		namesakes[names[run]] = append(namesakes[names[run]], run)
	}
	for _, run := range runs {
		if HoldsSeveral(run) {
			for _, s := range stepsOf(run) {
				find(cmp.Or(s.configuration, run.ID)).add(run, []step{s}, nil)
			}
			continue
		}
		name, group, steps := names[run], namesakes[names[run]], stepsOf(run)
		for i := 0; ranking && i < len(steps); i++ {
			steps[i].workload = workloads[run]
		}
		if (ranking && run.Identity.Labels[configurationLabel] != "") || !overlap(group) {
			find(cmp.Or(name, group[0].ID)).add(run, steps, run.Checks)
			continue
		}
		name = run.ID
		if names[run] != "" {
			name = fmt.Sprintf("%s (%s)", names[run], run.ID)
		}
		// Files may share an id.
		for slices.ContainsFunc(all, func(c *configuration) bool { return c.name == name }) {
			name += "'"
		}
		find(name).add(run, steps, run.Checks)
	}
	return all
}

// overlap reports whether two of the runs measure the same step or gate.
func overlap(runs []*replay.Run) bool {
	owners := map[any]int{}
	for i, run := range runs {
		var subjects []any
		for _, s := range stepsOf(run) {
			subjects = append(subjects, s.place)
		}
		timed := len(subjects) > 0
		for _, check := range run.Checks {
			if !timed || check.Group != "" {
				subjects = append(subjects, check.String())
			}
		}
		for _, subject := range subjects {
			subject = [2]any{subject, roundOf(run)}
			if owner, taken := owners[subject]; taken && owner != i {
				return true
			}
			owners[subject] = i
		}
	}
	return false
}

// namesOf gives each run its label, or else the fewest traits that tell it from
// the others. The name is empty where none does.
func namesOf(runs []*replay.Run) map[*replay.Run]string {
	traits := make([]map[trait]string, len(runs))
	for i, run := range runs {
		traits[i] = traitsOf(run)
		maps.DeleteFunc(traits[i], func(t trait, _ string) bool {
			return t.name == "streamgauge_version" || t == trait{kindLabel, configurationLabel} ||
				(t.kind == kindPlan && t.name != "thinking" && t.name != "extra_body")
		})
	}
	telling := varying(traits...)
	// The user's own words come first.
	slices.SortStableFunc(telling, func(a, b trait) int {
		return cmp.Or(trueFirst(a.kind == kindLabel, b.kind == kindLabel), trueFirst(a == upstreamName, b == upstreamName))
	})
	names := make([]string, len(runs))
	for _, t := range telling {
		longer := slices.Clone(names)
		for i := range longer {
			longer[i] = strings.TrimSpace(longer[i] + " " + t.describe(traits[i][t]))
		}
		if distinct(longer) > distinct(names) {
			names = longer
		}
	}
	byRun := map[*replay.Run]string{}
	for i, run := range runs {
		byRun[run] = cmp.Or(run.Identity.Labels[configurationLabel], names[i])
	}
	return byRun
}

// describe leaves out the trait's name where the value speaks for itself.
func (t trait) describe(value string) string {
	if value == "" || (t.kind == kindIdentity && !slices.Contains([]string{"window", "slots", "version"}, t.name)) {
		return value
	}
	return t.name + "=" + value
}

func distinct(names []string) int { return len(slices.Compact(slices.Sorted(slices.Values(names)))) }

// trueFirst compares two booleans for a sort.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

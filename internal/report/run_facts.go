package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/replay"
)

// runFacts say what was measured and on what, or for a dry run what would be.
func runFacts(run *replay.Run) []Line {
	f := facts{}
	if run.Status == replay.StatusPlanned {
		f.addSubject(run)
		f.addSteps(run)
		f.addTotals(run.Plan.Totals)
		return f
	}
	if from := run.Imported; from != nil {
		f.add("imported", fmt.Sprintf("from a %s file (SHA-256 %.12s)", from.Shape, from.SHA256))
	}
	f.addSubject(run)
	f.addGPUs(run)
	return f
}

func (f *facts) addSubject(run *replay.Run) {
	id, plan := run.Identity, run.Plan
	if id.URL != "" {
		f.add("engine", detailed(*cmp.Or(id.Engine, new("unrecognised")), "%s", textOf(id.Version))+" at "+id.URL)
		f.add("model", detailed(plan.Model, "window %s", countOf(id.Window), "slots %s", countOf(id.Slots)))
	} else if run.Imported != nil {
		f.add("model", textOf(id.Model))
		f.add("window", countOf(id.Window))
	}
	f.add("command", strings.Join(id.Command, " "))
	f.add("labels", labels(id.Labels))
	f.add("output", detailed(outputLength(run), "thinking %s", cmp.Or(plan.Thinking, unknown)))
	f.add("extra body", gjson.GetBytes(plan.ExtraBody, "@ugly").Raw)
	f.add("arrivals", plan.Arrival)
	f.add("SLO", limits(plan.SLO))
}

func outputLength(run *replay.Run) string {
	switch tokens := run.Plan.OutputTokens; {
	case run.Suite == replay.SuiteTraffic && run.Plan.Agents == 0:
		return "as long as in the original"
	case tokens != nil && *tokens > 0:
		return plural(*tokens, "token")
	case tokens == nil && run.Imported != nil:
		return unknown
	}
	return "ends by itself"
}

// limits writes an SLO as --slo takes it.
func limits(slo replay.SLO) string {
	var all []string
	add := func(name string, limit replay.Duration) {
		if limit > 0 {
			all = append(all, name+"="+time.Duration(limit).String())
		}
	}
	add("first_output", slo.FirstOutput)
	add("first_visible", slo.FirstVisible)
	add("itl", slo.ITL)
	add("e2e", slo.E2E)
	return strings.Join(all, ",")
}

func (f *facts) addGPUs(run *replay.Run) {
	if run.GPUsUnavailable != nil {
		f.add("GPU readings", "none: "+*run.GPUsUnavailable)
	}
	for _, g := range run.GPUs {
		f.add(fmt.Sprintf("GPU %d", g.Index), detailed(cmp.Or(g.Name, "unnamed"),
			"peak %s MiB used", asWhole.of(g.PeakMemoryUsedMiB),
			"least %s MiB free", asWhole.of(g.MinMemoryFreeMiB),
			"peak %s C", asWhole.of(g.PeakTemperatureC),
			"peak %s W", asWhole.of(g.PeakPowerW),
			"held down by %s", cmp.Or(strings.Join(g.Throttled, " and "), unknown)))
	}
}

func (f *facts) addSteps(run *replay.Run) {
	f.add("steps", strings.Join(plannedSteps(run), ", "))
	if run.Plan.Repeat > 1 {
		f.add("repeats", count(run.Plan.Repeat))
	}
	if run.Plan.Duration > 0 {
		f.add("duration", time.Duration(run.Plan.Duration).String()+" for each step and repeat")
	}
	if run.MaxPromptTokens != nil {
		f.add("room for a prompt", plural(*run.MaxPromptTokens, "token"))
	} else if run.Identity.URL == "" {
		f.add("window", "unknown without --upstream or --window, so a real run's sizes may differ")
	}
}

func plannedSteps(run *replay.Run) (steps []string) {
	if run.Plan.FindMax {
		return searches(run.Plan)
	}
	if run.Suite == replay.SuiteGates {
		return gateNames(run)
	}
	for _, rung := range run.Rungs {
		steps = append(steps, rung.String())
	}
	for _, c := range run.Cells {
		steps = append(steps, nameOf(run, c))
	}
	return steps
}

func searches(plan replay.Plan) (steps []string) {
	for _, target := range plan.Contexts {
		for _, cache := range plan.Cache {
			first := replay.Cell{Concurrency: plan.Concurrency[0]}
			if len(plan.Rate) > 0 {
				first.Rate = &plan.Rate[0]
			}
			size := units.FormatSize(target)
			steps = append(steps, fmt.Sprintf("a search of %s %s from %s", size, cache, loadText(plan, &first)))
		}
	}
	return steps
}

func (f *facts) addTotals(t *replay.Totals) {
	if t == nil {
		f.add("requests", "as many as the engine's speed allows, so there are no totals")
		return
	}
	f.add("requests", fmt.Sprintf("%s, and %s to warm up", count(t.Requests), count(t.SetupRequests)))
	f.add(promptTokens.Label, count(t.PromptTokens))
	f.add(outputTokens.Label, "at most "+count(t.OutputTokens))
	if t.BestCacheHit != nil {
		least := time.Duration(t.LeastSeconds * float64(time.Second)).Round(time.Second)
		f.add("best cache hit", percent(*t.BestCacheHit))
		f.add("least time", least.String()+", for the pauses alone")
	}
}

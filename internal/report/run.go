package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/replay"
)

// Run writes a run: what was measured, its tables, checks, findings and warnings.
func (p Page) Run(run *replay.Run) {
	if run.Status == replay.StatusPlanned {
		p.preview(run)
		return
	}
	p.heading("Run %s: %s, %s", run.ID, run.Suite, detailed(string(run.Status), "%s", lengthOf(run.StartedAt, run.EndedAt)))
	p.known("error", textOf(run.Error))
	if run.Progress != nil {
		p.field("progress", progress(run))
	}
	if !run.StartedAt.IsZero() {
		p.field("started", run.StartedAt.In(p.Now.Location()).Format("2006-01-02 15:04:05 MST"))
	}
	p.facts(run)
	if run.Suite != replay.SuiteGates || len(run.Cells) > 0 {
		p.results(run)
	}
	p.checks(run.Checks)
	if findings := runFindings(run); len(findings) > 0 {
		p.section("Findings")
		for _, finding := range findings {
			p.bullet(plain, "%s", finding)
		}
	}
	p.runWarnings(run)
}

func runFindings(run *replay.Run) []string {
	return slices.Concat(contextFindings(run), loadFindings(run), gateFindings(run))
}

// facts writes what was measured, and on what.
func (p Page) facts(run *replay.Run) {
	if from := run.Imported; from != nil {
		p.field("imported", fmt.Sprintf("from a %s file (SHA-256 %.12s)", from.Shape, from.SHA256))
	}
	p.subject(run)
	p.gpus(run)
}

// results names the steps that have no attempts apart from the tables.
func (p Page) results(run *replay.Run) {
	var left []string
	measured := *run
	measured.Rungs, measured.Cells = nil, nil
	for _, r := range run.Rungs {
		if r.Attempted == 0 {
			left = append(left, r.String())
		} else {
			measured.Rungs = append(measured.Rungs, r)
		}
	}
	for _, c := range run.Cells {
		if c.Attempted == 0 {
			left = append(left, nameOf(run, c))
		} else {
			measured.Cells = append(measured.Cells, c)
		}
	}
	if len(measured.Rungs) > 0 {
		p.rungs(&measured)
	}
	if len(measured.Cells) > 0 && run.Suite == replay.SuiteTraffic {
		p.traffic(&measured)
	} else if len(measured.Cells) > 0 {
		p.cells(&measured)
	}
	if len(measured.Rungs)+len(measured.Cells) == 0 {
		p.blank()
		p.Say("Nothing was measured.")
	} else if len(left) > 0 {
		p.blank()
		p.Say("Not measured: %s.", strings.Join(left, ", "))
	}
}

func (p Page) runWarnings(run *replay.Run) {
	if len(run.Warnings) > 0 {
		p.section("Warnings")
	}
	for _, w := range run.Warnings {
		p.bullet(doubt, "%s", w.Message)
	}
}

// sparse drops the columns that another tool's file has nothing for.
func sparse(run *replay.Run, t table) table {
	if run.Imported == nil || run.Imported.Shape == string(runfile.ShapeOwn) {
		return t
	}
	return t.known()
}

func lengthOf(start time.Time, end *time.Time) string {
	if end == nil {
		return unknown
	}
	return end.Sub(start).Round(time.Second).String()
}

func (p Page) subject(run *replay.Run) {
	id, plan := run.Identity, run.Plan
	if id.URL != "" {
		p.field("engine", detailed(*cmp.Or(id.Engine, new("unrecognised")), "%s", textOf(id.Version))+" at "+id.URL)
		p.field("model", detailed(plan.Model, "window %s", countOf(id.Window)))
	} else if run.Imported != nil {
		p.known("model", textOf(id.Model))
		p.known("window", countOf(id.Window))
	}
	p.known("command", cmp.Or(strings.Join(id.Command, " "), unknown))
	p.known("labels", cmp.Or(labels(id.Labels), unknown))
	output := "ends by itself"
	if run.Suite == replay.SuiteTraffic && plan.Agents == 0 {
		output = "as long as in the original"
	} else if plan.OutputTokens != nil && *plan.OutputTokens > 0 {
		output = plural(*plan.OutputTokens, "token")
	} else if plan.OutputTokens == nil && run.Imported != nil {
		output = unknown
	}
	p.known("output", detailed(output, "thinking %s", cmp.Or(plan.Thinking, unknown)))
	p.known("extra body", cmp.Or(gjson.GetBytes(plan.ExtraBody, "@ugly").Raw, unknown))
	p.known("arrivals", cmp.Or(plan.Arrival, unknown))
	p.known("SLO", cmp.Or(limits(plan.SLO), unknown))
}

// limits writes an SLO as --slo takes it.
func limits(slo replay.SLO) string {
	var all []string
	for _, l := range []struct {
		name  string
		limit replay.Duration
	}{{"first_output", slo.FirstOutput}, {"first_visible", slo.FirstVisible}, {"itl", slo.ITL}, {"e2e", slo.E2E}} {
		if l.limit > 0 {
			all = append(all, l.name+"="+time.Duration(l.limit).String())
		}
	}
	return strings.Join(all, ",")
}

func labels(all map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		pairs = append(pairs, key+"="+all[key])
	}
	return strings.Join(pairs, ", ")
}

func (p Page) gpus(run *replay.Run) {
	if run.GPUsUnavailable != nil {
		p.field("GPU readings", "none: "+*run.GPUsUnavailable)
	}
	for _, g := range run.GPUs {
		p.field(fmt.Sprintf("GPU %d", g.Index), detailed(cmp.Or(g.Name, "unnamed"), "peak %s MiB used", unit(whole).of(g.PeakMemoryUsedMiB),
			"least %s MiB free", unit(whole).of(g.MinMemoryFreeMiB), "peak %s C", unit(whole).of(g.PeakTemperatureC),
			"peak %s W", unit(whole).of(g.PeakPowerW), "held down by %s", cmp.Or(strings.Join(g.Throttled, " and "), unknown)))
	}
}

func (p Page) preview(run *replay.Run) {
	p.heading("Dry run of the %s suite: nothing was sent", run.Suite)
	p.planned(run)
	p.runWarnings(run)
}

func (p Page) planned(run *replay.Run) {
	p.subject(run)
	var steps []string
	for _, rung := range run.Rungs {
		steps = append(steps, rung.String())
	}
	for _, c := range run.Cells {
		steps = append(steps, nameOf(run, c))
	}
	if run.Suite == replay.SuiteGates {
		steps = gateNames(run)
	}
	if run.Plan.FindMax {
		steps = searches(run.Plan)
	}
	p.known("steps", cmp.Or(strings.Join(steps, ", "), unknown))
	if run.Plan.Repeat > 1 {
		p.field("repeats", count(run.Plan.Repeat))
	}
	if run.Plan.Duration > 0 {
		p.field("duration", time.Duration(run.Plan.Duration).String()+" for each step and repeat")
	}
	if run.MaxPromptTokens != nil {
		p.field("room for a prompt", plural(*run.MaxPromptTokens, "token"))
	} else if run.Identity.URL == "" {
		p.field("window", "unknown without --upstream or --window, so a real run's sizes may differ")
	}
	if t := run.Plan.Totals; t != nil {
		p.field("requests", fmt.Sprintf("%s, and %s to warm up", count(t.Requests), count(t.SetupRequests)))
		p.field("prompt tokens", count(t.PromptTokens))
		p.field("output tokens", "at most "+count(t.OutputTokens))
		p.trafficTotals(t)
	} else {
		p.field("requests", "as many as the engine's speed allows, so there are no totals")
	}
}

func searches(plan replay.Plan) (steps []string) {
	for _, target := range plan.Contexts {
		for _, cache := range plan.Cache {
			first := replay.Cell{Concurrency: plan.Concurrency[0]}
			if len(plan.Rate) > 0 {
				first.Rate = &plan.Rate[0]
			}
			steps = append(steps, fmt.Sprintf("a search of %s %s from %s", units.FormatSize(target), cache, loadText(plan, &first)))
		}
	}
	return steps
}

// Progress says in a line where a running run is.
func Progress(run *replay.Run) string { return Printable(run.ID + ": " + progress(run)) }

func progress(run *replay.Run) string {
	done := plural(run.Progress.Requests, "request")
	if t := run.Plan.Totals; t != nil {
		done = count(run.Progress.Requests) + " of " + plural(t.Requests, "request")
	}
	if left := run.Progress.SecondsLeft; left != nil {
		done += fmt.Sprintf(", about %s left", time.Duration(max(*left, 1))*time.Second)
	}
	return run.Progress.Step + "; " + done
}

// Runs writes a table of runs.
func (p Page) Runs(all []runs.Headline) {
	t := table{columns: []column{
		{"STARTED", word}, {"RUN", word}, {"SUITE", word}, {"STATUS", word}, {"FAILED\nCHECKS", number},
		{"UPSTREAM", name}, {"MODEL", name}, {"LABELS", name},
	}}
	inFleet := slices.ContainsFunc(all, func(h runs.Headline) bool { return h.Replica != nil })
	if inFleet {
		t.columns = append(t.columns, column{"REPLICA", name})
	}
	for _, h := range all {
		started := unknown
		if !h.StartedAt.IsZero() {
			started = p.clock(h.StartedAt)
		}
		row := []string{started, h.ID, string(h.Suite), string(h.Status), count(h.FailedChecks),
			cmp.Or(h.Identity.Upstream, unknown), textOf(h.Identity.Model), labels(h.Identity.Labels), textOf(h.Replica)}
		t.add(cells(row[:len(t.columns)]...)...)
	}
	p.table(t)
}

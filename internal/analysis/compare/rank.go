package compare

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// Ranking orders configurations, within each workload.
type Ranking struct {
	Configurations []Configuration `json:"configurations"`
	// Workloads begin with the capacity workload that has the most measurements.
	Workloads []Workload      `json:"workloads"`
	LeftOut   []LeftOut       `json:"left_out"`
	Warnings  []meter.Warning `json:"warnings"`
}

// Configuration is one of those that were ranked.
type Configuration struct {
	Name        string   `json:"name"`
	RunIDs      []string `json:"run_ids"`
	FailedGates []string `json:"failed_gates"`
}

// LeftOut is a measurement that is not ranked.
type LeftOut struct {
	Configuration string `json:"configuration"`
	Workload      string `json:"workload"`
	// Cell is nil for a configuration that has no cell or rung at all.
	Cell *string `json:"cell"`
	// Code is not_measured, ineligible, cache_mismatch, cache_unverified or size_differs.
	Code   string `json:"code"`
	Reason string `json:"reason"`
}

// An entrant is one configuration's measurement of a step.
type entrant struct {
	step
	of *Configuration
}

// Rank orders the runs' configurations by throughput, and in the context suite
// by first output. Of two runs that measured a configuration's cell, the later
// in the list counts.
func Rank(runs []*replay.Run) Ranking {
	all := configurationsOf(runs, true)
	r := Ranking{
		Configurations: make([]Configuration, len(all)),
		Workloads:      []Workload{},
		LeftOut:        []LeftOut{},
		Warnings:       []meter.Warning{},
	}
	byPlace := map[place][]entrant{}
	for i, c := range all {
		r.Configurations[i] = Configuration{c.name, c.side().RunIDs, []string{}}
		for _, check := range c.checks {
			if check.Status == replay.CheckFailed {
				r.Configurations[i].FailedGates = append(r.Configurations[i].FailedGates, check.String())
			}
		}
		if len(c.steps) == 0 {
			reason := cmp.Or(c.runs[len(c.runs)-1].Error, new("it has no cell or rung"))
			r.LeftOut = append(r.LeftOut, LeftOut{Configuration: c.name, Code: notMeasured, Reason: *reason})
		}
		for _, s := range c.steps {
			byPlace[s.place] = append(byPlace[s.place], entrant{s, &r.Configurations[i]})
		}
	}
	r.rank(byPlace)
	r.warnOfLengths()
	r.warnOfRuns(all, runs)
	return r
}

func rankedBy(suite replay.Suite) figure {
	if suite == replay.SuiteContext || suite == replay.SuiteTraffic {
		return firstOutput
	}
	return throughput
}

// admit returns the entrants that can be ranked, and notes the others.
func (r *Ranking) admit(all []entrant) []entrant {
	keep := func(flawOf func(entrant) *meter.Warning) {
		all = slices.DeleteFunc(slices.Clone(all), func(e entrant) bool {
			flaw := flawOf(e)
			if flaw != nil {
				r.LeftOut = append(r.LeftOut, LeftOut{e.of.Name, e.workload, new(e.name), flaw.Code, flaw.Message})
			}
			return flaw != nil
		})
	}
	keep(func(e entrant) *meter.Warning {
		flaw := e.flaw()
		if e.coldByNonce() && !e.fromAnotherTool() {
			flaw = nil
		}
		if by := rankedBy(e.suite); flaw == nil && e.sample(by).value() == nil {
			return warning(notMeasured, "it has no %s", by.label)
		}
		return flaw
	})
	var nearest *float64
	for _, e := range all {
		size, target := e.promptTokens(), float64(e.target)
		if size != nil && (nearest == nil || math.Abs(*size-target) < math.Abs(*nearest-target)) {
			nearest = size
		}
	}
	keep(func(e entrant) *meter.Warning {
		if sizesDiffer(e.promptTokens(), nearest) {
			return warning(sizeDiffers, "its prompts had %.0f tokens and another's %.0f", *e.promptTokens(), *nearest)
		}
		return nil
	})
	return all
}

func (r *Ranking) warn(code, format string, args ...any) {
	r.Warnings = append(r.Warnings, *warning(code, format, args...))
}

func (r *Ranking) warnOfLengths() {
	var uneven []string
	for _, w := range r.Workloads {
		for _, cell := range w.Cells {
			differs := func(e Entry) bool { return apart(e.OutputTokens, cell.Entries[0].OutputTokens, margin) }
			if w.By == throughput.field && slices.ContainsFunc(cell.Entries, differs) {
				uneven = append(uneven, strings.TrimSpace(w.Name+" "+cell.Name))
			}
		}
	}
	if len(uneven) > 0 {
		r.warn("output_lengths_differ", "Replies differ in length in %s. Longer ones raise throughput, "+
			"so check the order against first output and decode, or measure with --output-tokens.", series(uneven))
	}
}

func (r *Ranking) warnOfRuns(all []*configuration, runs []*replay.Run) {
	var ungated []string
	for _, c := range all {
		gated := slices.ContainsFunc(c.checks, func(check *replay.Check) bool { return check.Group != "" })
		if len(c.steps) > 0 && !gated {
			ungated = append(ungated, c.name)
		}
	}
	anyGates := slices.ContainsFunc(runs, func(run *replay.Run) bool { return run.Suite == replay.SuiteGates })
	if len(ungated) > 0 && anyGates {
		r.warn("gates_not_run", "No gates were run on %s, which therefore could fail none.", series(ungated))
	}
	if slices.ContainsFunc(r.LeftOut, func(l LeftOut) bool { return l.Code == cacheUnverified }) {
		r.warn(cacheUnverified, "Cells whose cache state is unverified are not ranked. "+
			"`streamgauge doctor` names the flag that makes an engine report its hits.")
	}
	if len(runs) > 1 {
		byStart := func(a, b *replay.Run) int { return a.StartedAt.Compare(b.StartedAt) }
		if w := drift(slices.MinFunc(runs, byStart), slices.MaxFunc(runs, byStart)); w != nil {
			r.Warnings = append(r.Warnings, *w)
		}
	}
	r.Warnings = append(r.Warnings, runWarnings(runs)...)
}

package runfile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay"
)

func (d *candidate) fromRuns(entries []Entry) error {
	if err := oneSubject(entries); err != nil {
		return err
	}
	var ids []string
	d.Candidate = cmp.Or(labelOf(entries, labelCandidate), labelOf(entries, labelConfiguration))
	for _, e := range entries {
		d.Candidate = cmp.Or(d.Candidate, e.Identity.Model)
		d.Startup.Window = cmp.Or(d.Startup.Window, e.Identity.Window)
		if e.Status != replay.StatusCompleted {
			return fmt.Errorf("a candidate digest cannot say that run %s is %s: give completed runs", e.ID, e.Status)
		}
		ids = append(ids, e.ID)
		if e.Suite == replay.SuiteGates {
			d.Boundary.Budget = nilIfZero(e.Plan.AnswerTokens + orZero(e.Plan.ReasoningHeadroom))
		}
	}
	d.Schema, d.EvidenceRoot = new("streamgauge.candidate/v1"), new("streamgauge runs "+strings.Join(ids, ", "))
	d.Profile = labelOf(entries, labelProfile)
	d.RecipeParsed = labelOf(entries, labelRecipeParsed)
	d.RecipeRaw = labelOf(entries, labelRecipeRaw)
	d.Boundary.Window, d.Boundary.HigherContexts = d.Startup.Window, new("unknown")

	g := &d.Gates
	var attempted *int
	g.FunctionPassed, attempted = append(group(entries, "function"), group(entries, "session")...).score()
	g.FunctionFailed = orZero(attempted) - orZero(g.FunctionPassed)
	g.ReasoningPassed, attempted = group(entries, "thinking").score()
	g.ReasoningFailed = orZero(attempted) - orZero(g.ReasoningPassed)
	g.VisionPassed, g.VisionAttempts = group(entries, "vision").score()
	d.fillCapacity(entries)
	d.fillQuality(entries)
	d.fillRetrieval(entries)
	return nil
}

// isPlainer puts a cold cell first, then the lighter load, then the smaller prompt.
func isPlainer(a, b *replay.Cell) bool {
	return cmp.Or(cmp.Compare(a.Cache, b.Cache), a.Concurrency-b.Concurrency, a.TargetTokens-b.TargetTokens) < 0
}

// fillCapacity takes the plainest cell with a closed load.
func (d *candidate) fillCapacity(entries []Entry) {
	var cell *replay.Cell
	var plan replay.Plan
	for _, e := range entries {
		for _, c := range e.Cells {
			if c.Rate != nil || c.Cache == replay.CacheTraffic {
				continue
			}
			if cell == nil || isPlainer(c, cell) {
				cell, plan = c, e.Plan
			}
		}
	}
	if cell == nil {
		return
	}
	f, parts := cell.Figures, []string{fmt.Sprintf("nominal %d context", cell.TargetTokens)}
	if plan.WordsPolicy == "strict" {
		parts = append(parts, fmt.Sprintf("%d exact code words", plan.Words))
	}
	if plan.Canary {
		parts = append(parts, "request canary")
	}
	if length := f["output_tokens"].Mean; length != nil {
		parts = append(parts, fmt.Sprintf("%.0f completion tokens", *length))
	}
	parts = append(parts, fmt.Sprintf("C%d", cell.Concurrency))
	parts = append(parts, strings.Replace(string(cell.Cache), "cold", "unique", 1)+" cache")
	d.Capacity = candidateCapacity{
		Workload:       new(strings.Join(parts, ", ")),
		Attempted:      &cell.Attempted,
		Passes:         &cell.Valid,
		Failures:       new(cell.Attempted - cell.Valid),
		Eligible:       &cell.Eligible,
		TTFTMS:         f["ttft_ms"].P50,
		DecodeTokS:     f["decode_tok_s"].P50,
		ThroughputTokS: cell.ThroughputTokS,
	}
	if cell.LiveRequests > 0 {
		d.Capacity.Condition = new(fmt.Sprintf("overlapped by %d live requests", cell.LiveRequests))
	} else if isFalse(cell.CacheVerified) {
		d.Capacity.Condition = new("the cache hits were not as meant")
	}
	if actual := f["prompt_tokens"]; actual.Min != nil && actual.Max != nil {
		input := fmt.Sprintf("nominal %d; actual %.0f-%.0f prompt tokens", cell.TargetTokens, *actual.Min, *actual.Max)
		d.Boundary.CapacityInput = &input
	}
}

func (d *candidate) fillQuality(entries []Entry) {
	q, checks := &d.Quality, group(entries, "quality")
	q.PassedAttempts, q.Attempts = checks.score()
	q.Status, q.FinishReasons = string(checks.status()), checks.finishReasons(entries)
	// Running a suite again asks no new questions, so each counts once, by its worst run.
	worst := map[string]*replay.Items{}
	for _, c := range checks {
		if c.Items != nil && judged(c) && (worst[c.Name] == nil || c.Items.Passed < worst[c.Name].Passed) {
			worst[c.Name] = c.Items
		}
	}
	for _, items := range worst {
		q.PassedItems, q.Items = new(orZero(q.PassedItems)+items.Passed), new(orZero(q.Items)+items.Distinct)
	}
	q.Suite = nilIfZero(strings.Join(slices.Sorted(maps.Keys(worst)), ", "))
}

// fillRetrieval scores only the largest size, which is the one near the limit.
func (d *candidate) fillRetrieval(entries []Entry) {
	checks := slices.DeleteFunc(group(entries, "retrieval"), func(c *replay.Check) bool { return !judged(c) })
	top := 0
	for _, c := range checks {
		top = max(top, orZero(c.TargetTokens))
	}
	checks = slices.DeleteFunc(checks, func(c *replay.Check) bool { return orZero(c.TargetTokens) < top })
	valid, attempted := checks.score()
	if valid == nil {
		return
	}
	var least, most *float64
	for _, c := range checks {
		least = extreme(math.Min, least, c.Figures["prompt_tokens"].Min)
		most = extreme(math.Max, most, c.Figures["prompt_tokens"].Max)
	}
	sentence := fmt.Sprintf("passed %d/%d at the largest size", *valid, *attempted)
	if least != nil && most != nil {
		sentence += fmt.Sprintf("; actual inputs %.0f-%.0f tokens", *least, *most)
	}
	d.Boundary.Retrieval = &sentence
}

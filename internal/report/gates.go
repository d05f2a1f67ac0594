package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/replay"
)

func checksThat(run *replay.Run, status replay.CheckStatus) []*replay.Check {
	return where(run.Checks, func(c *replay.Check) bool { return c.Status == status })
}

func checksSection(run *replay.Run) Section {
	t := Table{RowKind: "check", joiner: ": "}
	for _, c := range run.Checks {
		t.add(
			word("Name", c.String()),
			word("Result", spaced(c.Status)).badge(toneOf(c.Status)),
			attemptsValue(c).optional().pageOnly(),
			questionsValue(c.Items).optional().pageOnly(),
			detailValue(c).optional(),
		).Key = c.String()
	}
	s := Section{ID: "checks", Title: "Checks", Tables: []Table{t.pruned()}}
	if run.Suite == replay.SuiteGates {
		s.Title = "Gates"
	}
	return s
}

func attemptsValue(c *replay.Check) Value {
	column := Column{Title: "Attempts", Meaning: "Attempts that passed, of all attempts."}
	if c.Attempted == 0 {
		return column.unknown("It has no attempts of its own.")
	}
	return column.of(fmt.Sprintf("%d/%d", c.Valid, c.Attempted))
}

func questionsValue(items *replay.Items) Value {
	column := Column{
		Title:   "Questions",
		Meaning: "Distinct questions that passed every time, and the 95% interval of the share that would.",
	}
	if items == nil || items.Distinct == 0 {
		return column.unknown("No questions were counted.")
	}
	v := column.of(fmt.Sprintf("%d/%d", items.Passed, items.Distinct))
	v.Aside = fmt.Sprintf("(%s to %s)", percent(items.Low), percent(items.High))
	return v
}

func detailValue(c *replay.Check) Value {
	v := Column{Title: "Detail", Kind: prose}.of(checkDetail(c.Detail))
	if c.Status != replay.CheckFailed {
		return v
	}
	v.DetailsTitle = "What failed"
	for _, a := range c.Attempts {
		note := strings.TrimPrefix(a.Item+": "+a.Note, ": ")
		if a.Failure != "" && a.Note != "" && !slices.Contains(v.Details, note) {
			v.Details = append(v.Details, note)
		}
	}
	return v
}

// checkDetail says what a score counts, since "failed: 1 of 4" would read as one failure.
func checkDetail(detail string) string {
	score, rest, ok := strings.Cut(detail, ";")
	if ok && len(strings.Fields(score)) == 3 && strings.Contains(score, " of ") {
		return score + " passed;" + rest
	}
	return detail
}

func checkTiles(run *replay.Run) []Tile {
	passed, failed := checksThat(run, replay.CheckPassed), checksThat(run, replay.CheckFailed)
	judged := len(passed) + len(failed)
	if judged == 0 {
		return nil
	}
	var failedNames, notes []string
	for _, alike := range groupBy(failed, func(c *replay.Check) string { return c.Name }) {
		failedNames = append(failedNames, alike[0].Name)
	}
	if len(failed) > 0 {
		notes = append(notes, "failed: "+strings.Join(failedNames, ", "))
	}
	if skipped := len(run.Checks) - judged; skipped > 0 {
		notes = append(notes, count(skipped)+" unsupported or not run")
	}
	v := number("Checks passed", fmt.Sprintf("%d of %d", len(passed), judged))
	return []Tile{v.meaning("Of the checks that passed or failed.").tile(strings.Join(notes, "; "))}
}

func retrievalGrid(run *replay.Run) Section {
	steps := where(run.Checks, func(c *replay.Check) bool {
		return c.Group == "retrieval" && c.TargetTokens != nil && c.Depth != nil
	})
	if len(steps) == 0 {
		return Section{}
	}
	var sizes []int
	var depths []float64
	for _, c := range steps {
		sizes, depths = append(sizes, *c.TargetTokens), append(depths, *c.Depth)
	}
	slices.Sort(sizes)
	slices.Sort(depths)
	sizes, depths = slices.Compact(sizes), slices.Compact(depths)
	var t Table
	for _, depth := range depths {
		values := []Value{word("Depth", percent(depth))}
		for _, size := range sizes {
			here := where(steps, func(c *replay.Check) bool { return *c.TargetTokens == size && *c.Depth == depth })
			values = append(values, retrievalValue(here).titled(units.FormatSize(size)+" tokens"))
		}
		t.add(values...)
	}
	const title = "Retrieval by size and depth"
	return Section{
		ID: "retrieval", Title: title, Grids: []Grid{{Label: title, Chosen: true, Tables: []Table{t}}},
		About: "The share of questions answered rightly. Depth is how far into the prompt their facts were.",
	}
}

// retrievalValue is of the check at one size and depth, if there is one.
func retrievalValue(checks []*replay.Check) Value {
	if len(checks) == 0 {
		return Value{Text: unknown, Tip: "Not run."}
	}
	c := checks[0]
	if c.PassRate == nil {
		return Value{Text: unknown, Tip: cmp.Or(c.Detail, "Not run.")}
	}
	sign, tone := "✗ ", bad
	if c.Status == replay.CheckPassed {
		sign, tone = "✓ ", good
	}
	return Value{
		Text: sign + percent(*c.PassRate), Tone: tone,
		Aside: fmt.Sprintf("%d/%d", c.Valid, c.Attempted),
		Tip:   spaced(c.Status) + ": " + c.Detail,
	}
}

func gateNames(run *replay.Run) (names []string) {
	for _, c := range run.Checks {
		c := *c
		c.Depth = nil
		names = append(names, c.String())
	}
	return slices.Compact(names)
}

func gateFindings(run *replay.Run) (findings []string) {
	missed := false
	for _, c := range where(run.Checks, func(c *replay.Check) bool { return c.Group != "" && c.Attempted > 0 }) {
		if c.Group == "retrieval" {
			missed = missed || c.TargetTokens != nil && c.Failures["deterministic_check_failed"] > 0
		} else if finding := gateFinding(c); finding != "" {
			findings = append(findings, finding)
		}
	}
	if tokens := run.EffectiveContextTokens; tokens != nil {
		return append(findings,
			"Retrieval holds up to "+count(*tokens)+" tokens, which is the effective context that this run shows.")
	}
	if missed {
		return append(findings,
			"Retrieval did not hold up at the smallest size, so this run shows no effective context.")
	}
	return findings
}

func gateFinding(c *replay.Check) string {
	median := func(name string) string { return asMillis.of(c.Figures["voice."+name].P50) }
	switch {
	case c.Switch != "" && c.Valid < c.Attempted:
		return fmt.Sprintf("The thinking switch %s is not verified: it was seen to work in %d of %d tries.",
			c.Switch, c.Valid, c.Attempted)
	case c.Switch != "":
		return "The thinking switch " + c.Switch + " is verified: reasoning came with it on, and none with it off."
	case c.Group == "voice" && median("turn_ms") != unknown:
		return fmt.Sprintf(
			"A voice turn takes %s, with first audio after %s (speech-to-text %s, model %s, text-to-speech %s).",
			median("turn_ms"), median("time_to_first_audio_ms"), median("stt_ms"), median("llm_ms"), median("tts_ms"))
	case c.Group == "quality" && c.Items != nil:
		items := c.Items
		return fmt.Sprintf("In %s, %d of %s passed. With 95%% confidence the share on such items is %s to %s.",
			c.Name, items.Passed, plural(items.Distinct, "distinct item"), percent(items.Low), percent(items.High))
	}
	return ""
}

package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/streamgauge/streamgauge/replay"
)

// flagged marks a label that observation contradicts, or could not confirm.
func flagged(text string, verified *bool) cell {
	switch {
	case text == unknown:
	case verified == nil:
		return cell{text + "?", doubt}
	case !*verified:
		return cell{text + "!", bad}
	}
	return cell{text: text}
}

func actualSize(s replay.Size) cell { return flagged(countOf(s.ActualTokens), s.SizeVerified) }

// legend explains the marks that a table has.
func (p Page) legend(t table, sentence string) {
	for _, mark := range []struct {
		tone    tone
		meaning string
	}{{bad, " ! is not what was meant."}, {doubt, " ? could not be verified."}} {
		if slices.ContainsFunc(slices.Concat(t.rows...), func(c cell) bool { return c.tone == mark.tone }) {
			sentence += mark.meaning
		}
	}
	p.wrap(faint, "", sentence)
}

func (p Page) rungs(run *replay.Run) {
	ours := table{columns: []column{
		{"SIZE", word}, {"ACTUAL", number}, {"VALID", number},
		{"COLD: FIRST\nOUTPUT", number}, {"FIRST\nVISIBLE", number}, {"PREFILL\nTOK/S", number}, {"DECODE\nTOK/S", number},
		{"CACHED: FIRST\nOUTPUT", number}, {"REUSED\nTOKENS", number}, {"NEW\nTOKENS", number}, {"DECODE\nTOK/S", number},
	}}
	engines := table{columns: []column{
		{"SIZE", word}, {"COLD: PREFILL\nTOK/S", number}, {"DECODE\nTOK/S", number}, {"UNEXPLAINED", number},
		{"CACHED: DECODE\nTOK/S", number}, {"UNEXPLAINED", number},
	}}
	var intervals []namedIntervals
	for _, r := range run.Rungs {
		ours.add(slices.Concat(
			[]cell{{text: r.String()}, actualSize(r.Size), {text: fmt.Sprintf("%d/%d", r.Valid, r.Attempted)}, flagged(firstOutput.p50(r.Cold), r.ColdVerified)},
			cells(firstVisible.p50(r.Cold), prefillRate.p50(r.Cold), decodeRate.p50(r.Cold)),
			[]cell{flagged(firstOutput.p50(r.Cached), r.CachedVerified)},
			cells(cachedTokens.p50(r.Cached), uncachedTokens.p50(r.Cached), decodeRate.p50(r.Cached)))...)
		if r.Cold[unexplained.field].N > 0 {
			engines.add(cells(r.String(), enginePrefill.p50(r.Cold), engineDecode.p50(r.Cold), unexplained.p50(r.Cold),
				engineDecode.p50(r.Cached), unexplained.p50(r.Cached))...)
		}
		intervals = append(intervals, namedIntervals{r.String(), r.Intervals})
	}
	p.blank()
	p.table(ours)
	p.legend(ours, "Medians. Cold is a new prompt, and cached is the turn after it.")
	if len(engines.rows) > 0 {
		p.section("The engine's own figures, and what they leave of our first output")
		p.table(engines)
	}
	p.intervals(intervals, []figure{
		{"cold." + firstOutput.field, "COLD FIRST OUTPUT", millis}, {"cold." + decodeRate.field, "COLD DECODE TOK/S", decimal},
		{"cached." + firstOutput.field, "CACHED FIRST OUTPUT", millis},
	})
}

// change words how a figure went from one value to another.
func change(u unit, from, to float64) string {
	verb := "falls"
	if to > from {
		verb = "rises"
	}
	return fmt.Sprintf("%s %s (%s to %s)", verb, percent(math.Abs(to/from-1)), u(from), u(to))
}

func contextFindings(run *replay.Run) (findings []string) {
	rungs := slices.DeleteFunc(slices.Clone(run.Rungs), func(r *replay.Rung) bool {
		return r.ActualTokens == nil || r.Cold[decodeRate.field].N == 0
	})
	if len(rungs) == 0 {
		return nil
	}
	slices.SortFunc(rungs, func(a, b *replay.Rung) int { return *a.ActualTokens - *b.ActualTokens })
	low, high := rungs[0], rungs[len(rungs)-1]
	if low != high {
		finding := fmt.Sprintf("From %s to %s tokens, decode tok/s %s", count(*low.ActualTokens), count(*high.ActualTokens),
			change(decimal, *low.Cold[decodeRate.field].P50, *high.Cold[decodeRate.field].P50))
		if from, to := low.Cold[prefillRate.field].P50, high.Cold[prefillRate.field].P50; from != nil && to != nil {
			finding += " and prefill tok/s " + change(decimal, *from, *to)
		}
		findings = append(findings, finding+".")
	}
	if high.Cached[firstOutput.field].N > 0 {
		findings = append(findings, fmt.Sprintf("At %s tokens, first output takes %s for a new prompt and %s for the next turn (%s).",
			count(*high.ActualTokens), firstOutput.p50(high.Cold), firstOutput.p50(high.Cached), plural(high.Cold[firstOutput.field].N, "sample")))
	}
	for _, c := range run.Checks {
		if c.Name == "thinking" && c.Status == replay.CheckPassed {
			findings = append(findings, detailed("With thinking on, first output takes "+firstOutput.p50(c.Figures),
				"first visible %s", firstVisible.p50(c.Figures), "%s tok/s", decodeRate.p50(c.Figures),
				"%s characters of reasoning", unit(whole).of(c.Figures["reasoning_characters"].P50),
				"%s visible", unit(whole).of(c.Figures["visible_characters"].P50))+".")
		}
	}
	if run.UsableContextTokens != nil {
		return append(findings, fmt.Sprintf("Usable context is %s tokens, the largest prompt whose needle was found.", count(*run.UsableContextTokens)))
	}
	return append(findings, "No needle was found, so this run shows no usable context. The timings hold all the same.")
}

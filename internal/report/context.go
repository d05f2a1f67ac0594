package report

import (
	"fmt"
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
	ours := table{keys: 1, columns: []column{
		{"SIZE", word}, {"ACTUAL", number}, {"VALID", number},
		{"COLD: FIRST\nOUTPUT", number}, {"FIRST\nVISIBLE", number}, {"PREFILL\nTOK/S", number}, {"DECODE\nTOK/S", number},
		{"CACHED: FIRST\nOUTPUT", number}, {"REUSED\nTOKENS", number}, {"NEW\nTOKENS", number}, {"DECODE\nTOK/S", number},
	}}
	engines := table{keys: 1, columns: []column{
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
		if r.Cold[unexplained.field].N > 0 || (r.Cold[decodeRate.field].N == 0 && r.Cold[engineDecode.field].N > 0) {
			engines.add(cells(r.String(), enginePrefill.p50(r.Cold), engineDecode.p50(r.Cold), unexplained.p50(r.Cold),
				engineDecode.p50(r.Cached), unexplained.p50(r.Cached))...)
		}
		intervals = append(intervals, namedIntervals{r.String(), r.Intervals})
	}
	p.blank()
	p.table(sparse(run, ours))
	p.legend(ours, "Medians. Cold is a new prompt, and cached is the turn after it.")
	if len(engines.rows) > 0 {
		title := "The engine's own figures"
		if slices.ContainsFunc(run.Rungs, func(r *replay.Rung) bool { return r.Cold[unexplained.field].N > 0 }) {
			title += ", and the time to first output that they do not explain"
		}
		p.section(title)
		p.table(sparse(run, engines))
	}
	p.intervals(intervals, []figure{
		{"cold." + firstOutput.field, "COLD FIRST OUTPUT", millis}, {"cold." + decodeRate.field, "COLD DECODE TOK/S", decimal},
		{"cached." + firstOutput.field, "CACHED FIRST OUTPUT", millis},
	})
}

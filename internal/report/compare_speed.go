package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
)

func speedSection(c compare.Candidate) Section {
	var t Table
	var notes []string
	cellsNoted, unconfirmed := map[string][]string{}, false
	for _, cell := range c.Cells {
		for i, change := range cell.Figures {
			t.add(changeValues(cell.Name, change)...).Continues = i > 0
			unconfirmed = unconfirmed || couldBeChance(change)
		}
		if cell.CacheHit != nil {
			t.add(hitValues(cell)...).Continues = len(cell.Figures) > 0
		}
		for _, note := range cell.Notes {
			if cellsNoted[note] == nil {
				notes = append(notes, note)
			}
			cellsNoted[note] = append(cellsNoted[note], cell.Name)
		}
	}
	s := Section{ID: "speed", Title: "Speed", Tables: []Table{t}}
	if !t.isEmpty() {
		s.About = speedLegend(c, unconfirmed)
	}
	for _, note := range notes {
		s.Lines = append(s.Lines, sentences(doubt, strings.Join(cellsNoted[note], ", ")+": "+note+".")...)
	}
	return s
}

func changeValues(cell string, c compare.Change) []Value {
	f := figureNamed(c.Figure)
	label := word("Figure", f.Label).key()
	label.Tip = f.Meaning
	change := Column{Title: "Change"}.unknown("Only one side observed it.")
	if c.Change != nil {
		change = change.column.of(signed(*c.Change)).strong()
	}
	interval := Column{Title: "95% interval"}.unknown("An interval needs three repeats.")
	if c.Low != nil {
		interval = interval.column.of(signed(*c.Low) + " to " + signed(*c.High))
	} else if c.Withheld {
		interval.Tip = "The sides did not measure the same thing."
	}
	repeats := Column{Title: "Repeats"}.unknown("The figures are pooled over all requests.")
	if c.Repeats > 0 {
		repeats = repeats.column.of(count(c.Repeats))
	}
	return []Value{
		name("Cell", cell).key().strong(),
		label,
		f.value(c.Baseline, "The baseline did not observe it.").titled("Baseline").meaning(""),
		f.value(c.Candidate, "The candidate did not observe it.").titled("Candidate").meaning(""),
		change,
		interval,
		verdictValue(c),
		changeSpan(f, c).pageOnly(),
		repeats.meaning("The samples that the interval rests on.").pageOnly(),
	}
}

// hitValues leaves blank the columns that judge.
func hitValues(cell compare.Cell) []Value {
	hit := compare.Change{Figure: cacheHit.Field, Baseline: cell.CacheHit.Baseline, Candidate: cell.CacheHit.Candidate}
	values := changeValues(cell.Name, hit)
	for i, v := range values[4:] {
		values[4+i] = v.column.of("")
	}
	return values
}

func couldBeChance(c compare.Change) bool {
	return (c.Verdict == compare.Better || c.Verdict == compare.Worse) && !c.Confirmed
}

func verdictValue(c compare.Change) Value {
	v := word("Verdict", string(c.Verdict))
	switch {
	case c.Withheld:
		return word("Verdict", "not judged").badge(plain)
	case c.Verdict == compare.Inconclusive:
		v.Tone = faint
	case couldBeChance(c):
		v.Text += "?"
		v.Tip = "It could be chance among so many figures, and does not count in the verdict."
	default:
		return v.badge(toneOf(c.Verdict))
	}
	return v
}

// changeSpan puts faster to the right, whether the figure is a time or a rate.
func changeSpan(f Figure, c compare.Change) Value {
	place := func(change *float64) *float64 {
		if change == nil {
			return nil
		}
		doublings := max(-1, min(1, math.Log2(1+*change)))
		if f.isTime() {
			return new(-doublings)
		}
		return &doublings
	}
	v := word("slower · faster", "").
		meaning("The change and its interval, from half as fast to twice as fast. The band is 3% either way.")
	v.Span = &Span{At: place(c.Change), Low: place(c.Low), High: place(c.High), Band: math.Log2(1.03)}
	if c.Confirmed {
		v.Tone = toneOf(c.Verdict)
	}
	return v
}

func speedLegend(c compare.Candidate, unconfirmed bool) string {
	legend := "Times and decode are medians. An interval needs three repeats."
	if c.Comparisons > 0 {
		legend += " Better and worse need a change of 3% and an interval clear of zero; " +
			"same needs the whole interval within 3%."
	}
	switch {
	case c.Requests != nil:
		legend += " Equal slices of each window stand in for repeats."
	case slices.ContainsFunc(c.Cells, func(cell compare.Cell) bool { return cell.Paired }):
		legend += " The runs took turns, so their repeats are compared in pairs."
	}
	if unconfirmed {
		legend += fmt.Sprintf(" A ? marks what could be chance among %d figures, and does not count in the verdict.",
			c.Comparisons)
	}
	return legend
}

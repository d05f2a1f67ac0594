package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/replay"
)

// This file has what the tables of cells and rungs share.

const cacheState = "The cache state"

func sizeValue(s replay.Size) Value {
	return word("Size", units.FormatSize(s.TargetTokens)).key().
		meaning("The prompt size that was asked for, in tokens. k is 1,024.")
}

func actualValue(s replay.Size, c replay.Counts) Value {
	column := Column{Title: "Actual", Meaning: "The median of the engine's own counts of the prompts."}
	if s.ActualTokens == nil {
		return column.unknown(cmp.Or(whyNoFigures(c), "The engine's counts are not known."))
	}
	return column.of(count(*s.ActualTokens)).verified("The size", s.SizeVerified)
}

var validColumn = Column{Title: "Valid", Meaning: "Valid attempts of all attempts. The figures are of the valid ones."}

func validValue(c replay.Counts) Value {
	if c.Attempted == 0 {
		return validColumn.unknown(whyNoFigures(c))
	}
	v := validColumn.of(fmt.Sprintf("%d/%d", c.Valid, c.Attempted))
	if c.Valid < c.Attempted {
		v.Tone, v.Strong, v.Tip = bad, true, strings.Join(failuresOf(c), ", ")
	}
	return v
}

func failuresOf(c replay.Counts) (failures []string) {
	for _, class := range slices.Sorted(maps.Keys(c.Failures)) {
		failures = append(failures, count(c.Failures[class])+" "+class)
	}
	return failures
}

// whyNoFigures is empty for a step that has a valid attempt.
func whyNoFigures(c replay.Counts) string {
	switch {
	case c.Attempted == 0:
		return "Not measured."
	case c.Valid == 0:
		return "No attempt was valid: " + strings.Join(failuresOf(c), ", ") + "."
	}
	return ""
}

// stepTable prunes a table. For another tool's file, every column is optional.
func stepTable(run *replay.Run, t Table) Table {
	if isForeign(run) {
		return t.withColumns(t.hasValuesIn)
	}
	return t.pruned()
}

// interval is a figure's median, with the interval that its repeats give. A rung has one for each turn, and
// a cell has no turn.
func (f Figure) interval(median *float64, all map[string]replay.Interval, turn string) Value {
	column, key := f.column(), f.Field
	if turn != "" {
		column.Title += ", " + turn
		key = turn + "." + key
	}
	i, ok := all[key]
	if !ok {
		return column.unknown("Too few repeats have it.")
	}
	median = cmp.Or(median, &i.Mean)
	v := column.of(f.Unit.write(*median))
	v.Aside = fmt.Sprintf("(%s to %s)", f.Unit.write(min(i.Low, *median)), f.Unit.write(max(i.High, *median)))
	v.Tip = "over " + plural(len(i.Repeats), "repeat")
	return v
}

func intervalsSection(t Table) Section {
	return Section{ID: "intervals", Title: "With 95% intervals over the repeats", Tables: []Table{t}}
}

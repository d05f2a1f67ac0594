package report

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

func TestEachMediumDrawsItsPartOfTheSameSections(t *testing.T) {
	var table Table
	table.add(word("Step", "one"), decodeRate.value(new(95.14), "").verified("It", nil), number("Wide", "7").pageOnly())
	table.add(word("Step", "two"), decodeRate.value(nil, ""), number("Wide", "8").pageOnly()).pageOnly = true
	sections := []Section{
		{Title: "Heading", only: inText},
		{Title: "Table", About: "Medians.", Tables: []Table{table}},
		{Title: "Chart", Chart: &Chart{}},
		{Title: "Empty", Tables: []Table{{}}},
		{Title: "Conclusion", Lines: sentences(plain, "It holds."), leads: true},
	}

	var terminal, md strings.Builder
	writeSections(Page{Out: &terminal}, sections)
	writeSections(&markdown{out: &md}, sections)
	const legend = "Medians. ? could not be verified. "
	for got, want := range map[string]string{
		terminal.String(): "Heading Table DECODE STEP TOK/S one 95.1? " + legend + "Conclusion - It holds.",
		md.String(): "## Heading ### Table | STEP | DECODE TOK/S | |---|--:| | one | 95.1? | " + legend +
			"### Conclusion - It holds.",
	} {
		if got := strings.Join(strings.Fields(got), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}

	page, _ := json.Marshal(pageSections(sections))
	for path, want := range map[string]string{
		"#.title":                         `["Conclusion","Table","Chart"]`,
		"1.tables.0.columns.#.title":      `["Step","Decode tok/s","Wide"]`,
		"1.tables.0.rows.#.values.#.text": `[["one","95.1","7"],["two","-","8"]]`,
	} {
		if got := gjson.GetBytes(page, path).Raw; got != want {
			t.Errorf("the page's %s is %s, want %s", path, got, want)
		}
	}
}

func TestEveryFigureIsMeasuredAndDefinedOnce(t *testing.T) {
	measured := new(meter.Tally).Summary().Figures
	cell, _ := json.Marshal(replay.Cell{})
	var fields []string
	for _, f := range Figures() {
		if _, ok := measured[f.Field]; !ok && !gjson.GetBytes(cell, f.Field).Exists() {
			t.Errorf("neither a summary nor a cell has %s", f.Field)
		}
		if slices.Contains(fields, f.Field) || f.Label == "" || f.Meaning == "" {
			t.Errorf("%s is defined twice, or lacks a label or a meaning", f.Field)
		}
		fields = append(fields, f.Field)
	}
}

func TestAGridShadesOnlyCellsInTheCacheStateThatWasMeant(t *testing.T) {
	cell := func(clients int, tokS float64, verified bool) *replay.Cell {
		return &replay.Cell{Concurrency: clients, Cache: "cold", CacheVerified: &verified, ThroughputTokS: &tokS}
	}
	run := &replay.Run{Cells: []*replay.Cell{cell(4, 900, false), cell(2, 200, true), cell(1, 100, true)}}
	row, _ := json.Marshal(cacheGrid(cellsOf(run), throughput, false).Rows[0].Values[1:])
	const want = `[["100",0],["200",1],["900","!"]]`
	if got := gjson.GetBytes(row, "#.[text,share,mark.sign]").Raw; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

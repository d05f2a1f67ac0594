package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/streamgauge/streamgauge/meter"
)

// shortID is enough of an id to find its request.
func shortID(id string) string { return id[:min(len(id), 8)] }

func outcomeTone(outcome meter.Outcome) tone {
	switch outcome {
	case meter.OutcomeOK:
		return good
	case meter.OutcomeClientAbort:
		return doubt
	}
	return bad
}

// outputCount marks an estimate with a tilde.
func outputCount(r *meter.Record) string {
	if r.OutputTokenSource != nil && *r.OutputTokenSource == meter.FromChunks {
		return "~" + countOf(r.OutputTokens)
	}
	return countOf(r.OutputTokens)
}

// failure gives the status and class of a request that did not end well.
func failure(r *meter.Record) string {
	if r.Outcome == meter.OutcomeHTTPError {
		return countOf(r.Status) + " " + textOf(r.ErrorClass)
	}
	return textOf(r.ErrorClass)
}

// Line writes a record on one line that needs no header, without what is unknown.
func (p Page) Line(r *meter.Record) {
	outcome := string(r.Outcome)
	if r.ErrorClass != nil {
		outcome += " (" + failure(r) + ")"
	}
	var parts []string
	add := func(format, value string) {
		if value != unknown {
			parts = append(parts, fmt.Sprintf(format, value))
		}
	}
	add("%s in", countOf(r.PromptTokens))
	add("%s cached", cacheHit.unit.of(r.PrefixCacheHit))
	if v := r.Cache; v != nil && v.LostTokens != nil && *v.LostTokens > 0 {
		add("%s", count(*v.LostTokens)+" lost to "+string(v.Cause))
	}
	add("%s out", outputCount(r))
	add("first output %s", firstOutput.unit.of(r.TimeToFirstOutputMS))
	add("visible %s", firstVisible.unit.of(r.TTFTMS))
	add("%s tok/s", decodeRate.unit.of(r.DecodeTokS))
	add("end %s", millis(r.E2EMS))

	const longestName = 40
	var upstream string
	if p.SeveralUpstreams || r.Outcome == meter.OutcomeUpstreamError {
		upstream = " on " + Printable(r.Upstream)
	}
	fmt.Fprintf(p.Out, "%s %s %s > %s: %s\n",
		p.paint(faint, r.StartedAt.In(p.Now.Location()).Format(time.TimeOnly)+" "+shortID(r.ID)),
		p.paint(outcomeTone(r.Outcome), outcome),
		shorten(Printable(textOf(r.Client)), longestName), shorten(Printable(textOf(r.Model)), longestName)+upstream,
		strings.Join(parts, ", "))
}

// A naming is a column of names, which becomes a note if every row has the same.
type naming struct {
	title string
	read  func(*meter.Record) string
}

// Requests writes a table of records, of which there must be at least one.
func (p Page) Requests(records []meter.Record) {
	var shared []string
	namings := slices.DeleteFunc([]naming{
		{"client", func(r *meter.Record) string { return textOf(r.Client) }},
		{"model", func(r *meter.Record) string { return textOf(r.Model) }},
		{"upstream", func(r *meter.Record) string { return r.Upstream }},
		{"replica", func(r *meter.Record) string { return textOf(r.Replica) }},
	}, func(n naming) bool {
		first := n.read(&records[0])
		same := !slices.ContainsFunc(records, func(r meter.Record) bool { return n.read(&r) != first })
		if same && (n.title != "replica" || records[0].Replica != nil) {
			shared = append(shared, n.title+" "+first)
		}
		return same
	})

	t := table{columns: []column{{"TIME", word}, {"ID", word}}}
	for _, n := range namings {
		t.columns = append(t.columns, column{strings.ToUpper(n.title), name})
	}
	t.columns = append(t.columns,
		column{"TOKENS\nIN", number}, column{"CACHE\nHIT", number}, column{"TOKENS\nOUT", number},
		column{"FIRST\nOUTPUT", number}, column{"FIRST\nVISIBLE", number}, column{"DECODE\nTOK/S", number},
		column{"END TO\nEND", number}, column{"OUTCOME", name})
	for i := range records {
		r := &records[i]
		row := cells(p.clock(r.StartedAt), shortID(r.ID))
		for _, n := range namings {
			row = append(row, cell{text: n.read(r)})
		}
		row = append(row, cells(countOf(r.PromptTokens), cacheHit.unit.of(r.PrefixCacheHit), outputCount(r),
			firstOutput.unit.of(r.TimeToFirstOutputMS), firstVisible.unit.of(r.TTFTMS),
			decodeRate.unit.of(r.DecodeTokS), millis(r.E2EMS))...)
		t.add(append(row, cell{string(r.Outcome), outcomeTone(r.Outcome)})...)
	}
	p.table(t)
	p.blank()
	if len(shared) > 0 {
		p.Say("All with %s.", english.WordSeries(shared, "and"))
	}
	p.Say("A dash is unknown and ~ an estimate. `streamgauge requests ID` shows one in full, with the reasons.")
}

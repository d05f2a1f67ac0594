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

func outcomeTone(outcome meter.Outcome) Tone {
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
	add("%s cached", cacheHit.Unit.of(r.PrefixCacheHit))
	if v := r.Cache; v != nil && v.LostTokens != nil && *v.LostTokens > 0 {
		add("%s", count(*v.LostTokens)+" lost to "+string(v.Cause))
	}
	add("%s out", outputCount(r))
	add("first output %s", firstOutput.Unit.of(r.TimeToFirstOutputMS))
	add("visible %s", firstVisible.Unit.of(r.TTFTMS))
	add("%s tok/s", decodeRate.Unit.of(r.DecodeTokS))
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
	var namings []naming
	for _, n := range []naming{
		{"client", func(r *meter.Record) string { return textOf(r.Client) }},
		{"model", func(r *meter.Record) string { return textOf(r.Model) }},
		{"upstream", func(r *meter.Record) string { return r.Upstream }},
		{"replica", func(r *meter.Record) string { return textOf(r.Replica) }},
	} {
		first := n.read(&records[0])
		if slices.ContainsFunc(records, func(r meter.Record) bool { return n.read(&r) != first }) {
			namings = append(namings, n)
		} else if n.title != "replica" || records[0].Replica != nil {
			shared = append(shared, n.title+" "+first)
		}
	}

	var t Table
	for i := range records {
		r := &records[i]
		values := []Value{word("Time", clock(r.StartedAt, p.Now)), word("ID", shortID(r.ID))}
		for _, n := range namings {
			values = append(values, name(n.title, n.read(r)))
		}
		outcome := name("Outcome", string(r.Outcome))
		outcome.Tone = outcomeTone(r.Outcome)
		t.add(append(values,
			promptTokens.column().of(countOf(r.PromptTokens)),
			cacheHit.value(r.PrefixCacheHit, ""),
			outputTokens.column().of(outputCount(r)),
			firstOutput.value(r.TimeToFirstOutputMS, ""),
			firstVisible.value(r.TTFTMS, ""),
			decodeRate.value(r.DecodeTokS, ""),
			endToEnd.value(&r.E2EMS, ""),
			outcome,
		)...)
	}
	p.table(t)
	p.blank()
	if len(shared) > 0 {
		p.Say("All with %s.", english.WordSeries(shared, "and"))
	}
	p.Say("A dash is unknown and ~ an estimate. `streamgauge requests ID` shows one in full, with the reasons.")
}

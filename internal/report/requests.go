package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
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
	p.requestTable(records, func(r *meter.Record) []Value {
		outcome := name("Outcome", string(r.Outcome))
		if r.ErrorClass != nil {
			outcome.Text = failure(r)
		}
		outcome.Tone = outcomeTone(r.Outcome)
		return []Value{
			promptTokens.column().of(countOf(r.PromptTokens)),
			cacheHit.value(r.PrefixCacheHit, ""),
			outputTokens.column().of(outputCount(r)),
			firstOutput.value(r.TimeToFirstOutputMS, ""),
			firstVisible.value(r.TTFTMS, ""),
			decodeRate.value(r.DecodeTokS, ""),
			endToEnd.value(&r.E2EMS, ""),
			outcome,
		}
	})
	p.Say("A dash is unknown and ~ an estimate. `streamgauge requests ID` shows one in full, with the reasons.")
}

// LostRequests is Requests with the time that each lost, in place of some figures.
func (p Page) LostRequests(records []meter.Record, lost recorded.LostByID) {
	p.requestTable(records, func(r *meter.Record) []Value {
		return []Value{
			promptTokens.column().of(countOf(r.PromptTokens)),
			cacheHit.value(r.PrefixCacheHit, ""),
			firstOutput.value(r.TimeToFirstOutputMS, ""),
			endToEnd.value(&r.E2EMS, ""),
			number("Time lost", millis(recorded.TotalMS(lost[r.ID]))),
			word("Mostly to", lost[r.ID][0].Cause),
		}
	})
}

// Selected sums up the requests that lost time.
func (p Page) Selected(s recorded.Selected) {
	since := s.Since.In(p.Now.Location()).Format("2006-01-02 15:04 MST")
	if s.Requests == 0 {
		p.Say("No request since %s lost time in that way. `streamgauge explain` says which ways there were.", since)
		return
	}
	p.Say("Since %s, %s lost %s. `streamgauge explain ID` tells one's story.",
		since, plural(s.Requests, "request"), lostTime(s.LostMS))
}

func (p Page) requestTable(records []meter.Record, figures func(*meter.Record) []Value) {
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
		t.add(append(values, figures(r)...)...)
	}
	p.table(t)
	p.blank()
	p.failures(records)
	if len(shared) > 0 {
		p.Say("All with %s.", english.WordSeries(shared, "and"))
	}
}

// failures says in full how some requests ended, which a table may have no room for, and what to do.
func (p Page) failures(records []meter.Record) {
	failed := where(records, func(r meter.Record) bool { return r.Outcome != meter.OutcomeOK })
	ending := func(r meter.Record) string { return detailed(string(r.Outcome), "%s", failure(&r)) }
	for _, alike := range groupBy(failed, ending) {
		r := alike[0]
		p.bullet(outcomeTone(r.Outcome), "%s ended with %s; see %s. %s",
			plural(len(alike), "request"), ending(r), shortID(r.ID), explain.NextStep(&r))
	}
}

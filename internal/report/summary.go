package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// Summary writes a summary of at least one request.
func (p Page) Summary(s store.Summary) {
	const layout = "2006-01-02 15:04 MST"
	title := plural(s.Requests, "request")
	if s.Since != nil {
		title += " since " + s.Since.In(p.Now.Location()).Format(layout)
	}
	if s.Until != nil {
		title += " until " + s.Until.In(p.Now.Location()).Format(layout)
	}
	p.title(title)
	p.field("outcomes", tallies(s.Outcomes))
	p.known("causes of failure", tallies(s.ErrorClasses))
	hit := unknown
	if s.PrefixCacheHitWeighted != nil {
		hit = percent(*s.PrefixCacheHitWeighted) + " of prompt tokens, " +
			cacheHit.Unit.of(s.PrefixCacheHitMean) + " as a mean over requests"
	}
	p.field(cacheHit.Label, hit)
	p.field("time spent reasoning", asPercent.of(s.ReasoningShare))
	p.blank()
	p.figures(s.Figures)
	if s.By != nil {
		p.blank()
		p.groups(*s.By, s.Groups)
	}

	p.blank()
	p.Say("Figures cover requests that ended ok. A dash is unknown; p95 needs 20 samples and p99 needs 100.")
	if s.PercentileError > 0 {
		p.Say("Percentiles come from sketches and are within %s.", percent(s.PercentileError))
	} else if last := len(s.Groups) - 1; last >= 0 && s.Groups[last].Rest {
		p.Say("The percentiles of all others are within %s.", percent(s.Groups[last].PercentileError))
	}
	p.Losses(s.Losses)
	for _, w := range s.Warnings {
		p.bullet(doubt, "%s: %s", plural(w.Requests, "request"), w.Message)
	}
}

// Losses says how many records are missing, if any are.
func (p Page) Losses(l store.Losses) {
	if l.DroppedRecords > 0 {
		p.bullet(bad, "%s of this period could not be stored; the server's log says why.",
			plural(l.DroppedRecords, "record"))
	}
	if l.MissedRecords > 0 {
		p.bullet(bad, "This replica lacks up to %s of other replicas from about this period: "+
			"Redis had let them go before it could read them.", plural(l.MissedRecords, "record"))
	}
}

// Damage names the damaged records that were skipped.
func (p Page) Damage(d store.Damage) {
	ids := strings.Join(d.DamagedIDs, ", ")
	if d.DamagedRecords > len(d.DamagedIDs) {
		ids += " and others"
	}
	p.bullet(bad, "Skipped %s: %s. Check the disk; the other records are unaffected.",
		plural(d.DamagedRecords, "damaged record"), ids)
}

// tallies lists counts, largest first.
func tallies[K ~string](counts map[K]int) string {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	var parts []string
	for _, key := range keys {
		parts = append(parts, count(counts[key])+" "+string(key))
	}
	return cmp.Or(strings.Join(parts, ", "), unknown)
}

func (p Page) figures(figures meter.Figures) {
	observed := where(furtherFigures, func(f Figure) bool { return figures[f.Field].N > 0 })
	var t Table
	for _, f := range slices.Concat(headlineFigures, observed) {
		values := []Value{word("", "  "+f.Label), number("Samples", count(figures[f.Field].N))}
		for _, which := range []string{"mean", "p50", "p95", "p99"} {
			values = append(values, f.statistic(figures, which).titled(which))
		}
		t.add(values...)
	}
	p.table(t)
}

func (p Page) groups(by string, groups []store.Group) {
	var t Table
	for _, g := range groups {
		key := name(by, textOf(g.Key))
		if by == "hour" { // its end tells it apart, so it is never shortened
			key = word(by, textOf(g.Key)).key()
		}
		if g.Rest {
			key.Text, key.Tone = "(all others)", faint
		}
		if by == "conversation" {
			t.add(p.conversation(key, g)...)
			continue
		}
		t.add(
			key,
			number("Requests", count(g.Requests)),
			number("OK", count(g.Outcomes[meter.OutcomeOK])),
			firstOutput.median(g.Figures),
			firstOutput.statistic(g.Figures, "p95").titled("Its p95"),
			firstVisible.median(g.Figures),
			decodeRate.median(g.Figures),
			endToEnd.median(g.Figures),
			cacheHit.value(g.PrefixCacheHitWeighted, ""),
			number("Time reasoning", asPercent.of(g.ReasoningShare)),
		)
	}
	p.table(t)
	p.paragraph(Line{Text: "Times and decode are medians.", Tone: faint})
}

func (p Page) conversation(key Value, g store.Group) []Value {
	client, started, wall := unknown, unknown, unknown
	if g.Course != nil {
		client, started, wall = textOf(g.Client), clock(g.StartedAt, p.Now), millis(g.WallMS)
	}
	if g.Course != nil && g.WallMS >= 60_000 {
		wall = (time.Duration(g.WallMS) * time.Millisecond).Round(time.Second).String()
	}
	return []Value{
		key,
		name("Client", client),
		word("Started", started),
		number("Wall time", wall),
		number("Requests", count(g.Requests)),
		number("OK", count(g.Outcomes[meter.OutcomeOK])),
		firstOutput.median(g.Figures),
		decodeRate.median(g.Figures),
		cacheHit.value(g.PrefixCacheHitWeighted, ""),
	}
}

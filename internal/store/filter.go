package store

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/meter"
)

const endOfTime = math.MaxInt64 / 2

// Dimension is a field that records are filtered and grouped by. Its name is
// the same in flags, query parameters and groupings.
type Dimension struct {
	Name   string
	Help   string
	column string
	values []string // nil if any value is possible
	// rolledUp says that the rollups have the column too.
	rolledUp bool
	// inSeries says that a series is grouped by it.
	inSeries bool
}

// Dimensions lists every dimension.
func Dimensions() []Dimension {
	return []Dimension{
		{Name: "model", Help: "the model that was asked for", column: "model", rolledUp: true, inSeries: true},
		{Name: "upstream", Help: "the upstream's name", column: "upstream", rolledUp: true, inSeries: true},
		{Name: "client", Help: "the client's name", column: "client", rolledUp: true, inSeries: true},
		{Name: "replica", Help: "the replica's id, in a fleet", column: "replica", rolledUp: true, inSeries: true},
		{Name: "conversation", Help: "the conversation's id", column: "conversation_id"},
		{Name: "run", Help: "the run's id", column: "run_id"},
		{Name: "api", Help: "the API, such as chat or embeddings", column: "api", rolledUp: true, values: names(
			meter.APIChat, meter.APICompletions, meter.APIResponses, meter.APIMessages, meter.APILlamaCppComplete,
			meter.APIOllamaChat, meter.APIOllamaGenerate, meter.APIEmbeddings, meter.APIRerank,
			meter.APITranscription, meter.APISpeech)},
		{Name: "outcome", Help: "how it ended, such as ok or client_abort", column: "outcome", rolledUp: true,
			values: names(
				meter.OutcomeOK, meter.OutcomeHTTPError, meter.OutcomeStreamError, meter.OutcomeTruncated,
				meter.OutcomeClientAbort, meter.OutcomeUpstreamError)},
		{Name: "source", Help: "live (the default), replay or all", column: "source",
			values: names(meter.SourceLive, meter.SourceReplay, allSources)},
	}
}

func dimension(name string) (Dimension, error) {
	var valid []string
	for _, d := range Dimensions() {
		valid = append(valid, d.Name)
		if d.Name == name {
			return d, nil
		}
	}
	return Dimension{}, inputErrorf("by: %q is not one of %s", name, strings.Join(valid, ", "))
}

const allSources = "all"

func names[S ~string](values ...S) (all []string) {
	for _, v := range values {
		all = append(all, string(v))
	}
	return all
}

// InputError is a mistake in what the user asked for.
type InputError struct{ error }

func inputErrorf(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }

// Filter selects records. The zero value selects every live one.
type Filter struct {
	// Since is inclusive and Until exclusive. Zero means no bound.
	Since, Until time.Time
	// Equal holds the wanted value of some dimensions, by name.
	Equal map[string]string
}

// ParseFilter reads "since", "until" and each dimension from get, which returns
// "" for one that was not given.
func ParseFilter(get func(name string) string, now time.Time) (Filter, error) {
	f := Filter{Equal: map[string]string{}}
	for name, bound := range map[string]*time.Time{"since": &f.Since, "until": &f.Until} {
		if given := get(name); given != "" {
			var err error
			*bound, err = units.ParseTime(given, now)
			if err != nil {
				return f, inputErrorf("%s: %w", name, err)
			}
		}
	}
	if !f.Until.IsZero() && f.Until.Before(f.Since) {
		return f, inputErrorf("until (%s) is before since (%s): swap them", get("until"), get("since"))
	}
	for _, d := range Dimensions() {
		given := get(d.Name)
		if given == "" {
			continue
		}
		if d.values != nil && !slices.Contains(d.values, given) {
			return f, inputErrorf("%s: %q is not one of %s", d.Name, given, strings.Join(d.values, ", "))
		}
		f.Equal[d.Name] = given
	}
	return f, nil
}

// sources returns the sources that the filter admits. A run implies its source.
func (f Filter) sources() []string {
	switch source := f.Equal["source"]; {
	case source == allSources:
		return names(meter.SourceLive, meter.SourceReplay)
	case source != "":
		return []string{source}
	case f.Equal["run"] != "":
		return names(meter.SourceReplay)
	}
	return names(meter.SourceLive)
}

// period is a half-open range of microseconds since 1970.
type period struct{ from, to int64 }

func (f Filter) period() period {
	p := period{0, endOfTime}
	if !f.Since.IsZero() {
		p.from = f.Since.UnixMicro()
	}
	if !f.Until.IsZero() {
		p.to = f.Until.UnixMicro()
	}
	return p
}

// condition is a WHERE clause. Its text holds nothing that a user gave.
type condition struct {
	sql  string
	args []any
}

func (c condition) and(sql string, args ...any) condition {
	return condition{c.sql + " AND " + sql, append(slices.Clip(c.args), args...)}
}

// within selects, in records or rollups, the rows that start in p.
func (f Filter) within(p period) condition {
	c := condition{"started_at >= ? AND started_at < ?", []any{p.from, p.to}}
	for _, d := range Dimensions() {
		if value, ok := f.Equal[d.Name]; ok && d.Name != "source" {
			c = c.and(d.column+" = ?", value)
		}
	}
	return c
}

func (f Filter) records(p period) condition {
	sources := f.sources()
	if len(sources) == 1 {
		return f.within(p).and("source = ?", sources[0])
	}
	return f.within(p).and("source IN (?, ?)", sources[0], sources[1])
}

// Admits reports whether the filter selects a record.
func (f Filter) Admits(r *meter.Record) bool {
	values := map[string]string{
		"model": text(r.Model), "upstream": r.Upstream, "client": text(r.Client), "replica": text(r.Replica),
		"conversation": text(r.ConversationID), "run": text(r.RunID),
		"api": string(r.API), "outcome": string(r.Outcome),
	}
	for name, value := range values {
		if wanted, ok := f.Equal[name]; ok && wanted != value {
			return false
		}
	}
	p, started := f.period(), r.StartedAt.UnixMicro()
	return started >= p.from && started < p.to && slices.Contains(f.sources(), string(r.Source))
}

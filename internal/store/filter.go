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
	of     func(*meter.Record) string
	// ofRollup gives the value that all of a rollup's records have. It is nil if they may differ.
	ofRollup func(rollupKey) string
	// named says that clients choose the value, so that the shared rollup has none.
	named bool
	// inSeries says that a series is grouped by it.
	inSeries bool
}

// Dimensions lists every dimension.
func Dimensions() []Dimension { return slices.Clone(dimensions) }

var dimensions = []Dimension{
	{
		Name: "model", Help: "the model that was asked for", column: "model", named: true, inSeries: true,
		of:       func(r *meter.Record) string { return text(r.Model) },
		ofRollup: func(k rollupKey) string { return k.model },
	},
	{
		Name: "upstream", Help: "the upstream's name", column: "upstream", inSeries: true,
		of:       func(r *meter.Record) string { return r.Upstream },
		ofRollup: func(k rollupKey) string { return k.upstream },
	},
	{
		Name: "client", Help: "the client's name", column: "client", named: true, inSeries: true,
		of:       func(r *meter.Record) string { return text(r.Client) },
		ofRollup: func(k rollupKey) string { return k.client },
	},
	{
		Name: "replica", Help: "the replica's id, in a fleet", column: "replica", inSeries: true,
		of:       func(r *meter.Record) string { return text(r.Replica) },
		ofRollup: func(k rollupKey) string { return k.replica },
	},
	{
		Name: "conversation", Help: "the conversation's id, or its start", column: "conversation_id",
		of: func(r *meter.Record) string { return text(r.ConversationID) },
	},
	{
		Name: "run", Help: "the run's id, or its start", column: "run_id",
		of:       func(r *meter.Record) string { return text(r.RunID) },
		ofRollup: func(rollupKey) string { return "" },
	},
	{
		Name: "api", Help: "the API, such as chat or embeddings", column: "api",
		values: names(
			meter.APIChat, meter.APICompletions, meter.APIResponses, meter.APIMessages, meter.APILlamaCppComplete,
			meter.APIOllamaChat, meter.APIOllamaGenerate, meter.APIEmbeddings, meter.APIRerank,
			meter.APITranscription, meter.APISpeech),
		of:       func(r *meter.Record) string { return string(r.API) },
		ofRollup: func(k rollupKey) string { return k.api },
	},
	{
		Name: "outcome", Help: "how it ended, such as ok or client_abort", column: "outcome",
		values: names(
			meter.OutcomeOK, meter.OutcomeHTTPError, meter.OutcomeStreamError, meter.OutcomeTruncated,
			meter.OutcomeClientAbort, meter.OutcomeUpstreamError),
		of:       func(r *meter.Record) string { return string(r.Outcome) },
		ofRollup: func(k rollupKey) string { return k.outcome },
	},
	{
		Name: "source", Help: "live (the default), replay or all", column: "source",
		values:   names(meter.SourceLive, meter.SourceReplay, allSources),
		of:       func(r *meter.Record) string { return string(r.Source) },
		ofRollup: func(rollupKey) string { return string(meter.SourceLive) },
	},
}

func dimension(name string) (Dimension, error) {
	for _, d := range dimensions {
		if d.Name == name {
			return d, nil
		}
	}
	return Dimension{}, inputErrorf("by: %q is not one of %s", name, strings.Join(Groupings(), ", "))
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
	// UpTo, unless zero, leaves what was stored after it out of a list.
	UpTo Mark
	// IDs, unless nil, are the only records that a list may have. There may be no more than [MostIDs].
	IDs []string
	// among holds several of which any will do, by name.
	among map[string][]string
}

// MostIDs is well within the values that one statement takes.
const MostIDs = 10_000

// wanted gives the values of a dimension that the filter admits, or nil if it admits all.
func (f Filter) wanted(d Dimension) []string {
	if d.Name == "source" {
		return f.sources()
	}
	if value, ok := f.Equal[d.Name]; ok {
		return []string{value}
	}
	return f.among[d.Name]
}

// ParseFilter reads "since", "until" and each dimension from get, which returns
// "" for one that was not given.
func ParseFilter(get func(name string) string, now time.Time) (Filter, error) {
	f := Filter{Equal: map[string]string{}}
	var err error
	if given := get("since"); given != "" {
		if f.Since, err = units.ParseTime(given, now); err != nil {
			return f, inputErrorf("since: %w", err)
		}
	}
	if given := get("until"); given != "" {
		if f.Until, err = units.ParseEnd(given, f.Since, now); err != nil {
			return f, inputErrorf("until: %w", err)
		}
	}
	if !f.Until.IsZero() && f.Until.Before(f.Since) {
		return f, inputErrorf("until (%s) is before since (%s): swap them", get("until"), get("since"))
	}
	for _, d := range dimensions {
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
	case f.among["source"] != nil:
		return f.among["source"]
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

// in adds that a column has one of the values.
func (c condition) in(column string, values []string) condition {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return c.and(column+" IN (?"+strings.Repeat(", ?", len(values)-1)+")", args...)
}

func startingIn(p period) condition {
	return condition{"started_at >= ? AND started_at < ?", []any{p.from, p.to}}
}

// within selects the records that start in p, of any source.
func (f Filter) within(p period) condition {
	c := startingIn(p)
	for _, d := range dimensions {
		if values := f.wanted(d); values != nil && d.Name != "source" {
			c = c.in(d.column, values)
		}
	}
	if f.IDs != nil {
		c = c.in("id", append([]string{""}, f.IDs...))
	}
	if f.UpTo > 0 {
		return c.and("+seq <= ?", f.UpTo) // the plus keeps SQLite from reading the table in order of seq
	}
	return c
}

func (f Filter) records(p period) condition { return f.within(p).in("source", f.sources()) }

// Admits reports whether the filter selects a record.
func (f Filter) Admits(r *meter.Record) bool {
	for _, d := range dimensions {
		if values := f.wanted(d); values != nil && !slices.Contains(values, d.of(r)) {
			return false
		}
	}
	p, started := f.period(), r.StartedAt.UnixMicro()
	return started >= p.from && started < p.to
}

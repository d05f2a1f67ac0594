package recorded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/internal/store"
)

// ParseWindows reads spans like 4h..2h and 2h..now, each with an optional NAME= before it.
// The first is the baseline, which no other may overlap.
func ParseWindows(spans []string, now time.Time) ([]compare.Window, error) {
	windows := make([]compare.Window, len(spans))
	for i, span := range spans {
		w, err := parseWindow(span, now)
		if err != nil {
			return nil, err
		}
		if i > 0 && w.Since.Before(windows[0].Until) && windows[0].Since.Before(w.Until) {
			return nil, fmt.Errorf("%s and %s overlap, so some requests would count on both sides: "+
				"end one where the other begins", spans[0], span)
		}
		windows[i] = w
	}
	return windows, nil
}

func parseWindow(span string, now time.Time) (compare.Window, error) {
	name, times, named := strings.Cut(span, "=")
	if !named {
		times = span
	}
	from, to, _ := strings.Cut(times, "..")
	since, until := now, now
	var err error
	if from != "now" {
		since, err = units.ParseTime(from, now)
	}
	if err == nil && to != "now" && to != "" {
		until, err = units.ParseEnd(to, since, now)
	}
	if err != nil {
		return compare.Window{}, fmt.Errorf("%s: %w", span, err)
	}
	if until.After(now) {
		until = now // slices in the future would be empty
	}
	if !since.Before(until) {
		return compare.Window{}, fmt.Errorf("%s must begin in the past and before it ends, like 4h..2h", span)
	}
	return compare.Window{Name: cmp.Or(name, times), Since: since, Until: until}, nil
}

// CompareWindows compares the requests that the filter admits in each span with those in the first.
func CompareWindows(ctx context.Context, s *store.Store, f store.Filter, spans []string) (compare.Result, error) {
	if len(spans) < 2 {
		return compare.Result{}, input.Mistakef("give two windows, like 4h..2h 2h..now")
	}
	windows, err := ParseWindows(spans, time.Now())
	if err != nil {
		return compare.Result{}, input.Mistake(err)
	}
	for i := range windows {
		if err := fillWindow(ctx, s, f, &windows[i]); err != nil {
			return compare.Result{}, err
		}
	}
	return compare.Result{Comparison: new(compare.Windows(windows[0], windows[1:]...)), Breaches: []string{}}, nil
}

// ErrEmptyWindow says that no request falls in a window and matches the filter.
var ErrEmptyWindow = errors.New("no request matches the filters")

// fillWindow gives a window its figures. Its slices run from its first request to its last.
func fillWindow(ctx context.Context, s *store.Store, filter store.Filter, w *compare.Window) error {
	filter.Since, filter.Until = w.Since, w.Until
	w.Mixes = map[string]map[string]int{}
	for _, by := range []string{"model", "client", "upstream", "api"} {
		summary, err := s.Summarize(ctx, filter, by)
		if err != nil {
			return err
		}
		if summary.Requests == 0 {
			return input.Mistakef("%w in %s", ErrEmptyWindow, w.Name)
		}
		w.Whole, w.Mixes[by] = summary.Summary, map[string]int{}
		for _, group := range summary.Groups {
			key := ""
			if group.Key != nil {
				key = *group.Key
			}
			w.Mixes[by][key] += group.Requests
		}
	}
	first, last := w.Since, w.Until
	for order, edge := range map[store.Order]*time.Time{store.OldestFirst: &first, {}: &last} {
		if page, err := s.ListIn(ctx, order, filter, 1, ""); err != nil {
			return err
		} else if len(page.Requests) > 0 {
			*edge = page.Requests[0].StartedAt
		}
	}
	length := last.Sub(first)/compare.Slices + time.Microsecond
	for i := range time.Duration(compare.Slices) {
		filter.Since, filter.Until = first.Add(i*length), first.Add((i+1)*length)
		summary, err := s.Summarize(ctx, filter, "")
		if err != nil {
			return err
		}
		w.Slices = append(w.Slices, summary.Summary)
	}
	return nil
}

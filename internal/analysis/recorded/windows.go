package recorded

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/internal/store"
)

// ParseWindows reads spans like 4h..2h and 2h..now. The first is the baseline, which no other may overlap.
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
	from, to, _ := strings.Cut(span, "..")
	since, until := now, now
	var err error
	if from != "now" {
		since, err = units.ParseTime(from, now)
	}
	if err == nil && to != "now" && to != "" {
		until, err = units.ParseTime(to, now)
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
	return compare.Window{Name: span, Since: since, Until: until}, nil
}

// ErrEmptyWindow says that no request falls in a window and matches the filter.
var ErrEmptyWindow = errors.New("no request")

// FillWindow gives a window its figures, of the requests that the filter admits.
func FillWindow(ctx context.Context, s *store.Store, filter store.Filter, w *compare.Window) error {
	filter.Since, filter.Until = w.Since, w.Until
	w.Mixes = map[string]map[string]int{}
	for _, by := range []string{"model", "client", "upstream", "api"} {
		summary, err := s.Summarize(ctx, filter, by)
		if err != nil {
			return err
		}
		if summary.Requests == 0 {
			return ErrEmptyWindow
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
	length := w.Until.Sub(w.Since) / compare.Slices
	for i := range time.Duration(compare.Slices) {
		filter.Since, filter.Until = w.Since.Add(i*length), w.Since.Add((i+1)*length)
		summary, err := s.Summarize(ctx, filter, "")
		if err != nil {
			return err
		}
		w.Slices = append(w.Slices, summary.Summary)
	}
	return nil
}

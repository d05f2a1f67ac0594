package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

const defaultWindow, longestWindow = time.Hour, 50 * 365 * 24 * time.Hour

// Series summarises a window of time: whole, period by period, and by who asked what.
type Series struct {
	Since  time.Time     `json:"since"`
	Until  time.Time     `json:"until"`
	StepMS int64         `json:"step_ms"`
	Total  meter.Summary `json:"total"`
	// Periods has every step of the window, also those without requests.
	Periods []Period `json:"periods"`
	// Groups has the first page of each dimension, under its name.
	Groups map[string][]Group `json:"groups"`
	Losses
}

// Period is the requests that began in one step of a series.
type Period struct {
	StartedAt time.Time `json:"started_at"`
	meter.Summary
}

// Series covers the last hour unless the filter has a start, which it moves back
// to a whole step. Its figures are those of Summarize from there, but only the named ones.
func (s *Store) Series(ctx context.Context, f Filter, figures []string, now time.Time) (Series, error) {
	return s.series(ctx, f, figures, now, exactLimit)
}

func (s *Store) series(
	ctx context.Context, f Filter, figures []string, now time.Time, exactLimit int,
) (Series, error) {
	until := cmp.Or(f.Until, now)
	step, rollupStep := f.steps(now)
	f, err := f.InWholeSteps(now)
	if err != nil {
		return Series{}, err
	}
	total := meter.Tally{Only: figures}
	var periods []meter.Tally
	q := tallyQuery{filter: f, exactLimit: exactLimit}
	q.wholes = func(startedAt int64) []*meter.Tally {
		// Another machine's clock may be ahead of this one's.
		at := min(max(int(time.UnixMicro(startedAt).Sub(f.Since)/step), 0), len(periods)-1)
		return []*meter.Tally{&total, &periods[at]}
	}
	for _, d := range dimensions {
		if d.inSeries {
			q.groupings = append(q.groupings, newGrouping(d, figures, DefaultGroups))
		}
	}
	series := Series{Since: f.Since.UTC(), Until: until.UTC(), Groups: map[string][]Group{}}
	err = s.read(ctx, func(tx querier) (err error) {
		q.reader = s.reader(tx)
		if err := q.plan(ctx); err != nil {
			return err
		}
		if q.usesRollups() {
			step = rollupStep
		}
		q.spans = slices.DeleteFunc(slices.Clone(rollupSpans), func(span time.Duration) bool { return span > step })
		periods = slices.Repeat([]meter.Tally{{Only: figures}}, int((until.Sub(f.Since)-1)/step)+1)
		if err := q.run(ctx); err != nil {
			return err
		}
		series.Total = total.Summary()
		for _, g := range q.groupings {
			series.Groups[g.by.Name], _, err = q.page(ctx, g, &total, position{})
			if err != nil {
				return err
			}
		}
		series.Losses, err = q.losses(ctx)
		return err
	})
	series.StepMS = step.Milliseconds()
	for i := range periods {
		series.Periods = append(series.Periods, Period{series.Since.Add(time.Duration(i) * step), periods[i].Summary()})
	}
	return series, err
}

// InWholeSteps is the filter with the start that its series has.
func (f Filter) InWholeSteps(now time.Time) (Filter, error) {
	until := cmp.Or(f.Until, now)
	since := cmp.Or(f.Since, until.Add(-defaultWindow))
	if !since.Before(until) || since.Unix() < 0 || until.Sub(since) > longestWindow {
		return f, inputErrorf("since: %s must be before the window's end, by 50 years at most",
			since.Format(time.RFC3339))
	}
	_, step := f.steps(now)
	f.Since = since.Truncate(step)
	return f, nil
}

// steps gives the length of a period where records are read one by one, and a
// multiple of it for which few enough rollups are read.
func (f Filter) steps(now time.Time) (exact, rolledUp time.Duration) {
	window := defaultWindow
	if !f.Since.IsZero() {
		window = cmp.Or(f.Until, now).Sub(f.Since)
	}
	const mostPeriods, longestByMinute, day = 100, 6*time.Hour + time.Minute, 24 * time.Hour
	exact = (window/(mostPeriods*day) + 1) * day
	for _, step := range []time.Duration{
		5 * time.Second, 10 * time.Second, 30 * time.Second,
		time.Minute, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
		time.Hour, 2 * time.Hour, 4 * time.Hour, 12 * time.Hour,
	} {
		if window <= mostPeriods*step {
			exact = step
			break
		}
	}
	if window <= longestByMinute {
		return exact, max(exact, time.Minute)
	}
	return exact, max(exact, time.Hour)
}

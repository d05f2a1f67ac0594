package recorded

import (
	"context"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

const mostExplained, mostPoints = 1000, 500

// Overview is a window of traffic at a glance. Where rollups can answer its filter,
// it takes about as long on any size of store.
type Overview struct {
	store.Series
	// Explanation draws on the newest thousand requests at most.
	Explanation Explanation `json:"explanation"`
	// Points are the newest requests that ended ok.
	Points []Point `json:"points"`
}

// Point is a request's speed beside what that depends on.
type Point struct {
	ID                  string   `json:"id"`
	Model               *string  `json:"model"`
	Client              *string  `json:"client"`
	Upstream            string   `json:"upstream"`
	Replica             *string  `json:"replica"`
	PromptTokens        *int     `json:"prompt_tokens"`
	UncachedTokens      *int     `json:"uncached_tokens"`
	InFlight            int      `json:"in_flight"`
	TimeToFirstOutputMS *float64 `json:"time_to_first_output_ms"`
	DecodeTokS          *float64 `json:"decode_tok_s"`
}

// OverviewOf covers the window of [store.Store.Series].
func OverviewOf(ctx context.Context, s *store.Store, f store.Filter) (o Overview, err error) {
	figures := []string{"time_to_first_output_ms", "ttft_ms", "e2e_ms", "decode_tok_s", "prefix_cache_hit"}
	now := time.Now()
	window, err := f.InWholeSteps(now)
	if err != nil {
		return o, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		o.Series, err = s.Series(ctx, f, figures, now)
		return err
	})
	group.Go(func() error {
		records, all, err := newest(ctx, s, evidence(window), mostExplained)
		if err != nil {
			return err
		}
		o.Explanation = explanationOf(window, records, all, enginesOf(ctx, s, window))
		if o.Explanation.Partial && o.Explanation.Requests < mostExplained/10 {
			// A later replay, or a busier client, has crowded the window's own requests out.
			if err := o.explainUpToLast(ctx, s, window); err != nil {
				return err
			}
		}
		ended := window
		ended.Equal = map[string]string{"outcome": string(meter.OutcomeOK)}
		maps.Copy(ended.Equal, window.Equal)
		o.Points = pointsOf(records, ended, mostPoints)
		if len(o.Points) < mostPoints && !all {
			records, _, err = newest(ctx, s, ended, mostPoints)
			o.Points = pointsOf(records, ended, mostPoints)
		}
		return err
	})
	err = group.Wait()
	return o, err
}

// explainUpToLast explains the window's requests again, if it has any, without the evidence from after they ended.
func (o *Overview) explainUpToLast(ctx context.Context, s *store.Store, window store.Filter) error {
	const mostAtOnce = 64 // the last to end is taken to be among so many of the last to start
	own, _, err := newest(ctx, s, window, mostAtOnce)
	if len(own) == 0 || err != nil {
		return err
	}
	var last time.Time
	for i := range own {
		if ended := endOf(&own[i]); ended.After(last) {
			last = ended
		}
	}
	around := evidence(window)
	if around.Until.IsZero() || last.Before(around.Until) {
		around.Until = last
	}
	records, all, err := newest(ctx, s, around, mostExplained)
	o.Explanation = explanationOf(window, records, all, enginesOf(ctx, s, window))
	return err
}

func pointsOf(records []meter.Record, f store.Filter, most int) []Point {
	points := []Point{}
	for i := 0; i < len(records) && len(points) < most; i++ {
		if r := &records[i]; r.Outcome == meter.OutcomeOK && f.Admits(r) {
			points = append(points, Point{
				ID: r.ID, Model: r.Model, Client: r.Client, Upstream: r.Upstream, Replica: r.Replica,
				PromptTokens: r.PromptTokens, UncachedTokens: r.UncachedTokens, InFlight: r.InFlight,
				TimeToFirstOutputMS: r.TimeToFirstOutputMS, DecodeTokS: r.DecodeTokS,
			})
		}
	}
	return points
}

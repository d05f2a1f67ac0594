package recorded

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// A forecast reads so many records of its window at most, and so many of other replays.
const mostForecast, mostReplayed = 10_000, 2000

// Forecast covers the last day unless the filter has a start. The flags go into the commands that it prints.
func Forecast(
	ctx context.Context, s *store.Store, f store.Filter, q forecast.Question, flags ...string,
) (forecast.Answer, error) {
	t, warnings, err := ForecastTraffic(ctx, s, f)
	if err != nil {
		return forecast.Answer{}, err
	}
	t.Flags = flags
	answer, err := forecast.Make(ctx, t, q)
	answer.Warnings = append(answer.Warnings, warnings...)
	return answer, err
}

// ForecastTraffic narrows a filter to one model on one engine as it last was, and says how.
func ForecastTraffic(ctx context.Context, s *store.Store, f store.Filter) (forecast.Traffic, []meter.Warning, error) {
	if f.Equal["run"] == "" {
		f = withinADay(f)
	}
	n := &narrowing{store: s, filter: f}
	n.filter.Equal = map[string]string{}
	maps.Copy(n.filter.Equal, f.Equal)
	for _, narrow := range []func(context.Context) error{n.toUpstream, n.toIdentity, n.toModel, n.toBusiest, n.read} {
		if err := narrow(ctx); err != nil {
			return forecast.Traffic{}, nil, err
		}
	}
	n.traffic.Chosen = n.filter.Admits
	return n.traffic, n.warnings, nil
}

type narrowing struct {
	store  *store.Store
	filter store.Filter
	// unchanged is the time in which the engine stayed the same, and requests counts those of the filter.
	unchanged store.Filter
	requests  int
	traffic   forecast.Traffic
	warnings  []meter.Warning
}

func (n *narrowing) warn(code, format string, args ...any) {
	n.warnings = append(n.warnings, meter.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

func (n *narrowing) toUpstream(ctx context.Context) (err error) {
	n.traffic.Upstream, err = n.toOne(ctx, "upstream")
	return err
}

func (n *narrowing) toModel(ctx context.Context) (err error) {
	if models := n.traffic.Identity.Models; len(models) == 1 {
		n.traffic.Model = models[0].ID // whatever the clients call it
		return nil
	}
	n.traffic.Model, err = n.toOne(ctx, "model")
	return err
}

// toOne keeps the value of a dimension that has the most generations.
func (n *narrowing) toOne(ctx context.Context, by string) (string, error) {
	summary, err := n.store.Summarize(ctx, n.filter, by)
	if err != nil || len(summary.Groups) == 0 {
		return "", err
	}
	busiest := slices.MaxFunc(summary.Groups, func(a, b store.Group) int {
		return cmp.Or(a.Figures["output_tokens"].N-b.Figures["output_tokens"].N, a.Requests-b.Requests)
	})
	n.requests = busiest.Requests
	if busiest.Key == nil {
		return "", nil
	}
	if len(summary.Groups) > 1 {
		n.warn(by+"_chosen", "This is of the busiest %s, %s. Choose another with --%[1]s.", by, *busiest.Key)
	}
	n.filter.Equal[by] = *busiest.Key
	return *busiest.Key, nil
}

// toIdentity keeps the latest time between two changes of the engine that has enough requests.
func (n *narrowing) toIdentity(ctx context.Context) error {
	identities, _ := store.Identities[engine.Identity](ctx, n.store) // a forecast can do without
	identities = slices.DeleteFunc(identities, func(i engine.Identity) bool { return i.Upstream != n.traffic.Upstream })
	slices.SortFunc(identities, func(a, b engine.Identity) int { return b.Since.Compare(a.Since) })
	var until time.Time
	for len(identities) > 0 {
		var since time.Time
		change := slices.IndexFunc(identities, func(i engine.Identity) bool { return len(i.Changes) > 0 })
		if change >= 0 {
			since = identities[change].Since
		}
		within, requests, err := n.between(ctx, since, until)
		if err != nil {
			return err
		}
		if requests >= forecast.LeastRequests || !since.After(n.filter.Since) {
			if requests < n.requests {
				n.warn("engine_changed", "The engine changed or restarted, so only the %d requests of the latest "+
					"stretch with enough of them count.", requests)
			}
			n.filter, n.requests, n.traffic.Identity = within, requests, identities[0]
			n.unchanged = store.Filter{Since: since, Until: until}
			return nil
		}
		identities, until = identities[change+1:], since
	}
	return nil
}

// between narrows the filter to a time, whose ends may be zero, and counts its requests.
func (n *narrowing) between(ctx context.Context, since, until time.Time) (f store.Filter, requests int, err error) {
	f = n.filter
	if since.After(f.Since) {
		f.Since = since
	}
	if !until.IsZero() && (f.Until.IsZero() || until.Before(f.Until)) {
		f.Until = until
	}
	if f.Since.Equal(n.filter.Since) && f.Until.Equal(n.filter.Until) {
		return f, n.requests, nil
	} else if !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return f, 0, nil
	}
	summary, err := n.store.Summarize(ctx, f, "")
	return f, summary.Requests, err
}

// toBusiest begins a window of too many requests shortly before its peak, which is what capacity must meet.
func (n *narrowing) toBusiest(ctx context.Context) error {
	if n.requests <= mostForecast || n.filter.Since.IsZero() {
		return nil
	}
	series, err := n.store.Series(ctx, n.filter, []string{"e2e_ms"}, time.Now())
	if err != nil || len(series.Periods) == 0 {
		return err
	}
	periods, from := series.Periods, 0
	for i, p := range periods {
		if p.Requests > periods[from].Requests {
			from = i
		}
	}
	for taken := periods[from].Requests; from > 0 && taken+periods[from-1].Requests <= mostForecast/2; from-- {
		taken += periods[from-1].Requests
	}
	if start := periods[from].StartedAt; start.After(n.filter.Since) {
		n.filter.Since = start
	}
	return nil
}

// read takes all that shared the engine in the window, and the replays that it has had at other times.
func (n *narrowing) read(ctx context.Context) error {
	if n.requests == 0 {
		return nil
	}
	first, err := n.store.ListIn(ctx, store.OldestFirst, n.filter, 1, "")
	if err != nil || len(first.Requests) == 0 {
		return err
	}
	t, read := &n.traffic, map[string]bool{}
	take := func(r meter.Record) error {
		if !read[r.ID] {
			t.Records, read[r.ID] = append(t.Records, r), true
		}
		return nil
	}
	shared := store.Filter{Since: first.Requests[0].StartedAt, Until: n.filter.Until}
	shared.Equal = map[string]string{"upstream": t.Upstream, "source": "all"}
	end, err := Listing{Filter: shared, Order: store.OldestFirst, Limit: mostForecast}.Each(ctx, n.store, take)
	if err != nil {
		return err
	}
	if end.Next != nil {
		n.filter.Until = t.Records[len(t.Records)-1].StartedAt.Add(time.Nanosecond)
	}
	if end.Next != nil || n.requests > mostForecast {
		n.warn("window_cut", "The window has too many requests, so only %d around its busiest time count.", len(t.Records))
	}
	if t.Identity.URL == "" {
		return nil // nothing says that the engine was the same at other times
	}
	n.unchanged.Equal = map[string]string{"upstream": t.Upstream, "source": string(meter.SourceReplay)}
	_, err = Listing{Filter: n.unchanged, Limit: mostReplayed}.Each(ctx, n.store, take)
	return err
}

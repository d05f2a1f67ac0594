package recorded

import (
	"context"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// enginesOf leaves out what cannot be read, since records are explained without it too.
func enginesOf(ctx context.Context, s *store.Store, f store.Filter) explain.Engines {
	const mostSamples = 200_000
	identities, _ := store.Identities[engine.Identity](ctx, s)
	return explain.Engines{Identities: identities, Samples: func(since, until time.Time) []engine.Sample {
		window := store.Filter{Since: since, Until: until, Equal: f.Equal}
		samples, _ := store.Samples[engine.Sample](ctx, s, window, 0, mostSamples)
		return samples
	}}
}

func changesIn(f store.Filter, engines explain.Engines) []engine.Identity {
	changes := []engine.Identity{}
	for _, i := range engines.Identities {
		upstream, chosen := f.Equal["upstream"]
		within := !i.Since.Before(f.Since) && (f.Until.IsZero() || i.Since.Before(f.Until))
		if within && len(i.Changes) > 0 && (!chosen || upstream == i.Upstream) {
			changes = append(changes, i)
		}
	}
	return changes
}

// Loss is the share of the time of an upstream's requests that went to one cause.
type Loss struct {
	Upstream, Cause string
	Share           float64
}

// RecentLosses covers the newest thousand requests at most.
func RecentLosses(ctx context.Context, s *store.Store, since time.Time) (losses []Loss, err error) {
	const leastTotalMS = 60_000 // or else one stray request would be all of it
	f := store.Filter{Since: since}
	records, _, err := newest(ctx, s, evidence(f), mostExplained)
	totalMS := map[string]float64{}
	review := enginesOf(ctx, s, f).ReviewOf(records, func(r *meter.Record) bool {
		if !f.Admits(r) {
			return false
		}
		totalMS[r.Upstream] += r.E2EMS
		return true
	})
	for _, found := range review.Findings {
		if found.Cause == string(explain.ToolParser) {
			continue // the model was at work
		}
		same := func(l Loss) bool { return l.Upstream == found.Upstream && l.Cause == found.Cause }
		at := slices.IndexFunc(losses, same)
		if at < 0 {
			at, losses = len(losses), append(losses, Loss{Upstream: found.Upstream, Cause: found.Cause})
		}
		losses[at].Share += found.LostMS / max(totalMS[found.Upstream], leastTotalMS)
	}
	return losses, err
}

package server

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/store"
)

// instrumentFindings exports what recent requests lost. That is worked out when asked for, and kept a while.
func instrumentFindings(meter metric.Meter, s *store.Store) error {
	const window, life = 15 * time.Minute, 30 * time.Second
	var mu sync.Mutex
	var losses []recorded.Loss
	var madeAt time.Time
	_, err := meter.Float64ObservableGauge("streamgauge.findings.lost_share", metric.WithUnit("1"),
		metric.WithDescription("The share of recent requests' time that was lost to a cause."),
		metric.WithFloat64Callback(func(ctx context.Context, o metric.Float64Observer) error {
			mu.Lock()
			defer mu.Unlock()
			if time.Since(madeAt) > life {
				// A store that cannot be read has its own errors, and must not cost the other metrics.
				losses, _ = recorded.RecentLosses(ctx, s, time.Now().Add(-window))
				madeAt = time.Now()
			}
			for _, loss := range losses {
				o.Observe(loss.Share, metric.WithAttributes(
					attribute.String("streamgauge.upstream", loss.Upstream),
					attribute.String("streamgauge.finding.cause", loss.Cause)))
			}
			return nil
		}))
	return err
}

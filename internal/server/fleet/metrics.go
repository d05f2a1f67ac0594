package fleet

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Instrument exports each replica's state. Every replica gives all of them, since one that is down can give nothing.
func (f *Fleet) Instrument(meter metric.Meter) error {
	gauge := func(name, unit, help string, read func(Replica) (value float64, known bool)) error {
		_, err := meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(help),
			metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
				for _, r := range f.Status().Replicas {
					if value, known := read(r); known {
						o.Observe(value, metric.WithAttributes(attribute.String("streamgauge.replica", r.ID)))
					}
				}
				return nil
			}))
		return err
	}
	return errors.Join(
		gauge("streamgauge.fleet.last_contact", "s", "Time since a replica was last known to have reached Redis.",
			func(r Replica) (float64, bool) {
				if r.LastContact == nil {
					return 0, false
				}
				return max(time.Since(*r.LastContact).Seconds(), 0), true
			}),
		gauge("streamgauge.fleet.backlog", "{record}", "A replica's records that Redis has yet to take.",
			func(r Replica) (float64, bool) {
				return float64(r.Backlog), true
			}),
		gauge("streamgauge.fleet.lag", "{entry}", "Entries of the stream that a replica has yet to read.",
			func(r Replica) (float64, bool) {
				if r.Lag == nil {
					return 0, false
				}
				return float64(*r.Lag), true
			}),
		gauge("streamgauge.fleet.skipped", "{entry}", "Entries and runs that a replica could not read.",
			func(r Replica) (float64, bool) {
				return float64(r.Skipped), true
			}),
	)
}

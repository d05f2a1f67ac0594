package exporters

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/metric"
)

// The conventions' own buckets begin at 10 ms and end at 82 s, which fits
// neither a cached prompt nor a long prefill.
var (
	longSeconds = []float64{
		.001, .0025, .005, .01, .025, .05, .1, .25, .5, .75, 1, 1.5, 2.5, 5, 7.5, 10, 15, 30, 60, 120, 300, 600, 1800,
	}
	tokenSeconds = []float64{
		.001, .002, .004, .006, .008, .01, .0125, .015, .02, .025, .03, .04, .05, .075, .1, .15, .25, .5,
		1, 2.5, 10, 60, 600,
	}
	ownSeconds  = []float64{.000025, .00005, .0001, .00025, .0005, .001, .0025, .005, .01, .05, .25, 1, 5}
	tokenCounts = []float64{1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576}
)

// instruments makes instruments, and gathers the errors of doing so.
type instruments struct {
	meter metric.Meter
	err   error
}

func (in *instruments) histogram(name, unit, help string, buckets []float64) metric.Float64Histogram {
	histogram, err := in.meter.Float64Histogram(name,
		metric.WithUnit(unit), metric.WithDescription(help), metric.WithExplicitBucketBoundaries(buckets...))
	in.err = errors.Join(in.err, err)
	return histogram
}

func (in *instruments) counter(name, unit, help string) metric.Int64Counter {
	counter, err := in.meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(help))
	in.err = errors.Join(in.err, err)
	return counter
}

func (in *instruments) upDown(name, unit, help string) metric.Int64UpDownCounter {
	counter, err := in.meter.Int64UpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(help))
	in.err = errors.Join(in.err, err)
	return counter
}

// total is a counter that something else keeps.
func (in *instruments) total(name, unit, help string, read func(metric.Int64Observer)) {
	_, err := in.meter.Int64ObservableCounter(name, metric.WithUnit(unit), metric.WithDescription(help),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			read(o)
			return nil
		}))
	in.err = errors.Join(in.err, err)
}

func (in *instruments) gauge(name, unit, help string, read func(metric.Float64Observer)) {
	_, err := in.meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(help),
		metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
			read(o)
			return nil
		}))
	in.err = errors.Join(in.err, err)
}

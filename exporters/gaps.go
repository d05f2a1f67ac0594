package exporters

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/trace"

	"github.com/streamgauge/streamgauge/meter"
)

// gapHistogram adds up the records' own histograms of chunk gaps. An SDK
// histogram takes one value a call, which would be a call for each chunk.
type gapHistogram struct {
	names     []string
	start     time.Time
	exemplars bool

	mu     sync.Mutex
	series map[attribute.Distinct]*metricdata.HistogramDataPoint[float64]
}

func newGapHistogram(c conventions) *gapHistogram {
	return &gapHistogram{
		names: []string{"streamgauge.chunk_gap", c.clientPrefix() + "time_per_output_chunk"}, start: time.Now(),
		exemplars: !strings.EqualFold(variable("OTEL_METRICS_EXEMPLAR_FILTER"), "always_off"),
		series:    map[attribute.Distinct]*metricdata.HistogramDataPoint[float64]{},
	}
}

func (h *gapHistogram) add(ctx context.Context, attributes attribute.Set, gaps *meter.ChunkGaps) {
	if gaps == nil || gaps.Mean == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	point := h.series[attributes.Equivalent()]
	if point == nil {
		point = &metricdata.HistogramDataPoint[float64]{
			Attributes:   attributes,
			StartTime:    h.start,
			Bounds:       tokenSeconds,
			BucketCounts: make([]uint64, len(tokenSeconds)+1),
		}
		h.series[attributes.Equivalent()] = point
	}
	point.Sum += *gaps.Mean * float64(gaps.N) / 1000
	for _, pair := range gaps.Histogram {
		point.BucketCounts[bucketOf(pair[0]/1000)] += uint64(pair[1])
		point.Count += uint64(pair[1])
	}
	// A request's longest gap is its exemplar, in place of the last in that bucket.
	if span := trace.SpanContextFromContext(ctx); h.exemplars && span.IsSampled() && gaps.Max != nil {
		longest := *gaps.Max / 1000
		point.Exemplars = slices.DeleteFunc(point.Exemplars, func(e metricdata.Exemplar[float64]) bool {
			return bucketOf(e.Value) == bucketOf(longest)
		})
		traceID := span.TraceID()
		spanID := span.SpanID()
		point.Exemplars = append(point.Exemplars, metricdata.Exemplar[float64]{
			Time: time.Now(), Value: longest, TraceID: traceID[:], SpanID: spanID[:],
		})
	}
}

func bucketOf(seconds float64) int {
	bucket, _ := slices.BinarySearch(tokenSeconds, seconds)
	return bucket
}

// Produce implements the SDK's Producer.
func (h *gapHistogram) Produce(context.Context) ([]metricdata.ScopeMetrics, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.series) == 0 {
		return nil, nil
	}
	data := metricdata.Histogram[float64]{Temporality: metricdata.CumulativeTemporality}
	for _, kept := range h.series {
		point := *kept
		point.Time = time.Now()
		point.BucketCounts = slices.Clone(kept.BucketCounts)
		point.Exemplars = slices.Clone(kept.Exemplars)
		data.DataPoints = append(data.DataPoints, point)
	}
	scope := metricdata.ScopeMetrics{Scope: instrumentation.Scope{Name: scopeName}}
	for _, name := range h.names {
		scope.Metrics = append(scope.Metrics, metricdata.Metrics{
			Name:        name,
			Unit:        "s",
			Description: "Gaps between output events.",
			Data:        data,
		})
	}
	return []metricdata.ScopeMetrics{scope}, nil
}

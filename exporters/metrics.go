package exporters

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// requestMetrics are the instruments that each record feeds.
type requestMetrics struct {
	// times are for requests that ended ok.
	times                             []timeHistogram
	serverDuration, added             metric.Float64Histogram
	tokens                            []tokenCounter
	requests, warnings, parseFailures metric.Int64Counter
	verdicts, lostTokens              metric.Int64Counter
	inFlight                          metric.Int64UpDownCounter
	gaps                              *gapHistogram
	client                            clientMetrics
	models                            modelLabels
}

type timeHistogram struct {
	metric.Float64Histogram
	ms func(*meter.Record) *float64
}

type tokenCounter struct {
	metric.Int64Counter
	count func(*meter.Record) *int
}

func newRequestMetrics(in *instruments, c conventions, gaps *gapHistogram) *requestMetrics {
	m := &requestMetrics{gaps: gaps}
	addTime := func(name, help string, buckets []float64, ms func(*meter.Record) *float64) {
		m.times = append(m.times, timeHistogram{in.histogram(name, "s", help, buckets), ms})
	}
	firstOutput := func(r *meter.Record) *float64 { return r.TimeToFirstOutputMS }
	addTime("gen_ai.server.time_to_first_token", "Time to first output on any channel.", longSeconds, firstOutput)
	addTime(c.clientPrefix()+"time_to_first_chunk", "Time to the first chunk with output.", longSeconds, firstOutput)
	addTime("gen_ai.server.time_per_output_token", "A request's mean inter-token latency.", tokenSeconds,
		func(r *meter.Record) *float64 { return r.MeanInterTokenLatencyMS })
	addTime("streamgauge.time_to_first_visible", "Time to first visible text.", longSeconds,
		func(r *meter.Record) *float64 { return r.TTFTMS })
	addTime("streamgauge.reasoning.duration", "Time spent reasoning.", longSeconds,
		func(r *meter.Record) *float64 { return r.ReasoningMS })
	m.serverDuration = in.histogram("gen_ai.server.request.duration", "s", durationHelp, longSeconds)
	m.client = newClientMetrics(in, c)

	addTokens := func(name, help string, count func(*meter.Record) *int) {
		m.tokens = append(m.tokens, tokenCounter{in.counter(name, "{token}", help), count})
	}
	addTokens("streamgauge.prompt_tokens", "Prompt tokens, cached ones included.",
		func(r *meter.Record) *int { return r.PromptTokens })
	addTokens("streamgauge.output_tokens", "Output tokens, reasoning included.", (*meter.Record).CountedOutputTokens)
	addTokens("streamgauge.cached_tokens", "Prompt tokens served from the prefix cache.",
		func(r *meter.Record) *int { return r.CachedTokens })
	addTokens("streamgauge.uncached_tokens", "Prompt tokens known not to have been cached.",
		func(r *meter.Record) *int { return r.UncachedTokens })

	m.requests = in.counter("streamgauge.requests", "{request}", "Requests that have ended, by outcome.")
	m.verdicts = in.counter("streamgauge.cache.verdicts", "{request}",
		"Requests by why the prefix cache served them as it did.")
	m.lostTokens = in.counter("streamgauge.cache.lost_tokens", "{token}",
		"Prompt tokens that were processed again, by cause.")
	m.inFlight = in.upDown("streamgauge.requests.in_flight", "{request}", "Requests with an engine now.")
	m.warnings = in.counter("streamgauge.warnings", "{request}", "Requests with a missing or doubtful figure.")
	m.parseFailures = in.counter("streamgauge.parse.failures", "{request}",
		"Responses that were relayed but not wholly read.")
	m.added = in.histogram("streamgauge.added.duration", "s",
		"Time that the proxy added before a response's first bytes.", ownSeconds)
	return m
}

func with(attributes []attribute.KeyValue, more ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(slices.Concat(attributes, more)...))
}

// begin counts a request as in flight. The span in ctx gives the exemplars.
func (m *requestMetrics) begin(ctx context.Context, t target) (end func(proxy.Conclusion)) {
	upstream := []attribute.KeyValue{keyUpstream.String(t.upstream), keySource.String(string(t.source))}
	byUpstream := with(upstream)
	m.inFlight.Add(ctx, 1, byUpstream)
	return func(c proxy.Conclusion) {
		m.inFlight.Add(ctx, -1, byUpstream)
		m.added.Record(ctx, c.Added.Seconds(), byUpstream)
		if c.Record == nil {
			return
		}
		var unread int64
		for _, w := range c.Record.Warnings {
			m.warnings.Add(ctx, 1, with(upstream, keyWarning.String(w.Code)))
			if w.Code == "event_unreadable" || w.Code == "event_too_large" || w.Code == "encoding_unreadable" {
				unread = 1
			}
		}
		if v := c.Record.Cache; v != nil {
			byCause := with(upstream, keyCause.String(string(v.Cause)))
			m.verdicts.Add(ctx, 1, byCause)
			if v.LostTokens != nil {
				m.lostTokens.Add(ctx, int64(*v.LostTokens), byCause)
			}
		}
		m.parseFailures.Add(ctx, unread, byUpstream) // adding 0 makes the series exist
		m.record(ctx, c.Record, t.attributes(m.models.label(c.Record)))
	}
}

func (m *requestMetrics) record(ctx context.Context, r *meter.Record, attributes []attribute.KeyValue) {
	set := attribute.NewSet(attributes...)
	plain := metric.WithAttributeSet(set)
	labels := requestLabels{attributes: attributes, withError: plain}
	if kind := errorType(r); kind != "" {
		attributes = append(attributes, semconv.ErrorTypeKey.String(kind))
		labels.withError = with(attributes)
	}
	m.requests.Add(ctx, 1, with(attributes, keyOutcome.String(string(r.Outcome))))
	recordDuration(ctx, m.serverDuration, r, labels)
	m.client.record(ctx, r, labels)
	if r.Outcome != meter.OutcomeOK {
		return
	}
	for _, h := range m.times {
		if ms := h.ms(r); ms != nil {
			h.Record(ctx, *ms/1000, plain)
		}
	}
	for _, c := range m.tokens {
		if n := c.count(r); n != nil {
			c.Add(ctx, int64(*n), plain)
		}
	}
	m.gaps.add(ctx, set, r.ChunkGapMS)
}

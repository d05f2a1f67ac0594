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
	firstOutput := func(r *meter.Record) *float64 { return r.TimeToFirstOutputMS }
	return &requestMetrics{
		times: []timeHistogram{
			{in.histogram("gen_ai.server.time_to_first_token", "s", "Time to first output on any channel.", longSeconds), firstOutput},
			{in.histogram(c.clientPrefix()+"time_to_first_chunk", "s", "Time to the first chunk with output.",
				longSeconds), firstOutput},
			{in.histogram("gen_ai.server.time_per_output_token", "s", "A request's mean inter-token latency.", tokenSeconds),
				func(r *meter.Record) *float64 { return r.MeanInterTokenLatencyMS }},
			{in.histogram("streamgauge.time_to_first_visible", "s", "Time to first visible text.", longSeconds),
				func(r *meter.Record) *float64 { return r.TTFTMS }},
			{in.histogram("streamgauge.reasoning.duration", "s", "Time spent reasoning.", longSeconds),
				func(r *meter.Record) *float64 { return r.ReasoningMS }},
		},
		serverDuration: in.histogram("gen_ai.server.request.duration", "s", durationHelp, longSeconds),
		client:         newClientMetrics(in, c),
		tokens: []tokenCounter{
			{in.counter("streamgauge.prompt_tokens", "{token}", "Prompt tokens, cached ones included."),
				func(r *meter.Record) *int { return r.PromptTokens }},
			{in.counter("streamgauge.output_tokens", "{token}", "Output tokens, reasoning included."), (*meter.Record).CountedOutputTokens},
			{in.counter("streamgauge.cached_tokens", "{token}", "Prompt tokens served from the prefix cache."),
				func(r *meter.Record) *int { return r.CachedTokens }},
			{in.counter("streamgauge.uncached_tokens", "{token}", "Prompt tokens known not to have been cached."),
				func(r *meter.Record) *int { return r.UncachedTokens }},
		},
		requests:      in.counter("streamgauge.requests", "{request}", "Requests that have ended, by outcome."),
		verdicts:      in.counter("streamgauge.cache.verdicts", "{request}", "Requests by why the prefix cache served them as it did."),
		lostTokens:    in.counter("streamgauge.cache.lost_tokens", "{token}", "Prompt tokens that were processed again, by cause."),
		inFlight:      in.upDown("streamgauge.requests.in_flight", "{request}", "Requests with an engine now."),
		warnings:      in.counter("streamgauge.warnings", "{request}", "Requests with a missing or doubtful figure."),
		parseFailures: in.counter("streamgauge.parse.failures", "{request}", "Responses that were relayed but not wholly read."),
		added:         in.histogram("streamgauge.added.duration", "s", "Time that the proxy added before a response's first bytes.", ownSeconds),
		gaps:          gaps,
	}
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
			if m.verdicts.Add(ctx, 1, byCause); v.LostTokens != nil {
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

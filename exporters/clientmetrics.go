package exporters

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/streamgauge/streamgauge/meter"
)

const (
	durationHelp = "End to end, as the proxy saw it."
	tokensHelp   = "Tokens in a request, as the engine counted them."
)

// clientMetrics are a request's duration and tokens, where the two generations of the conventions differ.
type clientMetrics interface {
	record(context.Context, *meter.Record, requestLabels)
}

type requestLabels struct {
	attributes []attribute.KeyValue
	// withError is those, and error.type if the request failed.
	withError metric.MeasurementOption
}

func newClientMetrics(in *instruments, c conventions) clientMetrics {
	duration := func(name string) metric.Float64Histogram {
		return in.histogram("gen_ai.client."+name+".duration", "s", durationHelp, longSeconds)
	}
	tokens := func(name string) metric.Float64Histogram {
		return in.histogram("gen_ai.client."+name, "{token}", tokensHelp, tokenCounts)
	}
	usage := func(name, help string) metric.Int64Counter {
		return in.counter("gen_ai.client.inference.usage."+name, "{token}", help)
	}
	if c == coreConventions {
		return coreMetrics{duration: duration("operation"), tokens: tokens("token.usage")}
	}
	return &genAIMetrics{
		inferenceDuration:  duration("inference"),
		embeddingsDuration: duration("embeddings"),
		otherDuration:      duration("operation"),
		inferenceInput:     tokens("inference.operation.input_tokens"),
		inferenceOutput:    tokens("inference.operation.output_tokens"),
		embeddingsInput:    tokens("embeddings.operation.input_tokens"),
		input:              usage("input_tokens", "Prompt tokens, cached ones included."),
		output:             usage("output_tokens", "Output tokens, reasoning included."),
		cached:             usage("cache_read.input_tokens", "Prompt tokens served from the prefix cache."),
		reasoning:          usage("reasoning.output_tokens", "Output tokens spent on reasoning."),
	}
}

// recordDuration leaves out a request that its client cut short, which says nothing of how long one takes.
func recordDuration(ctx context.Context, h metric.Float64Histogram, r *meter.Record, labels requestLabels) {
	if r.Outcome != meter.OutcomeClientAbort {
		h.Record(ctx, r.E2EMS/1000, labels.withError)
	}
}

type coreMetrics struct{ duration, tokens metric.Float64Histogram }

func (m coreMetrics) record(ctx context.Context, r *meter.Record, labels requestLabels) {
	recordDuration(ctx, m.duration, r, labels)
	if r.Outcome != meter.OutcomeOK {
		return
	}
	if n := r.PromptTokens; n != nil {
		m.tokens.Record(ctx, float64(*n), with(labels.attributes, semconv.GenAITokenTypeInput))
	}
	if n := r.CountedOutputTokens(); n != nil {
		m.tokens.Record(ctx, float64(*n), with(labels.attributes, semconv.GenAITokenTypeOutput))
	}
}

type genAIMetrics struct {
	inferenceDuration, embeddingsDuration, otherDuration metric.Float64Histogram
	inferenceInput, inferenceOutput, embeddingsInput     metric.Float64Histogram
	input, output, cached, reasoning                     metric.Int64Counter
}

func (m *genAIMetrics) record(ctx context.Context, r *meter.Record, labels requestLabels) {
	// The conventions want 0 for a missing count. Only a failure gets it, since error.type sets that apart.
	tokens := func(h metric.Float64Histogram, n *int) {
		if n != nil {
			h.Record(ctx, float64(*n), labels.withError)
		} else if errorType(r) != "" {
			h.Record(ctx, 0, labels.withError)
		}
	}
	switch {
	case isInference(r.API):
		recordDuration(ctx, m.inferenceDuration, r, labels)
		tokens(m.inferenceInput, r.PromptTokens)
		tokens(m.inferenceOutput, r.CountedOutputTokens())
		m.countUsage(ctx, r, labels.attributes)
	case r.API == meter.APIEmbeddings:
		recordDuration(ctx, m.embeddingsDuration, r, labels)
		tokens(m.embeddingsInput, r.PromptTokens)
	default:
		recordDuration(ctx, m.otherDuration, r, labels)
	}
}

// countUsage adds what the engine counted, however the request ended. The conventions forbid adding 0.
func (m *genAIMetrics) countUsage(ctx context.Context, r *meter.Record, attributes []attribute.KeyValue) {
	count := func(c metric.Int64Counter, n *int, labels metric.MeasurementOption) {
		if n != nil && *n > 0 {
			c.Add(ctx, int64(*n), labels)
		}
	}
	// Engines give one total for text, images and audio.
	anyModality := with(attributes, attribute.String("gen_ai.token.modality", "unknown"))
	count(m.input, r.PromptTokens, anyModality)
	count(m.output, r.CountedOutputTokens(), anyModality)
	count(m.cached, r.CachedTokens, anyModality)
	count(m.reasoning, r.ReasoningTokens, with(attributes))
}

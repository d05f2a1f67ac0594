package exporters

import (
	"context"
	"math"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// startSpan begins a request's span, under its caller's or its run's, and passes
// it on to the engine.
func (e *Exporter) startSpan(
	ctx context.Context, o *proxy.Observation, t target,
) (context.Context, func(proxy.Conclusion)) {
	carrier := propagation.HeaderCarrier(o.Header)
	name := strings.TrimSpace(t.operation + " " + o.Request.Model)
	ctx, span := e.tracer.Start(e.propagator.Extract(ctx, carrier), name,
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithTimestamp(o.Record.StartedAt),
		trace.WithAttributes(t.attributes(o.Request.Model)...))
	e.propagator.Inject(ctx, carrier)
	if !span.IsRecording() {
		return ctx, nil
	}
	o.Record.TraceID = new(span.SpanContext().TraceID().String())
	request := o.Request
	var body []byte
	if e.settings.contentBytes > 0 {
		body = o.Body
		o.KeepReply = true
	}
	return ctx, func(c proxy.Conclusion) {
		if c.Record == nil {
			span.End()
			return
		}
		r := c.Record
		span.SetAttributes(genAIAttributes(request, r)...)
		span.SetAttributes(fieldAttributes(r)...)
		if e.config.Breakdown != nil {
			for part, ms := range e.config.Breakdown(r) {
				span.SetAttributes(attribute.Float64(ownPrefix+"breakdown."+part+"_ms", ms))
			}
		}
		if e.settings.contentBytes > 0 {
			span.SetAttributes(contentAttributes(body, c, e.settings)...)
		}
		addEvent := func(name string, ms *float64) {
			if ms != nil {
				span.AddEvent(ownPrefix+name, trace.WithTimestamp(after(r.StartedAt, *ms)))
			}
		}
		addEvent("first_output", r.TimeToFirstOutputMS)
		addEvent("first_visible", r.TTFTMS)
		addEvent("first_tool_call", r.TimeToFirstToolCallMS)
		if kind := errorType(r); kind != "" {
			span.SetAttributes(semconv.ErrorTypeKey.String(kind))
			span.SetStatus(codes.Error, string(r.Outcome)+": "+kind)
		}
		if e.settings.conventions == genAIConventions && unfinished(r) {
			span.SetAttributes(semconv.GenAIResponseFinishReasons("error"))
		}
		ended := after(r.StartedAt, r.E2EMS)
		span.End(trace.WithTimestamp(ended))
		extendPart(ctx, ended)
	}
}

// A movedSpan begins when its record does. It was begun a little earlier, to be passed on to the engine.
type movedSpan struct {
	sdktrace.ReadOnlySpan
	e2eMS float64
}

func (s movedSpan) StartTime() time.Time { return after(s.EndTime(), -s.e2eMS) }

// moved leaves any span but a request's as it is.
func moved(span sdktrace.ReadOnlySpan) sdktrace.ReadOnlySpan {
	for _, a := range span.Attributes() {
		if a.Key == ownPrefix+"e2e_ms" {
			return movedSpan{span, a.Value.AsFloat64()}
		}
	}
	return span
}

// unfinished says that a generation failed, or was cancelled, before its finish reason came.
func unfinished(r *meter.Record) bool {
	return isInference(r.API) && r.Outcome != meter.OutcomeOK && r.FinishReason == nil
}

func after(start time.Time, ms float64) time.Time {
	return start.Add(time.Duration(math.Round(ms*1000)) * time.Microsecond)
}

// known gathers the attributes whose values were observed.
type known []attribute.KeyValue

func add[T any](all *known, attribute func(T) attribute.KeyValue, value *T) {
	if value != nil {
		*all = append(*all, attribute(*value))
	}
}

func genAIAttributes(request meter.Request, r *meter.Record) []attribute.KeyValue {
	var all known
	add(&all, semconv.GenAIRequestMaxTokens, request.MaxTokens)
	add(&all, semconv.GenAIRequestTemperature, request.Temperature)
	add(&all, semconv.GenAIRequestTopP, request.TopP)
	add(&all, semconv.GenAIUsageInputTokens, r.PromptTokens)
	add(&all, semconv.GenAIUsageOutputTokens, r.CountedOutputTokens())
	add(&all, semconv.GenAIUsageCacheReadInputTokens, r.CachedTokens)
	add(&all, semconv.GenAIUsageReasoningOutputTokens, r.ReasoningTokens)
	add(&all, semconv.HTTPResponseStatusCode, r.Status)
	if r.Stream {
		all = append(all, semconv.GenAIRequestStream(true))
	}
	if request.Model == "" { // the record's model is then the response's
		add(&all, semconv.GenAIResponseModel, r.Model)
	}
	if r.FinishReason != nil {
		all = append(all, semconv.GenAIResponseFinishReasons(*r.FinishReason))
	}
	if r.ConversationSource != nil && *r.ConversationSource == "header" { // the conventions rule out a made-up id
		add(&all, semconv.GenAIConversationID, r.ConversationID)
	}
	if ms := r.TimeToFirstOutputMS; ms != nil {
		all = append(all, semconv.GenAIResponseTimeToFirstChunk(*ms/1000))
		// Langfuse takes its time to first token from nothing else.
		firstOutput := after(r.StartedAt, *ms).Format(time.RFC3339Nano)
		all = append(all, attribute.String("langfuse.observation.completion_start_time", firstOutput))
	}
	var warnings []string
	for _, w := range r.Warnings {
		warnings = append(warnings, w.Code)
	}
	if warnings != nil {
		all = append(all, attribute.StringSlice(ownPrefix+"warnings", warnings))
	}
	return all
}

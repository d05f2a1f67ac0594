package exporters

import (
	"cmp"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// ownPrefix begins every name that is streamgauge's own.
const ownPrefix = "streamgauge."

const (
	keyUpstream attribute.Key = ownPrefix + "upstream"
	keySource   attribute.Key = ownPrefix + "source"
	keyOutcome  attribute.Key = ownPrefix + "outcome"
	keyCause    attribute.Key = ownPrefix + "cache.cause"
	keyWarning  attribute.Key = ownPrefix + "warning"
	keyLostBy   attribute.Key = ownPrefix + "lost_by"
	keySuite    attribute.Key = ownPrefix + "suite"
	keyStatus   attribute.Key = ownPrefix + "status"
	keyCell     attribute.Key = ownPrefix + "cell"
	keyCheck    attribute.Key = ownPrefix + "check"
)

// conventions are a generation of the GenAI semantic conventions.
type conventions int

const (
	// coreConventions are v1.41 of the core conventions, the last to hold the GenAI names.
	coreConventions conventions = iota
	// genAIConventions are v0.1.0 of the GenAI conventions' own repository.
	genAIConventions
)

// clientPrefix begins the names of the two streaming metrics.
func (c conventions) clientPrefix() string {
	if c == genAIConventions {
		return "gen_ai.client.inference."
	}
	return "gen_ai.client.operation."
}

const (
	operationChat       = "chat"
	operationCompletion = "text_completion"
)

func isInference(api meter.API) bool {
	return operationOf(api) == operationChat || operationOf(api) == operationCompletion
}

// target is what is known of a request before it is sent.
type target struct {
	operation, provider, address string
	port                         int
	upstream                     string
	source                       meter.Source
}

func targetOf(o *proxy.Observation) target {
	t := target{
		operation: operationOf(o.Request.API),
		provider:  cmp.Or(o.Engine, "openai_compatible"),
		address:   o.URL.Hostname(),
		upstream:  o.Record.Upstream,
		source:    o.Record.Source,
	}
	port := cmp.Or(o.URL.Port(), map[string]string{"http": "80", "https": "443"}[o.URL.Scheme])
	t.port, _ = strconv.Atoi(port) // the proxy has checked it
	return t
}

func operationOf(api meter.API) string {
	switch api {
	case meter.APIChat, meter.APIResponses, meter.APIMessages, meter.APIOllamaChat:
		return operationChat
	case meter.APICompletions, meter.APILlamaCppComplete, meter.APIOllamaGenerate:
		return operationCompletion
	}
	return string(api)
}

func (t target) attributes(model string) []attribute.KeyValue {
	all := []attribute.KeyValue{
		semconv.GenAIOperationNameKey.String(t.operation),
		semconv.GenAIProviderNameKey.String(t.provider),
		semconv.ServerAddress(t.address),
		semconv.ServerPort(t.port),
		keyUpstream.String(t.upstream),
		keySource.String(string(t.source)),
	}
	if model != "" {
		all = append(all, semconv.GenAIRequestModel(model))
	}
	return all
}

// errorType is empty for a client that left, which is no fault of the engine.
func errorType(r *meter.Record) string {
	if r.ErrorClass == nil || r.Outcome == meter.OutcomeClientAbort {
		return ""
	}
	return string(*r.ErrorClass)
}

package engine

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strconv"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// largestReading is far above any queue, and keeps a sum finite.
const largestReading = 1e9

// Queue is how busy an engine says it is. Nil is unknown.
type Queue struct {
	Running, Waiting *float64
	// KVUse is the share of the KV cache in use, on the fullest device.
	KVUse *float64
	// Resting says that the model is asleep or not loaded, so its metrics were not read.
	Resting bool
}

// Queue reads the engine's /metrics, which on llama.cpp are one model's. There a
// reading also keeps the model from falling asleep, so it is only done on request.
func (c Client) Queue(ctx context.Context, kind Kind, modelName string) (Queue, error) {
	path := "/metrics"
	if kind == LlamaCpp {
		if c.llamaRests(ctx, modelName) {
			return Queue{Running: new(0.0), Resting: true}, nil // but requests may wait for it to load
		}
		path += naming(modelName)
	}
	text, _, err := c.fetch(ctx, path, nil)
	if err != nil {
		return Queue{}, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(bytes.NewReader(text)) // a bad line still leaves those before it
	gauge := func(combine func(a, b float64) float64, names ...string) (total *float64) {
		for _, name := range names {
			for _, value := range byScheduler(families[name]) {
				if total != nil {
					value = combine(*total, value)
				}
				total = &value
			}
		}
		return total
	}
	sum := func(a, b float64) float64 { return a + b }
	q := Queue{
		Running: gauge(sum, "vllm:num_requests_running", "llamacpp:requests_processing", "sglang:num_running_reqs"),
		Waiting: gauge(sum, "vllm:num_requests_waiting", "llamacpp:requests_deferred",
			"sglang:num_queue_reqs", "sglang:num_grammar_queue_reqs"),
		KVUse: gauge(math.Max, "vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc", "sglang:token_usage"),
	}
	if q.Running == nil {
		return q, errors.New("/metrics does not give the number of running requests")
	}
	return q, nil
}

// byScheduler gives one value for each set of requests that are scheduled together. SGLang
// repeats a value for every rank that holds a shard of the model, and splits it by priority.
func byScheduler(family *dto.MetricFamily) map[string]float64 {
	values := map[string]float64{}
	for _, m := range family.GetMetric() {
		value := m.GetGauge().GetValue() + m.GetUntyped().GetValue()
		key, isPart := "", false
		for _, label := range m.GetLabel() {
			switch label.GetName() {
			case "tp_rank", "pp_rank", "moe_ep_rank":
			case "priority":
				isPart = label.GetValue() != ""
			default:
				key += label.GetName() + "=" + strconv.Quote(label.GetValue())
			}
		}
		if !isPart && value >= 0 && value <= largestReading {
			values[key] = max(values[key], value)
		}
	}
	return values
}

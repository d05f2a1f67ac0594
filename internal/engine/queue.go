package engine

import (
	"bytes"
	"context"
	"errors"
	"math"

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
}

// Queue reads the engine's /metrics. That is not passive on llama.cpp, where it
// wakes a sleeping model, so it is only done on request.
func (c Client) Queue(ctx context.Context) (Queue, error) {
	text, _, err := c.fetch(ctx, "/metrics", nil)
	if err != nil {
		return Queue{}, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(bytes.NewReader(text)) // a bad line still leaves those before it
	gauge := func(combine func(a, b float64) float64, names ...string) (total *float64) {
		for _, name := range names {
			for _, m := range families[name].GetMetric() {
				value := m.GetGauge().GetValue() + m.GetUntyped().GetValue()
				if math.IsNaN(value) || value < 0 || value > largestReading {
					continue
				}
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
		Waiting: gauge(sum, "vllm:num_requests_waiting", "llamacpp:requests_deferred", "sglang:num_queue_reqs"),
		KVUse:   gauge(math.Max, "vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc", "sglang:token_usage"),
	}
	if q.Running == nil {
		return q, errors.New("/metrics does not give the number of running requests")
	}
	return q, nil
}

package engine

import (
	"bytes"
	"strconv"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// largestValue is far above any count of tokens, and keeps a sum finite.
const largestValue = 1e15

// metrics is a page in Prometheus's format.
type metrics map[string]*dto.MetricFamily

func parseMetrics(text []byte) metrics {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, _ := parser.TextToMetricFamilies(bytes.NewReader(text)) // a bad line still leaves those before it
	return families
}

func (m metrics) sum(names ...string) *float64     { return m.combine(plus, names) }
func (m metrics) largest(names ...string) *float64 { return m.combine(larger, names) }

func (m metrics) combine(with func(a, b *float64) *float64, names []string) (total *float64) {
	for _, name := range names {
		for _, value := range byScheduler(m[name]) {
			total = with(total, &value)
		}
	}
	return total
}

// cacheSetting is a number in the configuration of vLLM's cache, or zero.
func (m metrics) cacheSetting(label string) int {
	for _, series := range m["vllm:cache_config_info"].GetMetric() {
		if n, err := strconv.Atoi(labelOf(series, label)); err == nil && n > 0 && float64(n) <= largestValue {
			return n
		}
	}
	return 0
}

func labelOf(series *dto.Metric, name string) string {
	for _, label := range series.GetLabel() {
		if label.GetName() == name {
			return label.GetValue()
		}
	}
	return ""
}

func valueOf(series *dto.Metric) (value float64, sound bool) {
	value = series.GetGauge().GetValue() + series.GetCounter().GetValue() + series.GetUntyped().GetValue()
	return value, value >= 0 && value <= largestValue
}

// byScheduler gives one value for each set of requests that are scheduled together. SGLang
// repeats a value for every rank that holds a shard of the model, and splits it by priority.
func byScheduler(family *dto.MetricFamily) map[string]float64 {
	values := map[string]float64{}
	for _, series := range family.GetMetric() {
		key := ""
		for _, label := range series.GetLabel() {
			switch label.GetName() {
			case "tp_rank", "pp_rank", "moe_ep_rank", "priority":
			default:
				key += label.GetName() + "=" + strconv.Quote(label.GetValue())
			}
		}
		if value, sound := valueOf(series); sound && labelOf(series, "priority") == "" {
			values[key] = max(values[key], value)
		}
	}
	return values
}

func plus(a, b *float64) *float64    { return joined(a, b, func() float64 { return *a + *b }) }
func larger(a, b *float64) *float64  { return joined(a, b, func() float64 { return max(*a, *b) }) }
func smaller(a, b *float64) *float64 { return joined(a, b, func() float64 { return min(*a, *b) }) }

// joined is the one that is known, if only one is.
func joined(a, b *float64, both func() float64) *float64 {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return new(both())
}

package compare_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/meter"
)

func TestThresholds(t *testing.T) {
	summary := meter.Summary{
		Requests: 100, Outcomes: map[meter.Outcome]int{meter.OutcomeOK: 88, meter.OutcomeClientAbort: 10, meter.OutcomeTruncated: 2},
		PrefixCacheHitWeighted: new(0.5),
		Figures: meter.Figures{
			"time_to_first_output_ms": {P50: new(400.0), P95: new(2500.0)}, "decode_tok_s": {P50: new(25.0), Mean: new(19.0)},
		},
	}
	for list, want := range map[string]string{
		"first_output=400ms, decode = 25,errors=2%,cache_hit=50%": "",
		"first_output.p95=2s":            "first_output.p95=2s: it is 2.5s",
		"decode.mean=20,first_output=1s": "decode.mean=20: it is 19.00 tok/s",
		"errors=1%,cache_hit=80%":        "errors=1%: it is 2.00%; cache_hit=80%: it is 50.00%",
		"first_output.p99=1h":            "first_output.p99=1h: too few requests have this figure",
	} {
		var thresholds compare.Thresholds
		err := thresholds.Set(list)
		if got := strings.Join(thresholds.Breaches(summary), "; "); got != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", list, got, err, want)
		}
	}
	for list, want := range map[string]string{
		"": "like first_output.p95=2s", "ttft=1s": "first_visible", "e2e.p90=1s": "p50, p95", "e2e=2": "like e2e=2s", "e2e": "like e2e=2s",
		"decode=5%": "like decode=20", "decode=NaN": "like decode=20", "decode.p95=20": "fastest", "errors=0.01": "percentage", "errors=200%": "percentage",
	} {
		if err := new(compare.Thresholds).Set(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", list, err, want)
		}
	}
}

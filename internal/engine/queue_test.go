package engine_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/streamgauge/streamgauge/internal/engine"
)

func TestTheQueueIsReadFromMetrics(t *testing.T) {
	metrics := map[string]string{"/metrics": "metrics"}
	for name, c := range map[string]struct {
		engine http.RoundTripper
		want   string // running, waiting and KV use; empty for an error
	}{
		"vLLM":      {captured{"vllm", metrics}, "[0,0,0]"},
		"llama.cpp": {captured{"llama.cpp", metrics}, "[0,0,null]"},
		"two devices": {answering(`vllm:num_requests_running{engine="0"} 2
vllm:num_requests_running{engine="1"} 3
vllm:num_requests_waiting 7
vllm:kv_cache_usage_perc{engine="0"} 0.5
vllm:kv_cache_usage_perc{engine="1"} 0.25
`), "[5,7,0.5]"},
		"not numbers":   {answering("sglang:num_running_reqs 1\nsglang:num_queue_reqs +Inf\nsglang:token_usage NaN\n"), "[1,null,null]"},
		"a bad line":    {answering("llamacpp:requests_processing 4\nnot { a metric\n"), "[4,null,null]"},
		"other metrics": {answering("go_goroutines 8\n"), ""},
		"no route":      {captured{"ollama", nil}, ""},
	} {
		q, err := engine.Client{Transport: c.engine}.Queue(t.Context())
		var got []byte
		if err == nil {
			got, _ = json.Marshal([]*float64{q.Running, q.Waiting, q.KVUse})
		}
		if string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, c.want)
		}
	}
}

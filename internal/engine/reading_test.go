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
		"a total and its parts": {answering(`sglang:num_running_reqs{tp_rank="0",priority=""} 3
sglang:num_running_reqs{tp_rank="0",priority="1"} 2
sglang:num_running_reqs{tp_rank="0",priority="None"} 1
sglang:num_queue_reqs{tp_rank="0",priority="1"} 4
sglang:num_queue_reqs{tp_rank="0",priority=""} 4
`), "[3,4,null]"},
		"two replicas of two shards": {answering(`sglang:num_running_reqs{dp_rank="0",tp_rank="0",moe_ep_rank="0"} 3
sglang:num_running_reqs{dp_rank="0",tp_rank="1",moe_ep_rank="1"} 3
sglang:num_running_reqs{dp_rank="1",tp_rank="0",moe_ep_rank="0"} 2
sglang:num_running_reqs{dp_rank="1",tp_rank="1",moe_ep_rank="1"} 2
`), "[5,null,null]"},
		"a pipeline, and a wait for grammars": {answering(`sglang:num_running_reqs{pp_rank="0"} 3
sglang:num_running_reqs{pp_rank="1"} 3
sglang:num_queue_reqs{pp_rank="0"} 1
sglang:num_grammar_queue_reqs{pp_rank="0"} 2
`), "[3,3,null]"},
		"waiting, and waiting by reason": {answering(`vllm:num_requests_running 1
vllm:num_requests_waiting 2
vllm:num_requests_waiting_by_reason{reason="capacity"} 2
vllm:kv_cache_usage_perc 0.5
vllm:gpu_cache_usage_perc 0.5
`), "[1,2,0.5]"},
		"not numbers":   {answering("sglang:num_running_reqs 1\nsglang:num_queue_reqs +Inf\nsglang:token_usage NaN\n"), "[1,null,null]"},
		"a bad line":    {answering("llamacpp:requests_processing 4\nnot { a metric\n"), "[4,null,null]"},
		"other metrics": {answering("go_goroutines 8\n"), ""},
		"no route":      {captured{"ollama", nil}, ""},
	} {
		q, err := engine.Client{Transport: c.engine}.Read(t.Context(), "", "")
		var got []byte
		if err == nil {
			got, _ = json.Marshal([]*float64{q.Running, q.Waiting, q.KVUse})
		}
		if string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, c.want)
		}
	}
}

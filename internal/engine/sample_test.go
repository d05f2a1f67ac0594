package engine_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/engine"
)

func field(v any, path string) string {
	encoded, _ := json.Marshal(v) // a failure shows as a missing field
	return gjson.GetBytes(encoded, path).Raw
}

func TestASampleHasTheWorkSinceTheOneBefore(t *testing.T) {
	var sampler engine.Sampler
	for _, step := range []struct {
		started, preemptions int
		want                 string
	}{{100, 5, "null"}, {100, 7, "2"}, {100, 7, "0"}, {100, 1, "1"}, {200, 40, "null"}, {200, 43, "3"}} {
		sampler.Client.Transport = answering(fmt.Sprintf("vllm:num_requests_running 1\nprocess_start_time_seconds %d\n"+
			"# TYPE vllm:num_preemptions_total counter\nvllm:num_preemptions_total{engine=\"0\"} %d\n", step.started, step.preemptions))
		if sample, err := sampler.Sample(t.Context(), engine.VLLM); err != nil || field(sample, "preemptions") != step.want {
			t.Errorf("at %+v: got %s, %v", step, field(sample, "@this"), err)
		}
	}
}

func TestVLLMsCaptureGivesItsCountersAndTheSizeOfItsCache(t *testing.T) {
	r, err := engine.Client{Transport: captured{"vllm", map[string]string{"/metrics": "metrics"}}}.Read(t.Context(), engine.VLLM, "")
	if err != nil || r.KVCache.Tokens == 0 || r.KVCache.Blocks != 0 || r.Preemptions == nil || r.CachedTokens == nil || r.OutputTokens == nil {
		t.Errorf("got %s, %v", field(r, "@this"), err)
	}
}

func TestARollupHasThePeaksAndTheSums(t *testing.T) {
	rollup := engine.Sample{InFlight: 3, Load: engine.Load{Running: new(1.0)}, Work: engine.Work{Preemptions: new(2.0)},
		GPUs: []engine.GPU{{MemoryFreeMiB: new(9.0), TemperatureC: new(80.0), Throttled: []string{"thermal"}}}}
	rollup.Add(engine.Sample{InFlight: 1, Load: engine.Load{Running: new(4.0), KVUse: new(0.5)}, Work: engine.Work{Preemptions: new(3.0)},
		GPUs: []engine.GPU{{MemoryFreeMiB: new(5.0), TemperatureC: new(60.0), Throttled: []string{"thermal", "power_cap"}}, {Index: 1}}})
	const path = "[in_flight,running,waiting,kv_use,preemptions,gpus.#,gpus.0.memory_free_mib,gpus.0.temperature_c,gpus.0.throttled]"
	if got := field(rollup, path); got != `[3,4,null,0.5,5,2,5,80,["thermal","power_cap"]]` {
		t.Errorf("got %s", got)
	}
}

func TestADCGMExporterGivesItsCards(t *testing.T) {
	gpus, err := engine.ReadDCGM(t.Context(), answering(`# TYPE DCGM_FI_DEV_FB_USED gauge
DCGM_FI_DEV_FB_USED{gpu="1",modelName="NVIDIA A100",GPU_I_ID="1"} 100
DCGM_FI_DEV_FB_USED{gpu="1",modelName="NVIDIA A100",GPU_I_ID="2"} 200
DCGM_FI_DEV_GPU_UTIL{gpu="0",modelName="NVIDIA L4"} 97
DCGM_FI_DEV_GPU_TEMP{gpu="0",modelName="NVIDIA L4"} 9223372036854775794
DCGM_FI_DEV_CLOCKS_EVENT_REASONS{gpu="0",modelName="NVIDIA L4"} 68
DCGM_FI_DEV_GPU_UTIL{gpu="x"} 1
`), "http://exporter/metrics")
	const want = `[["NVIDIA L4",null,97,null,["power_cap","thermal"]],["NVIDIA A100",300,null,null,null]]`
	if got := field(gpus, "#.[name,memory_used_mib,utilization_pct,temperature_c,throttled]"); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := engine.ReadDCGM(t.Context(), answering("go_goroutines 8\n"), "http://other/metrics"); err == nil {
		t.Error("other metrics are taken for cards")
	}
}

func TestAnIdentitySaysWhatChanged(t *testing.T) {
	llama := func(version string, models ...engine.Model) engine.Info {
		return engine.Info{Kind: engine.LlamaCpp, Version: version, Models: models}
	}
	a := engine.Model{ID: "a", Window: 4096, Slots: 1}
	first := engine.Identity{}.Next("http://gpu", llama("b1", a), engine.Reading{Process: "1"})
	for want, next := range map[string]engine.Identity{
		"the same":                       first.Next("http://gpu", llama("", engine.Model{ID: "a", Window: 9, Resting: true}), engine.Reading{}),
		"it restarted":                   first.Next("http://gpu", llama("b1", a), engine.Reading{Process: "2"}),
		"its version went from b1 to b2": first.Next("http://gpu", llama("b2", a), engine.Reading{}),
		"its models went from a to b":    first.Next("http://gpu", llama("b1", engine.Model{ID: "b"}), engine.Reading{}),
		"the window of a went from 4096 to 1024; the slots of a went from 1 to 4": first.Next("http://gpu",
			llama("b1", engine.Model{ID: "a", Window: 1024, Slots: 4}), engine.Reading{}),
		"the engine went from llama.cpp to vllm": first.Next("http://gpu", engine.Info{Kind: engine.VLLM, Models: []engine.Model{a}}, engine.Reading{}),
	} {
		got := strings.Join(next.Changes, "; ")
		if next.Same(first) {
			got += "the same"
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
)

var loadTools = []loadTool{{"guidellm", guidellm}, {"aiperf", aiperf}}

func guidellm(h *home, url, model, tokenizer string) ([]opinion, error) {
	// Ollama has no /health, and reads max_tokens but not max_completion_tokens.
	backend := fmt.Sprintf("kind=openai_http,target=%s,model=%s,validate_backend=false,extras.body.max_tokens=%d",
		url, model, loadOutputTokens)
	data := fmt.Sprintf("kind=synthetic_text,prompt_tokens=%d,output_tokens=%d", loadPromptTokens, loadOutputTokens)
	h.set("HF_HUB_OFFLINE=1")
	_, err := h.run("guidellm", "run", "--backend", backend, "--profile", "kind=synchronous",
		"--data", data, "--constraint", fmt.Sprint("kind=max_requests,count=", loadRequests),
		"--tokenizer", "kind=hf_auto,model="+tokenizer, "--output", "kind=json,path=report.json", "--disable-console")
	if err != nil {
		return nil, err
	}
	type request struct {
		Start        float64 `json:"request_start_time"`
		Prompt       int     `json:"prompt_tokens"`
		Cached       int     `json:"cached_tokens"`
		Output       int     `json:"output_tokens"`
		FirstMS      float64 `json:"time_to_first_token_ms"`
		Seconds      float64 `json:"request_latency"`
		InterTokenMS float64 `json:"inter_token_latency_ms"`
	}
	var report struct {
		Benchmarks [1]struct {
			Requests struct{ Successful []request }
		}
	}
	err = json.Unmarshal(must(os.ReadFile(h.path("work/report.json"))), &report)
	var opinions []opinion
	for _, r := range report.Benchmarks[0].Requests.Successful {
		opinions = append(opinions, opinion{
			tokens: tokens{r.Prompt, r.Cached, r.Output}, start: r.Start,
			firstOutputMS: r.FirstMS, endToEndMS: r.Seconds * 1000, interTokenMS: r.InterTokenMS,
		})
	}
	return opinions, err
}

func aiperf(h *home, url, model, tokenizer string) ([]opinion, error) {
	_, err := h.run("aiperf", "profile", "--url", url, "--model", model, "--endpoint-type", "chat", "--streaming",
		"--concurrency", "1", "--request-count", strconv.Itoa(loadRequests), "--random-seed", "1",
		"--isl", strconv.Itoa(loadPromptTokens), "--osl", strconv.Itoa(loadOutputTokens), "--tokenizer", tokenizer,
		"--use-server-token-count", "--use-legacy-max-tokens", "--extra-inputs", "ignore_eos:true",
		"--no-gpu-telemetry", "--no-server-metrics", "--ui", "none", "--artifact-dir", "report")
	if err != nil {
		return nil, err
	}
	type metric struct{ Value float64 }
	type request struct {
		Metadata struct {
			Start float64 `json:"request_start_ns"`
		}
		Metrics struct {
			Prompt       metric `json:"input_sequence_length"`
			Cached       metric `json:"usage_prompt_cache_read_tokens"`
			Output       metric `json:"output_sequence_length"`
			FirstMS      metric `json:"time_to_first_token"`
			LatencyMS    metric `json:"request_latency"`
			InterTokenMS metric `json:"inter_token_latency"`
		}
	}
	requests, err := jsonLines[request](string(must(os.ReadFile(h.path("work/report/profile_export.jsonl")))))
	var opinions []opinion
	for _, r := range requests {
		m := r.Metrics
		opinions = append(opinions, opinion{
			tokens: tokens{int(m.Prompt.Value), int(m.Cached.Value), int(m.Output.Value)}, start: r.Metadata.Start,
			firstOutputMS: m.FirstMS.Value, endToEndMS: m.LatencyMS.Value, interTokenMS: m.InterTokenMS.Value,
		})
	}
	return opinions, err
}

package engine_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/engine"
)

// FuzzParseURL requires an HTTP address without credentials, which reads the same when written out as a client's base URL.
func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{":8080", "gpu:443/v1/", "https://[::1]:80/a%2Fb/v1", "http://me:zq7@gpu", "8080", "http://gpu/v1/v1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := engine.ParseURL("me:zq7@" + text); err == nil || strings.Contains(err.Error(), "zq7") {
			t.Fatalf("with a password: %v", err)
		}
		u, err := engine.ParseURL(text)
		if err != nil {
			return
		} else if (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
			t.Fatalf("got %#v", u)
		}
		if again, err := engine.ParseURL(u.String() + "/v1"); err != nil || *again != *u {
			t.Fatalf("%s reads again as %v, %v", u, again, err)
		}
	})
}

// FuzzRead requires figures that a run can hold: one that is infinite could not be saved, and one below zero not imported.
func FuzzRead(f *testing.F) {
	f.Add("# TYPE vllm:num_requests_running gauge\nvllm:num_requests_running{engine=\"0\"} 2\nvllm:kv_cache_usage_perc 0.5\nnot { a metric\n")
	f.Add("sglang:num_running_reqs{a=\"0\"} 1e308\nsglang:num_running_reqs{a=\"1\"} 1e308\n")
	f.Add("llamacpp:requests_processing 1\nllamacpp:requests_deferred -1\n")
	f.Fuzz(func(t *testing.T, metrics string) {
		q, err := engine.Client{Transport: answering(metrics)}.Read(t.Context(), engine.SGLang, "")
		if (err == nil) != (q.Running != nil) {
			t.Fatalf("got %v, %v", q.Running, err)
		}
		if encoded, err := json.Marshal(q); err != nil || strings.Contains(string(encoded), ":-") {
			t.Fatalf("got %s, %v", encoded, err)
		}
	})
}

func TestAnEndlessAnswerIsRefused(t *testing.T) {
	metrics := "llamacpp:requests_processing 4\n" + strings.Repeat("\n", 64<<20)
	if _, err := (engine.Client{Transport: answering(metrics)}).Read(t.Context(), engine.LlamaCpp, ""); err == nil || !strings.Contains(err.Error(), "over 64 MiB") {
		t.Errorf("got %v", err)
	}
}

package engine_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/engine"
)

// captured answers a path with the named capture of a real engine.
type captured struct {
	engine string
	names  map[string]string
}

func (c captured) RoundTrip(r *http.Request) (*http.Response, error) {
	w, folder := httptest.NewRecorder(), "../../meter/testdata/captures"
	if c.engine == "sglang" {
		folder = "testdata"
	}
	body, err := os.ReadFile(filepath.Join(folder, c.engine, c.names[r.URL.Path]+".body"))
	if err != nil {
		w.WriteHeader(http.StatusNotFound)
	}
	_, err = w.Write(body)
	return w.Result(), err
}

func TestRealEnginesAreRecognised(t *testing.T) {
	for _, c := range []struct {
		captured
		kind    engine.Kind
		version string
		window  int
	}{
		{captured{"vllm", map[string]string{"/v1/models": "models", "/version": "version"}}, engine.VLLM, "0.10.2", 32768},
		{captured{"llama.cpp", map[string]string{"/v1/models": "models", "/props": "props"}}, engine.LlamaCpp, "b1-3c585b3", 32768},
		{captured{"sglang", map[string]string{"/v1/models": "models", "/v1/loads": "loads"}}, engine.SGLang, "1.0.1", 8192},
		{captured{"ollama", map[string]string{"/v1/models": "models", "/api/version": "version"}}, engine.Ollama, "0.24.0", 0},
	} {
		info, err := engine.Client{Transport: c.captured}.Describe(t.Context())
		model, found := info.Find(cmp.Or(map[engine.Kind]string{engine.SGLang: "smollm2"}[c.kind], "tiny"))
		if err != nil || info.Kind != c.kind || info.Version != c.version || !found || model.Window != c.window {
			t.Errorf("%s: got %+v, %v", c.engine, info, err)
		}
	}
}

func TestSomethingElseAtTheAddressIsSaidToBeNoEngine(t *testing.T) {
	for _, names := range []map[string]string{nil, {"/v1/models": "metrics"}} {
		_, err := engine.Client{Transport: captured{"vllm", names}}.Describe(t.Context())
		if err == nil || !strings.Contains(engine.Advise(err), "base URL of an OpenAI-compatible engine") {
			t.Errorf("%v: got %v", names, err)
		}
	}
}

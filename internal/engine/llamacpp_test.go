package engine_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/engine"
)

// llama has one model, "a/b", which it loads and wakes when llama.cpp 9222 does.
type llama struct {
	router bool
	state  string // unloaded, sleeping or loaded
	// args are the model's flags as JSON, and meta is what the list says of it once loaded.
	args, meta string
}

func (l *llama) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	w := httptest.NewRecorder()
	w.Header().Set("Server", "llama.cpp")
	model := r.URL.Query().Get("model")
	if r.Method == http.MethodPost {
		model = gjson.GetBytes(body, "model").Str
	}
	answer := l.answer(r.URL.Path, model, r.URL.Query().Get("autoload") != "false")
	if answer == "" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = w.WriteString(answer) // a recorder cannot fail
	return w.Result(), err
}

func (l *llama) answer(path, model string, autoload bool) string {
	switch {
	case path == "/v1/models" && !l.router:
		return `{"data":[{"id":"a/b"}]}`
	case path == "/v1/models":
		return fmt.Sprintf(`{"data":[{"id":"other","status":{"value":"unloaded"}},
			{"id":"a/b","status":{"value":%q,"args":[%s]},"meta":{%s}}]}`, l.state, l.args, l.meta)
	case l.router && model == "" && path == "/props":
		return `{"role":"router","build_info":"b9222","default_generation_settings":{"n_ctx":0}}`
	case l.router && (model != "a/b" || (l.state == "unloaded" && !autoload)):
		return ""
	case l.state == "unloaded" || path != "/props":
		l.state = "loaded"
	}
	return map[string]string{
		"/props":          fmt.Sprintf(`{"is_sleeping":%t,"default_generation_settings":{"n_ctx":4096}}`, l.state == "sleeping"),
		"/metrics":        "llamacpp:requests_processing 3\n",
		"/apply-template": `{"prompt":"Hi"}`,
		"/tokenize":       `{"tokens":[1,2]}`,
	}[path]
}

func TestLlamaCppIsAskedByModelAndNothingIsLoadedOrWoken(t *testing.T) {
	for name, c := range map[string]struct {
		llama
		window int
	}{
		"alone":                  {llama{state: "loaded"}, 4096},
		"alone and asleep":       {llama{state: "sleeping"}, 4096},
		"routed":                 {llama{true, "loaded", `"--ctx-size","9000"`, `"n_ctx":4096`}, 4096},
		"routed and asleep":      {llama{true, "sleeping", "", `"n_ctx":4096`}, 4096},
		"an earlier router":      {llama{true, "loaded", "", ""}, 4096},
		"an earlier one, asleep": {llama{true, "sleeping", "", ""}, 4096},
		"unloaded":               {llama{true, "unloaded", `"--ctx-size","8192"`, ""}, 8192},
		"slots divide it":        {llama{true, "unloaded", `"--ctx-size","8192","--parallel","4"`, ""}, 2048},
		"slots share it":         {llama{true, "unloaded", `"--ctx-size","8192","--kv-unified","--parallel","4"`, ""}, 8192},
		"no flag":                {llama{true, "unloaded", `"--ctx-size"`, ""}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			before, client := c.state, engine.Client{Transport: &c.llama}
			awake := before == "loaded"
			info, err := client.Describe(t.Context())
			if model, _ := info.Find("a/b"); err != nil || model.Window != c.window || model.Resting == awake {
				t.Errorf("described as %+v, %v", info, err)
			}
			if got := info.Default().ID; (got == "a/b") != (awake || !c.router) {
				t.Errorf("the default model is %s", got)
			}
			q, err := client.Read(t.Context(), engine.LlamaCpp, "a/b")
			if err != nil || q.Resting == awake || *q.Running != map[bool]float64{true: 3}[awake] {
				t.Errorf("the queue is %+v, %v", q, err)
			}
			tokens, err := client.CountTokens(t.Context(), engine.LlamaCpp, []byte(`{"model":"a/b"}`))
			if (tokens == 2 && err == nil) != awake {
				t.Errorf("counted %d, %v", tokens, err)
			}
			if c.state != before {
				t.Errorf("the model went from %s to %s", before, c.state)
			}
		})
	}
}

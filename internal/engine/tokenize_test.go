package engine_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/engine"
)

// answering is an engine that gives the same status 200 to every request.
type answering string

func (a answering) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(a)))}, nil
}

// overheard notes each request on its way to an engine.
type overheard struct {
	engine   http.RoundTripper
	requests []string
}

func (o *overheard) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	o.requests = append(o.requests, r.Method+" "+r.URL.Path+" "+string(body))
	return o.engine.RoundTrip(r)
}

func TestTokensAreCountedAsEachEngineAsks(t *testing.T) {
	const chat = `{"messages":[{"role":"user","content":"Say hello."}]}`
	const rendered = `\u003c|im_start|\u003euser\nSay hello.\u003c|im_end|\u003e\n\u003c|im_start|\u003eassistant\n`
	vllm := captured{"vllm", map[string]string{"/tokenize": "tokenize-chat"}}
	for name, c := range map[string]struct {
		kind     engine.Kind
		engine   http.RoundTripper
		tokens   int // 0 for an error
		requests string
	}{
		"vLLM": {engine.VLLM, vllm, 24, "POST /tokenize " + chat},
		"llama.cpp": {engine.LlamaCpp, captured{"llama.cpp", map[string]string{"/apply-template": "apply-template", "/tokenize": "tokenize"}}, 9,
			"GET /props ; POST /apply-template " + chat + `; POST /tokenize {"model":"","content":"` + rendered + `","add_special":true}`},
		"llama.cpp without the template route": {engine.LlamaCpp, captured{"llama.cpp", nil}, 0, "GET /props ; POST /apply-template " + chat},
		"Ollama":                               {engine.Ollama, vllm, 0, ""},
		"no route":                             {"", captured{"vllm", nil}, 0, "POST /tokenize " + chat},
		"no tokens":                            {"", answering(`{"tokens":[]}`), 0, "POST /tokenize " + chat},
		"a web page":                           {"", answering("<html>"), 0, "POST /tokenize " + chat},
	} {
		heard := &overheard{engine: c.engine}
		tokens, err := engine.Client{Transport: heard}.CountTokens(t.Context(), c.kind, []byte(chat))
		if requests := strings.Join(heard.requests, "; "); tokens != c.tokens || (err != nil) != (c.tokens == 0) || requests != c.requests {
			t.Errorf("%s: got %d, %v after %s", name, tokens, err, requests)
		}
	}
}

func TestSGLangIsNotAskedToStreamACount(t *testing.T) {
	heard := &overheard{engine: answering(`{"tokens":[1,2]}`)}
	body := `{"messages":[],"stream":true,"stream_options":{"include_usage":true}}`
	tokens, err := engine.Client{Transport: heard}.CountTokens(t.Context(), engine.SGLang, []byte(body))
	if tokens != 2 || err != nil || heard.requests[0] != `POST /tokenize {"messages":[]}` {
		t.Errorf("got %d, %v after %s", tokens, err, heard.requests)
	}
}

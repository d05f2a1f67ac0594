package sim_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
)

const prose = "The committee met on Thursday to discuss whether the harbour should be widened, " +
	"and although several members objected to the cost, most of them agreed that it was necessary. "

func TestTokenCountDependsOnContent(t *testing.T) {
	for text, want := range map[string]int{
		"": 0, "one two": 2, "internationally": 3, "1234567": 3, "a.b(c);": 7,
		"        x": 3, "☕é": 2, "\xff\xfe": 2, "<think>a</think>": 3, "<thin": 2,
	} {
		equal(t, "tokens in "+quote(text), sim.CountTokens(text), want)
	}
	if ratio := float64(len(prose)) / float64(sim.CountTokens(prose)); ratio < 3.5 || ratio > 4.7 {
		t.Errorf("prose has %.2f characters a token, want about 4", ratio)
	}
}

func TestTokenizerRoutesAgreeWithUsage(t *testing.T) {
	body := object(weatherTool, messages(
		turn("system", prose),
		`{"role":"user","content":[{"type":"text","text":"x = 12345;"},{"type":"text","text":"☕"}]}`,
	))
	withRig(t, sim.Config{}, func(t *testing.T, r *rig) {
		counted, want := r.post("/tokenize", body), r.post(chatPath, body).field("usage.prompt_tokens").Int()
		equal(t, "count", counted.field("count").Int(), want)
		equal(t, "ids", counted.field("tokens.#").Int(), want)
		equal(t, "count of a prompt", int(r.post("/tokenize", promptBody(prose)).field("count").Int()), sim.CountTokens(prose))
		equal(t, "usage of a prompt", int(r.complete(prose).field("usage.prompt_tokens").Int()), sim.CountTokens(prose))
	})
	withRig(t, sim.Config{Engine: sim.LlamaCpp}, func(t *testing.T, r *rig) {
		prompt := r.post("/apply-template", body).field("prompt").Str
		for _, part := range []string{"get_weather", prose, "12345", "☕"} {
			contains(t, prompt, part)
		}
		counted := r.post("/tokenize", object(`"content":`+quote(prompt)))
		equal(t, "ids", counted.field("tokens.#").Int(), r.post(chatPath, body).field("usage.prompt_tokens").Int())
	})
}

func TestNoTokenizerRemovesTheRoutes(t *testing.T) {
	withEachEngine(t, sim.Config{NoTokenizer: true}, func(t *testing.T, r *rig, _ string) {
		for _, path := range []string{"/tokenize", "/apply-template"} {
			equal(t, path, r.post(path, chatBody("Hi")).status, http.StatusNotFound)
		}
	})
}

func BenchmarkPromptOf256kTokens(b *testing.B) {
	body := chatBody(strings.Repeat(prose, 256<<10/sim.CountTokens(prose)), `"max_tokens":1`)
	for _, name := range []string{sim.VLLM, sim.LlamaCpp} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				engine, err := sim.New(sim.Config{Engine: name, Window: 1 << 20, PrefillRate: 1e12})
				if err != nil {
					b.Fatal(err)
				}
				w := httptest.NewRecorder()
				engine.ServeHTTP(w, httptest.NewRequest(http.MethodPost, chatPath, strings.NewReader(body)))
				if w.Code != http.StatusOK {
					b.Fatal(w.Body)
				}
			}
		})
	}
}

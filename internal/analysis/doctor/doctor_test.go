package doctor_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/doctor"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/proxy"
)

func examine(t *testing.T, config sim.Config, model string) (d doctor.Diagnosis) {
	synctest.Test(t, func(t *testing.T) {
		engine, err := sim.New(config)
		if err != nil {
			t.Fatal(err)
		}
		server := pipenet.Serve(engine)
		defer server.Close()
		p, err := proxy.New(proxy.Config{Upstreams: []proxy.Upstream{{URL: "engine"}}, Dial: server.Dial})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		d = doctor.Examine(ctx, p, p.Upstreams(ctx)[0], model)
	})
	return d
}

func TestEachMissingFigureNamesItsFlag(t *testing.T) {
	for name, c := range map[string]struct {
		config sim.Config
		field  string
		state  doctor.State
		advice string
	}{
		"llama.cpp counts":    {sim.Config{Engine: sim.LlamaCpp}, "decode_tok_s", doctor.Measured, ""},
		"llama.cpp cache":     {sim.Config{Engine: sim.LlamaCpp}, "cached_tokens", doctor.Measured, ""},
		"llama.cpp timings":   {sim.Config{Engine: sim.LlamaCpp}, "server", doctor.Measured, ""},
		"llama.cpp cache off": {sim.Config{Engine: sim.LlamaCpp, NoCache: true}, "cached_tokens", doctor.Measured, "--no-cache-prompt"},
		"small window":        {sim.Config{Engine: sim.LlamaCpp, Window: 512}, "cached_tokens", doctor.Measured, ""},
		"vLLM cache off":      {sim.Config{NoCache: true}, "cached_tokens", doctor.Missing, "--no-enable-prefix-caching"},
		"vLLM counts":         {sim.Config{}, "decode_tok_s", doctor.Partly, "--ask-usage"},
		"vLLM hides hits":     {sim.Config{HideCachedTokens: true}, "cached_tokens", doctor.Missing, "--enable-prompt-tokens-details"},
		"vLLM large blocks":   {sim.Config{BlockTokens: 784}, "cached_tokens", doctor.Partly, "token counts"},
		"vLLM timings":        {sim.Config{}, "server", doctor.Missing, "--enable-per-request-metrics"},
		"the queue":           {sim.Config{Engine: sim.LlamaCpp}, "samples.waiting", doctor.Measured, ""},
		"no reasoning":        {sim.Config{}, "reasoning_ms", doctor.NotSeen, "--reasoning-parser"},
		"reasoning":           {sim.Config{ReasoningTokens: 9}, "reasoning_ms", doctor.Measured, ""},
	} {
		t.Run(name, func(t *testing.T) {
			d := examine(t, c.config, "")
			at := slices.IndexFunc(d.Figures, func(f doctor.Finding) bool { return slices.Contains(f.Fields, c.field) })
			if at < 0 {
				t.Fatalf("no finding for %s in %+v", c.field, d)
			}
			f := d.Figures[at]
			if f.State != c.state || (f.Advice == nil) != (c.advice == "") || (f.Advice != nil && !strings.Contains(*f.Advice, c.advice)) {
				t.Errorf("got %+v, want %s with %q", f, c.state, c.advice)
			}
		})
	}
}

func TestAnEngineThatCannotBeTestedGetsItsCause(t *testing.T) {
	for want, c := range map[string]struct {
		config sim.Config
		model  string
	}{
		"--api-key":        {config: sim.Config{APIKey: "k"}},
		"still loading":    {config: sim.Config{Fault: "loading"}},
		"the model's name": {model: "misspelt"},
		"--timeout":        {config: sim.Config{Fault: "hang"}},
		"the engine's log": {config: sim.Config{Fault: "cut"}},
	} {
		if d := examine(t, c.config, c.model); d.Problem == nil || !strings.Contains(*d.Problem, want) || len(d.Figures) > 0 {
			t.Errorf("want %q, got %+v", want, d)
		}
	}
}

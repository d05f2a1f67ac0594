// Package doctor finds out by trial which figures an engine's responses give,
// and how to get the rest.
package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// Diagnosis is what was found of one upstream. Figures is empty if there is a Problem.
type Diagnosis struct {
	proxy.UpstreamStatus
	TestedModel *string   `json:"tested_model"`
	Figures     []Finding `json:"figures"`
	// Slots and WindowTokens are the tested model's. Zero is unknown.
	Slots        int `json:"slots,omitzero"`
	WindowTokens int `json:"window_tokens,omitzero"`
	// Traffic is nil if none was recorded.
	Traffic *Traffic `json:"traffic"`
}

// Finding says whether some related figures will be measured.
type Finding struct {
	Name string `json:"name"`
	// Fields are the record's, or else named by where they are.
	Fields []string `json:"fields"`
	State  State    `json:"state"`
	Advice *string  `json:"advice"`
}

// State is the verdict of a [Finding].
type State string

// The states.
const (
	Measured State = "measured"
	Partly   State = "partly"   // only for some clients, or by inference
	Missing  State = "missing"  // the engine does not report it
	NotSeen  State = "not_seen" // the test gave no occasion to tell
)

// Examine sends an upstream the same short request twice: as most agents do, without
// asking for usage, and then asking for it. An empty model means one that is loaded, or else the first.
func Examine(ctx context.Context, p *proxy.Proxy, upstream proxy.UpstreamStatus, model string) Diagnosis {
	d := Diagnosis{UpstreamStatus: upstream, Figures: []Finding{}}
	// An engine without a model list can still be tested by a model's name.
	if !upstream.Reachable || (upstream.Problem != nil && model == "") {
		return d
	}
	if model == "" && len(upstream.Models) == 0 {
		d.Problem = new("it lists no model; load one, or name one with --model")
		return d
	}
	if model == "" {
		model = upstream.Models[0].ID
		if info := describe(ctx, p, upstream.Name); len(info.Models) > 0 {
			model = info.Default().ID
		}
	}
	d.TestedModel, d.Problem = &model, nil

	t := trial{kind: engine.Kind(*cmp.Or(upstream.Engine, new("")))}
	request := testRequest(model, window(upstream, model))
	var err error
	t.plain, err = send(ctx, p, upstream.Name, request)
	if err == nil {
		request.StreamOptions.IncludeUsage = true
		t.asked, err = send(ctx, p, upstream.Name, request)
	}
	if err != nil {
		d.Problem = new(err.Error())
		return d
	}
	if link, err := p.Link(upstream.Name); err == nil {
		sampler := engine.Sampler{Client: engine.Client{Transport: link}, CountSlots: true}
		t.sample, _ = sampler.Sample(ctx, t.kind, model) // without one its figures are missing
	}
	d.Figures = t.findings()
	// The test has loaded the model, and only now do Ollama and llama.cpp's router know its window.
	if loaded, _ := describe(ctx, p, upstream.Name).Find(model); loaded.Window > 0 {
		d.Models, d.Slots, d.WindowTokens = slices.Clone(d.Models), loaded.Slots, loaded.Window
		for i := range d.Models {
			if d.Models[i].ID == loaded.ID {
				d.Models[i].Window = &loaded.Window
			}
		}
	}
	return d
}

// describe returns what the upstream says of itself now, which is nothing if it does not answer.
func describe(ctx context.Context, p *proxy.Proxy, upstream string) engine.Info {
	link, err := p.Link(upstream)
	if err != nil {
		return engine.Info{}
	}
	info, _ := engine.Client{Transport: link}.Describe(ctx)
	return info
}

func window(upstream proxy.UpstreamStatus, model string) int {
	for _, m := range upstream.Models {
		if m.ID == model && m.Window != nil {
			return *m.Window
		}
	}
	return 4096
}

// testRequest is long enough to hit a cache with blocks of a thousand tokens.
func testRequest(model string, window int) engine.ChatRequest {
	const sentence, tokensInSentence = "This is a test of the engine and it needs no answer. ", 16
	prompt := rand.Text() + "\n" + strings.Repeat(sentence, min(100, window/4/tokensInSentence)) + "Say hello."
	return engine.ChatRequest{
		Model: model, Messages: []engine.Message{{Role: "user", Content: prompt}}, Stream: true, MaxTokens: 64,
	}
}

func send(ctx context.Context, p *proxy.Proxy, upstream string, request engine.ChatRequest) (meter.Record, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return meter.Record{}, err
	}
	r, reply, err := p.Send(ctx, proxy.Call{Upstream: upstream, Path: engine.ChatPath, Body: body})
	switch {
	case err != nil || r.Outcome == meter.OutcomeOK:
		return r, err
	case ctx.Err() != nil:
		return r, errors.New("a test request got no answer in time; the engine may be busy, so try a longer --timeout")
	}
	return r, fmt.Errorf("a test request failed: %s", engine.AdviseFailure(r, reply))
}

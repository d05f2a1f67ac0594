package proxy

import (
	"context"
	"errors"

	"github.com/streamgauge/streamgauge/internal/engine"
)

// UpstreamStatus is what an engine says of itself. Nil means unknown.
type UpstreamStatus struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	// Reachable says that the engine answered and is not loading.
	Reachable bool `json:"reachable"`
	// Problem gives the cause and the fix when the engine could not be described.
	Problem *string `json:"problem"`
	// Engine is "vllm", "llama.cpp", "sglang" or "ollama".
	Engine   *string `json:"engine"`
	Version  *string `json:"version"`
	Models   []Model `json:"models"`
	InFlight int     `json:"in_flight"`
}

// Model is one model that an upstream serves.
type Model struct {
	ID string `json:"id"`
	// Window is the most tokens that one request may hold.
	Window *int `json:"window"`
}

// Upstreams asks each engine about itself, at most once a second and for at
// most two seconds.
func (p *Proxy) Upstreams(ctx context.Context) []UpstreamStatus {
	p.open.RLock()
	defer p.open.RUnlock()
	recheck(ctx, p.upstreams...)
	var all []UpstreamStatus
	for _, u := range p.upstreams {
		known := u.knowledge()
		status := UpstreamStatus{
			Name: u.name, URL: u.base.String(), Reachable: known.answered,
			Engine: nilIfZero(string(known.Kind)), Version: nilIfZero(known.Version),
			Models: []Model{}, InFlight: int(u.inFlight.Load()),
		}
		if known.err != nil {
			status.Problem = new(engine.Advise(known.err))
			if u.base.Scheme == "https" && errors.Is(known.err, context.DeadlineExceeded) {
				*status.Problem += ", or not speak TLS, in which case use http://"
			}
		}
		for _, m := range known.Models {
			status.Models = append(status.Models, Model{m.ID, nilIfZero(m.Window)})
		}
		all = append(all, status)
	}
	return all
}

func nilIfZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// Kind names an engine's software. It is empty if that is unknown.
type Kind string

// The kinds that streamgauge recognises.
const (
	VLLM     Kind = "vllm"
	LlamaCpp Kind = "llama.cpp"
	SGLang   Kind = "sglang"
	Ollama   Kind = "ollama"
)

// Info is what an engine says of itself. Zero values are unknown.
type Info struct {
	Kind    Kind
	Version string
	Models  []Model
	// Process stands in for that of a [Reading], on an engine without metrics. It may be empty.
	Process string
}

// Model is one model that an engine serves.
type Model struct {
	ID      string
	Aliases []string
	// Window is the most tokens that one request may hold.
	Window int
	// Slots is how many requests llama.cpp runs at once.
	Slots int
	// Resting says that it is known to be asleep or not loaded. Its window may then prove smaller.
	Resting bool
}

// Default is the model to take if none is named: the first that is awake, so
// that nothing is loaded or evicted without need. There must be a model.
func (i Info) Default() Model {
	return i.Models[max(slices.IndexFunc(i.Models, func(m Model) bool { return !m.Resting }), 0)]
}

// Find returns the model that a request's model name selects.
func (i Info) Find(name string) (Model, bool) {
	for _, m := range i.Models {
		if m.ID == name || m.ID == name+":latest" || slices.Contains(m.Aliases, name) {
			return m, true
		}
	}
	return Model{}, false
}

// IsLlamaCpp reports whether llama.cpp wrote these response headers.
func IsLlamaCpp(header http.Header) bool {
	return strings.HasPrefix(header.Get("Server"), "llama.cpp")
}

var kindOfOwner = map[string]Kind{"vllm": VLLM, "llamacpp": LlamaCpp, "sglang": SGLang}

type listedModel struct {
	ID               string   `json:"id"`
	Aliases          []string `json:"aliases"`
	OwnedBy          string   `json:"owned_by"`
	MaxModelLen      int      `json:"max_model_len"`
	MaxContextLength int      `json:"max_context_length"`
	ContextLength    int      `json:"context_length"`
	Meta             struct {
		NCtx int `json:"n_ctx"`
	} `json:"meta"`
	// Status has another shape on each server that gives one.
	Status json.RawMessage `json:"status"`
}

// Describe asks only routes that neither load nor wake a model. Even with an
// error, the result holds whatever could be learnt.
func (c Client) Describe(ctx context.Context) (Info, error) {
	var list struct {
		Data []listedModel `json:"data"`
	}
	header, err := c.call(ctx, "/v1/models", nil, &list)
	var info Info
	if IsLlamaCpp(header) {
		info.Kind = LlamaCpp
	}
	if err != nil {
		return info, err
	}
	for _, m := range list.Data {
		window := cmp.Or(m.MaxModelLen, m.Meta.NCtx, m.MaxContextLength, m.ContextLength)
		info.Models = append(info.Models, Model{ID: m.ID, Aliases: m.Aliases, Window: window})
		info.Kind = cmp.Or(info.Kind, kindOfOwner[m.OwnedBy])
	}
	switch info.Kind {
	case LlamaCpp:
		c.describeLlamaCpp(ctx, &info, list.Data)
	case VLLM:
		info.Version = c.version(ctx, "/version")
	case SGLang:
		info.Version = c.version(ctx, "/v1/loads") // /server_info would wait for the scheduler
	case "":
		c.describeOllama(ctx, &info)
	}
	return info, nil
}

func (c Client) version(ctx context.Context, path string) string {
	var answer struct {
		Version string `json:"version"`
	}
	if _, err := c.call(ctx, path, nil, &answer); err != nil {
		return ""
	}
	return answer.Version
}

func (c Client) describeOllama(ctx context.Context, info *Info) {
	info.Version = c.version(ctx, "/api/version")
	if info.Version == "" {
		return
	}
	info.Kind = Ollama
	// Only a loaded model has a window.
	var loaded struct {
		Models []struct {
			Name          string `json:"name"`
			ContextLength int    `json:"context_length"`
		} `json:"models"`
	}
	if _, err := c.call(ctx, "/api/ps", nil, &loaded); err != nil {
		return
	}
	for i := range info.Models {
		m := &info.Models[i]
		m.Resting = true
		for _, running := range loaded.Models {
			if running.Name == m.ID {
				m.Window, m.Resting = running.ContextLength, false
			}
		}
	}
}

package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

// naming is the query by which llama.cpp's router picks a model without loading it. A lone server ignores it.
func naming(model string) string {
	return "?" + url.Values{"model": {model}, "autoload": {"false"}}.Encode()
}

// llamaProps is /props, which leaves a sleeping model asleep.
type llamaProps struct {
	BuildInfo string `json:"build_info"`
	Sleeping  bool   `json:"is_sleeping"`
	Slots     int    `json:"total_slots"`
	Settings  struct {
		NCtx int `json:"n_ctx"`
	} `json:"default_generation_settings"`
	HasMetrics bool `json:"endpoint_metrics"`
	// MediaMarker is drawn at random when the server starts.
	MediaMarker string `json:"media_marker"`
}

// process is empty where the metrics mark it, so that one process never has two marks.
// It is a hash, since prompts are not meant to know the marker.
func (p llamaProps) process() string {
	if p.HasMetrics || p.MediaMarker == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(p.MediaMarker))
	return hex.EncodeToString(sum[:6])
}

// llamaStatus is what the router's list says of a model.
type llamaStatus struct {
	Value string   `json:"value"`
	Args  []string `json:"args"`
}

// number is a flag's value. 0 is unknown.
func (s llamaStatus) number(flag string) int {
	at := slices.Index(s.Args, flag)
	if at < 0 || at+1 == len(s.Args) {
		return 0
	}
	n, _ := strconv.Atoi(s.Args[at+1]) // what is no number is unknown
	return max(n, 0)
}

// plannedWindow is the window that a model's flags will give it, unless it was trained on less. 0 is unknown.
func (s llamaStatus) plannedWindow() int {
	if slices.Contains(s.Args, "--kv-unified") {
		return s.number("--ctx-size")
	}
	return s.number("--ctx-size") / max(s.number("--parallel"), 1)
}

func (c Client) describeLlamaCpp(ctx context.Context, info *Info, listed []listedModel) {
	var server llamaProps
	if _, err := c.call(ctx, "/props", nil, &server); err == nil {
		info.Version, info.Process = server.BuildInfo, server.process()
	}
	for i, entry := range listed {
		m := &info.Models[i]
		var status llamaStatus
		_ = json.Unmarshal(entry.Status, &status) // only the router gives one
		m.Slots = status.number("--parallel")
		switch status.Value {
		case "":
			m.Window, m.Resting = cmp.Or(m.Window, server.Settings.NCtx), server.Sleeping
			m.Slots = max(server.Slots, 0)
		case "loaded", "sleeping":
			m.Resting = status.Value == "sleeping"
			if m.Window == 0 { // earlier routers list no window
				var own llamaProps
				_, _ = c.call(ctx, "/props"+naming(m.ID), nil, &own) // without an answer it stays unknown
				m.Window = own.Settings.NCtx
			}
		default:
			m.Window, m.Resting = cmp.Or(m.Window, status.plannedWindow()), true
		}
	}
}

// llamaRests reports whether a model is asleep or not loaded. Then /metrics and the tokenizer are
// not to be asked, since they would wake it.
func (c Client) llamaRests(ctx context.Context, model string) bool {
	var props llamaProps
	_, err := c.call(ctx, "/props"+naming(model), nil, &props)
	status, refused := errors.AsType[*StatusError](err)
	return props.Sleeping || (refused && status.Code == http.StatusBadRequest)
}

// readSlots counts the busy slots of a model that is awake. It wakes one that is not.
func (c Client) readSlots(ctx context.Context, model string) (Reading, error) {
	var slots []struct {
		Processing bool `json:"is_processing"`
	}
	_, err := c.call(ctx, "/slots"+naming(model), nil, &slots)
	var busy float64
	for _, slot := range slots {
		if slot.Processing {
			busy++
		}
	}
	return Reading{Load: Load{Running: &busy}}, err
}

package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Identity is what an upstream was from some time on. Zero values are unknown.
type Identity struct {
	Since    time.Time `json:"since"`
	Upstream string    `json:"upstream"`
	URL      string    `json:"url"`
	Kind     Kind      `json:"engine"`
	Version  string    `json:"version"`
	// Process differs from one start of the engine to the next.
	Process string   `json:"process"`
	Models  []Served `json:"models"`
	KVCache KVCache  `json:"kv_cache"`
	// Changes says how it differs from the one before. It is empty where only more became known.
	Changes []string `json:"changes"`
}

// Served is a model, with the room that an engine gives it.
type Served struct {
	ID           string `json:"id"`
	WindowTokens int    `json:"window_tokens,omitzero"`
	Slots        int    `json:"slots,omitzero"`
}

// Served finds a model. An engine that has only one serves it under any name.
func (i Identity) Served(model string) Served {
	for _, m := range i.Models {
		if m.ID == model || m.ID == model+":latest" || len(i.Models) == 1 {
			return m
		}
	}
	return Served{}
}

// Next gives the identity that an engine has now. What it does not say stays as it was.
func (i Identity) Next(url string, info Info, r Reading) Identity {
	const mostModels = 64
	next := Identity{Upstream: i.Upstream, URL: url, Kind: cmp.Or(info.Kind, i.Kind), Changes: []string{}}
	kept := i
	if next.Kind != i.Kind || url != i.URL {
		kept = Identity{}
	}
	next.Version, next.KVCache = cmp.Or(info.Version, kept.Version), cmp.Or(r.KVCache, kept.KVCache)
	if next.Kind != LlamaCpp || len(info.Models) == 1 { // a router's models each have their own
		next.Process = cmp.Or(r.Process, kept.Process)
	}
	for _, m := range info.Models[:min(len(info.Models), mostModels)] {
		before, now := kept.listed(m.ID), Served{m.ID, m.Window, m.Slots}
		if m.Resting { // what is planned for it may prove wrong
			now.WindowTokens = before.WindowTokens
		}
		now.WindowTokens, now.Slots = cmp.Or(now.WindowTokens, before.WindowTokens), cmp.Or(now.Slots, before.Slots)
		next.Models = append(next.Models, now)
	}
	slices.SortFunc(next.Models, func(a, b Served) int { return cmp.Compare(a.ID, b.ID) })
	next.noteChanges(i)
	return next
}

func (i Identity) listed(id string) Served {
	if at := slices.IndexFunc(i.Models, func(m Served) bool { return m.ID == id }); at >= 0 {
		return i.Models[at]
	}
	return Served{}
}

// Same reports whether two identities say the same.
func (i Identity) Same(other Identity) bool {
	return i.URL == other.URL && i.Kind == other.Kind && i.Version == other.Version && i.Process == other.Process &&
		i.KVCache == other.KVCache && slices.Equal(i.Models, other.Models)
}

const restarted = "it restarted"

// Restarted reports whether it is known to be another process than the one before.
func (i Identity) Restarted() bool { return slices.Contains(i.Changes, restarted) }

func (i *Identity) noteChanges(before Identity) {
	if before.Process != "" && i.Process != "" && before.Process != i.Process {
		i.Changes = append(i.Changes, restarted)
	}
	noteChange(i, "its address", before.URL, i.URL)
	noteChange(i, "the engine", before.Kind, i.Kind)
	noteChange(i, "its version", before.Version, i.Version)
	noteChange(i, "its models", before.modelsMissingIn(*i), i.modelsMissingIn(before))
	noteChange(i, "its KV cache's tokens", before.KVCache.Tokens, i.KVCache.Tokens)
	for _, m := range i.Models {
		noteChange(i, "the window of "+m.ID, before.listed(m.ID).WindowTokens, m.WindowTokens)
		noteChange(i, "the slots of "+m.ID, before.listed(m.ID).Slots, m.Slots)
	}
}

func noteChange[T comparable](i *Identity, what string, from, to T) {
	var unknown T
	if from != to && from != unknown && to != unknown {
		i.Changes = append(i.Changes, fmt.Sprintf("%s went from %v to %v", what, from, to))
	}
}

func (i Identity) modelsMissingIn(other Identity) string {
	var ids []string
	for _, m := range i.Models {
		if other.listed(m.ID) == (Served{}) {
			ids = append(ids, m.ID)
		}
	}
	return strings.Join(ids, ", ")
}

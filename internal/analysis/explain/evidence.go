package explain

import (
	"cmp"
	"slices"
)

// Evidence is what a cause rests on. Zero is unknown, or does not bear on it. A finding has the
// largest of its requests, unless a field says otherwise.
type Evidence struct {
	// InFlight and LongestTokens, the largest prompt with its output, are of all the upstream's live records.
	InFlight      int `json:"in_flight,omitzero"`
	LongestTokens int `json:"longest_tokens,omitzero"`
	// Slots and KVTokens are the engine's room.
	Slots    int `json:"slots,omitzero"`
	KVTokens int `json:"kv_tokens,omitzero"`
	// Running, Waiting and KVUse are from the samples that show a queue.
	Running int     `json:"running,omitzero"`
	Waiting int     `json:"waiting,omitzero"`
	KVUse   float64 `json:"kv_use,omitzero"`
	// Preempted adds up the stalls that began with a preemption.
	Preempted int `json:"preempted,omitzero"`
	// HeldTokens is the room that a lost prefix needed: its prompt, and what others added while it lay unused.
	HeldTokens int `json:"held_tokens,omitzero"`
	// Outside counts the engine's requests that did not pass the proxy.
	Outside int `json:"outside,omitzero"`
	// PrefillTokens is the prefill that held others up, and StepMS the shortest usual gap of those streams.
	PrefillTokens int     `json:"prefill_tokens,omitzero"`
	StepMS        float64 `json:"step_ms,omitzero"`
	// Batch is how many decoded at once, and Slowdown the time for a token over that alone. Both are the example's.
	Batch    int     `json:"batch,omitzero"`
	Slowdown float64 `json:"slowdown,omitzero"`
	// The drafts are added up.
	DraftTokens         int `json:"draft_tokens,omitzero"`
	AcceptedDraftTokens int `json:"accepted_draft_tokens,omitzero"`
}

func (e *Evidence) add(one Evidence, isExample bool) {
	e.Outside, e.HeldTokens = max(e.Outside, one.Outside), max(e.HeldTokens, one.HeldTokens)
	e.Running, e.Waiting, e.KVUse = max(e.Running, one.Running), max(e.Waiting, one.Waiting), max(e.KVUse, one.KVUse)
	e.PrefillTokens = max(e.PrefillTokens, one.PrefillTokens)
	e.StepMS = min(cmp.Or(e.StepMS, one.StepMS), cmp.Or(one.StepMS, e.StepMS))
	e.Preempted += one.Preempted
	e.DraftTokens += one.DraftTokens
	e.AcceptedDraftTokens += one.AcceptedDraftTokens
	if one.Batch > 0 && (isExample || e.Batch == 0) {
		e.Batch, e.Slowdown = one.Batch, one.Slowdown
	}
}

// Loss is one client's part of a finding.
type Loss struct {
	Client   string  `json:"client"`
	Requests int     `json:"requests"`
	LostMS   float64 `json:"lost_ms"`
}

// addLoss gives one name to the clients after the first twenty.
func addLoss(all []Loss, one Loss) []Loss {
	const most = 20
	find := func() int { return slices.IndexFunc(all, func(l Loss) bool { return l.Client == one.Client }) }
	if find() < 0 && len(all) >= most {
		one.Client = otherClient
	}
	at := find()
	if at < 0 {
		return append(all, one)
	}
	all[at].Requests += one.Requests
	all[at].LostMS += one.LostMS
	return all
}

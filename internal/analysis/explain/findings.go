package explain

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// Story is why one request took the time that it did.
type Story struct {
	Request meter.Record `json:"request"`
	// Breakdown adds up to its e2e_ms, and BreakdownText tells of the largest part.
	Breakdown     Breakdown `json:"breakdown"`
	BreakdownText string    `json:"breakdown_text"`
	// BrokeCache is what [BrokeCache] says of it.
	BrokeCache bool `json:"broke_cache"`
	// CacheText, like every Text, is the sentence that people are shown. Package report fills them in.
	CacheText string  `json:"cache_text"`
	Delays    []Delay `json:"delays"`
	// WaitUnknown says that a wait before its prefill cannot be told from the prefill.
	WaitUnknown bool `json:"wait_unknown"`
	// PaceText says what did not delay it, and what cannot be seen. It may be empty.
	PaceText string `json:"pace_text"`
	// Failure is nil unless it failed.
	Failure *Finding `json:"failure"`
	// Remedies has one for each cause of lost time.
	Remedies []string `json:"remedies"`
	// Beside has up to 50 of the BesideTotal requests that shared its upstream, by start.
	Beside      []Neighbour `json:"beside"`
	BesideTotal int         `json:"beside_total"`
}

// StoryOf sets a request among those that ran about the same time.
func (e Engines) StoryOf(r meter.Record, others []meter.Record) Story {
	var all []*meter.Record
	for i := range others {
		if others[i].ID != r.ID {
			all = append(all, &others[i])
		}
	}
	scene := e.scenesOf(append(all, &r), spanOf(&r))[r.Upstream]
	s := Story{Request: r, BrokeCache: BrokeCache(&r), Delays: scene.delaysOf(&r), Remedies: []string{}}
	s.Breakdown, s.WaitUnknown = scene.breakdownOf(&r, s.Delays), scene.waitUnknown(&r)
	s.Beside, s.BesideTotal = neighbours(&r, s.Delays, others)
	for _, f := range e.findingsOf(&r, s.Delays) {
		f.example = spanOf(&r)
		scene.complete(&f)
		if f.Remedy != "" && !slices.Contains(s.Remedies, f.Remedy) {
			s.Remedies = append(s.Remedies, f.Remedy)
		}
		if f.Kind == Failure {
			f.Requests, f.ExampleID = 1, r.ID
			s.Failure = &f
		}
	}
	return s
}

// Finding is time that some requests lost for one reason.
type Finding struct {
	Reason
	// Offset is the least at which the part changed.
	Offset     *int    `json:"offset"`
	Requests   int     `json:"requests"`
	LostTokens int     `json:"lost_tokens"`
	LostMS     float64 `json:"lost_ms"`
	// ExampleID is the request that lost most.
	ExampleID string `json:"example_id"`
	Text      string `json:"text"`
	Remedy    string `json:"remedy"`
	// Failures is nil unless the kind is "failure".
	Failures *Failures `json:"failures"`
	// Clients lost the time, and the one that lost most comes first.
	Clients []Loss `json:"clients"`
	// Cost is what the remedy takes in return, and Proof a command that shows whether it worked.
	Cost         string   `json:"cost"`
	Proof        string   `json:"proof"`
	EvidenceText string   `json:"evidence_text"`
	Evidence     Evidence `json:"evidence"`
	// ID is the same in every window that has the finding.
	ID string `json:"id"`
	// Replay is the recording that Proof replays, or nil if a replay cannot show the cause.
	Replay *Replay `json:"replay"`

	example      interval
	exampleModel string
	exampleMS    float64
	// lastMS is what the request lastID has lost so far.
	lastID string
	lastMS float64
}

// Reason is what the requests of a finding have in common.
type Reason struct {
	// Kind is "cache", "failure" or that of a [Delay], and Cause one of that kind's causes.
	Kind     string `json:"kind"`
	Cause    string `json:"cause"`
	Upstream string `json:"upstream"`
	// Client is the one that can mend it: for another's prefill, that other's. It is empty if several are.
	Client    string `json:"client"`
	Part      string `json:"part"`
	Predicted bool   `json:"predicted"`
}

// Cache is the kind of a finding about the prefix cache.
const Cache = "cache"

// shared gives the reason under which findings are added up. One problem of the engine is one finding,
// whoever it hits and however.
func (r Reason) shared() Reason {
	switch r.Cause {
	case string(OtherPrefill), string(KVFull), string(Bypass):
		r.Kind, r.Client = "", ""
	case string(meter.CauseNotReused):
		if r.Part == "" {
			r.Client = ""
		}
	}
	return r
}

func (r Reason) id() string {
	r = r.shared()
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %t", []string{r.Kind, r.Cause, r.Upstream, r.Client, r.Part}, r.Predicted))
	return hex.EncodeToString(sum[:4])
}

func (f *Finding) add(one Finding, r *meter.Record) {
	loss := Loss{Client: value(r.Client, ""), LostMS: one.LostMS}
	if f.lastID != r.ID {
		loss.Requests, f.lastMS = 1, 0
	}
	f.lastMS += one.LostMS
	isExample := f.lastMS > f.exampleMS
	f.Requests, f.LostTokens, f.LostMS = f.Requests+loss.Requests, f.LostTokens+one.LostTokens, f.LostMS+one.LostMS
	f.Clients, f.lastID = addLoss(f.Clients, loss), r.ID
	if f.Client != one.Client {
		f.Client = ""
	}
	f.Evidence.add(one.Evidence, isExample)
	if one.Failures != nil {
		f.Failures.add(one.Failures, isExample)
	}
	if isExample {
		f.Kind, f.ExampleID, f.exampleMS = one.Kind, r.ID, f.lastMS
		f.example, f.exampleModel = spanOf(r), value(r.Model, "")
	}
	if one.Offset != nil && (f.Offset == nil || *one.Offset < *f.Offset) {
		f.Offset = one.Offset
	}
}

// complete adds what follows from the whole of a finding, and from its engine as it was for the example.
func (s *scene) complete(f *Finding) {
	identity := s.engines.identityAt(f.Upstream, f.example.to)
	if f.Cause == string(Queue) || f.Cause == string(KVFull) {
		f.Evidence.InFlight, f.Evidence.LongestTokens = s.mostInFlight, s.mostTokens
		f.Evidence.Slots, f.Evidence.KVTokens = identity.Served(f.exampleModel).Slots, identity.KVCache.Tokens
	} else if f.Evidence.HeldTokens > 0 {
		f.Evidence.KVTokens = identity.KVCache.Tokens
	}
	f.ID, f.Replay = f.id(), replayOf(*f, identity.URL)
	f.Remedy, f.Cost, f.Proof = s.remedyOf(*f, identity), costOf(*f, s.kind), proofOf(*f, identity.URL)
	slices.SortStableFunc(f.Clients, func(a, b Loss) int { return cmp.Compare(b.LostMS, a.LostMS) })
}

// BrokeCache reports whether a request lost enough of its prefix to count in a finding.
func BrokeCache(r *meter.Record) bool {
	const leastTokens = 64 // fewer is a block or a template
	v := r.Cache
	return v != nil && v.Cause != meter.CauseHit && v.Cause != meter.CauseFirstSeen && v.Cause != meter.CauseUnknown &&
		value(v.LostTokens, leastTokens) >= leastTokens && value(v.Part, "") != BelowBlock
}

// Restart is the part of a finding whose prefixes went with the engine's process.
const Restart = "restart"

// restartedWhileIdle reports whether the prefix that a request could not reuse was an earlier process's.
func (e Engines) restartedWhileIdle(r *meter.Record) bool {
	if r.Cache.IdleMS == nil {
		return false
	}
	idle := interval{after(r, -*r.Cache.IdleMS), r.StartedAt.Add(sampleReach)}
	return slices.ContainsFunc(e.Identities, func(i engine.Identity) bool {
		return i.Upstream == r.Upstream && i.Restarted() && i.Since.After(idle.from) && i.Since.Before(idle.to)
	})
}

func (e Engines) findingsOf(r *meter.Record, delays []Delay) (all []Finding) {
	if v := r.Cache; BrokeCache(r) {
		f := Finding{
			Reason: Reason{
				Kind: Cache, Cause: string(v.Cause), Upstream: r.Upstream,
				Client: value(r.Client, ""), Part: value(v.Part, ""), Predicted: v.Predicted,
			},
			LostTokens: value(v.LostTokens, 0), LostMS: value(v.LostMS, 0),
		}
		if v.OthersTokens != nil {
			f.Evidence.HeldTokens = *v.OthersTokens + value(r.PromptTokens, 0)
		}
		if v.Cause == meter.CauseSystemChanged || v.Cause == meter.CauseToolsChanged {
			f.Offset = v.Offset
		} else if f.Part != CacheControls && f.Part != Summary {
			f.Part = "" // it differs from one request to the next
		}
		if v.Cause == meter.CauseNotReused && f.Part == "" && e.restartedWhileIdle(r) {
			f.Part, f.Client, f.Evidence = Restart, "", Evidence{}
		}
		all = append(all, f)
	}
	for _, d := range delays {
		all = append(all, findingOf(r, d))
	}
	if f, failed := failureOf(r, delays); failed {
		all = append(all, f)
	}
	return all
}

func findingOf(r *meter.Record, d Delay) Finding {
	f := Finding{Reason: Reason{Kind: d.Kind, Cause: string(d.Cause), Upstream: r.Upstream}, LostMS: d.LengthMS}
	f.Evidence = d.Evidence
	switch d.Cause {
	case OtherPrefill:
		f.Client, f.Evidence.PrefillTokens = value(d.Other.Client, ""), value(d.Other.PrefillTokens, 0)
	case SlowReader:
		f.Client = value(r.Client, "")
	}
	return f
}

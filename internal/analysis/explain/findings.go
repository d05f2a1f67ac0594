package explain

import (
	"slices"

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
func StoryOf(r meter.Record, others []meter.Record) Story {
	var all []*meter.Record
	for i := range others {
		if others[i].ID != r.ID {
			all = append(all, &others[i])
		}
	}
	scene := scenesOf(append(all, &r))[r.Upstream]
	s := Story{Request: r, BrokeCache: BrokeCache(&r), Delays: scene.delaysOf(&r), Remedies: []string{}}
	s.Breakdown, s.WaitUnknown = scene.breakdownOf(&r, s.Delays), scene.waitUnknown(&r)
	s.Beside, s.BesideTotal = neighbours(&r, s.Delays, others)
	for _, f := range findingsOf(&r, s.Delays) {
		f.Remedy = scene.remedyOf(f)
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

	exampleMS float64
	lastID    string
}

// Reason is what the requests of a finding have in common.
type Reason struct {
	// Kind is "cache", "stall", "slow_start" or "failure", and Cause one of that kind's causes.
	Kind     string `json:"kind"`
	Cause    string `json:"cause"`
	Upstream string `json:"upstream"`
	// Client is the one that can mend it: for another's prefill, that other's.
	Client    string `json:"client"`
	Part      string `json:"part"`
	Predicted bool   `json:"predicted"`
}

// Cache is the kind of a finding about the prefix cache.
const Cache = "cache"

func (f *Finding) add(one Finding, id string) {
	if f.lastID != id {
		f.Requests++
	}
	f.LostTokens, f.LostMS, f.lastID = f.LostTokens+one.LostTokens, f.LostMS+one.LostMS, id
	if one.Failures != nil {
		f.Failures.add(one.Failures, one.LostMS > f.exampleMS)
	}
	if one.LostMS > f.exampleMS {
		f.ExampleID, f.exampleMS = id, one.LostMS
	}
	if one.Offset != nil && (f.Offset == nil || *one.Offset < *f.Offset) {
		f.Offset = one.Offset
	}
}

// BrokeCache reports whether a request lost enough of its prefix to count in a finding.
func BrokeCache(r *meter.Record) bool {
	const leastTokens = 64 // fewer is a block or a template
	v := r.Cache
	return v != nil && v.Cause != meter.CauseHit && v.Cause != meter.CauseFirstSeen && v.Cause != meter.CauseUnknown &&
		value(v.LostTokens, leastTokens) >= leastTokens && value(v.Part, "") != BelowBlock
}

func findingsOf(r *meter.Record, delays []Delay) (all []Finding) {
	client := value(r.Client, "")
	if v := r.Cache; BrokeCache(r) {
		f := Finding{
			Reason: Reason{
				Kind: Cache, Cause: string(v.Cause), Upstream: r.Upstream,
				Client: client, Part: value(v.Part, ""), Predicted: v.Predicted,
			},
			LostTokens: value(v.LostTokens, 0), LostMS: value(v.LostMS, 0),
		}
		if v.Cause == meter.CauseSystemChanged || v.Cause == meter.CauseToolsChanged {
			f.Offset = v.Offset
		} else if f.Part != CacheControls && f.Part != Summary {
			f.Part = "" // it differs from one request to the next
		}
		all = append(all, f)
	}
	for _, d := range delays {
		f := Finding{Reason: Reason{Kind: d.Kind, Cause: string(d.Cause), Upstream: r.Upstream}, LostMS: d.LengthMS}
		switch d.Cause {
		case OtherPrefill:
			f.Client = value(d.Other.Client, "")
		case SlowReader:
			f.Client = client
		}
		all = append(all, f)
	}
	if f, failed := failureOf(r, delays); failed {
		all = append(all, f)
	}
	return all
}

package explain

import (
	"cmp"
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// Story is why one request took the time that it did.
type Story struct {
	Request meter.Record `json:"request"`
	// BrokeCache is what [BrokeCache] says of it.
	BrokeCache bool `json:"broke_cache"`
	// CacheText, like every Text, is the sentence that people are shown. Package report fills them in.
	CacheText string  `json:"cache_text"`
	Delays    []Delay `json:"delays"`
	// Remedies has one for each cause of lost time.
	Remedies []string `json:"remedies"`
	// Beside has up to 50 of the BesideTotal requests that shared its upstream, by start.
	Beside      []Neighbour `json:"beside"`
	BesideTotal int         `json:"beside_total"`
}

// StoryOf sets a request among those that ran about the same time.
func StoryOf(r meter.Record, others []meter.Record) Story {
	s := Story{Request: r, Delays: scenesOf(append(slices.Clip(others), r))[r.Upstream].delaysOf(&r), Remedies: []string{}}
	s.BrokeCache = BrokeCache(&r)
	s.Beside, s.BesideTotal = neighbours(&r, s.Delays, others)
	for _, f := range findingsOf(&r, s.Delays) {
		if remedy := remedyOf(f); remedy != "" && !slices.Contains(s.Remedies, remedy) {
			s.Remedies = append(s.Remedies, remedy)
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

	exampleMS float64
	lastID    string
}

// Reason is what the requests of a finding have in common.
type Reason struct {
	// Kind is "cache", "stall" or "slow_start", and Cause one of that kind's causes.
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

// Findings ranks what the chosen records lost time to. All of them are evidence.
func Findings(records []meter.Record, chosen func(*meter.Record) bool) []Finding {
	scenes, byReason := scenesOf(records), map[Reason]*Finding{}
	for i := range records {
		r := &records[i]
		if !chosen(r) {
			continue
		}
		for _, f := range findingsOf(r, scenes[r.Upstream].delaysOf(r)) {
			byReason[f.Reason] = cmp.Or(byReason[f.Reason], &Finding{Reason: f.Reason, Offset: f.Offset, Remedy: remedyOf(f), exampleMS: -1})
			byReason[f.Reason].add(f, r.ID)
		}
	}
	all := []Finding{}
	for _, f := range byReason {
		all = append(all, *f)
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.LostMS, a.LostMS), b.Requests-a.Requests, cmp.Compare(a.ExampleID, b.ExampleID))
	})
	return all
}

func (f *Finding) add(one Finding, id string) {
	if f.lastID != id {
		f.Requests++
	}
	f.LostTokens, f.LostMS, f.lastID = f.LostTokens+one.LostTokens, f.LostMS+one.LostMS, id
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
			Reason:     Reason{Cache, string(v.Cause), r.Upstream, client, value(v.Part, ""), v.Predicted},
			LostTokens: value(v.LostTokens, 0), LostMS: value(v.LostMS, 0),
		}
		if v.Cause == meter.CauseSystemChanged || v.Cause == meter.CauseToolsChanged {
			f.Offset = v.Offset
		} else if f.Part != "cache_controls" {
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
	return all
}

var remedies = map[string]string{
	string(meter.CauseSystemChanged): "Keep the system prompt the same from turn to turn, and move what changes, such as a time " +
		"or a budget, into the last message.",
	string(meter.CauseToolsChanged):  "Send the same tools on every turn, in the same order and with their keys in the same order.",
	string(meter.CauseHistoryEdited): "Leave earlier messages as they were sent. If old results must be cut, cut many at once and seldom.",
	string(meter.CauseHistoryTruncated): "Shorten the history seldom and by a lot. A window that slides on every turn is processed again " +
		"on every turn.",
	string(meter.CauseReasoningDropped): "Have the client send earlier reasoning back on every turn, or never.",
	string(meter.CauseSettingsChanged):  "Keep the model and the thinking settings the same within a conversation.",
	string(meter.CauseNotReused): "The engine dropped the prefix or cannot resume from it. On llama.cpp try --slot-prompt-similarity 0.9, " +
		"more --parallel slots or a larger --cache-ram. On vLLM turn on prefix caching and give the KV cache more memory.",
	string(OtherPrefill): "Make that prompt hit the cache, or have the engine prefill in smaller steps: -b and -ub on llama.cpp, " +
		"--max-num-batched-tokens on vLLM.",
	string(Queue):      "Let the engine run more at once (--parallel on llama.cpp, --max-num-seqs on vLLM), or send fewer.",
	string(ModelLoad):  "Keep the model loaded; on Ollama raise OLLAMA_KEEP_ALIVE.",
	string(SlowReader): "The client, or the network to it, did not take the stream as fast as it came. The engine is not at fault.",
	string(ToolParser): "The engine's parser probably held the call back until it was whole, so the model was not idle.",
}

func remedyOf(f Finding) string {
	if f.Part == "cache_controls" {
		return "The request asked for it, with cache_prompt: false or another cache_salt. Leave those out, or keep the salt the same."
	}
	return remedies[f.Cause]
}

package explain

import (
	"slices"
	"sort"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Delay is a stall in a stream, or a wait before its first output.
type Delay struct {
	// Kind is "stall" or "slow_start".
	Kind string `json:"kind"`
	// AtMS is when it began, from the request's start.
	AtMS     float64    `json:"at_ms"`
	LengthMS float64    `json:"length_ms"`
	Cause    DelayCause `json:"cause"`
	// Other is the request that is to blame, if one is.
	Other *Other `json:"other"`
	Text  string `json:"text"`
}

// Other is a request that coincided with a delay.
type Other struct {
	ID     string  `json:"id"`
	Client *string `json:"client"`
	// PrefillTokens is its uncached tokens, or else all its prompt's.
	PrefillTokens *int `json:"prefill_tokens"`
	// OverlapMS is the part of the delay that its prefill, or for a queue its whole time, covers.
	OverlapMS float64 `json:"overlap_ms"`
}

// The kinds of delay.
const (
	Stall     = "stall"
	SlowStart = "slow_start"
)

// DelayCause names why a request stalled or waited.
type DelayCause string

// The causes.
const (
	OtherPrefill DelayCause = "other_prefill"
	Queue        DelayCause = "queue"
	ModelLoad    DelayCause = "model_load"
	SlowReader   DelayCause = "slow_reader"
	ToolParser   DelayCause = "tool_parser"
	Unknown      DelayCause = "unknown"
)

// A scene is the requests of one upstream over some time.
type scene struct {
	records []*meter.Record // by start
	longest time.Duration
	// prefillTokS is the median of the speeds that no queue distorted, or zero.
	prefillTokS float64
	// joined holds the ids of those that began beside another replica's, which in_flight leaves out.
	joined map[string]bool
}

func (s *scene) alone(r *meter.Record) bool { return r.InFlight == 1 && !s.joined[r.ID] }

func (s *scene) findJoined() {
	s.joined = map[string]bool{}
	busyUntil := map[string]time.Time{} // by replica
	for _, r := range s.records {
		own := value(r.Replica, "")
		for replica, until := range busyUntil {
			if replica != own && until.After(r.StartedAt) {
				s.joined[r.ID] = true
			}
		}
		if end := after(r, r.E2EMS); end.After(busyUntil[own]) {
			busyUntil[own] = end
		}
	}
}

func scenesOf(records []meter.Record) map[string]*scene {
	scenes := map[string]*scene{}
	for i := range records {
		r := &records[i]
		if scenes[r.Upstream] == nil {
			scenes[r.Upstream] = &scene{}
		}
		s := scenes[r.Upstream]
		s.records, s.longest = append(s.records, r), max(s.longest, after(r, r.E2EMS).Sub(r.StartedAt))
	}
	for _, s := range scenes {
		slices.SortStableFunc(s.records, func(a, b *meter.Record) int { return a.StartedAt.Compare(b.StartedAt) })
		s.findJoined()
		var all []float64
		for _, r := range s.records {
			if rate, clean := prefillRate(r); clean && (r.Server != nil || s.alone(r)) {
				all = append(all, rate)
			}
		}
		if len(all) > 0 {
			s.prefillTokS = slices.Sorted(slices.Values(all))[len(all)/2]
		}
	}
	return scenes
}

type interval struct{ from, to time.Time }

func (a interval) overlapMS(b interval) float64 {
	return max(min(millis(a.to.Sub(b.from)), millis(b.to.Sub(a.from)), millis(a.to.Sub(a.from)), millis(b.to.Sub(b.from))), 0)
}

// prefillOf is when a request was prefilling, as closely as its record tells.
func prefillOf(r *meter.Record) interval {
	end := value(r.TimeToFirstOutputMS, r.E2EMS)
	server := value(r.Server, meter.ServerFigures{})
	if r.TimeToFirstOutputMS == nil {
		end -= value(server.DecodeMS, 0)
	}
	return interval{after(r, max(end-value(server.PrefillMS, end), 0)), after(r, end)}
}

func prefillTokens(r *meter.Record) *int {
	if r.UncachedTokens != nil {
		return r.UncachedTokens
	}
	return r.PromptTokens
}

// culprit returns the other request whose span covers most of a delay, if that is
// half of it. Of those that cover about as much, the larger prefill is taken:
// the smaller ones were waiting for it too.
func (s *scene) culprit(victim *meter.Record, delay interval, span func(*meter.Record) (interval, bool)) *Other {
	const mostLookedAt = 4096
	end := sort.Search(len(s.records), func(i int) bool { return !s.records[i].StartedAt.Before(delay.to) })
	length := millis(delay.to.Sub(delay.from))
	var best *Other
	for _, r := range slices.Backward(s.records[max(0, end-mostLookedAt):end]) {
		if r.StartedAt.Add(s.longest).Before(delay.from) {
			break
		}
		during, ok := span(r)
		other := Other{r.ID, r.Client, prefillTokens(r), during.overlapMS(delay)}
		if !ok || r.ID == victim.ID || other.OverlapMS < length/2 {
			continue
		}
		if best == nil || other.OverlapMS > 1.25*best.OverlapMS ||
			(other.OverlapMS > 0.8*best.OverlapMS && value(other.PrefillTokens, 0) > value(best.PrefillTokens, 0)) {
			best = &other
		}
	}
	return best
}

// longPrefill leaves out a request with too little to prefill to hold another up.
func longPrefill(r *meter.Record) (interval, bool) {
	const leastTokens = 128
	reached := r.Outcome != meter.OutcomeHTTPError && r.Outcome != meter.OutcomeUpstreamError
	return prefillOf(r), reached && value(prefillTokens(r), leastTokens) >= leastTokens
}

func (s *scene) delaysOf(r *meter.Record) []Delay {
	delays := []Delay{}
	if wait, ok := s.slowStart(r); ok {
		delays = append(delays, wait)
	}
	if r.Timeline == nil || r.ChunkGapMS == nil {
		return delays
	}
	// Without evidence a gap must be longer to be worth a mention.
	const leastMS, leastUnexplainedMS, leastMultiple = 50, 250, 8
	for _, gap := range r.Timeline.LongestGaps {
		if gap.GapMS < leastMS || (gap.GapMS < leastMultiple*value(r.ChunkGapMS.P50, 0) && r.ChunkGapMS.N > 2) {
			break
		}
		if stall := s.stall(r, gap); stall.Cause != Unknown || gap.GapMS >= leastUnexplainedMS {
			delays = append(delays, stall)
		}
	}
	return delays
}

func (s *scene) stall(r *meter.Record, gap meter.Gap) Delay {
	d := Delay{Kind: Stall, AtMS: gap.AtMS, LengthMS: gap.GapMS, Cause: Unknown}
	end := gap.AtMS + gap.GapMS
	var channel meter.Channel // of the event that ended the gap
	for _, phase := range r.Timeline.Phases {
		if phase.AtMS <= end+0.001 {
			channel = phase.Channel
		}
	}
	other := s.culprit(r, interval{after(r, gap.AtMS), after(r, end)}, longPrefill)
	switch {
	case gap.HeldMS >= gap.GapMS/2:
		d.Cause = SlowReader
	case other != nil && (channel != meter.ChannelTool || other.OverlapMS >= 0.9*gap.GapMS):
		d.Cause, d.Other = OtherPrefill, other
	case channel == meter.ChannelTool:
		d.Cause = ToolParser
	}
	return d
}

// slowStart is the part of first output that the request's own prefill leaves.
func (s *scene) slowStart(r *meter.Record) (d Delay, ok bool) {
	const leastMS, leastShare = 250, 0.25
	server := value(r.Server, meter.ServerFigures{})
	if r.TimeToFirstOutputMS == nil {
		return d, false
	}
	first, own := *r.TimeToFirstOutputMS, value(server.PrefillMS, 0)
	guessed := server.PrefillMS == nil
	if guessed && (r.UncachedTokens == nil || s.alone(r)) {
		return d, false // its prefill cannot be told from a wait
	} else if guessed && s.prefillTokS > 0 {
		own = float64(*r.UncachedTokens) * 1000 / s.prefillTokS
	}
	d = Delay{Kind: SlowStart, LengthMS: first - own, Cause: Unknown}
	if d.LengthMS < max(leastMS, leastShare*first) {
		return d, false
	}
	wait := interval{r.StartedAt, after(r, d.LengthMS)}
	// A place in a queue comes free when another request ends.
	freed := func(other *meter.Record) (interval, bool) {
		ended := after(other, other.E2EMS)
		return interval{other.StartedAt, ended}, ended.After(after(r, 0.75*d.LengthMS)) && ended.Before(after(r, first))
	}
	earlier := func(other *meter.Record) (interval, bool) {
		during, ok := longPrefill(other)
		return during, ok && during.to.Before(after(r, first+1)) && (!guessed || value(prefillTokens(other), 0) > *r.UncachedTokens || s.prefillTokS > 0)
	}
	if value(server.LoadMS, 0) >= d.LengthMS/2 {
		d.Cause = ModelLoad
	} else if d.Other = s.culprit(r, wait, earlier); d.Other != nil {
		d.Cause = OtherPrefill
	} else if d.Other = s.culprit(r, wait, freed); d.Other != nil || value(server.QueueMS, 0) >= d.LengthMS/2 {
		d.Cause = Queue
	}
	return d, d.Cause != Unknown || !guessed
}

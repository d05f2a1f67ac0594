package explain

import (
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// Delay is a stall in a stream, a wait before its first output, or what slow decoding added to it.
type Delay struct {
	// Kind is "stall", "slow_start" or "slow_decode".
	Kind string `json:"kind"`
	// AtMS is when it began, from the request's start.
	AtMS     float64    `json:"at_ms"`
	LengthMS float64    `json:"length_ms"`
	Cause    DelayCause `json:"cause"`
	// Other is the request that is to blame, if one is.
	Other *Other `json:"other"`
	Text  string `json:"text"`

	Evidence Evidence `json:"evidence"`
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
	Stall      = "stall"
	SlowStart  = "slow_start"
	SlowDecode = "slow_decode"
)

// DelayCause names why a request stalled or waited.
type DelayCause string

// The causes.
const (
	OtherPrefill DelayCause = "other_prefill"
	Queue        DelayCause = "queue"
	KVFull       DelayCause = "kv_full"
	Bypass       DelayCause = "bypass"
	CrowdedBatch DelayCause = "crowded_batch"
	WastedDrafts DelayCause = "wasted_drafts"
	ModelLoad    DelayCause = "model_load"
	SlowReader   DelayCause = "slow_reader"
	ToolParser   DelayCause = "tool_parser"
	Silence      DelayCause = "silence" // nothing more came, and the stream broke off
	Unknown      DelayCause = "unknown"
)

func (s *scene) delaysOf(r *meter.Record) []Delay {
	delays := []Delay{}
	if wait, ok := s.slowStart(r); ok {
		delays = append(delays, wait)
	}
	if slow, ok := s.crowding(r); ok {
		delays = append(delays, slow)
	} else if slow, ok := s.wastedDrafts(r); ok {
		delays = append(delays, slow)
	}
	if r.Timeline == nil {
		return delays
	}
	// Without evidence a gap must be longer to be worth a mention, and not be a step with drafts.
	const leastUnexplainedMS = 250
	drafted := slices.ContainsFunc(delays, func(d Delay) bool { return d.Cause == WastedDrafts })
	for _, gap := range r.Timeline.LongestGaps {
		if !isLongGap(r, gap.GapMS) {
			break
		}
		if stall := s.stall(r, gap); stall.Cause != Unknown || (gap.GapMS >= leastUnexplainedMS && !drafted) {
			delays = append(delays, stall)
		}
	}
	if gap := finalGap(r); isLongGap(r, gap.GapMS) && gap.GapMS >= leastUnexplainedMS {
		stall := s.stall(r, gap)
		if r.Outcome != meter.OutcomeOK && (stall.Cause == Unknown || stall.Cause == ToolParser) {
			stall.Cause = Silence
		}
		delays = append(delays, stall)
	}
	return delays
}

func isLongGap(r *meter.Record, ms float64) bool {
	const leastMS, leastMultiple = 50, 8
	return ms >= leastMS && (ms >= leastMultiple*usualGap(r) || value(r.ChunkGapMS, meter.ChunkGaps{}).N <= 2)
}

// usualGap is the median. llama.cpp sends accepted drafts in a burst, so with those it is at least the mean step.
func usualGap(r *meter.Record) (ms float64) {
	ms = value(value(r.ChunkGapMS, meter.ChunkGaps{}).P50, 0)
	accepted := value(value(r.Server, meter.ServerFigures{}).AcceptedDraftTokens, 0)
	if steps := value(r.OutputTokens, 0) - accepted; accepted > 0 && steps > 0 {
		return max(ms, value(r.GenerationMS, 0)/float64(steps))
	}
	return ms
}

// finalGap runs from a stream's last output to its end.
func finalGap(r *meter.Record) meter.Gap {
	progress := r.Timeline.Progress
	if len(progress) == 0 {
		return meter.Gap{}
	}
	last := progress[len(progress)-1].AtMS
	return meter.Gap{AtMS: last, GapMS: r.E2EMS - last, HeldMS: r.Timeline.FinalHeldMS}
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
	during := interval{after(r, gap.AtMS), after(r, end)}
	other := s.culprit(r, during, longPrefill)
	switch {
	case gap.HeldMS >= gap.GapMS/2:
		d.Cause = SlowReader
	case s.preempted(during) && (other == nil || other.OverlapMS < 0.9*gap.GapMS):
		d.Cause, d.Evidence = KVFull, s.loadDuring(during)
		d.Evidence.Preempted = 1
	case other != nil && (channel != meter.ChannelTool || other.OverlapMS >= 0.9*gap.GapMS):
		d.Cause, d.Other = OtherPrefill, other
		d.Evidence.StepMS = usualGap(r)
	case channel == meter.ChannelTool:
		d.Cause = ToolParser
	case s.outsiders(during) > 0:
		d.Cause, d.Evidence.Outside = Bypass, s.outsiders(during)
	}
	return d
}

// A slow start is at least so long, and such a share of first output.
const leastWaitMS, leastWaitShare = 250, 0.25

// waitUnknown reports whether a stream may have waited without its record showing it.
func (s *scene) waitUnknown(r *meter.Record) bool {
	if value(r.TimeToFirstOutputMS, 0) < leastWaitMS {
		return false
	}
	if _, waited := s.slowStart(r); waited {
		return false
	}
	own, known := s.ownWork(r)
	// A request that ran alone may itself be the only measure of the engine's speed.
	return !known || (!timed(r) && s.measures < 2) || isWait(*r.TimeToFirstOutputMS-own, r)
}

func isWait(ms float64, r *meter.Record) bool {
	return ms >= max(leastWaitMS, leastWaitShare**r.TimeToFirstOutputMS)
}

// ownWork is how much of its first output a request needed for itself.
func (s *scene) ownWork(r *meter.Record) (ms float64, known bool) {
	switch {
	case heldBack(r) && timed(r) && r.Server.DecodeMS != nil:
		return *r.Server.PrefillMS + max(*r.Server.DecodeMS-(r.E2EMS-*r.TimeToFirstOutputMS), 0), true
	case heldBack(r):
		return *r.TimeToFirstOutputMS, false
	case timed(r):
		return *r.Server.PrefillMS, true
	}
	if waitMS, _ := s.admission(r, *r.TimeToFirstOutputMS); waitMS > 0 {
		return *r.TimeToFirstOutputMS - waitMS, true
	}
	return s.expectedPrefill(r)
}

// slowStart is the part of first output that the request's own prefill leaves.
func (s *scene) slowStart(r *meter.Record) (d Delay, ok bool) {
	if r.TimeToFirstOutputMS == nil {
		return d, false
	}
	server, first, guessed := value(r.Server, meter.ServerFigures{}), *r.TimeToFirstOutputMS, !timed(r)
	if load := value(server.LoadMS, 0); guessed && isWait(load, r) {
		return Delay{Kind: SlowStart, LengthMS: load, Cause: ModelLoad}, true
	}
	if guessed && (r.UncachedTokens == nil || (s.alone(r) && s.loadingMS(r) == 0)) {
		return d, false // its prefill cannot be told from a wait
	}
	own, known := s.ownWork(r)
	d = Delay{Kind: SlowStart, LengthMS: first - own, Cause: Unknown}
	if !isWait(d.LengthMS, r) {
		return d, false
	}
	d.Cause, d.Other = s.causeOfWait(r, d.LengthMS)
	d.Evidence = s.loadDuring(interval{r.StartedAt, after(r, d.LengthMS)})
	if !known && d.Cause != OtherPrefill && server.QueueMS == nil && server.LoadMS == nil {
		return d, false // the time may have been its own prefill
	}
	return d, d.Cause != Unknown || !guessed
}

// causeOfWait takes a request that waited so long before its prefill.
func (s *scene) causeOfWait(r *meter.Record, waitMS float64) (DelayCause, *Other) {
	server, first := value(r.Server, meter.ServerFigures{}), *r.TimeToFirstOutputMS
	wait := interval{r.StartedAt, after(r, waitMS)}
	switch {
	case value(server.LoadMS, s.loadingMS(r)) >= waitMS/2:
		return ModelLoad, nil
	case float64(s.outsiders(wait)) > max(s.open.mean(wait)-1, 0):
		return Bypass, nil
	case s.lacksKV(r, wait):
		return KVFull, nil
	}
	prefilledFirst := func(other *meter.Record) (interval, bool) {
		during, ok := longPrefill(other)
		// Unless its own prefill can be timed, only a larger one is to blame.
		credible := timed(r) || s.prefillTokS > 0 || value(prefillTokens(other), 0) > *r.UncachedTokens
		return during, ok && credible && during.to.Before(after(r, first+1))
	}
	if other := s.culprit(r, wait, prefilledFirst); other != nil {
		return OtherPrefill, other
	}
	// A place in a queue comes free when another request ends.
	freedPlace := func(other *meter.Record) (interval, bool) {
		ended := after(other, other.E2EMS)
		return interval{other.StartedAt, ended}, ended.After(after(r, 0.75*waitMS)) && ended.Before(after(r, first))
	}
	if other := s.culprit(r, wait, freedPlace); other != nil || value(server.QueueMS, 0) >= waitMS/2 {
		return Queue, other
	}
	return Unknown, nil
}

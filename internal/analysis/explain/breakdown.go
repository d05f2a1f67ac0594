package explain

import (
	"cmp"
	"math"
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// Breakdown splits some time into parts that add up to it. They come in the order in which a request passes them.
type Breakdown []Spent

// Spent is the time that went to one part.
type Spent struct {
	Part   TimePart `json:"part"`
	MS     float64  `json:"ms"`
	Source Source   `json:"source"`
	// Text is what people call the part.
	Text string `json:"text"`
}

// TimePart names what time went to.
type TimePart string

// The parts. Only a conversation has pauses.
const (
	InNetwork    TimePart = "network"
	InModelLoad  TimePart = "model_load"
	InQueue      TimePart = "queue"
	InPrefill    TimePart = "prefill"
	InCacheLoss  TimePart = "cache_loss"
	InReasoning  TimePart = "reasoning"
	InOutput     TimePart = "output"
	InStall      TimePart = "stall"
	InSlowReader TimePart = "slow_reader"
	InPause      TimePart = "pause"
	Unexplained  TimePart = "unexplained"
)

var timeParts = []TimePart{
	InNetwork, InModelLoad, InQueue, InPrefill, InCacheLoss, InReasoning, InOutput, InStall, InSlowReader, InPause,
	Unexplained,
}

// Source says how a time is known.
type Source string

// The sources.
const (
	ByEngine  Source = "engine"
	Measured  Source = "measured"
	Estimated Source = "estimated"
)

// add gives a part more time. One from several sources is an estimate if any of it is, and else measured.
func (b *Breakdown) add(part TimePart, ms float64, source Source) {
	if ms <= 0 {
		return
	}
	at, found := slices.BinarySearchFunc(*b, part, func(s Spent, part TimePart) int {
		return slices.Index(timeParts, s.Part) - slices.Index(timeParts, part)
	})
	if !found {
		*b = slices.Insert(*b, at, Spent{Part: part, Source: source})
	}
	s := &(*b)[at]
	s.MS += ms
	if source == Estimated || s.Source == ByEngine {
		s.Source = source
	}
}

// MS is the time of a part.
func (b Breakdown) MS(part TimePart) float64 {
	if at := slices.IndexFunc(b, func(s Spent) bool { return s.Part == part }); at >= 0 {
		return b[at].MS
	}
	return 0
}

// TotalMS is the time that was split.
func (b Breakdown) TotalMS() (ms float64) {
	for _, s := range b {
		ms += s.MS
	}
	return ms
}

// Largest is the part with most time. There must be one.
func (b Breakdown) Largest() Spent {
	return slices.MaxFunc(b, func(x, y Spent) int { return cmp.Compare(x.MS, y.MS) })
}

// rounded is to whole microseconds, as a record's times are. It is never nil.
func (b Breakdown) rounded() Breakdown {
	kept, total, given := Breakdown{}, 0.0, 0.0
	for _, s := range b {
		total += s.MS
		micros := math.Round(total*1000) - given
		if micros > 0 {
			s.MS, given = micros/1000, given+micros
			kept = append(kept, s)
		}
	}
	return kept
}

// A split gives out a span of time, and never more than that.
type split struct {
	parts  *Breakdown
	leftMS float64
}

func (s *split) give(part TimePart, ms float64, source Source) {
	ms = min(max(ms, 0), s.leftMS)
	s.parts.add(part, ms, source)
	s.leftMS -= ms
}

func (s *split) end() { s.give(Unexplained, s.leftMS, Measured) }

// breakdownOf takes a request's delays, so that the two agree.
func (s *scene) breakdownOf(r *meter.Record, delays []Delay) Breakdown {
	var b Breakdown
	start, known := generationStart(r)
	before := split{&b, start}
	if server := value(r.Server, meter.ServerFigures{}); timed(r) {
		s.splitTimedStart(r, &before)
	} else {
		before.give(InModelLoad, value(server.LoadMS, 0), ByEngine)
		if known {
			s.splitUntimedStart(r, &before)
		}
	}
	before.end()

	first := value(r.TimeToFirstOutputMS, r.E2EMS)
	splitUnseenOutput(r, split{&b, first - start})
	splitStream(r, delays, split{&b, r.E2EMS - first})
	return b.rounded()
}

// generationStart is when a request's prefill ended. If that is not known, it is the latest that it can have.
func generationStart(r *meter.Record) (ms float64, known bool) {
	first, decode := value(r.TimeToFirstOutputMS, r.E2EMS), value(r.Server, meter.ServerFigures{}).DecodeMS
	switch {
	case r.TimeToFirstOutputMS != nil && !heldBack(r):
		return first, true
	case decode != nil:
		return min(max(r.E2EMS-*decode, 0), first), true
	}
	return first, false
}

// splitUnseenOutput takes the generation that the engine timed, but did not stream as it went.
func splitUnseenOutput(r *meter.Record, unseen split) {
	reasoning, visible := float64(value(r.ReasoningCharacters, 0)), float64(value(r.VisibleCharacters, 0))
	if counted, all := value(r.ReasoningTokens, 0), value(r.OutputTokens, 0); counted > 0 && all >= counted {
		reasoning, visible = float64(counted), float64(all-counted)
	}
	if reasoning == 0 {
		unseen.give(InOutput, unseen.leftMS, ByEngine)
		return
	}
	unseen.give(InReasoning, unseen.leftMS*reasoning/(reasoning+visible), Estimated)
	unseen.give(InOutput, unseen.leftMS, Estimated)
}

// A tool call that a parser holds back is output all the same.
var partOfStall = map[DelayCause]Spent{
	OtherPrefill: {Part: InStall, Source: Estimated},
	KVFull:       {Part: InStall, Source: Estimated},
	Bypass:       {Part: InStall, Source: Estimated},
	SlowReader:   {Part: InSlowReader, Source: Measured},
	Silence:      {Part: Unexplained, Source: Measured},
	Unknown:      {Part: Unexplained, Source: Measured},
}

// splitStream takes the time from first output to the end.
func splitStream(r *meter.Record, delays []Delay, stream split) {
	if r.Timeline == nil {
		stream.give(InOutput, stream.leftMS, Measured)
		return
	}
	reasoning := reasoningWithin(r, 0, r.E2EMS)
	stalls := slices.DeleteFunc(slices.Clone(delays), func(d Delay) bool { return d.Kind != Stall })
	for _, d := range stalls {
		if lost, ok := partOfStall[d.Cause]; ok {
			stream.give(lost.Part, d.LengthMS, lost.Source)
			reasoning -= reasoningWithin(r, d.AtMS, d.AtMS+d.LengthMS)
		}
	}
	source := Measured
	if part, ms := furtherStalls(r, stalls); ms > 0 && stream.leftMS > 0 {
		reasoning, source = reasoning*max(1-ms/stream.leftMS, 0), Estimated
		stream.give(part, ms, Estimated)
	}
	stream.give(InReasoning, reasoning, source)
	stream.give(InOutput, stream.leftMS, source)
}

func reasoningWithin(r *meter.Record, fromMS, toMS float64) (ms float64) {
	for _, phase := range slices.Backward(r.Timeline.Phases) {
		if phase.Channel == meter.ChannelReasoning {
			ms += max(toMS-max(phase.AtMS, fromMS), 0)
		}
		toMS = min(toMS, phase.AtMS)
	}
	return ms
}

// furtherStalls adds up the long gaps that a timeline has no room for. They are taken
// to have the cause of those that it has, if that is the same for all.
func furtherStalls(r *meter.Record, stalls []Delay) (part TimePart, ms float64) {
	placed := r.Timeline.LongestGaps
	if r.ChunkGapMS == nil || len(placed) == 0 || len(stalls) < len(placed) {
		return "", 0
	}
	cause := stalls[0].Cause
	if slices.ContainsFunc(stalls[:len(placed)], func(d Delay) bool { return d.Cause != cause }) {
		return "", 0
	}
	skipped := float64(len(placed))
	for _, bin := range slices.Backward(r.ChunkGapMS.Histogram) {
		if gapMS, n := bin[0], bin[1]; isLongGap(r, gapMS) {
			ms, skipped = ms+gapMS*max(n-skipped, 0), max(skipped-n, 0)
		}
	}
	lost, ok := partOfStall[cause]
	if !ok {
		return "", 0
	}
	return lost.Part, ms
}

// KnownParts are those of a request that has just ended, which do not rest on what ran beside it.
func KnownParts(r *meter.Record) Breakdown {
	s := &scene{}
	return slices.DeleteFunc(s.breakdownOf(r, s.delaysOf(r)), func(part Spent) bool {
		ofEngineTime := timed(r) && (part.Part == InPrefill || part.Part == InCacheLoss)
		return part.Part == Unexplained || (part.Source == Estimated && !ofEngineTime)
	})
}

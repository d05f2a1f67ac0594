package meter

import (
	"slices"
	"time"
)

const (
	maxPhases      = 32
	maxProgress    = 16
	maxLongestGaps = 5
)

// Timeline is an outline of a stream whose size does not grow with its length.
type Timeline struct {
	// Phases are the first 32 changes of channel, in the choice that began first.
	Phases []Phase `json:"phases"`
	// Progress has up to 17 points, evenly spaced by output events.
	Progress []Progress `json:"progress"`
	// LongestGaps are up to five, longest first.
	LongestGaps []Gap `json:"longest_gaps"`
	// FinalHeldMS is the time spent writing to the client after the last output event.
	FinalHeldMS float64 `json:"final_held_ms,omitzero"`
}

// Phase says that output moved to a channel.
type Phase struct {
	AtMS    float64 `json:"at_ms"`
	Channel Channel `json:"channel"`
}

// Progress says how many output events had come by a time.
type Progress struct {
	AtMS   float64 `json:"at_ms"`
	Chunks int     `json:"chunks"`
}

// Gap is a silence between two output events, beginning at AtMS.
type Gap struct {
	AtMS  float64 `json:"at_ms"`
	GapMS float64 `json:"gap_ms"`
	// HeldMS is the part of it that the proxy spent writing to the client.
	HeldMS float64 `json:"held_ms"`
}

// ChunkGaps describes the times between a stream's output events. Percentiles
// are within 2%; Mean, Min and Max are exact.
type ChunkGaps struct {
	Figure
	// Histogram holds pairs of a gap and how many there were of about that
	// length, shortest first. Histograms of different requests can be added.
	Histogram [][2]float64 `json:"histogram"`
}

// addsUp reports whether the gaps are whole, so that they can be pooled with others.
func (g *ChunkGaps) addsUp() bool {
	if g == nil || g.Mean == nil || g.Min == nil || g.Max == nil {
		return false
	}
	counted := 0
	for _, pair := range g.Histogram {
		counted += max(int(pair[1]), 0)
	}
	return counted == g.N
}

type phase struct {
	at      time.Duration
	channel Channel
}

// pace follows when a stream's output events arrive.
type pace struct {
	events, bytes int
	bursts        bursts
	first, last   time.Duration
	held          time.Duration // spent writing to the client since the last event

	gaps     distribution
	longest  []Gap
	progress []Progress
	stride   int // output events between points of progress
}

func (p *pace) tick(at time.Duration, bytes int) {
	if p.events == 0 {
		p.first, p.stride = at, 1
		p.gaps.compact(gapAccuracy)
		p.longest = make([]Gap, 0, maxLongestGaps+1)
		p.progress = make([]Progress, 0, maxProgress+1)
	} else {
		p.addGap(Gap{AtMS: millis(p.last), GapMS: millis(at - p.last), HeldMS: millis(min(p.held, at-p.last))})
	}
	if p.events%p.stride == 0 && len(p.progress) == maxProgress {
		for i := range maxProgress / 2 {
			p.progress[i] = p.progress[2*i]
		}
		p.progress, p.stride = p.progress[:maxProgress/2], p.stride*2
	}
	if p.events%p.stride == 0 {
		p.progress = append(p.progress, Progress{millis(at), p.events + 1})
	}
	if p.events > 0 && at-p.last < fastestToken {
		p.bursts.together++
	}
	if at-p.first <= time.Duration(p.events)*fastestToken {
		p.bursts.openingEvents, p.bursts.openingBytes = p.events+1, p.bytes+bytes
	}
	p.events, p.bytes = p.events+1, p.bytes+bytes
	p.last, p.held = at, 0
}

func (p *pace) addGap(gap Gap) {
	p.gaps.add(gap.GapMS, 1)
	at := len(p.longest)
	for at > 0 && p.longest[at-1].GapMS < gap.GapMS {
		at--
	}
	if at < maxLongestGaps {
		p.longest = slices.Insert(p.longest, at, gap)
		p.longest = p.longest[:min(len(p.longest), maxLongestGaps)]
	}
}

func (p *pace) timeline(phases []phase) *Timeline {
	t := &Timeline{Phases: []Phase{}, Progress: p.progress, LongestGaps: p.longest, FinalHeldMS: millis(p.held)}
	for _, ph := range phases {
		t.Phases = append(t.Phases, Phase{millis(ph.at), ph.channel})
	}
	if p.progress[len(p.progress)-1].Chunks != p.events {
		t.Progress = append(t.Progress, Progress{millis(p.last), p.events})
	}
	return t
}

func (p *pace) chunkGaps() *ChunkGaps {
	if p.events < 2 {
		return nil
	}
	g := &ChunkGaps{Figure: p.gaps.figure()}
	for _, b := range p.gaps.bins() {
		g.Histogram = append(g.Histogram, [2]float64{b.value, float64(b.count)})
	}
	return g
}

package explain

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// This file judges the speed of a request's decoding.

// A pace is the usual time between a stream's tokens. It leaves out the stalls.
type pace struct {
	at      time.Time
	model   string
	context int
	stepMS  float64
}

func paceOf(r *meter.Record) (p pace, known bool) {
	const leastGaps = 8
	gaps := value(r.ChunkGapMS, meter.ChunkGaps{})
	drafted := value(value(r.Server, meter.ServerFigures{}).DraftTokens, 0) > 0
	p = pace{
		at: r.StartedAt, model: value(r.Model, ""), context: value(r.PromptTokens, 0) + value(r.OutputTokens, 0)/2,
		stepMS: value(gaps.P50, 0) / max(value(r.TokensPerChunk, 1), 1),
	}
	return p, gaps.N >= leastGaps && p.stepMS > 0 && r.PromptTokens != nil && !gapsDoubted(r) && !drafted
}

func gapsDoubted(r *meter.Record) bool {
	return slices.ContainsFunc([]string{"pace_hidden", "proxy_starved", "slow_reader", "several_choices"}, r.Warned)
}

func decodingOf(r *meter.Record) interval {
	start, _ := generationStart(r)
	return interval{after(r, start), after(r, r.E2EMS)}
}

func (s *scene) findPaces() {
	var open, decoding []interval
	for _, r := range s.records {
		if reachedEngine(r) {
			open, decoding = append(open, spanOf(r)), append(decoding, decodingOf(r))
		}
	}
	s.open, s.decoding = occupancyOf(open), occupancyOf(decoding)
	for _, r := range s.records {
		if p, known := paceOf(r); known && s.undisturbed(decodingOf(r)) {
			s.solos = append(s.solos, p)
		}
	}
}

// undisturbed reports whether the engine had just one request during an interval.
func (s *scene) undisturbed(i interval) bool { return s.open.mean(i) < 1.05 && s.outsiders(i) == 0 }

// soloStep is the step of the streams nearest in time that ran alone on the same engine, and had about
// as much context or more.
func (s *scene) soloStep(upstream string, p pace) (ms float64, known bool) {
	const lookedAt, enough = 100, 3
	since, until := s.engines.unchanged(upstream, p.at)
	alike := func(solo pace) bool {
		return solo.model == p.model && level(solo.context)+2 >= level(p.context) &&
			!solo.at.Before(since) && (until.IsZero() || solo.at.Before(until))
	}
	next := sort.Search(len(s.solos), func(i int) bool { return s.solos[i].at.After(p.at) })
	var steps []float64
	for distance := 0; distance < lookedAt && len(steps) < enough; distance++ {
		for _, i := range []int{next - 1 - distance, next + distance} {
			if i >= 0 && i < len(s.solos) && alike(s.solos[i]) {
				steps = append(steps, s.solos[i].stepMS)
			}
		}
	}
	return median(steps), len(steps) > 0
}

// level is the same for sizes within about a fifth of each other, and for all small ones.
func level(tokens int) int { return int(4 * math.Log2(float64(max(tokens, 256)))) }

// crowdedSlowdown is where a batch counts as crowded. Less is the ordinary price of batching.
const crowdedSlowdown = 3

// crowding is the time that a stream lost to those that decoded beside it.
func (s *scene) crowding(r *meter.Record) (d Delay, ok bool) {
	const bypassedSlowdown = 1.5
	p, known := paceOf(r)
	if !known {
		return d, false
	}
	during := decodingOf(r)
	ours := s.decoding.mean(during)
	outside := min(s.outsiders(during), max(s.running(during)-int(math.Round(ours)), 0)) // one that waits slows none
	if ours+float64(outside) < 1.9 {
		return d, false
	}
	soloMS, known := s.soloStep(r.Upstream, p)
	if !known {
		return d, false
	}
	steps := float64(r.ChunkGapMS.N) * max(value(r.TokensPerChunk, 1), 1)
	d = Delay{
		Kind: SlowDecode, AtMS: millis(during.from.Sub(r.StartedAt)), Cause: CrowdedBatch,
		LengthMS: math.Round(min(p.stepMS*steps, millis(during.to.Sub(during.from))) - soloMS*steps),
		Evidence: Evidence{Batch: int(math.Round(ours)) + outside, Slowdown: p.stepMS / soloMS, Outside: outside},
	}
	if float64(outside) > ours-1 {
		d.Cause = Bypass
	}
	slow := d.Evidence.Slowdown >= crowdedSlowdown || (d.Cause == Bypass && d.Evidence.Slowdown >= bypassedSlowdown)
	return d, slow && d.LengthMS >= leastWaitMS
}

// wastedDrafts is the least that a request's drafts cost, beyond the steps that they saved.
func (s *scene) wastedDrafts(r *meter.Record) (d Delay, ok bool) {
	const leastShare = 0.1
	during, output := decodingOf(r), float64(value(r.CountedOutputTokens(), 0))
	drafted, accepted := s.draftsOf(r, during, output)
	if drafted == 0 || accepted >= output {
		return d, false
	}
	var lostMS float64
	decodeMS, steps := millis(during.to.Sub(during.from)), output-accepted
	if tokS := s.prefillTokSOf[value(r.Model, "")]; tokS > 0 { // a drafted token costs at least what a prompt's does
		checkingMS := min(drafted*1000/tokS, decodeMS*drafted/(drafted+steps))
		lostMS = checkingMS - accepted*(decodeMS-checkingMS)/steps
	}
	// Where only some steps have drafts, the others show the engine's speed without them.
	gaps := value(r.ChunkGapMS, meter.ChunkGaps{})
	plainMS, slowMS := value(gaps.P50, 0), value(gaps.P95, 0)
	uneven := gaps.N >= 40 && slowMS > 2*plainMS // among fewer, one stall would do that
	if uneven && drafted >= steps/2 && accepted < output/4 && s.undisturbed(during) && !gapsDoubted(r) {
		lostMS = max(lostMS, min(decodeMS-output*plainMS, steps*(slowMS-plainMS)/2))
	}
	d = Delay{
		Kind: SlowDecode, AtMS: millis(during.from.Sub(r.StartedAt)), Cause: WastedDrafts, LengthMS: math.Round(lostMS),
		Evidence: Evidence{DraftTokens: int(drafted), AcceptedDraftTokens: int(accepted)},
	}
	return d, d.LengthMS >= max(leastWaitMS, leastShare*decodeMS)
}

// draftsOf takes the request's own counts, or else its share of the engine's.
func (s *scene) draftsOf(r *meter.Record, during interval, output float64) (drafted, accepted float64) {
	server := value(r.Server, meter.ServerFigures{})
	if server.DraftTokens != nil && server.AcceptedDraftTokens != nil {
		return float64(*server.DraftTokens), float64(*server.AcceptedDraftTokens)
	}
	var all float64
	for _, one := range s.samplesIn(interval{during.from, during.to.Add(sampleReach)}) {
		if one.DraftTokens != nil && one.AcceptedDraftTokens != nil && one.OutputTokens != nil {
			drafted, accepted, all = drafted+*one.DraftTokens, accepted+*one.AcceptedDraftTokens, all+*one.OutputTokens
		}
	}
	if all == 0 {
		return 0, 0
	}
	return drafted * output / all, accepted * output / all
}

package explain

import (
	"math"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// This file splits the time before a request's generation. An engine takes a waiting request
// up when another ends or has been prefilled. Such a moment is a release.

// mostNetworkMS is the most that is put down to the network and the engine's front end without evidence.
const mostNetworkMS = 100

func (s *scene) findReleases() {
	var networks []float64
	for _, r := range s.records {
		if !reachedEngine(r) {
			continue
		}
		start, known := generationStart(r)
		s.releases = append(s.releases, after(r, r.E2EMS))
		if known {
			s.releases = append(s.releases, after(r, start))
		}
		if left := start - engineStartMS(r); known && timed(r) && s.alone(r) && left <= mostNetworkMS {
			networks = append(networks, max(left, 0))
		}
	}
	slices.SortFunc(s.releases, time.Time.Compare)
	s.networkMS = median(networks)
}

// median is zero for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func engineStartMS(r *meter.Record) float64 {
	server := value(r.Server, meter.ServerFigures{})
	return value(server.LoadMS, 0) + value(server.QueueMS, 0) + value(server.PrefillMS, 0)
}

// releasesBefore gives those between a request's start and a time in it.
func (s *scene) releasesBefore(r *meter.Record, ms float64) []time.Time {
	if s.alone(r) || ms <= 0 {
		return nil
	}
	from, _ := slices.BinarySearchFunc(s.releases, r.StartedAt, time.Time.Compare)
	to, _ := slices.BinarySearchFunc(s.releases, after(r, ms), time.Time.Compare)
	return s.releases[from:to]
}

// splitTimedStart takes a request whose prefill the engine timed.
func (s *scene) splitTimedStart(r *meter.Record, before *split) {
	waitMS := before.leftMS - *r.Server.PrefillMS
	splitPrefill(r, before, *r.Server.PrefillMS, ByEngine)
	before.give(InQueue, value(r.Server.QueueMS, 0), ByEngine)
	before.give(InModelLoad, value(r.Server.LoadMS, 0), ByEngine)
	if r.Server.LoadMS == nil {
		before.give(InModelLoad, s.loadingMS(r), Estimated)
	}
	if (s.alone(r) || r.Server.QueueMS != nil) && before.leftMS <= mostNetworkMS {
		before.give(InNetwork, before.leftMS, Estimated)
		return
	}
	before.give(InNetwork, s.networkMS, Estimated)
	if s.alone(r) {
		return
	}
	// Without a release it waited at most for the step that the engine was in.
	var releasedMS float64
	if releases := s.releasesBefore(r, waitMS+mostNetworkMS); len(releases) > 0 {
		releasedMS = millis(releases[len(releases)-1].Sub(r.StartedAt))
	}
	unexplainedMS := waitMS - max(releasedMS, waitMS-before.leftMS)
	bypassed := s.outsiders(interval{r.StartedAt, after(r, waitMS)}) > 0 // their releases cannot be seen
	if unexplainedMS < max(leastWaitMS, leastWaitShare*waitMS) || bypassed {
		unexplainedMS = 0
	}
	before.give(InQueue, before.leftMS-unexplainedMS, Estimated)
}

// splitUntimedStart leaves the time alone if a wait is likely and cannot be told from the prefill.
func (s *scene) splitUntimedStart(r *meter.Record, before *split) {
	startMS := before.leftMS + before.parts.MS(InModelLoad)
	if headers := value(r.TimeToHeadersMS, 0); headers <= min(startMS/2, mostNetworkMS) {
		before.give(InNetwork, headers, Estimated) // they came before the engine had begun
	}
	expectedMS, known := s.expectedPrefill(r)
	waitMS, mayHaveWaited := s.admission(r, startMS)
	loadMS, bypassed := s.loadingMS(r), s.outsiders(interval{r.StartedAt, after(r, startMS)}) > 0
	if (mayHaveWaited || loadMS > 0 || bypassed) && !known {
		return
	}
	if before.parts.MS(InModelLoad) == 0 {
		before.give(InModelLoad, min(loadMS, before.leftMS-expectedMS), Estimated)
	}
	if bypassed {
		waitMS = startMS - expectedMS
	}
	before.give(InQueue, waitMS-(startMS-before.leftMS), Estimated)
	prefillMS := before.leftMS
	if known && prefillMS > max(3*expectedMS, expectedMS+leastWaitMS) { // more than others' decoding slows it
		prefillMS = expectedMS
	}
	splitPrefill(r, before, prefillMS, Estimated)
	if last := (interval{after(r, waitMS), after(r, startMS)}); s.open.mean(last)-s.decoding.mean(last) >= 1.9 {
		before.give(InQueue, before.leftMS, Estimated) // others were prefilled in the same steps
	}
}

// expectedPrefill is how long a request's would take at the engine's usual speed.
func (s *scene) expectedPrefill(r *meter.Record) (ms float64, known bool) {
	if r.UncachedTokens == nil || s.prefillTokS == 0 {
		return 0, false
	}
	return float64(*r.UncachedTokens) * 1000 / s.prefillTokS, true
}

// admission estimates when the engine took up a request that it did not time: at its start, or at
// the release that leaves nearest the time that its prefill needs.
func (s *scene) admission(r *meter.Record, startMS float64) (ms float64, mayHaveWaited bool) {
	// What came out of the same step as its own first token released nothing to it.
	stepMS := max(value(value(r.ChunkGapMS, meter.ChunkGaps{}).P50, 0), 2)
	releases := s.releasesBefore(r, startMS-stepMS/2)
	expectedMS, known := s.expectedPrefill(r)
	if !known {
		return 0, len(releases) > 0
	}
	misfit := func(atMS float64) float64 { return math.Abs(math.Log((startMS - atMS) / (expectedMS + stepMS))) }
	next, _ := slices.BinarySearchFunc(releases, after(r, startMS-expectedMS-stepMS), time.Time.Compare)
	for _, release := range releases[max(next-1, 0):min(next+1, len(releases))] {
		if atMS := millis(release.Sub(r.StartedAt)); misfit(atMS) < misfit(ms) {
			ms = atMS
		}
	}
	return ms, len(releases) > 0
}

func splitPrefill(r *meter.Record, before *split, ms float64, source Source) {
	if BrokeCache(r) && r.Cache.LostMS != nil {
		lostMS := min(*r.Cache.LostMS, ms)
		before.give(InCacheLoss, lostMS, Estimated)
		ms, source = ms-lostMS, Estimated
	}
	before.give(InPrefill, ms, source)
}

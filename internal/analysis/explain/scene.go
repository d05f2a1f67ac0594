package explain

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// A scene is the requests of one upstream over some time.
type scene struct {
	records []*meter.Record // by start
	longest time.Duration
	// joined holds the ids of those that began beside requests which in_flight leaves out.
	joined map[string]bool
	// releases are in order, and networkMS is the usual time that the engine's own leave, or zero.
	releases  []time.Time
	networkMS float64
	// prefillTokSOf is prefillTokS by model.
	prefillTokSOf map[string]float64
	// open has the requests' whole spans.
	open, decoding occupancy

	engines Engines
	samples []sample // oldest first
	traffic
}

// traffic is what a scene shows of its engine and of the load on that.
type traffic struct {
	// prefillTokS is the median of the speeds that no queue distorted, or zero.
	prefillTokS float64
	// measures counts those speeds.
	measures int
	// kind and window are the latest that the engine gave.
	kind   engine.Kind
	window int
	// mostTokens is the largest prompt with its output.
	mostInFlight, mostTokens int
	// solos are the paces of streams that ran alone, by start.
	solos []pace
}

// follow takes in what an earlier scene of the same upstream showed.
func (s *scene) follow(earlier *scene) {
	if s.measures < 2 && earlier.measures > s.measures {
		s.prefillTokS, s.measures = earlier.prefillTokS, earlier.measures
	}
	const keptSolos = 200
	first := s.records[0].StartedAt
	gone := sort.Search(len(earlier.solos), func(i int) bool { return !earlier.solos[i].at.Before(first) })
	s.solos = slices.Concat(earlier.solos[max(gone-keptSolos, 0):gone], s.solos)
	s.kind, s.window = cmp.Or(s.kind, earlier.kind), cmp.Or(s.window, earlier.window)
	s.mostInFlight, s.mostTokens = max(s.mostInFlight, earlier.mostInFlight), max(s.mostTokens, earlier.mostTokens)
}

func (s *scene) alone(r *meter.Record) bool { return r.InFlight == 1 && !s.joined[r.ID] }

func (s *scene) findJoined() {
	s.joined = map[string]bool{}
	busyUntil := map[string]time.Time{} // by replica and source, since a replay may have a proxy of its own
	for _, r := range s.records {
		own := value(r.Replica, "") + "/" + string(r.Source)
		for other, until := range busyUntil {
			if other != own && until.After(r.StartedAt) {
				s.joined[r.ID] = true
			}
		}
		if s.outsiders(interval{r.StartedAt, decodingOf(r).from}) > 0 {
			s.joined[r.ID] = true
		}
		if end := after(r, r.E2EMS); end.After(busyUntil[own]) {
			busyUntil[own] = end
		}
	}
}

// scenesOf has samples for the time that is to be judged.
func (e Engines) scenesOf(records []*meter.Record, judged interval) map[string]*scene {
	scenes, samples := map[string]*scene{}, e.samplesAround(judged)
	for _, r := range records {
		if scenes[r.Upstream] == nil {
			scenes[r.Upstream] = &scene{engines: e, samples: samples[r.Upstream]}
		}
		s := scenes[r.Upstream]
		s.records, s.longest = append(s.records, r), max(s.longest, after(r, r.E2EMS).Sub(r.StartedAt))
	}
	for _, s := range scenes {
		slices.SortStableFunc(s.records, func(a, b *meter.Record) int { return a.StartedAt.Compare(b.StartedAt) })
		s.findTraffic()
		s.findOutsiders()
		s.findJoined()
		s.findReleases()
		s.findPrefillSpeed()
		s.findPaces()
	}
	return scenes
}

// findTraffic takes the load from a benchmark only where there is no other.
func (s *scene) findTraffic() {
	anyLive := slices.ContainsFunc(s.records, func(r *meter.Record) bool { return r.Source != meter.SourceReplay })
	for _, r := range s.records {
		s.kind = cmp.Or(kindOf(r), s.kind)
		s.window = value(value(r.Engine, meter.Engine{}).WindowTokens, s.window)
		if anyLive && r.Source == meter.SourceReplay {
			continue
		}
		s.mostInFlight = max(s.mostInFlight, r.InFlight)
		s.mostTokens = max(s.mostTokens, value(r.PromptTokens, 0)+value(r.OutputTokens, 0))
	}
}

func (s *scene) findPrefillSpeed() {
	var all []float64
	byModel := map[string][]float64{}
	for _, r := range s.records {
		if rate, clean := prefillRate(r); clean && (timed(r) || (s.alone(r) && s.loadingMS(r) == 0)) {
			model := value(r.Model, "")
			all, byModel[model] = append(all, rate), append(byModel[model], rate)
		}
	}
	s.measures, s.prefillTokS, s.prefillTokSOf = len(all), median(all), map[string]float64{}
	for model, rates := range byModel {
		s.prefillTokSOf[model] = median(rates)
	}
}

// timed reports whether the engine gave the time of a request's prefill.
func timed(r *meter.Record) bool { return r.Server != nil && r.Server.PrefillMS != nil }

type interval struct{ from, to time.Time }

func spanOf(r *meter.Record) interval { return interval{r.StartedAt, after(r, r.E2EMS)} }

func (a interval) overlapMS(b interval) float64 {
	overlap := min(a.to.Sub(b.from), b.to.Sub(a.from), a.to.Sub(a.from), b.to.Sub(b.from))
	return millis(max(overlap, 0))
}

// prefillOf is when a request was prefilling, as closely as its record tells.
func prefillOf(r *meter.Record) interval {
	end := value(r.TimeToFirstOutputMS, r.E2EMS)
	server := value(r.Server, meter.ServerFigures{})
	if r.TimeToFirstOutputMS == nil || (heldBack(r) && server.DecodeMS != nil) {
		end = r.E2EMS - value(server.DecodeMS, 0)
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
		other := Other{ID: r.ID, Client: r.Client, PrefillTokens: prefillTokens(r), OverlapMS: during.overlapMS(delay)}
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
	placed := timed(r) || !heldBack(r) // or else its prefill cannot be told from its decoding
	return prefillOf(r), reachedEngine(r) && placed && value(prefillTokens(r), leastTokens) >= leastTokens
}

func reachedEngine(r *meter.Record) bool {
	return r.Outcome != meter.OutcomeHTTPError && r.Outcome != meter.OutcomeUpstreamError
}

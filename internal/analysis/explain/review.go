package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

const (
	// mostAtOnce bounds the records that a review holds, and so those that a request is set among.
	mostAtOnce = 20_000
	// mostReasons bounds the findings that are told apart by their client. Further clients share one name.
	mostReasons, otherClient = 10_000, "_OTHER"
	mostFindings             = 200
	// longestUnjudged bounds the samples that it holds.
	longestUnjudged = 24 * time.Hour
)

// Review is what some requests lost time to, and what could not be seen of them.
type Review struct {
	// Breakdown adds up to the time of all the requests.
	Breakdown Breakdown `json:"breakdown"`
	// Findings are ranked by the time lost.
	Findings []Finding `json:"findings"`
	// MoreFindings counts those after the first 200, which are left out.
	MoreFindings int `json:"more_findings,omitzero"`
	// Shifts has the plainest for each model and phase.
	Shifts []Shift `json:"shifts"`
	// WaitUnknown counts the requests whose wait cannot be told from their prefill.
	WaitUnknown int `json:"wait_unknown"`
	// Forgotten counts those that have no cache verdict because their earlier turns were not remembered.
	Forgotten int `json:"forgotten"`
}

// A Reviewer makes a review of any number of records in bounded memory. The zero value is ready.
type Reviewer struct {
	Engines Engines
	// OneConversation says that the chosen records are its turns, so that the pauses between them count too.
	OneConversation bool
	// Bystander, if set, picks records that are not chosen, but whose delays by a chosen one's prefill count.
	Bystander func(*meter.Record) bool
	// Judged, if set, is told what each record lost. Of a bystander it is told only if that is something.
	Judged func(*meter.Record, []Lost)
	// turnsEnd is the latest end of those so far.
	turnsEnd time.Time

	// held are in order of start.
	held     []*heldRecord
	judgedAt time.Time

	// overall has what remedies need of each upstream's whole traffic.
	overall  map[string]*scene
	byReason map[Reason]*Finding
	speeds   speeds
	review   Review
}

type heldRecord struct {
	meter.Record
	// waiting marks one that has yet to be judged, and leaving one that is to make room.
	chosen, waiting, leaving bool
}

func (r *heldRecord) end() time.Time { return after(&r.Record, r.E2EMS) }

// Add takes records in order of their start. All are evidence, and the chosen ones are judged.
func (v *Reviewer) Add(r meter.Record, chosen bool) {
	if v.overall == nil {
		v.overall, v.byReason = map[string]*scene{}, map[Reason]*Finding{}
		v.speeds, v.judgedAt = speeds{}, r.StartedAt
	}
	if len(v.held) == mostAtOnce {
		v.makeRoom()
	} else if v.Engines.Samples != nil && r.StartedAt.Sub(v.judgedAt) > longestUnjudged {
		v.judge(func(held *heldRecord) bool { return held.end().Before(r.StartedAt) })
		v.judgedAt = r.StartedAt
	}
	if chosen && v.OneConversation {
		v.addPause(&r)
	}
	waiting := chosen || (v.Bystander != nil && v.Bystander(&r))
	v.held = append(v.held, &heldRecord{Record: outline(r), chosen: chosen, waiting: waiting})
}

func (v *Reviewer) addPause(turn *meter.Record) {
	if !v.turnsEnd.IsZero() {
		v.review.Breakdown.add(InPause, millis(turn.StartedAt.Sub(v.turnsEnd)), Measured)
	}
	if end := after(turn, turn.E2EMS); end.After(v.turnsEnd) {
		v.turnsEnd = end
	}
}

// outline lets go of the large parts of a record that no finding reads.
func outline(r meter.Record) meter.Record {
	if r.ChunkGapMS != nil {
		bins := r.ChunkGapMS.Histogram
		for len(bins) > 0 && !isLongGap(&r, bins[0][0]) {
			bins = bins[1:]
		}
		r.ChunkGapMS = &meter.ChunkGaps{Figure: r.ChunkGapMS.Figure, Histogram: append([][2]float64(nil), bins...)}
	}
	if r.Timeline != nil {
		timeline := *r.Timeline
		timeline.Progress = slices.Clone(timeline.Progress[max(len(timeline.Progress)-1, 0):])
		r.Timeline = &timeline
	}
	return r
}

// makeRoom keeps the half that ended last. It judges those that leave, and those that no later one can overlap.
func (v *Reviewer) makeRoom() {
	latestStart := v.held[len(v.held)-1].StartedAt
	byEnd := slices.SortedFunc(slices.Values(v.held), func(a, b *heldRecord) int { return a.end().Compare(b.end()) })
	for _, r := range byEnd[:len(byEnd)/2] {
		r.leaving = true
	}
	v.judge(func(r *heldRecord) bool { return r.leaving || r.end().Before(latestStart) })
	v.held = slices.DeleteFunc(v.held, func(r *heldRecord) bool { return r.leaving })
}

func (v *Reviewer) judge(due func(*heldRecord) bool) {
	records := make([]*meter.Record, len(v.held))
	var judged interval
	chosen := map[string]bool{}
	for i, r := range v.held {
		records[i] = &r.Record
		if r.chosen && v.Bystander != nil {
			chosen[r.ID] = true
		}
		if r.waiting && due(r) && r.end().After(judged.to) {
			judged = interval{cmp.Or(judged.from, r.StartedAt), r.end()}
		}
	}
	scenes := v.Engines.scenesOf(records, judged)
	for upstream, s := range scenes {
		if earlier := v.overall[upstream]; earlier != nil {
			s.follow(earlier)
		}
		v.overall[upstream] = &scene{engines: v.Engines, traffic: s.traffic}
	}
	for _, r := range v.held {
		if !r.waiting || !due(r) {
			continue
		}
		r.waiting = false
		if r.chosen {
			v.count(&r.Record, scenes[r.Upstream])
		} else if len(chosen) > 0 {
			v.countBystander(&r.Record, scenes[r.Upstream], chosen)
		}
	}
}

func (v *Reviewer) count(r *meter.Record, s *scene) {
	if s.waitUnknown(r) {
		v.review.WaitUnknown++
	}
	if r.Cache != nil && value(r.Cache.Part, "") == Forgotten {
		v.review.Forgotten++
	}
	delays := s.delaysOf(r)
	for _, spent := range s.breakdownOf(r, delays) {
		v.review.Breakdown.add(spent.Part, spent.MS, spent.Source)
	}
	v.speeds.take(r, s)
	v.addFindings(r, v.Engines.findingsOf(r, delays))
}

func (v *Reviewer) countBystander(r *meter.Record, s *scene, chosen map[string]bool) {
	var caused []Finding
	for _, d := range s.delaysOf(r) {
		if d.Cause == OtherPrefill && chosen[d.Other.ID] {
			caused = append(caused, findingOf(r, d))
		}
	}
	if len(caused) > 0 {
		v.addFindings(r, caused)
	}
}

func (v *Reviewer) addFindings(r *meter.Record, findings []Finding) {
	for i := range findings {
		f := &findings[i]
		if v.byReason[f.shared()] == nil && len(v.byReason) >= mostReasons && f.Client != "" {
			f.Client = otherClient
		}
		if v.byReason[f.shared()] == nil {
			v.byReason[f.shared()] = &Finding{Reason: f.Reason, Failures: f.Failures, exampleMS: -1}
		}
		v.byReason[f.shared()].add(*f, r)
	}
	if v.Judged != nil {
		v.Judged(r, lostOf(findings))
	}
}

// Review ends the review.
func (v *Reviewer) Review() Review {
	v.judge(func(*heldRecord) bool { return true })
	all := []Finding{}
	for _, f := range v.byReason {
		all = append(all, *f)
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.LostMS, a.LostMS), b.Requests-a.Requests, cmp.Compare(a.ExampleID, b.ExampleID))
	})
	review := v.review
	review.Breakdown = review.Breakdown.rounded()
	review.Findings = all[:min(len(all), mostFindings)]
	review.MoreFindings = len(all) - len(review.Findings)
	for i, f := range review.Findings {
		v.overall[f.Upstream].complete(&review.Findings[i])
	}
	review.Shifts = v.speeds.shifts(v.Engines)
	return review
}

// ReviewOf covers the chosen records. All of them are evidence, and they may be in any order.
func (e Engines) ReviewOf(records []meter.Record, chosen func(*meter.Record) bool) Review {
	return (&Reviewer{Engines: e}).ReviewOf(records, chosen)
}

// ReviewOf adds records that may be in any order, and ends the review.
func (v *Reviewer) ReviewOf(records []meter.Record, chosen func(*meter.Record) bool) Review {
	byStart := func(a, b meter.Record) int { return a.StartedAt.Compare(b.StartedAt) }
	for _, r := range slices.SortedStableFunc(slices.Values(records), byStart) {
		v.Add(r, chosen(&r))
	}
	return v.Review()
}

package tune

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// usualTrials is about how many trials' worth of traffic a tuning replays, with the engine's starts and the proof.
const usualTrials = 30

// leastRequests are in a stretch, however long they take.
const leastRequests = 10

// ChooseTraffic narrows recorded traffic to its busiest stretch that suits the budget, and reads the evidence.
// A resumed tuning takes the stretch that it had. Other traffic stays as it is.
func (t *Tuner) ChooseTraffic(ctx context.Context, s *store.Store) error {
	p := &t.Traffic
	if p.Agents > 0 || len(p.Trace) > 0 {
		return nil
	}
	p.MaxIdle = cmp.Or(p.MaxIdle, replay.Duration(2*time.Second))
	if err := t.pin("window", &p.Recording); err != nil {
		return err
	}
	filter := recorded.FilterOf(p.Recording)
	traffic, _, err := recorded.ForecastTraffic(ctx, s, filter)
	if err != nil {
		return err
	}
	records := slices.DeleteFunc(slices.Clone(traffic.Records), func(r meter.Record) bool {
		return !traffic.Chosen(&r) || r.Outcome != meter.OutcomeOK || r.OutputTokens == nil
	})
	if len(records) == 0 {
		return input.Mistakef("there is no recorded traffic to tune for since %s: send some through `streamgauge serve`, "+
			"give a longer --since, or take --agents N or --trace FILE", p.Since.Local().Format(time.DateTime))
	}
	filter.Equal["upstream"] = traffic.Upstream
	explanation, err := recorded.Explain(ctx, s, filter)
	if err != nil {
		return err
	}
	t.Evidence = Evidence{explanation.Findings, traffic}
	p.Recording.Upstream = traffic.Upstream
	ofAnother := func(r meter.Record) bool { return r.Model != nil && !traffic.Serves(*r.Model) }
	if slices.ContainsFunc(traffic.Records, ofAnother) {
		p.Recording.Model = traffic.Model
	}
	if p.Limit == 0 {
		length := time.Duration(cmp.Or(p.Speed, 1) * float64(t.Budget/usualTrials) / float64(cmp.Or(p.Scale, 1)))
		p.Since, p.Until = busiest(records, length, time.Duration(p.MaxIdle))
	}
	if p.Scale > 1 {
		p.Spread = cmp.Or(p.Spread, replay.Duration(time.Minute))
	}
	return t.pin("stretch", &p.Recording)
}

// pin keeps a window where it first was, though it was given as "the last two hours".
func (t *Tuner) pin(key string, r *replay.Recording) error {
	r.Until = cmp.Or(r.Until, time.Now().UTC())
	r.Since = cmp.Or(r.Since, r.Until.Add(-24*time.Hour))
	if t.Done == nil {
		return nil
	}
	since, until, _ := strings.Cut(t.Done.Recall(key), ",")
	var noted replay.Recording
	if noted.Since.UnmarshalText([]byte(since)) == nil && noted.Until.UnmarshalText([]byte(until)) == nil {
		r.Since, r.Until = noted.Since, noted.Until
		return nil
	}
	return t.Done.Note(key, r.Since.UTC().Format(time.RFC3339Nano)+","+r.Until.UTC().Format(time.RFC3339Nano))
}

// busiest gives the run of records that kept the engine busiest, of those that a replay gets through in so long.
func busiest(records []meter.Record, length, maxIdle time.Duration) (since, until time.Time) {
	slices.SortFunc(records, func(a, b meter.Record) int { return a.StartedAt.Compare(b.StartedAt) })
	starts := make([]time.Duration, len(records)) // as a replay has them, with silences cut
	var skipped, busy time.Duration
	for i, r := range records {
		at := r.StartedAt.Sub(records[0].StartedAt)
		skipped += max(at-busy-maxIdle, 0)
		starts[i], busy = at-skipped, max(busy, at+time.Duration(r.E2EMS*float64(time.Millisecond)))
	}
	from, ms, most := 0, 0.0, -1.0
	for to, r := range records {
		for ms += r.E2EMS; starts[to]-starts[from] > length && to-from >= leastRequests; from++ {
			ms -= records[from].E2EMS
		}
		if ms > most {
			most, since, until = ms, records[from].StartedAt.UTC(), r.StartedAt.UTC().Add(time.Millisecond)
		}
	}
	return since, until
}

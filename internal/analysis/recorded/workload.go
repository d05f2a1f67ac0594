package recorded

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// FilterOf selects what a plan's recording does.
func FilterOf(r replay.Recording) store.Filter {
	f := store.Filter{Since: r.Since, Until: r.Until, Equal: map[string]string{}}
	dimensions := map[string]string{
		"client": r.Client, "conversation": r.Conversation, "model": r.Model, "upstream": r.Upstream,
	}
	for name, wanted := range dimensions {
		if wanted != "" {
			f.Equal[name] = wanted
		}
	}
	return f
}

// Workload gives the shape of the generations that a plan selects, in which a
// turn waits for the one before it. It is empty if there are none.
func Workload(ctx context.Context, s *store.Store, plan replay.Plan) (*replay.Workload, error) {
	return shape(ctx, s, FilterOf(plan.Recording), plan.Limit, &shaper{maxIdle: time.Duration(plan.MaxIdle)})
}

// Trace is [Workload] with every turn at its recorded time, and no primers.
func Trace(ctx context.Context, s *store.Store, f store.Filter, limit int) (*replay.Workload, error) {
	return shape(ctx, s, f, limit, &shaper{timed: true})
}

func shape(ctx context.Context, s *store.Store, f store.Filter, limit int, shape *shaper) (*replay.Workload, error) {
	const maxRecords = 50_000
	if err := s.CompleteIDs(ctx, f); err != nil {
		return nil, err
	}
	records, all, err := newest(ctx, s, f, maxRecords)
	if err != nil {
		return nil, err
	}
	slices.Reverse(records)
	w := &replay.Workload{}
	warn := func(code, format string, args ...any) {
		w.Warnings = append(w.Warnings, meter.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	if !all {
		warn("recording_cut", "Only the newest %d requests of the window are taken.", maxRecords)
	}
	found := len(records)
	records = slices.DeleteFunc(records, func(r meter.Record) bool {
		return !r.API.Generates() || r.Outcome != meter.OutcomeOK || r.PromptTokens == nil || r.OutputTokens == nil
	})
	if left := found - len(records); left > 0 {
		warn("recording_partial", "%d of %d recorded requests are left out, "+
			"since they failed, generated no text or have no token counts. `serve --ask-usage` gets counts.",
			left, found)
	}
	if limit > 0 {
		records = records[:min(limit, len(records))]
	}
	var original meter.Tally
	for i := range records {
		original.Add(&records[i])
		shape.add(&records[i], records[0].StartedAt)
	}
	w.Turns, w.Original = shape.turns, new(original.Summary())
	return w, nil
}

// shaper turns records into turns, which it numbers from 1.
type shaper struct {
	timed   bool
	maxIdle time.Duration
	// skipped is the silence that was cut so far, and busy the latest end.
	skipped, busy time.Duration

	turns          []replay.Turn
	ends           []time.Time
	byID           map[string]int
	byConversation map[string][]int
}

func (s *shaper) append(t replay.Turn, end time.Time) (number int) {
	s.turns, s.ends = append(s.turns, t), append(s.ends, end)
	return len(s.turns)
}

func (s *shaper) add(r *meter.Record, start time.Time) {
	if s.byID == nil {
		s.byID, s.byConversation = map[string]int{}, map[string][]int{}
	}
	at, took := r.StartedAt.Sub(start), time.Duration(r.E2EMS*float64(time.Millisecond))
	// Only silence is cut, or conversations that followed each other would run at once.
	if s.maxIdle > 0 {
		s.skipped += max(at-s.busy-s.maxIdle, 0)
	}
	s.busy = max(s.busy, at+took)
	t := replay.Turn{PromptTokens: *r.PromptTokens, OutputTokens: *r.OutputTokens, At: at - s.skipped}
	t.Base, t.SharedTokens = s.prefixOf(r)
	var earlier []int
	if r.ConversationID != nil && !s.timed {
		earlier = s.byConversation[*r.ConversationID]
	}
	// It waited for the latest turn that had ended. Any later one ran beside it.
	for _, number := range slices.Backward(earlier) {
		if end := s.ends[number-1]; !end.After(r.StartedAt) {
			t.At, t.After, t.Pause = 0, number, r.StartedAt.Sub(end)
			break
		}
	}
	s.byID[r.ID] = s.append(t, r.StartedAt.Add(took))
	if r.ConversationID != nil {
		s.byConversation[*r.ConversationID] = append(earlier, s.byID[r.ID])
	}
}

// prefixOf adds a primer for a prefix that was cached before the window began.
func (s *shaper) prefixOf(r *meter.Record) (base, tokens int) {
	const leastPrimed = 64 // fewer is the template
	var id string
	if r.Cache != nil && r.Cache.SharedID != nil && r.Cache.SharedTokens != nil {
		id, tokens = *r.Cache.SharedID, *r.Cache.SharedTokens
	}
	base = s.byID[id]
	if base > 0 {
		return base, tokens
	}
	if s.timed || r.CachedTokens == nil || *r.CachedTokens < leastPrimed {
		return 0, 0
	}
	base = s.append(replay.Turn{PromptTokens: *r.CachedTokens, Primer: true}, time.Time{})
	if id != "" {
		s.byID[id] = base
	}
	return base, *r.CachedTokens
}

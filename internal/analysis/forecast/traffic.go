package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim/stagger"
	"github.com/streamgauge/streamgauge/meter"
)

// A request is what the fit and the scheduler need of a record. Its times are milliseconds from the first record.
type request struct {
	record *meter.Record
	// first is that of its first output, or negative if that is unknown.
	start, first, end      float64
	prompt, output, cached int
	// whole says that its work is known. Other requests only hide the engine's time from the fit.
	whole bool
	// chosen requests are those that are asked about. Others that are played keep their load.
	chosen, played bool
}

func (r *request) uncached() int { return r.prompt - r.cached }

// requestsOf leaves out what the engine refused, and sorts the rest by their start.
func requestsOf(t Traffic) (all []*request) {
	for i := range t.Records {
		r := &t.Records[i]
		if r.Outcome == meter.OutcomeHTTPError || r.Outcome == meter.OutcomeUpstreamError {
			continue
		}
		start := millis(r.StartedAt.Sub(t.Records[0].StartedAt))
		q := &request{record: r, start: start, end: start + r.E2EMS, chosen: t.Chosen(r)}
		q.prompt, q.output = orZero(r.PromptTokens), orZero(r.CountedOutputTokens())
		q.whole = r.API.Generates() && r.Outcome == meter.OutcomeOK && q.prompt > 0 && q.output > 0 &&
			t.Serves(orZero(r.Model))
		q.played = q.whole && (q.chosen || r.Source == meter.SourceLive)
		q.cached = max(min(cachedTokens(r), q.prompt-1), 0)
		all = append(all, q)
	}
	slices.SortStableFunc(all, func(a, b *request) int { return cmp.Compare(a.start, b.start) })
	for _, q := range all {
		q.end -= all[0].start
	}
	for _, q := range slices.Backward(all) {
		q.start -= all[0].start
		q.first = -1
		if after, ok := firstOutput(q.record); ok {
			q.first = q.start + after
		}
	}
	return all
}

// cachedTokens takes the prompts' own overlap where the engine does not say.
func cachedTokens(r *meter.Record) int {
	if r.CachedTokens == nil && r.Cache != nil {
		return orZero(r.Cache.SharedTokens)
	}
	return orZero(r.CachedTokens)
}

// firstOutput prefers the engine's timing where a reply was not streamed, or was held back as a tool call may be.
func firstOutput(r *meter.Record) (ms float64, ok bool) {
	switch {
	case r.TimeToFirstOutputMS != nil && (r.DecodeTokS != nil || orZero(r.OutputTokens) == 1):
		return min(*r.TimeToFirstOutputMS, r.E2EMS), true
	case r.Server != nil && r.Server.DecodeMS != nil && *r.Server.DecodeMS <= r.E2EMS:
		return r.E2EMS - *r.Server.DecodeMS, true
	}
	return 0, false
}

// A turn is a request as it is played again.
type turn struct {
	*request
	// It is sent a pause after the turn at the index after has ended, or at its own time if that is -1.
	after     int
	pause     float64
	followers []int
	// line numbers the chain of turns that it belongs to.
	line int

	// Its prompt lies along a strand. A cache can hold at most reusable tokens of it,
	// and held warm of them before the traffic began.
	strand, reusable, warm int
}

// A strand is a text that turns extend. Its first fork tokens are those of its parent, which is -1 for none.
type strand struct {
	parent, fork int
	// tip is the index of its last turn.
	tip int
}

// A script is traffic that can be played.
type script struct {
	turns   []turn
	strands []strand
	lines   int
	cycle   stagger.Cycle
}

// scriptOf takes played requests. Those that broke the cache for the fixed cause no longer do.
func scriptOf(requests []*request, fixed meter.CacheCause) *script {
	s := &script{turns: make([]turn, len(requests))}
	byID, byConversation := make(map[string]int, len(requests)), map[string][]int{}
	for i, r := range requests {
		s.turns[i] = turn{request: r, after: -1}
		s.placePrompt(i, byID, fixed)
		byID[r.record.ID] = i
		if id := r.record.ConversationID; id != nil {
			s.follow(i, byConversation[*id])
			byConversation[*id] = append(byConversation[*id], i)
		}
	}
	s.followWorkers()
	for i := range s.turns {
		t := &s.turns[i]
		if t.after < 0 {
			t.line = s.lines
			s.lines++
			s.cycle.Start(duration(t.start - requests[0].start))
			continue
		}
		t.line, t.pause = s.turns[t.after].line, t.start-s.turns[t.after].end
		s.turns[t.after].followers = append(s.turns[t.after].followers, i)
		s.cycle.Follow(duration(t.pause))
	}
	return s
}

// follow has a turn wait for the latest of its conversation that had ended. Any later one ran beside it.
func (s *script) follow(i int, earlier []int) {
	for _, other := range slices.Backward(earlier) {
		if s.turns[other].end <= s.turns[i].start {
			s.turns[i].after = other
			return
		}
	}
}

// followWorkers finds clients that send their next job when the last has ended, whatever its conversation.
// Played at their recorded times, they would swamp an engine that is the least bit slower.
func (s *script) followWorkers() {
	const promptlyMS = 25
	byClient := map[string][]int{}
	for i, t := range s.turns {
		client := orZero(t.record.Client)
		byClient[client] = append(byClient[client], i)
	}
	for _, own := range byClient {
		const laterMS = 10 * promptlyMS // shows how many would follow an end by chance
		pairs := s.promptlyAfter(own, 0, promptlyMS)
		if 2*len(pairs) > len(own) && len(pairs) > len(s.promptlyAfter(own, laterMS, promptlyMS))*3/2 {
			for _, pair := range pairs {
				s.turns[pair[1]].after = pair[0]
			}
		}
	}
}

// promptlyAfter pairs ends with starts of turns that follow no other, and that come within so long after a delay.
func (s *script) promptlyAfter(own []int, delayMS, withinMS float64) (pairs [][2]int) {
	ends := slices.Clone(own)
	slices.SortFunc(ends, func(a, b int) int { return cmp.Compare(s.turns[a].end, s.turns[b].end) })
	for _, i := range own {
		at := s.turns[i].start - delayMS
		for len(ends) > 0 && s.turns[ends[0]].end < at-withinMS {
			ends = ends[1:]
		}
		if len(ends) > 0 && ends[0] < i && s.turns[ends[0]].end <= at && s.turns[i].after < 0 {
			pairs, ends = append(pairs, [2]int{ends[0], i}), ends[1:]
		}
	}
	return pairs
}

func (s *script) placePrompt(i int, byID map[string]int, fixed meter.CacheCause) {
	t := &s.turns[i]
	var baseID string
	var shared int
	if v := t.record.Cache; v != nil && v.Cause == fixed && v.PreviousID != nil && v.LostTokens != nil {
		baseID, shared = *v.PreviousID, t.cached+*v.LostTokens
	} else if v != nil {
		baseID, shared = orZero(v.SharedID), orZero(v.SharedTokens)
	}
	at, known := byID[baseID]
	if !known {
		t.strand, t.reusable, t.warm = len(s.strands), t.prompt-1, t.cached
		s.strands = append(s.strands, strand{parent: -1, tip: i})
		return
	}
	base := &s.turns[at]
	t.reusable = min(max(shared, t.cached), t.prompt-1) // an engine may also reuse its own reply
	if base.warm > 0 {
		t.warm = min(base.warm, t.reusable)
	}
	if s.strands[base.strand].tip == at && t.goesOnFrom(base) {
		t.strand, s.strands[base.strand].tip = base.strand, i
		return
	}
	const slack = 32 // shared tokens are estimates
	parent := base.strand
	for s.strands[parent].parent >= 0 && t.reusable <= s.strands[parent].fork+slack {
		parent = s.strands[parent].parent
	}
	t.strand = len(s.strands)
	s.strands = append(s.strands, strand{parent: parent, fork: t.reusable, tip: i})
}

// goesOnFrom allows a conversation to rewrite its end, as templates do.
func (t *turn) goesOnFrom(base *turn) bool {
	ours := t.record.ConversationID
	if ours != nil && *ours == orZero(base.record.ConversationID) {
		return 2*t.reusable >= base.prompt
	}
	return 100*t.reusable >= 97*base.prompt
}

// common gives the tokens that two strands share, up to a limit.
func (s *script) common(a, b, limit int) int {
	for a != b {
		if a < b {
			a, b = b, a
		}
		limit, a = min(limit, s.strands[a].fork), s.strands[a].parent
		if a < 0 {
			return 0
		}
	}
	return limit
}

func millis(d time.Duration) float64    { return float64(d) / float64(time.Millisecond) }
func duration(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

func orZero[T any](v *T) (value T) {
	if v != nil {
		value = *v
	}
	return value
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

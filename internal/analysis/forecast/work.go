package forecast

import (
	"cmp"
	"slices"
)

// The kinds of work that take an engine's time.
const (
	workStep        = iota // steps that decode
	workBatch              // those of them with several streams
	workStream             // tokens decoded
	workContext            // the context that each of them read
	workPrefill            // prompts
	workToken              // their uncached tokens
	workDepth              // the context that each of those read
	workShort              // the same in a step of few tokens, for which engines have other routines
	workArrival            // requests on their way to the scheduler, which keep no other waiting
	workArrivalSize        // their prompt tokens
	kindsOfWork
)

// work is an amount of each kind, or the milliseconds that one of each takes.
type work [kindsOfWork]float64

func (w *work) addDecode(steps float64, streams int, context float64) {
	w[workStep] += steps
	if streams > 1 {
		w[workBatch] += steps
	}
	w[workStream] += steps * float64(streams)
	w[workContext] += steps * context
}

// addPrefill takes so many tokens of a prompt, from a depth on.
func (w *work) addPrefill(tokens, depth int, begins bool) {
	if begins {
		w[workPrefill]++
	}
	w[workToken] += float64(tokens)
	w[workDepth] += float64(tokens) * (float64(depth) + float64(tokens)/2)
}

// endStep follows the last addPrefill of a step.
func (w *work) endStep() {
	const few = 64
	if w[workToken] < few {
		w[workShort] = w[workDepth]
	}
}

func (w *work) addArrival(prompt int) {
	w[workArrival]++
	w[workArrivalSize] += float64(prompt)
}

func (w *work) at(cost *work) (ms float64) {
	for kind, amount := range w {
		ms += amount * cost[kind]
	}
	return ms
}

// A span is a stretch of an engine's time in which its work is known.
type span struct {
	work
	ms float64
}

// An event is a request's start, first output or end.
type event struct {
	at   float64
	kind int
	*request
}

const started, answered, ended = 0, 1, 2

func eventsOf(requests []*request) (events []event) {
	for _, r := range requests {
		events = append(events, event{r.start, started, r}, event{r.end, ended, r})
		if r.whole && r.first >= 0 {
			events = append(events, event{r.first, answered, r})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.at, b.at), a.kind-b.kind) })
	return events
}

// largestBatch is the most streams that decoded together for long enough to time them, and peak the most at all.
func largestBatch(events []event) (batch, peak int) {
	const enoughSteps = 8
	steps, streams := map[int]float64{}, 0
	var last *request
	for i, e := range events {
		if streams > 0 {
			steps[streams] += last.decodedBy(e.at) - last.decodedBy(events[i-1].at)
		}
		switch {
		case e.kind == answered:
			streams++
			if last == nil || e.end > last.end {
				last = e.request
			}
		case e.kind == ended && e.whole && e.first >= 0:
			streams--
		}
	}
	batch, peak = 1, 1
	total := 0.0
	for streams := len(steps); streams > 1 && batch == 1; streams-- {
		total += steps[streams]
		if total >= 1 { // less is one stream's end that arrived after the next one's beginning
			peak = max(peak, streams)
		}
		if total >= enoughSteps {
			batch = streams
		}
	}
	return batch, peak
}

// A cutter cuts an engine's busy time into spans. A first output and an end each mark the end of a
// step, so what was done between two of them is known, but for a prompt that takes several steps.
type cutter struct {
	// batch is the largest that was seen.
	batch             int
	pending, decoding []*request
	// hidden says that the current span holds work that is not known.
	hidden     bool
	current    span
	began, now float64
	spans      []span
}

func spansOf(events []event, batch int) []span {
	c := cutter{batch: batch}
	for i, e := range events {
		c.advance(e.at)
		if e.kind == started {
			c.start(e.request)
			continue
		}
		full := len(c.decoding) >= c.batch
		c.take(e)
		// What one step sends arrives together, or nearly.
		const togetherMS, togetherShare = 2, 0.03
		together := i+1 < len(events) && events[i+1].kind != started &&
			events[i+1].at-e.at < max(togetherMS, togetherShare*(e.at-c.began))
		if !together && (full || !slices.ContainsFunc(c.pending, mayBeUnderWay)) {
			c.cut()
		}
	}
	return c.spans
}

// mayBeUnderWay reports a prompt that may have been given some steps already.
func mayBeUnderWay(r *request) bool { return r.uncached() > 512 }

func unseen(r *request) bool { return !r.whole || r.first < 0 }

func (c *cutter) advance(to float64) {
	if len(c.decoding) > 0 && to > c.now {
		var steps, context float64
		for _, r := range c.decoding {
			before, after := r.decodedBy(c.now), r.decodedBy(to)
			steps += (after - before) / float64(len(c.decoding))
			context += float64(r.prompt) + (before+after)/2
		}
		c.current.addDecode(steps, len(c.decoding), context)
	}
	c.now = to
}

func (c *cutter) start(r *request) {
	idle := len(c.pending)+len(c.decoding) == 0
	if idle {
		c.current, c.began, c.hidden = span{}, c.now, false
		c.current.addArrival(r.prompt)
	}
	c.pending = append(c.pending, r)
	// A reply without a first output shows its work only if it had the engine to itself.
	c.hidden = c.hidden || !r.whole || (!idle && slices.ContainsFunc(c.pending, unseen))
}

func (c *cutter) take(e event) {
	r := e.request
	is := func(other *request) bool { return other == r }
	c.pending = slices.DeleteFunc(c.pending, is)
	switch {
	case e.kind == answered:
		c.decoding = append(c.decoding, r)
		c.current.addPrefill(r.uncached(), r.cached, true)
	case r.whole && r.first < 0:
		c.current.addPrefill(r.uncached(), r.cached, true)
		c.current.addDecode(float64(r.output-1), 1, float64(r.prompt)+float64(r.output)/2)
	default:
		c.decoding = slices.DeleteFunc(c.decoding, is)
	}
}

func (c *cutter) cut() {
	c.current.endStep()
	c.current.ms = c.now - c.began
	if !c.hidden && c.current.ms > 0 && c.current.work != (work{}) {
		c.spans = append(c.spans, c.current)
	}
	c.current, c.began, c.hidden = span{}, c.now, slices.ContainsFunc(c.pending, unseen)
}

// decodedBy gives the tokens after the first that had come by a time.
func (r *request) decodedBy(at float64) float64 {
	tokens := float64(r.output - 1)
	switch {
	case at >= r.end:
		return tokens
	case at <= r.first:
		return 0
	case r.record.DecodeTokS == nil || r.record.Timeline == nil || len(r.record.Timeline.Progress) < 2:
		return tokens * (at - r.first) / (r.end - r.first)
	}
	at -= r.start
	points := r.record.Timeline.Progress
	chunks := float64(max(points[len(points)-1].Chunks-1, 1))
	for i, to := range points[1:] {
		if from := points[i]; at < to.AtMS {
			within := (r.unstalled(at) - r.unstalled(from.AtMS)) / (r.unstalled(to.AtMS) - r.unstalled(from.AtMS))
			return tokens * (float64(from.Chunks-1) + max(within, 0)*float64(to.Chunks-from.Chunks)) / chunks
		}
	}
	return tokens
}

// unstalled is a time in a stream, with each of its longest gaps shrunk to the shortest of them.
func (r *request) unstalled(at float64) float64 {
	gaps, shrunk := r.record.Timeline.LongestGaps, at
	for _, g := range gaps {
		if usual := max(gaps[len(gaps)-1].GapMS, 0.001); g.GapMS > usual {
			shrunk -= min(max(at-g.AtMS, 0), g.GapMS) * (1 - usual/g.GapMS)
		}
	}
	return shrunk
}

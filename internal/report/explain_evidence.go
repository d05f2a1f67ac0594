package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
)

// evidenceStory gives what a finding rests on, and whom it hit.
func evidenceStory(f explain.Finding) string {
	e := f.Evidence
	var sentences []string
	say := func(known bool, format string, args ...any) {
		if known {
			sentences = append(sentences, capitalized(fmt.Sprintf(format, args...))+".")
		}
	}
	switch cause := explain.DelayCause(f.Cause); cause {
	case explain.Queue, explain.KVFull:
		say(e.Slots > 0, "the engine has %s", plural(e.Slots, "slot"))
		say(e.InFlight > 0, "up to %s were in flight", plural(e.InFlight, "request"))
		say(e.LongestTokens > 0, "the longest had %s", plural(e.LongestTokens, "token"))
		say(e.Waiting > 0, "up to %s waited while up to %s ran", count(e.Waiting), count(e.Running))
		say(e.KVUse > 0 && e.KVTokens == 0, "the KV cache was up to %s full", percent(e.KVUse))
		say(e.KVUse > 0 && e.KVTokens > 0, "the KV cache of %s was up to %s full",
			plural(e.KVTokens, "token"), percent(e.KVUse))
		say(e.Preempted > 0, "%s began with a preemption", plural(e.Preempted, "stall"))
	case explain.OtherPrefill:
		say(e.PrefillTokens > 0, "the largest prefill had %s", plural(e.PrefillTokens, "token"))
	case explain.Bypass, explain.CrowdedBatch:
		say(e.Outside > 0, "the engine held up to %s more than had passed the proxy", plural(e.Outside, "request"))
		say(e.Batch > 0, "%s", batchStory(e))
	case explain.WastedDrafts:
		say(true, "%s", draftStory(e))
	}
	say(e.HeldTokens > 0, "keeping a prefix until its next turn took room for up to %s", plural(e.HeldTokens, "token"))
	say(e.HeldTokens > 0 && e.KVTokens > 0, "the KV cache holds %s", count(e.KVTokens))
	itsOwn := len(f.Clients) == 1 && f.Clients[0].Client == f.Client
	say(len(f.Clients) > 0 && !itsOwn, "it hit %s", clientsHit(f.Clients))
	return Printable(strings.Join(sentences, " "))
}

func batchStory(e explain.Evidence) string {
	return fmt.Sprintf("with %s decoding at once, a token took %s times as long as alone",
		count(e.Batch), decimal(e.Slowdown))
}

func draftStory(e explain.Evidence) string {
	return fmt.Sprintf("the model accepted %s of %s",
		count(e.AcceptedDraftTokens), plural(e.DraftTokens, "drafted token"))
}

func clientsHit(all []explain.Loss) string {
	const most = 3
	var named []string
	for _, loss := range all[:min(len(all), most)] {
		named = append(named, cmp.Or(loss.Client, "a client without a name")+" ("+lostTime(loss.LostMS)+")")
	}
	if len(all) > most {
		return strings.Join(named, ", ") + " and others"
	}
	return strings.Join(named, ", ")
}

func shiftStory(s explain.Shift) string {
	how := percent(1-s.Factor) + " slower"
	if s.Factor > 1 {
		how = percent(s.Factor-1) + " faster"
	}
	then := "streamgauge saw no change of the engine then."
	if len(s.Changes) > 0 {
		then = "At that time " + strings.Join(s.Changes, ", and ") + "."
	}
	return fmt.Sprintf("%s of %s on upstream %s became %s at the same sizes and load (%s against %s before). %s",
		capitalized(s.Phase), cmp.Or(s.Model, "its model"), s.Upstream, how,
		plural(s.After, "request"), count(s.Before), then)
}

// changes lists a window's shifts of speed, and the latest changes of its engines, in order.
func (p Page) changes(e recorded.Explanation) {
	const mostChanges = 5
	type event struct {
		at   time.Time
		tone Tone
		text string
	}
	var events []event
	for _, i := range e.Changes[max(len(e.Changes)-mostChanges, 0):] {
		text := "Upstream " + i.Upstream + ": " + strings.Join(i.Changes, "; ") + "."
		events = append(events, event{i.Since, plain, text})
	}
	for _, s := range e.Shifts {
		events = append(events, event{s.Since, bold, shiftStory(s)})
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
	if len(events) > 0 {
		p.section("What changed")
	}
	for _, e := range events {
		p.wrap(e.tone, "  "+clock(e.at, p.Now)+"  ", e.text)
	}
}

package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/meter"
)

// WordStory fills in a story's sentences.
func WordStory(s explain.Story) explain.Story {
	s.CacheText, s.Delays = cacheStory(&s.Request), slices.Clone(s.Delays)
	for i, d := range s.Delays {
		s.Delays[i].Text = Printable(delayStory(d))
	}
	s.PaceText = paceStory(s)
	s.Breakdown, s.BreakdownText = wordBreakdown(s.Breakdown), breakdownStory(s.Breakdown)
	if s.Failure != nil {
		failure := *s.Failure
		failure.Text = findingStory(failure)
		s.Failure = &failure
	}
	return s
}

// WordExplanation fills in each finding's sentence.
func WordExplanation(e recorded.Explanation) recorded.Explanation {
	e.Findings = WordFindings(e.Findings)
	e.Shifts = slices.Clone(e.Shifts)
	for i, shift := range e.Shifts {
		e.Shifts[i].Text = Printable(shiftStory(shift))
	}
	e.Breakdown, e.UnseenText = wordBreakdown(e.Breakdown), unseenStory(e.Review)
	return e
}

// WordFindings is that for findings alone.
func WordFindings(findings []explain.Finding) []explain.Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		findings[i].Text, findings[i].EvidenceText = findingStory(f), evidenceStory(f)
	}
	return findings
}

// Story tells one request's story in a few lines.
func (p Page) Story(s explain.Story) {
	r := &s.Request
	p.Line(r)
	p.blank()
	if s.Failure != nil {
		p.bullet(doubt, "%s", findingStory(*s.Failure))
	}
	if len(s.Breakdown) > 0 && r.Outcome == meter.OutcomeOK {
		p.bullet(bold, "%s", breakdownStory(s.Breakdown))
	}
	if s.Failure == nil || r.Cache != nil {
		p.bullet(plain, "%s", cacheStory(r))
	}
	for _, d := range s.Delays {
		p.bullet(doubt, "%s", delayStory(d))
	}
	if pace := paceStory(s); pace != "" {
		p.bullet(plain, "%s", pace)
	}
	p.breakdown(s.Breakdown)
	if len(s.Remedies) > 0 {
		p.section("What to do")
	}
	for _, remedy := range s.Remedies {
		p.bullet(plain, "%s", remedy)
	}
}

// paceStory says what did not delay a request, as far as that can be told.
func paceStory(s explain.Story) string {
	const cannotTell = "streamgauge cannot tell whether it waited before its prefill: the engine gave no times " +
		"to judge that by. `streamgauge doctor` says how to get them."
	switch r := &s.Request; {
	case r.TimeToFirstOutputMS == nil && r.Outcome != meter.OutcomeOK:
		return ""
	case !r.Stream && s.Breakdown.MS(explain.InOutput) > 0:
		return "It was not streamed, so stalls cannot be seen."
	case !r.Stream:
		return "It was not streamed, so waits and stalls cannot be seen."
	case s.WaitUnknown && len(s.Delays) == 0 && !r.Warned("pace_hidden"):
		return "It shows no stall. " + cannotTell
	case s.WaitUnknown:
		return cannotTell
	case len(s.Delays) == 0 && s.Breakdown.MS(explain.InQueue) > 0:
		return "It shows no long wait before its prefill, and no stall after it."
	case len(s.Delays) == 0 && r.TimeToFirstOutputMS != nil:
		return "It shows no wait before its prefill, and no stall after it."
	}
	return ""
}

// unseenStory says what a review could not judge.
func unseenStory(r explain.Review) string {
	var sentences []string
	if r.WaitUnknown > 0 {
		sentences = append(sentences, "For "+plural(r.WaitUnknown, "request")+", streamgauge cannot tell a wait from "+
			"the prefill: the engine gave no times to judge that by.")
	}
	if r.Forgotten > 0 {
		sentences = append(sentences, "For "+plural(r.Forgotten, "request")+", the earlier turns were not remembered, "+
			"so why the cache missed is unknown and a new conversation begins.")
	}
	return strings.Join(sentences, " ")
}

// near words an offset, which is exact to 64 bytes.
func near(offset *int) string {
	switch {
	case offset == nil:
		return ""
	case *offset == 0:
		return " within its first 64 bytes"
	}
	return " near byte " + count(*offset)
}

func cacheStory(r *meter.Record) string {
	v := r.Cache
	if v == nil {
		return "It has no cache verdict, which only a live generation that the engine took up has."
	}
	previous, message := "an earlier request", "a message"
	if v.PreviousID != nil {
		previous = "request " + shortID(*v.PreviousID)
	}
	if v.Message != nil {
		message = fmt.Sprintf("message %d (%s; the first is 0)", *v.Message, textOf(v.Part))
	}
	var story string
	switch v.Cause {
	case meter.CauseHit:
		story = "The cache served all that it could."
		if v.Predicted {
			story = "The prompt keeps the start of " + previous + ", so the cache should have served that."
		}
	case meter.CauseFirstSeen:
		story = "No earlier prompt begins like this one, so there was nothing to reuse."
		if r.CachedTokens != nil && *r.CachedTokens > 0 {
			story = "No earlier prompt that streamgauge knows begins like this one. The engine had " +
				plural(*r.CachedTokens, "token") + " of it, from its chat template or from a request that was not seen."
		}
	case meter.CauseSystemChanged:
		story = "The system prompt differs from that of " + previous + near(v.Offset) + "."
	case meter.CauseToolsChanged:
		story = "The list of tools differs from that of " + previous + near(v.Offset) + ", if only in its order."
	case meter.CauseHistoryEdited:
		story = "Since " + previous + ", " + message + " has changed" + near(v.Offset) + "."
	case meter.CauseHistoryTruncated:
		story = "Since " + previous + ", the history was shortened at " + message + "."
	case meter.CauseReasoningDropped:
		story = "Since " + previous + ", the reasoning was dropped from " + message + "."
	case meter.CauseSettingsChanged:
		story = "The model or the thinking settings differ from those of " + previous + "."
	case meter.CauseNotReused:
		story = detailed("The prompt begins as "+previous+" did, but the engine did not reuse that",
			"idle for %s", asMillis.of(v.IdleMS), "while others sent %s tokens", countOf(v.OthersTokens)) + "."
	default:
		story = "Why the cache did as it did is unknown: the prompt could not be compared, " +
			"or was prefilled beside its like."
	}
	again := " again"
	switch textOf(v.Part) {
	case explain.BelowBlock:
		story = "The prompt begins as " + previous + " did, but that is too short for the engine's cache blocks."
	case explain.BillingHeader:
		story = "Claude Code's billing line, at the top of the system prompt, differs from that of " + previous + "."
	case explain.Summary:
		story, again = "Since "+previous+", the history was replaced by a summary.", ""
	case explain.Abandoned:
		story = "The prompt begins as " + previous + " did, which ended before its first output. " +
			"The cache can serve only what the engine had processed of it by then."
	case explain.Forgotten:
		story = "Why the cache missed is unknown: the earlier turns of this conversation were not remembered."
	}
	if v.LostTokens != nil {
		lost := plural(*v.LostTokens, "token") + " had to be processed" + again
		story += " " + detailed(lost, "about %s", asMillis.of(v.LostMS)) + "."
	}
	if v.Predicted && v.Cause != meter.CauseFirstSeen && v.Cause != meter.CauseUnknown {
		story += " This is a prediction: the engine reported no hit or miss."
	}
	return story
}

func delayStory(d explain.Delay) string {
	what := "It waited " + millis(d.LengthMS) + " before its prefill"
	if d.Kind == explain.Stall {
		what = "It stalled for " + millis(d.LengthMS) + " at " + millis(d.AtMS)
	}
	if d.Kind == explain.SlowDecode {
		what = "Its decoding took about " + millis(d.LengthMS) + " longer"
	}
	other := "other requests"
	if d.Other != nil {
		other = detailed("request "+shortID(d.Other.ID), "%s", textOf(d.Other.Client))
	}
	switch d.Cause {
	case explain.OtherPrefill:
		doing := "prefilling"
		if tokens := d.Other.PrefillTokens; tokens != nil {
			doing += " " + count(*tokens) + " tokens"
		}
		return fmt.Sprintf("%s, while %s was %s. They overlap for %s.", what, other, doing, millis(d.Other.OverlapMS))
	case explain.Queue:
		return what + ", in the engine's queue behind " + other + "."
	case explain.KVFull:
		if d.Evidence.Preempted > 0 {
			return what + ", as the engine preempted a request because its KV cache was full."
		}
		return what + ", because the engine's KV cache had no room for it."
	case explain.Bypass:
		return what + ", while the engine held " + plural(d.Evidence.Outside, "request") +
			" that did not pass the proxy."
	case explain.CrowdedBatch:
		return what + ": " + batchStory(d.Evidence) + "."
	case explain.WastedDrafts:
		return what + " for its drafts: " + draftStory(d.Evidence) + "."
	case explain.ModelLoad:
		return what + ", while the model was loaded."
	case explain.SlowReader:
		return what + ", while the proxy waited for the client to read."
	case explain.Silence:
		return what + ": the engine sent no more output, up to the end."
	case explain.ToolParser:
		return what + ", before a piece of a tool call."
	}
	return what + ". The cause is unknown: nothing else that passed the proxy explains it."
}

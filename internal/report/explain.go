package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/explain"
	"github.com/streamgauge/streamgauge/internal/recorded"
	"github.com/streamgauge/streamgauge/meter"
)

// WordStory fills in a story's sentences.
func WordStory(s explain.Story) explain.Story {
	s.CacheText, s.Delays = cacheStory(&s.Request), slices.Clone(s.Delays)
	for i, d := range s.Delays {
		s.Delays[i].Text = delayStory(d)
	}
	return s
}

// WordExplanation fills in each finding's sentence.
func WordExplanation(e recorded.Explanation) recorded.Explanation {
	e.Findings = slices.Clone(e.Findings)
	for i, f := range e.Findings {
		e.Findings[i].Text = findingStory(f)
	}
	return e
}

// Story tells one request's story in a few lines.
func (p Page) Story(s explain.Story) {
	r := &s.Request
	p.Line(r)
	p.blank()
	p.bullet(plain, "%s", cacheStory(r))
	for _, d := range s.Delays {
		p.bullet(doubt, "%s", delayStory(d))
	}
	if len(s.Delays) == 0 && r.TimeToFirstOutputMS != nil {
		p.bullet(plain, "It shows no wait before its prefill, and no stall after it.")
	} else if !r.Stream {
		p.bullet(plain, "It was not streamed, so waits and stalls cannot be seen.")
	}
	if r.ReasoningMS != nil && *r.ReasoningMS >= r.E2EMS/4 {
		p.bullet(plain, "Reasoning took %s of its %s.", millis(*r.ReasoningMS), millis(r.E2EMS))
	}
	if len(s.Remedies) > 0 {
		p.section("What to do")
	}
	for _, remedy := range s.Remedies {
		p.bullet(plain, "%s", remedy)
	}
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
		story = detailed("The prompt begins as "+previous+" did, but the engine did not reuse that", "idle for %s", unit(millis).of(v.IdleMS),
			"while others sent %s tokens", countOf(v.OthersTokens)) + "."
		if textOf(v.Part) == explain.BelowBlock {
			story = "The prompt begins as " + previous + " did, but that is too short for the engine's cache blocks."
		}
	default:
		story = "Why the cache did as it did is unknown: the prompt could not be compared, or was prefilled beside its like."
	}
	if v.LostTokens != nil {
		story += " " + detailed(plural(*v.LostTokens, "token")+" had to be processed again", "about %s", unit(millis).of(v.LostMS)) + "."
	}
	if v.Predicted && v.Cause != meter.CauseFirstSeen {
		story += " This is a prediction: the engine reported no hit or miss."
	}
	return story
}

func delayStory(d explain.Delay) string {
	what := "It waited " + millis(d.LengthMS) + " before its prefill"
	if d.Kind == explain.Stall {
		what = "It stalled for " + millis(d.LengthMS) + " at " + millis(d.AtMS)
	}
	other := "other requests"
	if d.Other != nil {
		other = detailed("request "+shortID(d.Other.ID), "%s", textOf(d.Other.Client))
	}
	switch d.Cause {
	case explain.OtherPrefill:
		return fmt.Sprintf("%s, while %s was prefilling%s. They overlap for %s.", what, other,
			strings.TrimSuffix(" "+countOf(d.Other.PrefillTokens)+" tokens", " "+unknown+" tokens"), millis(d.Other.OverlapMS))
	case explain.Queue:
		return what + ", in the engine's queue behind " + other + "."
	case explain.ModelLoad:
		return what + ", while the model was loaded."
	case explain.SlowReader:
		return what + ", while the proxy waited for the client to read."
	case explain.ToolParser:
		return what + ", before a piece of a tool call."
	}
	return what + ". The cause is unknown: nothing else that passed the proxy explains it."
}

var findingWords = map[string]string{
	string(meter.CauseSystemChanged):    "CLIENT changes its system promptWHERE",
	string(meter.CauseToolsChanged):     "CLIENT changes or reorders its toolsWHERE",
	string(meter.CauseHistoryEdited):    "CLIENT edits earlier messages",
	string(meter.CauseHistoryTruncated): "CLIENT shortens its history",
	string(meter.CauseReasoningDropped): "CLIENT drops earlier reasoning",
	string(meter.CauseSettingsChanged):  "CLIENT changes the model or thinking settings",
	string(meter.CauseNotReused):        "CLIENT keeps its prefix, but UPSTREAM does not reuse it",
	string(explain.OtherPrefill):        "CLIENT sends long prefills that DELAY others on UPSTREAM",
	string(explain.Queue):               "Requests wait in the queue of UPSTREAM",
	string(explain.ModelLoad):           "Requests wait for UPSTREAM to load a model",
	string(explain.SlowReader):          "CLIENT reads its streams slowly",
	string(explain.ToolParser):          "Tool calls from UPSTREAM come after a silence",
	string(explain.Unknown):             "Something unknown seems to DELAY requests on UPSTREAM",
}

// Explanation ranks a window's findings by the time lost.
func (p Page) Explanation(e recorded.Explanation) {
	const most = 10
	p.heading("%s since %s", plural(e.Requests, "request"), e.Since.In(p.Now.Location()).Format("2006-01-02 15:04 MST"))
	p.field("cache verdicts", tallies(e.Causes))
	if e.Partial {
		p.field("window", "cut to its newest requests; give --until for earlier ones")
	}
	if len(e.Findings) == 0 {
		p.blank()
		p.Say("No time was lost to cache misses, stalls or waits that streamgauge can see.")
	}
	for i, f := range e.Findings[:min(len(e.Findings), most)] {
		p.blank()
		p.wrap(bold, fmt.Sprintf("%2d. ", i+1), findingStory(f))
		p.wrap(plain, "    ", strings.TrimSpace(f.Remedy+" See `streamgauge explain "+shortID(f.ExampleID)+"`."))
	}
	if more := len(e.Findings) - most; more > 0 {
		p.blank()
		p.Say("--format json has %d more.", more)
	}
}

func findingStory(f explain.Finding) string {
	title := strings.NewReplacer("CLIENT", "Client "+cmp.Or(f.Client, "without a name"), "WHERE", near(f.Offset), "UPSTREAM", "upstream "+f.Upstream,
		"DELAY", map[string]string{explain.Stall: "stall", explain.SlowStart: "hold back"}[f.Kind]).Replace(findingWords[f.Cause])
	cost := plural(f.Requests, "request")
	if f.LostTokens > 0 {
		cost += fmt.Sprintf(", %s processed again, %s of prefill", plural(f.LostTokens, "token"), lostTime(f.LostMS))
	} else if f.LostMS > 0 {
		cost += ", " + lostTime(f.LostMS)
	}
	if f.Predicted {
		cost += " (predicted; the engine reports no hits)"
	}
	return title + ": " + cost + "."
}

func lostTime(ms float64) string {
	if minutes := ms / 60_000; minutes >= 2 {
		return whole(minutes) + " minutes"
	}
	return millis(ms)
}

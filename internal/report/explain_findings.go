package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/meter"
)

// findingWords are by a finding's part, or else its cause.
var findingWords = map[string]string{
	explain.BillingHeader:   "CLIENT changes the billing line at the top of its system prompt",
	explain.Summary:         "CLIENT replaces its history with a summary",
	explain.Restart:         "A restart of UPSTREAM emptied its cache",
	explain.BuffersFull:     "streamgauge refuses large requests for want of buffers",
	explain.TooLargeToRoute: "CLIENT sends requests that are too large to route by their model",

	string(meter.CauseSystemChanged):    "CLIENT changes its system promptWHERE",
	string(meter.CauseToolsChanged):     "CLIENT changes, reorders or leaves out its toolsWHERE",
	string(meter.CauseHistoryEdited):    "CLIENT edits earlier messages",
	string(meter.CauseHistoryTruncated): "CLIENT shortens its history",
	string(meter.CauseReasoningDropped): "CLIENT drops earlier reasoning",
	string(meter.CauseSettingsChanged):  "CLIENT changes the model or thinking settings",
	string(meter.CauseNotReused):        "CLIENT keeps its prefix, but UPSTREAM does not reuse it",
	string(explain.OtherPrefill):        "CLIENT sends long prefills that DELAY others on UPSTREAM",
	string(explain.Queue):               "Requests wait in the queue of UPSTREAM",
	string(explain.KVFull):              "Requests wait or are preempted because the KV cache of UPSTREAM is full",
	string(explain.Bypass):              "Traffic that bypasses streamgauge slows requests on UPSTREAM",
	string(explain.CrowdedBatch):        "Streams decode slowly in crowded batches on UPSTREAM",
	string(explain.WastedDrafts):        "Drafts cost more than they save on UPSTREAM",
	string(explain.ModelLoad):           "Requests wait for UPSTREAM to load a model",
	string(explain.SlowReader):          "CLIENT reads its streams slowly",
	string(explain.ToolParser):          "Tool calls from UPSTREAM come after a silence",
	string(explain.Unknown):             "Something unknown seems to DELAY requests on UPSTREAM",
	string(explain.Silence):             "Streams from UPSTREAM fall silent, and do not go on",

	string(meter.ClassContextOverflow): "CLIENT sends requests that do not fit the window of UPSTREAM",
	string(meter.ClassBadRequest):      "CLIENT sends requests that UPSTREAM refuses",
	string(meter.ClassAuth):            "CLIENT has no key that UPSTREAM accepts",
	string(meter.ClassNotFound):        "CLIENT asks for a model or an API that UPSTREAM does not have",
	string(meter.ClassUnsupported):     "CLIENT asks for something that UPSTREAM does not support",
	string(meter.ClassRateLimited):     "Requests are refused by a rate limit of UPSTREAM",
	string(meter.ClassUnavailable):     "Requests find UPSTREAM unavailable",
	string(meter.ClassServerError):     "Requests fail with an error inside UPSTREAM",
	string(meter.ClassRedirect):        "Requests to UPSTREAM are redirected",
	string(meter.ClassWebPage):         "Requests to UPSTREAM get a web page in place of an answer",
	string(meter.ClassUnreachable):     "Requests cannot reach UPSTREAM",
	string(meter.ClassTLS):             "Requests cannot set up TLS with UPSTREAM",
	string(meter.ClassConnectionLost):  "Requests lose their connection to UPSTREAM",
	string(meter.ClassNoTerminalEvent): "Streams from UPSTREAM end before the answer does",
	string(meter.ClassClientLeft):      "Clients give up on UPSTREAM before any output",
	string(meter.ClassOverrun):         "Replies from UPSTREAM go on far past what was asked for",
	string(meter.ClassMaxSilence):      "Requests get no output from UPSTREAM",
	string(meter.ClassShutdown):        "Requests to UPSTREAM were cut when streamgauge stopped",
}

// sharedWords are for a cause that is no one client's.
var sharedWords = map[string]string{
	string(meter.CauseNotReused): "Clients keep their prefixes, but UPSTREAM does not reuse them",
	string(explain.OtherPrefill): "Long prefills DELAY others on UPSTREAM",
}

// Explanation ranks a window's findings by the time lost.
func (p Page) Explanation(e recorded.Explanation) {
	const mostAdvised = 10
	p.heading("%s since %s", plural(e.Requests, "request"), e.Since.In(p.Now.Location()).Format("2006-01-02 15:04 MST"))
	p.field("cache verdicts", tallies(e.Causes))
	p.breakdown(e.Breakdown)
	if len(e.Findings) == 0 {
		p.blank()
		p.Say("No time was lost to failures, cache misses, stalls or waits that streamgauge can see.")
	}
	for i, f := range e.Findings {
		p.blank()
		p.wrap(bold, fmt.Sprintf("%2d. ", i+1), findingStory(f))
		if i < mostAdvised {
			p.advice(f)
		} else {
			p.wrap(plain, "    ", "See `streamgauge explain "+shortID(f.ExampleID)+"`.")
		}
	}
	if e.MoreFindings > 0 {
		p.blank()
		p.Say("%s that cost less are left out. A filter shows them.", plural(e.MoreFindings, "finding"))
	}
	p.changes(e)
	if unseen := unseenStory(e.Review); unseen != "" {
		p.blank()
		p.Say("%s", unseen)
	}
}

func (p Page) advice(f explain.Finding) {
	labelled := func(label, text string) {
		if text != "" {
			p.wrap(plain, fmt.Sprintf("    %-10s", label), text)
		}
	}
	labelled("Evidence", strings.TrimSpace(evidenceStory(f)+" See `streamgauge explain "+shortID(f.ExampleID)+"`."))
	labelled("Requests", "`streamgauge requests --finding "+f.ID+" --sort lost`, with the same filters.")
	labelled("Change", f.Remedy)
	labelled("Cost", f.Cost)
	if f.Replay != nil {
		labelled("Proof", "Run this before the change and after it, and `streamgauge compare` the two runs:")
	} else {
		labelled("Proof", "After 15 minutes of traffic with the change, this no longer lists it:")
	}
	fmt.Fprintf(p.Out, "%14s%s\n", "", Printable(f.Proof)) // on one line, to be copied
}

func findingStory(f explain.Finding) string {
	words := cmp.Or(findingWords[f.Part], findingWords[f.Cause], "Requests to UPSTREAM fail")
	if f.Client == "" && f.Part == "" {
		words = cmp.Or(sharedWords[f.Cause], words)
	}
	title := strings.NewReplacer(
		"CLIENT", "Client "+cmp.Or(f.Client, "without a name"),
		"WHERE", near(f.Offset),
		"UPSTREAM", "upstream "+f.Upstream,
		"DELAY", map[string]string{explain.Stall: "stall", explain.SlowStart: "hold back"}[f.Kind],
	).Replace(words)
	cost := plural(f.Requests, "request")
	switch {
	case f.Failures != nil:
		cost = failureCost(cost, f)
	case f.LostTokens > 0 && f.Part == explain.Summary:
		cost += fmt.Sprintf(", %s processed, %s of prefill", plural(f.LostTokens, "token"), lostTime(f.LostMS))
	case f.LostTokens > 0:
		cost += fmt.Sprintf(", %s processed again, %s of prefill", plural(f.LostTokens, "token"), lostTime(f.LostMS))
	case f.LostMS > 0:
		cost += ", " + lostTime(f.LostMS)
	}
	if f.Predicted {
		cost += " (predicted; the engine reports no hits)"
	}
	return Printable(title + ": " + cost + ".")
}

func failureCost(requests string, f explain.Finding) string {
	failed, upTo := f.Failures, ""
	if f.Requests > 1 {
		upTo = "up to "
	}
	switch meter.ErrorClass(f.Cause) {
	case meter.ClassContextOverflow:
		return detailed(requests+" failed", upTo+"%s prompt tokens", countOf(failed.PromptTokens),
			"%s of output asked for", countOf(failed.MaxTokens), "the window is %s", countOf(failed.WindowTokens))
	case meter.ClassClientLeft:
		return fmt.Sprintf("%s, after %s%s, with %s%s in flight",
			requests, upTo, millis(failed.LongestMS), upTo, count(failed.MostInFlight))
	}
	return detailed(requests+" failed", "status %s", countOf(failed.Status), "code %s", textOf(failed.Code))
}

func lostTime(ms float64) string {
	if minutes := ms / 60_000; minutes >= 2 {
		return whole(minutes) + " minutes"
	}
	return millis(ms)
}

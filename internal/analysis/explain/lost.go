package explain

import (
	"cmp"
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// Lost is one request's part of a finding.
type Lost struct {
	Finding string  `json:"finding"`
	Kind    string  `json:"kind"`
	Cause   string  `json:"cause"`
	LostMS  float64 `json:"lost_ms"`
}

// lostOf adds up a request's findings by their id, most first.
func lostOf(findings []Finding) (all []Lost) {
	for _, f := range findings {
		id := f.id()
		if at := slices.IndexFunc(all, func(l Lost) bool { return l.Finding == id }); at >= 0 {
			all[at].LostMS += f.LostMS
		} else {
			all = append(all, Lost{id, f.Kind, f.Cause, f.LostMS})
		}
	}
	slices.SortStableFunc(all, func(a, b Lost) int { return cmp.Compare(b.LostMS, a.LostMS) })
	return all
}

// A Cause is one that a finding may have.
type Cause struct {
	Name string `json:"name"`
	// Kind is "cache", "delay" or "failure".
	Kind  string `json:"kind"`
	Label string `json:"label"`
}

// Causes has every one, with the few words that stand for it in a list.
func Causes() []Cause {
	const delay = "delay"
	return []Cause{
		{string(meter.CauseSystemChanged), Cache, "System prompt changed"},
		{string(meter.CauseToolsChanged), Cache, "Tools changed"},
		{string(meter.CauseHistoryEdited), Cache, "History edited"},
		{string(meter.CauseHistoryTruncated), Cache, "History shortened"},
		{string(meter.CauseReasoningDropped), Cache, "Reasoning dropped"},
		{string(meter.CauseSettingsChanged), Cache, "Settings changed"},
		{string(meter.CauseNotReused), Cache, "Not reused by the engine"},

		{string(Queue), delay, "Queue"},
		{string(OtherPrefill), delay, "Another's prefill"},
		{string(KVFull), delay, "KV cache full"},
		{string(CrowdedBatch), delay, "Crowded batch"},
		{string(Bypass), delay, "Traffic past the proxy"},
		{string(WastedDrafts), delay, "Wasted drafts"},
		{string(ModelLoad), delay, "Model load"},
		{string(SlowReader), delay, "Slow reader"},
		{string(ToolParser), delay, "Tool call held back"},
		{string(Silence), delay, "Fell silent"},
		{string(Unknown), delay, "Unknown"},

		{string(meter.ClassContextOverflow), Failure, "Too long for the window"},
		{string(meter.ClassBadRequest), Failure, "Request refused"},
		{string(meter.ClassAuth), Failure, "Key refused"},
		{string(meter.ClassNotFound), Failure, "No such model or API"},
		{string(meter.ClassUnsupported), Failure, "Not supported"},
		{string(meter.ClassRateLimited), Failure, "Rate limit"},
		{string(meter.ClassUnavailable), Failure, "Engine unavailable"},
		{string(meter.ClassServerError), Failure, "Error in the engine"},
		{string(meter.ClassRedirect), Failure, "Redirected"},
		{string(meter.ClassWebPage), Failure, "Got a web page"},
		{string(meter.ClassUnreachable), Failure, "Engine unreachable"},
		{string(meter.ClassTLS), Failure, "TLS failed"},
		{string(meter.ClassConnectionLost), Failure, "Connection lost"},
		{string(meter.ClassNoTerminalEvent), Failure, "Stream ended early"},
		{string(meter.ClassClientLeft), Failure, "Left early"},
		{string(meter.ClassShutdown), Failure, "Cut by a shutdown"},
		{string(meter.ClassOverrun), Failure, "Ran past its limit"},
		{string(meter.ClassMaxSilence), Failure, "No output"},
	}
}

// NextStep says what to do about a failed request, from its record alone. It is empty if there is nothing to do.
func NextStep(r *meter.Record) string {
	if story := (Engines{}).StoryOf(*r, nil); story.Failure != nil {
		return story.Failure.Remedy
	}
	return ""
}

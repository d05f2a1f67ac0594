package report_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/meter"
)

func TestWhatAStorySays(t *testing.T) {
	stall := func(cause explain.DelayCause, other *explain.Other) explain.Story {
		return explain.Story{Delays: []explain.Delay{{Kind: explain.Stall, LengthMS: 600, Cause: cause, Other: other}}}
	}
	verdict := func(v meter.CacheVerdict) explain.Story { return explain.Story{Request: meter.Record{Cache: &v}} }
	for want, story := range map[string]explain.Story{
		"It has no cache verdict":                         {},
		"that of an earlier request.":                     verdict(meter.CacheVerdict{Cause: meter.CauseSystemChanged}),
		"(tool; the first is 0) has changed near byte 64": verdict(meter.CacheVerdict{Cause: meter.CauseHistoryEdited, Message: new(3), Part: new("tool"), Offset: new(64)}),
		"while others sent 900 tokens":                    verdict(meter.CacheVerdict{Cause: meter.CauseNotReused, IdleMS: new(5.0), OthersTokens: new(900)}),
		"too short for the engine's cache blocks":         verdict(meter.CacheVerdict{Cause: meter.CauseNotReused, Part: new(explain.BelowBlock)}),
		"This is a prediction":                            verdict(meter.CacheVerdict{Cause: meter.CauseToolsChanged, Predicted: true}),
		"request big (aider) was prefilling 800 tokens.":  stall(explain.OtherPrefill, &explain.Other{ID: "big", Client: new("aider"), PrefillTokens: new(800)}),
		"request big was prefilling.":                     stall(explain.OtherPrefill, &explain.Other{ID: "big"}),
		"queue behind other requests":                     stall(explain.Queue, nil),
		"the engine sent no more output":                  stall(explain.Silence, nil),
		"cannot tell whether it waited":                   {WaitUnknown: true, Request: meter.Record{Stream: true, TimeToFirstOutputMS: new(900.0)}},
		"request gone did, which ended before its first output": verdict(meter.CacheVerdict{
			Cause: meter.CauseHit, Part: new(explain.Abandoned), PreviousID: new("gone")}),
		"The engine had 900 tokens of it": {Request: meter.Record{
			CachedTokens: new(900), Cache: &meter.CacheVerdict{Cause: meter.CauseFirstSeen}}},
		"1 request failed (9,000 prompt tokens, the window is 8,192)": explain.Engines{}.StoryOf(meter.Record{
			ErrorClass: new(meter.ClassContextOverflow), Overflow: &meter.Overflow{PromptTokens: new(9000), WindowTokens: new(8192)}}, nil),
		"KV cache had no room for it": stall(explain.KVFull, nil),
		"did not pass the proxy":      stall(explain.Bypass, nil),
		"It spent about 3.00s of its 4.00s waiting behind other requests.": {Request: meter.Record{Outcome: meter.OutcomeOK}, Breakdown: explain.Breakdown{
			{Part: explain.InQueue, MS: 3000, Source: explain.Estimated}, {Part: explain.InOutput, MS: 1000, Source: explain.Measured}}},
		"The cause is unknown": stall(explain.Unknown, nil),
	} {
		if got := flat(text(func(p report.Page) { p.Story(story) })); !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestAFindingIsOneSentence(t *testing.T) {
	got := flat(text(func(p report.Page) {
		p.Explanation(recorded.Explanation{Review: explain.Review{Findings: []explain.Finding{{
			Reason: explain.Reason{Kind: explain.Cache, Cause: string(meter.CauseSystemChanged), Client: "x"},
			Offset: new(64), Requests: 212, LostTokens: 900, LostMS: 31 * 60_000, ExampleID: "abc", Remedy: "Stop.", Proof: "streamgauge explain",
			Clients: []explain.Loss{{Client: "x"}}, ID: "f00d",
		}}}})
	}))
	const want = "1. Client x changes its system prompt near byte 64: 212 requests, 900 tokens processed again, 31 minutes of prefill. " +
		"Evidence See `streamgauge explain abc`. Requests `streamgauge requests --finding f00d --sort lost`, with the same filters. " +
		"Change Stop. Proof After 15 minutes of traffic with the change, this no longer lists it: streamgauge explain"
	if !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestAnEnginesFindingGivesItsEvidenceAndItsClientsAndAShiftWhatChanged(t *testing.T) {
	shift := explain.Shift{Factor: 0.6, Before: 30, After: 20, Changes: []string{"it restarted"}}
	shift.Upstream, shift.Model, shift.Phase = "gpu", "m", "decode"
	got := flat(text(func(p report.Page) {
		p.Explanation(recorded.Explanation{Review: explain.Review{Shifts: []explain.Shift{shift}, Findings: []explain.Finding{{
			Reason:   explain.Reason{Kind: explain.SlowStart, Cause: string(explain.Queue), Upstream: "gpu"},
			Evidence: explain.Evidence{Slots: 1, InFlight: 4, LongestTokens: 18000, Running: 1, Waiting: 3},
			Clients:  []explain.Loss{{Client: "aider\x1b[2J", LostMS: 3000}, {LostMS: 500}},
		}}}})
	}))
	for _, want := range []string{
		"The engine has 1 slot. Up to 4 requests were in flight. The longest had 18,000 tokens. Up to 3 waited while up to 1 ran. " +
			"It hit aider\ufffd[2J (3.00s), a client without a name (500ms).",
		"Decode of m on upstream gpu became 40% slower at the same sizes and load (20 requests against 30 before). At that time it restarted.",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

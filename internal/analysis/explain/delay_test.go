package explain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

func everyRecord(*meter.Record) bool { return true }

// prefilling is a request that prefills a token a millisecond between two times.
func prefilling(id string, fromMS, toMS int, changes ...func(*meter.Record)) meter.Record {
	r := served(id, noon.Add(time.Duration(fromMS)*time.Millisecond), toMS-fromMS, 0)
	r.Client = new("client-" + id)
	for _, change := range changes {
		change(&r)
	}
	return r
}

// stalled is a stream with one long gap, from its second second.
func stalled(gapMS, heldMS float64, then meter.Channel) meter.Record {
	r := prefilling("victim", 0, 20)
	r.E2EMS, r.ChunkGapMS = 5000, &meter.ChunkGaps{Figure: meter.Figure{N: 100, P50: new(10.0)}}
	r.Timeline = &meter.Timeline{
		Phases:      []meter.Phase{{AtMS: 20, Channel: meter.ChannelReasoning}, {AtMS: 1000 + gapMS, Channel: then}},
		LongestGaps: []meter.Gap{{AtMS: 1000, GapMS: gapMS, HeldMS: heldMS}, {AtMS: 50, GapMS: 12}},
	}
	return r
}

// waiting has its first output after 1100 ms, of which its prefill needs 100.
func waiting(server *meter.ServerFigures) meter.Record {
	r := prefilling("victim", 0, 100)
	r.TimeToFirstOutputMS, r.E2EMS, r.InFlight, r.Server = new(1100.0), 1200, 2, server
	return r
}

// silent has its last output at 1000 ms, and ends 8 s later.
func silent(outcome meter.Outcome, heldMS float64) meter.Record {
	r := stalled(20, 0, meter.ChannelVisible)
	r.Outcome, r.E2EMS = outcome, 9000
	r.Timeline.Progress, r.Timeline.FinalHeldMS = []meter.Progress{{AtMS: 20, Chunks: 1}, {AtMS: 1000, Chunks: 101}}, heldMS
	return r
}

func wasHeldBack(r *meter.Record) { r.Warnings = []meter.Warning{{Code: "pace_hidden"}} }

func TestDelays(t *testing.T) {
	type others = []meter.Record
	visible, timed := stalled(600, 0, meter.ChannelVisible), waiting(&meter.ServerFigures{PrefillMS: new(100.0)})
	big := prefilling("big", 1000, 1600)
	held := waiting(&meter.ServerFigures{PrefillMS: new(100.0), DecodeMS: new(1100.0)})
	wasHeldBack(&held)
	for _, test := range []struct {
		name   string
		victim meter.Record
		others others
		want   string
	}{
		{"another's prefill", visible, others{big}, "stall 600 other_prefill big 600"},
		{"the larger of two", visible, others{prefilling("small", 1000, 1600, func(r *meter.Record) { r.UncachedTokens = new(200) }), big},
			"stall 600 other_prefill big 600"},
		{"a step between bursts of drafts", changed(visible, func(r *meter.Record) {
			r.OutputTokens, r.GenerationMS, r.Server = new(100), new(4980.0), &meter.ServerFigures{AcceptedDraftTokens: new(90)}
		}), nil, ""},
		{"nobody else", visible, nil, "stall 600 unknown"},
		{"too little overlap", visible, others{prefilling("late", 1400, 3000)}, "stall 600 unknown"},
		{"another that only decoded", visible, others{prefilling("old", 0, 500, func(r *meter.Record) { r.E2EMS = 9000 })}, "stall 600 unknown"},
		{"another that only queued", visible,
			others{prefilling("q", 900, 3000, func(r *meter.Record) { r.Server = &meter.ServerFigures{PrefillMS: new(500.0)} })}, "stall 600 unknown"},
		{"another upstream", visible, others{prefilling("far", 1000, 1600, func(r *meter.Record) { r.Upstream = "far" })}, "stall 600 unknown"},
		{"a refused request", visible, others{prefilling("bad", 1000, 1600, func(r *meter.Record) { r.Outcome = meter.OutcomeHTTPError })}, "stall 600 unknown"},
		{"slow reader", stalled(600, 500, meter.ChannelVisible), others{big}, "stall 600 slow_reader"},
		{"parser", stalled(600, 0, meter.ChannelTool), others{prefilling("part", 1000, 1400)}, "stall 600 tool_parser"},
		{"prefill before a tool call", stalled(600, 0, meter.ChannelTool), others{big}, "stall 600 other_prefill big 600"},
		{"short gap without evidence", stalled(200, 0, meter.ChannelVisible), nil, ""},
		{"ordinary gap", stalled(70, 0, meter.ChannelVisible), others{big}, ""},
		{"silence until the client leaves", silent(meter.OutcomeClientAbort, 0), nil, "stall 8000 silence"},
		{"silence until the connection is cut", silent(meter.OutcomeTruncated, 0), nil, "stall 8000 silence"},
		{"silence before a proper end", silent(meter.OutcomeOK, 0), nil, "stall 8000 unknown"},
		{"a client that stops reading", silent(meter.OutcomeClientAbort, 7900), nil, "stall 8000 slow_reader"},
		{"another whose output was held back", visible, others{prefilling("held", 0, 3000, wasHeldBack)}, "stall 600 unknown"},
		{"its own output held back", held, others{prefilling("big", -100, 1000)}, ""},
		{"a front end's loading", waiting(&meter.ServerFigures{LoadMS: new(990.0)}), nil, "slow_start 990 model_load"},
		{"wait for a prefill", timed, others{prefilling("big", -100, 1000)}, "slow_start 1000 other_prefill big 1000"},
		{"the same without timings", waiting(nil), others{prefilling("big", -100, 1000)}, "slow_start 1000 other_prefill big 1000"},
		{"wait for a slot", timed, others{prefilling("old", -900, -500, func(r *meter.Record) { r.E2EMS = 1890 })}, "slow_start 1000 queue old 990"},
		{"reported queue", waiting(&meter.ServerFigures{PrefillMS: new(100.0), QueueMS: new(990.0)}), nil, "slow_start 1000 queue"},
		{"model load", waiting(&meter.ServerFigures{PrefillMS: new(100.0), LoadMS: new(990.0)}), nil, "slow_start 1000 model_load"},
		{"wait without evidence", timed, nil, "slow_start 1000 unknown"},
		{"wait that may be its own prefill", waiting(nil), nil, ""},
		{"the same while another ends", waiting(nil), others{prefilling("old", -900, -850, func(r *meter.Record) { r.E2EMS = 1890 })}, ""},
		{"its own long prefill", prefilling("victim", 0, 9000), nil, ""},
	} {
		story := unsampled.StoryOf(test.victim, append(test.others, test.victim))
		var got string
		for _, d := range story.Delays {
			if got += fmt.Sprint(d.Kind, " ", d.LengthMS, " ", d.Cause); d.Other != nil {
				got += fmt.Sprint(" ", d.Other.ID, " ", d.Other.OverlapMS)
			}
		}
		if mendable := got != "" && !strings.HasSuffix(got, "unknown"); got != test.want || (len(story.Remedies) == 1) != mendable {
			t.Errorf("%s: got %q with remedies %q, want %q", test.name, got, story.Remedies, test.want)
		}
	}
}

func TestAWaitThatCannotBeJudgedIsNotDenied(t *testing.T) {
	uncounted := func(r *meter.Record) { r.UncachedTokens, r.CachedTokens = nil, nil }
	timed := func(r *meter.Record) { r.Server = &meter.ServerFigures{PrefillMS: new(2990.0)} }
	slow := func(r *meter.Record) { r.UncachedTokens, r.UncachedPrefillTokS = new(100), new(33.0) }
	known := []meter.Record{prefilling("a", -9000, -8000), prefilling("b", -7000, -6000)}
	for name, test := range map[string]struct {
		record  meter.Record
		others  []meter.Record
		unknown bool
	}{
		"no cached count":              {prefilling("r", 0, 3000, uncounted), known, true},
		"no speed but its own":         {prefilling("r", 0, 3000), nil, true},
		"slower than its size, alone":  {prefilling("r", 0, 3000, slow), known, true},
		"held back":                    {prefilling("r", 0, 3000, wasHeldBack), known, true},
		"as fast as the others":        {prefilling("r", 0, 3000), known, false},
		"timed by the engine":          {prefilling("r", 0, 3000, timed), nil, false},
		"too quick to have had a wait": {prefilling("r", 0, 100, uncounted), nil, false},
	} {
		if story := unsampled.StoryOf(test.record, test.others); story.WaitUnknown != test.unknown || len(story.Delays) > 0 {
			t.Errorf("%s: unknown is %v, with %+v", name, story.WaitUnknown, story.Delays)
		}
	}
}

func TestFindingsAreGroupedAndRanked(t *testing.T) {
	victim := stalled(600, 0, meter.ChannelVisible)
	victim.Timeline.LongestGaps[1] = meter.Gap{AtMS: 1700, GapMS: 300}
	records := []meter.Record{victim, prefilling("big", 1000, 2000)}
	miss := func(id, client string, cause meter.CacheCause, part string, offset *int, lost int) {
		records = append(records, meter.Record{ID: id, Upstream: "gpu", Client: &client, Cache: &meter.CacheVerdict{
			Cause: cause, Part: &part, Offset: offset, LostTokens: &lost, LostMS: new(float64(lost)),
		}})
	}
	miss("a0", "a", meter.CauseSystemChanged, "system", nil, 500)
	miss("a1", "a", meter.CauseSystemChanged, "system", new(128), 700)
	miss("a2", "a", meter.CauseSystemChanged, "system", new(64), 600)
	miss("b1", "b", meter.CauseSystemChanged, "system", new(0), 100)
	miss("b2", "b", meter.CauseHistoryEdited, "user", new(0), 500)
	miss("b3", "b", meter.CauseHistoryEdited, "tool", new(0), 600)
	miss("tiny", "c", meter.CauseNotReused, "", nil, 20)
	miss("hidden", "d", meter.CauseNotReused, "", nil, 9000)
	var got []string
	for _, f := range unsampled.ReviewOf(records, func(r *meter.Record) bool { return r.ID != "hidden" && r.ID != "big" }).Findings {
		got = append(got, fmt.Sprintln(f.Cause, f.Client, value(f.Offset, -1), f.Requests, f.LostTokens, f.LostMS, f.ExampleID, f.Remedy != ""))
	}
	want := `system_changed a 64 3 1800 1800 a1 true
history_edited b -1 2 1100 1100 b3 true
other_prefill client-big -1 1 0 900 victim true
system_changed b 0 1 100 100 b1 true
`
	if strings.Join(got, "") != want {
		t.Errorf("got\n%swant\n%s", strings.Join(got, ""), want)
	}
}

// unsampled has only records for evidence.
var unsampled Engines

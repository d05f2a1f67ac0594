package explain

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

func (b Breakdown) String() string {
	var parts []string
	for _, s := range b {
		parts = append(parts, fmt.Sprint(s.Part, " ", s.MS, " ", s.Source))
	}
	return strings.Join(parts, ", ")
}

func changed(r meter.Record, change func(*meter.Record)) meter.Record {
	change(&r)
	return r
}

// unstreamed takes 1200 ms.
func unstreamed(server *meter.ServerFigures) meter.Record {
	return changed(waiting(server), func(r *meter.Record) { r.Stream, r.TimeToFirstOutputMS, r.InFlight = false, nil, 1 })
}

func TestBreakdowns(t *testing.T) {
	type others = []meter.Record
	prefill := func(ms float64) *meter.ServerFigures { return &meter.ServerFigures{PrefillMS: &ms} }
	endingAt := func(ms float64) meter.Record {
		return prefilling("old", -900, -500, func(r *meter.Record) { r.E2EMS = 900 + ms })
	}
	usual := prefilling("usual", -9000, -8000, func(r *meter.Record) { r.Server = prefill(990) })
	alone := func(r *meter.Record) { r.InFlight = 1 }
	manyStalls := changed(stalled(400, 0, meter.ChannelVisible), func(r *meter.Record) {
		r.Timeline.LongestGaps, r.ChunkGapMS.Histogram = r.Timeline.LongestGaps[:1], [][2]float64{{10, 97}, {300, 2}, {400, 1}}
		r.Timeline.Phases = []meter.Phase{{AtMS: 20, Channel: meter.ChannelVisible}}
	})
	const output = ", output 100 measured"
	for _, test := range []struct {
		name   string
		record meter.Record
		others others
		want   string
	}{
		{"timed and alone", changed(waiting(prefill(1090)), alone), nil, "network 10 estimated, prefill 1090 engine" + output},
		{"a reported queue", waiting(&meter.ServerFigures{PrefillMS: new(100.0), QueueMS: new(995.0)}), nil,
			"network 5 estimated, queue 995 engine, prefill 100 engine" + output},
		{"a reported load", changed(waiting(&meter.ServerFigures{PrefillMS: new(100.0), LoadMS: new(1000.0)}), alone), nil,
			"model_load 1000 engine, prefill 100 engine" + output},
		{"timed, behind another", waiting(prefill(100)), others{usual, endingAt(990)}, "network 10 estimated, queue 990 estimated, prefill 100 engine" + output},
		{"timed, and nothing to wait for", changed(waiting(prefill(100)), alone), nil, "prefill 100 engine" + output + ", unexplained 1000 measured"},
		{"timed, and long after the other ended", waiting(prefill(100)), others{endingAt(300)},
			"queue 300 estimated, prefill 100 engine" + output + ", unexplained 700 measured"},
		{"engine times that exceed ours", changed(waiting(prefill(2000)), alone), nil, "prefill 1100 engine" + output},
		{"untimed and alone", prefilling("r", 0, 3000, func(r *meter.Record) { r.TimeToHeadersMS = new(8.0) }), nil,
			"network 8 estimated, prefill 2992 estimated" + output},
		{"untimed, behind another", waiting(nil), others{endingAt(980)}, "queue 980 estimated, prefill 120 estimated" + output},
		{"untimed, while another ends in its prefill", prefilling("r", 0, 3000, func(r *meter.Record) { r.InFlight = 2 }), others{endingAt(1500)},
			"prefill 3000 estimated" + output},
		{"untimed, with no count to judge by", changed(waiting(nil), func(r *meter.Record) { r.UncachedTokens = nil }), others{endingAt(980)},
			"output 100 measured, unexplained 1100 measured"},
		{"untimed, and far slower than its size", changed(waiting(nil), alone), others{prefilling("usual", -9000, -8000)},
			"prefill 100 estimated" + output + ", unexplained 1000 measured"},
		{"untimed, and prefilled in one step with another", waiting(nil), others{prefilling("usual", -9000, -8000), prefilling("big", 0, 1100, func(r *meter.Record) { r.InFlight = 2 })},
			"queue 1000 estimated, prefill 100 estimated" + output},
		{"a lost cache", changed(waiting(prefill(1100)), func(r *meter.Record) {
			r.Cache = &meter.CacheVerdict{Cause: meter.CauseSystemChanged, LostTokens: new(800), LostMS: new(800.0)}
		}), nil, "prefill 300 estimated, cache_loss 800 estimated" + output},
		{"a stall in its reasoning", stalled(600, 0, meter.ChannelVisible), others{prefilling("big", 1000, 1600)},
			"prefill 20 estimated, reasoning 980 measured, output 3400 measured, stall 600 estimated"},
		{"more stalls than its timeline holds", manyStalls, others{prefilling("big", 1000, 2000)},
			"prefill 20 estimated, output 3980 estimated, stall 1000 estimated"},
		{"a slow reader", stalled(600, 600, meter.ChannelVisible), nil,
			"prefill 20 estimated, reasoning 980 measured, output 3400 measured, slow_reader 600 measured"},
		{"a tool call held back", stalled(600, 0, meter.ChannelTool), nil, "prefill 20 estimated, reasoning 1580 measured, output 3400 measured"},
		{"a silence", silent(meter.OutcomeTruncated, 0), nil, "prefill 20 estimated, reasoning 980 measured, unexplained 8000 measured"},
		{"not streamed", unstreamed(&meter.ServerFigures{PrefillMS: new(190.0), DecodeMS: new(1000.0)}), nil,
			"network 10 estimated, prefill 190 engine, output 1000 engine"},
		{"not streamed, with reasoning", changed(unstreamed(&meter.ServerFigures{PrefillMS: new(200.0), DecodeMS: new(1000.0)}),
			func(r *meter.Record) { r.ReasoningCharacters, r.VisibleCharacters = new(30), new(10) }), nil,
			"prefill 200 engine, reasoning 750 estimated, output 250 estimated"},
		{"not streamed or timed", unstreamed(nil), nil, "unexplained 1200 measured"},
		{"held back and untimed", prefilling("r", 0, 3000, wasHeldBack), nil, "output 100 measured, unexplained 3000 measured"},
		{"no time", meter.Record{}, nil, ""},
	} {
		if got := unsampled.StoryOf(test.record, test.others).Breakdown.String(); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, test.want)
		}
	}
}

func TestABreakdownAddsUpWhateverTheRecordSays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ms := func(most float64) float64 { return math.Round(random.Float64()*most*1000) / 1000 }
	maybe := func(most float64) *float64 { return []*float64{nil, new(ms(most))}[random.IntN(2)] }
	var records []meter.Record
	var total float64
	for i := range 400 {
		r := stalled(ms(900), ms(900), meter.ChannelVisible)
		r.ID, r.StartedAt, r.InFlight = fmt.Sprint(i), noon.Add(time.Duration(i)*time.Second), 1+random.IntN(2)
		r.E2EMS, r.TimeToHeadersMS = ms(5000), maybe(200)
		r.TimeToFirstOutputMS = maybe(r.E2EMS)
		r.Server = &meter.ServerFigures{LoadMS: maybe(2000), QueueMS: maybe(2000), PrefillMS: maybe(2000), DecodeMS: maybe(6000)}
		r.Cache = &meter.CacheVerdict{Cause: meter.CauseNotReused, LostMS: maybe(3000)}
		if i%7 == 0 {
			wasHeldBack(&r)
		}
		if r.TimeToFirstOutputMS == nil {
			r.Timeline = nil
		}
		records, total = append(records, r), total+r.E2EMS
	}
	for _, r := range records {
		b := unsampled.StoryOf(r, records).Breakdown
		if math.Abs(b.TotalMS()-r.E2EMS) > 1e-6 || strings.Contains(b.String(), " -") {
			t.Errorf("%v ms are split into %s", r.E2EMS, b)
		}
	}
	if b := unsampled.ReviewOf(records, everyRecord).Breakdown; math.Abs(b.TotalMS()-total) > 0.001 {
		t.Errorf("%v ms are split into %s", total, b)
	}
}

func TestAConversationHasItsPauses(t *testing.T) {
	for conversation, want := range map[bool]float64{true: 3900, false: 0} {
		v := Reviewer{OneConversation: conversation}
		v.Add(prefilling("first", 0, 1000), true)
		v.Add(prefilling("side call", 100, 200), true)
		v.Add(prefilling("a stranger", 2000, 3000), false)
		v.Add(prefilling("second", 5000, 5500), true)
		if b := v.Review().Breakdown; b.MS(InPause) != want || b.TotalMS() != 1900+want {
			t.Errorf("got %s", b)
		}
	}
}

func TestASpanGetsNoPartThatRestsOnOthers(t *testing.T) {
	for want, r := range map[string]meter.Record{
		"output 100 measured": waiting(nil),
		"queue 995 engine, prefill 100 engine, output 100 measured": waiting(&meter.ServerFigures{PrefillMS: new(100.0), QueueMS: new(995.0)}),
		"reasoning 980 measured, output 3400 measured":              stalled(600, 0, meter.ChannelVisible),
	} {
		if got := KnownParts(&r).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

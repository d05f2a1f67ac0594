package forecast_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

func TestTheFitFindsTheEngineAndForecastsOtherLoadsAndSlots(t *testing.T) {
	for scheduling, config := range map[forecast.Scheduling]sim.Config{
		forecast.Independent: {Slots: 2},
		forecast.OnePrefill:  {Slots: 3, PrefillStalls: true},
	} {
		t.Run(string(scheduling), func(t *testing.T) {
			turns := chats(45)
			traffic := recording(t, config, turns)
			a := answer(t, traffic, asked(forecast.Scenario{}))
			if f := a.Fit; f.Scheduling != scheduling || f.Slots == nil ||
				*f.Slots != config.Slots || math.Abs(f.StepMS-25) > 1.5 || math.Abs(*f.PrefillTokS-2000) > 200 {
				t.Fatalf("the fit is %s", asJSON(f))
			}
			for _, trial := range []*forecast.Trial{a.Backtest.FirstOutput.P50, a.Backtest.E2E.P50, a.Backtest.E2E.P95} {
				if math.Abs(trial.Error) > 0.1 {
					t.Errorf("the backtest is %s", asJSON(a.Backtest))
				}
			}
			config.Slots = 8
			run, _ := served(t, config, turns, replay.Plan{Scale: 2})
			holds(t, answer(t, traffic, asked(forecast.Scenario{Scale: 2, Slots: 8})).Forecast, run, 0.25)
			config.Slots = 1
			run, _ = served(t, config, turns, replay.Plan{})
			holds(t, answer(t, traffic, asked(forecast.Scenario{Slots: 1})).Forecast, run, 0.25)
		})
	}
}

func TestTheMostLoadIsWhatASearchFinds(t *testing.T) {
	config, turns := sim.Config{Slots: 6}, chats(20)
	slo := replay.SLO{FirstOutput: replay.Duration(time.Second)}
	traffic := recording(t, config, turns)
	traffic.Identity.Models[0].Slots = config.Slots
	run, _ := served(t, config, turns, replay.Plan{SLO: slo, FindMax: true, Scale: 8})
	m, found := answer(t, traffic, forecast.Question{SLO: slo}).MaxLoad, float64(*run.MaxLoads[0].Concurrency)
	if math.Abs(math.Floor(m.Value)/found-1) > 0.2 || m.Low > found+1 || m.High < found || !m.Bounded ||
		m.Bottleneck != forecast.OutOfSlots || m.Limit != "first_output" {
		t.Errorf("the search found %v, and the forecast is %s", found, asJSON(m))
	}
	if twice := answer(t, traffic, forecast.Question{SLO: slo, Scenario: forecast.Scenario{Engines: 2}}).MaxLoad; twice.Value < 1.6*m.Value {
		t.Errorf("two engines hold %v, and one %v", twice.Value, m.Value)
	}
	for limit, want := range map[time.Duration]string{time.Millisecond: "0 true", 100 * time.Hour: "256 false"} {
		m := answer(t, traffic, forecast.Question{SLO: replay.SLO{E2E: replay.Duration(limit)}}).MaxLoad
		if got := fmt.Sprint(m.Value, m.Bounded); got != want {
			t.Errorf("within %s: %s, want %s", limit, got, want)
		}
	}
}

func TestACacheThatRunsOutIsSizedAndALargerOneForecast(t *testing.T) {
	turns := chats(45)
	traffic := recording(t, sim.Config{CacheTokens: 9000}, turns)
	a := answer(t, traffic, asked(forecast.Scenario{CacheTokens: 1 << 20}))
	large, _ := served(t, sim.Config{}, turns, replay.Plan{})
	if size := a.Fit.CacheTokens; size == nil || *size < 6000 || *size > 13500 ||
		math.Abs(a.Forecast.CacheHit.Value-*large.Cells[0].PrefixCacheHitWeighted) > 0.03 {
		t.Errorf("the fit is %s, and the hit %s", asJSON(a.Fit), asJSON(a.Forecast.CacheHit))
	}
	today := answer(t, traffic, asked(forecast.Scenario{})).Forecast
	if today.CacheHit.Value > a.Forecast.CacheHit.Value-0.1 {
		t.Errorf("today's hit is %s", asJSON(today.CacheHit))
	}
	off := recording(t, sim.Config{NoCache: true}, turns)
	a = answer(t, off, asked(forecast.Scenario{Fix: "not_reused"}))
	if a.Fit.Cache != forecast.CacheOff {
		t.Errorf("the fit is %s", asJSON(a.Fit))
	}
	holds(t, a.Forecast, large, 0.1)
}

func TestAFindingThatCostsMuchIsForecastAsFixed(t *testing.T) {
	turns := chats(30)
	broken := slices.Clone(turns)
	for i := range broken {
		broken[i].SharedTokens = 16
	}
	traffic := recording(t, sim.Config{}, broken)
	for i := range traffic.Records {
		if v := traffic.Records[i].Cache; v.SharedID != nil {
			base := traffic.Records[slices.IndexFunc(traffic.Records, func(r meter.Record) bool { return r.ID == *v.SharedID })]
			v.Cause, v.PreviousID, v.LostTokens = meter.CauseSystemChanged, v.SharedID, new(*base.PromptTokens-32)
		}
	}
	a := answer(t, traffic, asked(forecast.Scenario{}))
	fixed := &a.WhatIf[len(a.WhatIf)-1]
	if fixed.Fix != "system_changed" {
		t.Fatalf("the last scenario is %+v", fixed.Scenario)
	}
	run, _ := served(t, sim.Config{}, turns, replay.Plan{})
	holds(t, fixed, run, 0.1)
}

// oneAtATime is a conversation that shares no text, with so long between its turns.
func oneAtATime(n int, pause time.Duration) (turns []replay.Turn) {
	for i := range n {
		turns = append(turns, replay.Turn{PromptTokens: 300 + 37*i, OutputTokens: 10 + i%7*4, After: i, Pause: pause})
	}
	return turns
}

func TestTrafficThatNeverRanTwoAtOnceSaysSoUntilAReplayHas(t *testing.T) {
	traffic := recording(t, sim.Config{}, oneAtATime(30, 200*time.Millisecond))
	a := answer(t, traffic, asked(forecast.Scenario{Scale: 3}))
	const command = "streamgauge replay capacity --upstream gpu=http://127.0.0.1:8000 --contexts"
	if f := a.Forecast; f.Support != forecast.Unsupported || f.E2E.P50 != nil || f.SLOMet != nil || a.MaxLoad != nil ||
		!strings.HasPrefix(holeOf(a, "batch").Command, command) || a.Backtest.E2E.P50 == nil {
		t.Fatalf("got %s", asJSON(a))
	}

	_, replayed := served(t, sim.Config{}, oneAtATime(4, 0), replay.Plan{Scale: 4})
	for _, r := range replayed {
		r.StartedAt = r.StartedAt.Add(time.Hour)
		traffic.Records = append(traffic.Records, r)
	}
	traffic.Chosen = func(r *meter.Record) bool { return r.Source == meter.SourceLive }
	if a = answer(t, traffic, asked(forecast.Scenario{Scale: 3})); a.Forecast.Support != forecast.Seen || a.Requests != 30 {
		t.Errorf("after the replay, %d requests give %s", a.Requests, asJSON(a.Forecast))
	}
}

func TestMoreStreamsThanWereSeenAreMarked(t *testing.T) {
	traffic := recording(t, sim.Config{Slots: 64, PrefillStalls: true}, chats(15))
	a := answer(t, traffic, asked(forecast.Scenario{Scale: 8}))
	if a.Fit.Slots != nil || a.Forecast.Support != forecast.Extrapolated || holeOf(a, "batch").Command == "" {
		t.Errorf("got %s %s %s", asJSON(a.Fit), a.Forecast.Support, asJSON(a.Holes))
	}
}

func TestWorkersWithoutConversationsAreClosedLoops(t *testing.T) {
	var turns []replay.Turn
	for i := range 120 {
		turns = append(turns, replay.Turn{PromptTokens: 300 + 13*i, OutputTokens: 10 + i%7*4, After: max(i-3, 0), Pause: time.Millisecond})
	}
	traffic := recording(t, sim.Config{Slots: 2}, turns)
	// At the recorded times, half the slots would leave a queue that only grows.
	run, _ := served(t, sim.Config{Slots: 1}, turns, replay.Plan{})
	holds(t, answer(t, traffic, asked(forecast.Scenario{Slots: 1})).Forecast, run, 0.1)
}

func TestTheBacktestIsOfRequestsThatTheFitDidNotSee(t *testing.T) {
	traffic := recording(t, sim.Config{}, oneAtATime(60, 5*time.Second))
	slices.SortFunc(traffic.Records, func(a, b meter.Record) int { return a.StartedAt.Compare(b.StartedAt) })
	for i := range traffic.Records[40:] {
		r := &traffic.Records[40+i]
		r.E2EMS, r.TimeToFirstOutputMS, r.Timeline = 3*r.E2EMS, new(3**r.TimeToFirstOutputMS), nil
	}
	a := answer(t, traffic, asked(forecast.Scenario{}))
	if e := a.Forecast.E2E.P95; a.Backtest.E2E.P95.Error > -0.25 || !warned(a, "poor_backtest") || e.High < 1.4*e.Value {
		t.Errorf("an engine that slowed to a third gives %s and %s", asJSON(a.Backtest), asJSON(e))
	}
}

func TestPoorRecordsGiveHolesAndNoFigures(t *testing.T) {
	whole := recording(t, sim.Config{}, chats(40))
	for name, c := range map[string]struct {
		spoil         func(i int, r *meter.Record)
		hole, warning string
	}{
		"no counts": {func(_ int, r *meter.Record) { r.PromptTokens = nil }, "requests", "requests_left_out"},
		"failed":    {func(_ int, r *meter.Record) { r.Outcome = meter.OutcomeHTTPError }, "requests", "requests_left_out"},
		"unstreamed and overlapping": {func(_ int, r *meter.Record) {
			r.TimeToFirstOutputMS, r.E2EMS = nil, 60_000
		}, "timings", ""},
		"no time at all": {func(_ int, r *meter.Record) { r.TimeToFirstOutputMS, r.E2EMS = new(0.0), 0 }, "timings", ""},
		"no hits":        {func(_ int, r *meter.Record) { r.CachedTokens = nil }, "", "cache_assumed"},
		"some left": {func(i int, r *meter.Record) {
			if i%9 == 0 {
				r.Outcome = meter.OutcomeClientAbort
			}
		}, "", "requests_left_out"},
	} {
		traffic := whole
		traffic.Records = slices.Clone(whole.Records)
		for i := range traffic.Records {
			c.spoil(i, &traffic.Records[i])
		}
		a := answer(t, traffic, asked(forecast.Scenario{}))
		if (a.Forecast == nil) != (c.hole != "") || holeOf(a, c.hole).Code != c.hole || (c.warning != "" && !warned(a, c.warning)) {
			t.Errorf("%s: got %s and %s", name, asJSON(a.Holes), asJSON(a.Warnings))
		}
	}
}

func TestOnlyTheChosenTrafficGrows(t *testing.T) {
	traffic := recording(t, sim.Config{Slots: 2}, chats(45))
	all := answer(t, traffic, asked(forecast.Scenario{Scale: 2}))
	traffic.Chosen = func(r *meter.Record) bool {
		return strings.HasSuffix(*r.ConversationID, "0") || strings.HasSuffix(*r.ConversationID, "5")
	}
	part := answer(t, traffic, asked(forecast.Scenario{Scale: 2}))
	if part.Requests != 27 || !warned(part, "other_traffic") || part.Check != "" || part.Forecast.E2E.P95.Value > all.Forecast.E2E.P95.Value/2 {
		t.Errorf("%d requests give %s, and all give %s", part.Requests, asJSON(part.Forecast.E2E), asJSON(all.Forecast.E2E))
	}
}

// steady is one request after another, from one that was recorded, with so long between their starts.
func steady(one meter.Record, from time.Time, n int, gap time.Duration) (records []meter.Record) {
	for i := range n {
		r := one
		r.StartedAt = from.Add(time.Duration(i) * gap)
		r.ID, r.ConversationID = r.StartedAt.String(), nil
		records = append(records, r)
	}
	return records
}

func TestAPeakLimitsTheLoadThoughOnlyPiecesArePlayed(t *testing.T) {
	traffic := recording(t, sim.Config{}, oneAtATime(1, 0))
	one := traffic.Records[0]
	each := time.Duration(one.E2EMS * float64(time.Millisecond))
	// For a tenth of the requests the engine is busy a third of the time, and otherwise a thirtieth.
	traffic.Records = steady(one, one.StartedAt, 9000, 30*each)
	traffic.Records = append(traffic.Records, steady(one, one.StartedAt.Add(9000*30*each), 1000, 3*each)...)
	traffic.Identity.Models[0].Slots = 1
	a := answer(t, traffic, forecast.Question{SLO: replay.SLO{FirstOutput: replay.Duration(10 * each)}})
	if m := a.MaxLoad; m.Value < 2.5 || m.Value > 4 || !warned(a, "traffic_sampled") {
		t.Errorf("got %s", asJSON(m))
	}
}

func TestAnotherModelsLoadIsOwnedUpTo(t *testing.T) {
	traffic := recording(t, sim.Config{}, chats(30))
	for i := range traffic.Records[:30] {
		traffic.Records[i].Model = new("adapter")
	}
	if a := answer(t, traffic, asked(forecast.Scenario{})); a.Requests != 90 || holeOf(a, "other_load").Code != "" {
		t.Errorf("an engine with one model has %d requests, and the holes %s", a.Requests, asJSON(a.Holes))
	}
	traffic.Identity.Models = append(traffic.Identity.Models, traffic.Identity.Models[0])
	if a := answer(t, traffic, asked(forecast.Scenario{})); a.Forecast.Support != forecast.Extrapolated || holeOf(a, "other_load").Code == "" {
		t.Errorf("one with two has %s", asJSON(a.Holes))
	}
}

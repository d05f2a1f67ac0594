package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

func at(ms int) time.Time { return noon.Add(time.Duration(ms) * time.Millisecond) }

func reading(atMS, inFlight int, running, waiting, kvUse float64) engine.Sample {
	return engine.Sample{At: at(atMS), Upstream: "gpu", InFlight: inFlight, Load: engine.Load{Running: &running, Waiting: &waiting, KVUse: &kvUse}}
}

// sampled is an engine whose KV cache holds 1000 tokens.
func sampled(samples ...engine.Sample) Engines {
	return Engines{
		Identities: []engine.Identity{{Upstream: "gpu", URL: "http://gpu:8000", Since: at(-99_000), KVCache: engine.KVCache{Tokens: 1000, Blocks: 50}}},
		Samples: func(since, until time.Time) []engine.Sample {
			return slices.DeleteFunc(slices.Clone(samples), func(s engine.Sample) bool { return s.At.Before(since) || !s.At.Before(until) })
		},
	}
}

func causes(delays []Delay) string {
	var all []string
	for _, d := range delays {
		all = append(all, fmt.Sprint(d.Kind, " ", d.LengthMS, " ", d.Cause))
	}
	return strings.Join(all, ", ")
}

func TestSamplesGiveADelayItsCause(t *testing.T) {
	type records = []meter.Record
	chat := func(r *meter.Record) { r.API = meter.APIChat }
	timed := changed(waiting(&meter.ServerFigures{PrefillMS: new(100.0)}), chat)
	lone := changed(timed, func(r *meter.Record) { r.InFlight = 1 })
	ahead := prefilling("ahead", -900, -800, chat, func(r *meter.Record) { r.E2EMS = 1890 })
	loading, preemption := engine.Sample{At: at(5), Upstream: "gpu", InFlight: 1, Loading: []string{""}}, reading(1500, 2, 1, 1, 0.6)
	preemption.Preemptions = new(1.0)
	oneMore := sampled(reading(-1500, 0, 1, 0, 0.1), reading(500, 1, 1, 1, 0.1))
	earlier := func(changes ...func(*meter.Record)) records {
		return records{prefilling("earlier", -9000, -8000, append(changes, chat)...)}
	}
	for _, test := range []struct {
		name    string
		victim  meter.Record
		others  records
		engines Engines
		want    string
	}{
		{"a queue with room", timed, records{ahead}, sampled(reading(500, 2, 1, 1, 0.5)), "slow_start 1000 queue"},
		{"a full cache", timed, records{ahead}, sampled(reading(500, 2, 1, 1, 0.95)), "slow_start 1000 kv_full"},
		{"a prompt that does not fit", changed(timed, func(r *meter.Record) { r.UncachedTokens = new(600) }), records{ahead},
			sampled(reading(500, 2, 1, 1, 0.5)), "slow_start 1000 kv_full"},
		{"a full cache at another time", timed, records{ahead}, sampled(reading(-9000, 2, 1, 1, 1), reading(500, 2, 1, 1, 0.5)), "slow_start 1000 queue"},
		{"a preemption", stalled(600, 0, meter.ChannelVisible), nil, sampled(preemption), "stall 600 kv_full"},
		{"a preemption during another's prefill", stalled(600, 0, meter.ChannelVisible), records{prefilling("big", 1000, 1600)}, sampled(preemption), "stall 600 other_prefill"},
		{"a slow reader during one", stalled(600, 600, meter.ChannelVisible), nil, sampled(preemption), "stall 600 slow_reader"},
		{"a model that loads", lone, nil, sampled(loading), "slow_start 1000 model_load"},
		{"another model that loads", changed(lone, func(r *meter.Record) { r.Model = new("ready") }), nil, sampled(loading), "slow_start 1000 unknown"},
		{"an untimed request's model", changed(lone, func(r *meter.Record) { r.Server, r.UncachedPrefillTokS = nil, nil }), earlier(), sampled(loading),
			"slow_start 1000 model_load"},
		{"a request that did not pass", lone, nil, oneMore, "slow_start 1000 bypass"},
		{"one that an untimed request waits for", changed(lone, func(r *meter.Record) { r.Server = nil }), earlier(), oneMore, "slow_start 1000 bypass"},
		{"one that was seen only once", lone, nil, sampled(reading(-1500, 0, 0, 0, 0), reading(500, 1, 1, 1, 0.1)), "slow_start 1000 unknown"},
		{"one that a client left behind", lone, earlier(func(r *meter.Record) { r.Outcome = meter.OutcomeClientAbort }), oneMore, "slow_start 1000 unknown"},
		{"a replay from another process", lone, records{changed(ahead, func(r *meter.Record) { r.StartedAt, r.E2EMS, r.Source = at(-2000), 2990, meter.SourceReplay })}, oneMore, "slow_start 1000 queue"},
		{"several choices", changed(lone, func(r *meter.Record) { r.Warnings = []meter.Warning{{Code: "several_choices"}} }), nil, oneMore, "slow_start 1000 unknown"},
		{"a fleet", changed(lone, func(r *meter.Record) { r.Replica = new("a") }), nil, oneMore, "slow_start 1000 unknown"},
	} {
		story := test.engines.StoryOf(test.victim, test.others)
		if got := causes(story.Delays); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
		if unexplained := story.Breakdown.MS(Unexplained); (unexplained > 0) != strings.HasSuffix(test.want, "unknown") {
			t.Errorf("%s: its breakdown is %s", test.name, story.Breakdown)
		}
	}
}

// streaming has 101 tokens after a prompt that takes 20 ms.
func streaming(id string, fromMS, promptTokens int, stepMS float64) meter.Record {
	r := prefilling(id, fromMS, fromMS+20)
	r.PromptTokens, r.OutputTokens, r.E2EMS = &promptTokens, new(101), 20+100*stepMS
	r.ChunkGapMS = &meter.ChunkGaps{Figure: meter.Figure{N: 100, P50: &stepMS}}
	return r
}

func TestACrowdedBatchIsSetAgainstAStreamAloneWithAsMuchContext(t *testing.T) {
	for _, test := range []struct {
		name       string
		soloTokens int
		batch      int
		stepMS     float64
		want, cost string
	}{
		{"crowded", 1000, 9, 50, "--parallel 2 --kv-unified.", "gave 1.8 times"},
		{"no gain from the batch", 4000, 4, 40, "--parallel 2 --kv-unified.", "no more output in total"},
		{"the ordinary price", 1000, 9, 25, "", ""},
		{"a longer context", 300, 9, 50, "", ""},
		{"slow by itself", 1000, 1, 50, "", ""},
	} {
		records := []meter.Record{streaming("solo", -9000, test.soloTokens, 10)}
		for i := range test.batch {
			records = append(records, streaming(fmt.Sprint(i), 0, 1000, test.stepMS))
		}
		found := unsampled.ReviewOf(records, everyRecord).Findings
		if (len(found) == 0) != (test.want == "") {
			t.Errorf("%s: got %+v", test.name, found)
		}
		for _, f := range found {
			lostMS := float64(test.batch) * 100 * (test.stepMS - 10)
			if f.Cause != string(CrowdedBatch) || f.LostMS != lostMS || len(f.Clients) != test.batch ||
				!strings.Contains(f.Remedy, test.want) || !strings.Contains(f.Cost, test.cost) {
				t.Errorf("%s: got %+v", test.name, f)
			}
		}
	}
}

func TestOnlyAnOutsiderThatRunsIsBlamedForSlowDecoding(t *testing.T) {
	r := changed(streaming("r", 0, 1000, 20), func(r *meter.Record) { r.API = meter.APIChat })
	solo := []meter.Record{changed(streaming("solo", -9000, 1000, 10), func(r *meter.Record) { r.API = meter.APIChat })}
	for running, want := range map[float64]string{2: "slow_decode 1000 bypass", 1: ""} {
		engines := sampled(reading(100, 1, running, 2-running, 0), reading(1900, 1, running, 2-running, 0))
		if got := causes(engines.StoryOf(r, solo).Delays); got != want {
			t.Errorf("with %v running: got %q, want %q", running, got, want)
		}
	}
}

func TestAStreamAloneBeforeARestartIsNoMeasure(t *testing.T) {
	restarted := Engines{Identities: []engine.Identity{{Upstream: "gpu", Since: at(-2000), Changes: []string{"it restarted"}}}}
	records := []meter.Record{streaming("solo", -9000, 1000, 10), streaming("a", 0, 1000, 50), streaming("b", 0, 1000, 50)}
	if len(unsampled.ReviewOf(records, everyRecord).Findings) != 1 || len(restarted.ReviewOf(records, everyRecord).Findings) != 0 {
		t.Error("the batch must be blamed only on the same engine")
	}
}

func TestDraftsAreBlamedOnlyWhenTheyCostMoreThanTheySave(t *testing.T) {
	usual := []meter.Record{prefilling("usual", -9000, -8000)} // a token a millisecond
	for accepted, want := range map[int]string{1: "slow_decode 990 wasted_drafts", 60: ""} {
		r := streaming("r", 0, 100, 20)
		counted := reading(1000, 1, 1, 0, 0) // with another's of the same size
		counted.Work = engine.Work{OutputTokens: new(202.0), DraftTokens: new(2000.0), AcceptedDraftTokens: new(float64(2 * accepted))}
		if got := causes(sampled(counted).StoryOf(r, usual).Delays); got != want {
			t.Errorf("by the engine's counts, with %d accepted: got %q, want %q", accepted, got, want)
		}
		r.Server = &meter.ServerFigures{DraftTokens: new(1000), AcceptedDraftTokens: &accepted}
		if got := causes(unsampled.StoryOf(r, usual).Delays); got != want {
			t.Errorf("by its own counts, with %d accepted: got %q, want %q", accepted, got, want)
		}
	}
}

func TestSlowStepsWithDraftsAreSetAgainstThoseWithout(t *testing.T) {
	r := stalled(600, 0, meter.ChannelVisible)
	r.OutputTokens, r.Server = new(100), &meter.ServerFigures{DraftTokens: new(50), AcceptedDraftTokens: new(0)}
	for p95, want := range map[float64]string{200: "slow_decode 3980 wasted_drafts", 11: "stall 600 unknown"} {
		r.ChunkGapMS.P95 = &p95
		if got := causes(unsampled.StoryOf(r, nil).Delays); got != want {
			t.Errorf("with a twentieth of the gaps over %v ms: got %q, want %q", p95, got, want)
		}
	}
}

func TestOneProblemOfTheEngineIsOneFindingWithItsClientsAndItsFlags(t *testing.T) {
	vllm := func(r *meter.Record) { r.Engine = &meter.Engine{Kind: new(string(engine.VLLM))} }
	preemption := reading(1500, 2, 1, 1, 0.95)
	preemption.Preemptions = new(1.0)
	waited := changed(waiting(&meter.ServerFigures{PrefillMS: new(100.0)}), func(r *meter.Record) { r.ID, r.Client, r.PromptTokens = "w", new("bob"), new(890) })
	records := []meter.Record{changed(stalled(600, 0, meter.ChannelVisible), vllm), waited}
	for i, client := range []string{"ann", "bob"} {
		records = append(records, prefilling(client, 60_000*(i+1), 60_000*(i+1)+100, func(r *meter.Record) {
			r.Cache = &meter.CacheVerdict{Cause: meter.CauseNotReused, LostTokens: new(100), LostMS: new(100.0)}
		}))
	}
	found := sampled(preemption).ReviewOf(records, everyRecord).Findings
	if len(found) != 2 || found[1].Client != "" || len(found[1].Clients) != 2 {
		t.Fatalf("got %+v", found)
	}
	f := found[0]
	if got := fmt.Sprint(f.Cause, f.Clients, f.Evidence.Preempted, f.Evidence.KVTokens); got != "kv_full[{bob 1 1000} {client-victim 1 600}] 1 1000" {
		t.Errorf("got %s", got)
	}
	if !strings.Contains(f.Remedy, "room for 2048 tokens. On vLLM, set --num-gpu-blocks-override 103.") ||
		!strings.HasPrefix(f.Proof, "streamgauge replay traffic --upstream http://gpu:8000 --from-upstream gpu --since ") {
		t.Errorf("the remedy is %q, and the proof %q", f.Remedy, f.Proof)
	}
}

func TestALongWindowIsJudgedWithTheSamplesOfEachDay(t *testing.T) {
	const day = 24 * 3600 * 1000
	var records []meter.Record
	var samples []engine.Sample
	for i := range 9 {
		r := waiting(&meter.ServerFigures{PrefillMS: new(100.0)})
		r.ID, r.StartedAt = fmt.Sprint(i), at(i*day)
		records, samples = append(records, r), append(samples, reading(i*day+500, 2, 1, 1, 1))
	}
	engines := sampled(samples...)
	all := engines.Samples
	engines.Samples = func(since, until time.Time) []engine.Sample {
		if until.Sub(since) > 49*time.Hour {
			t.Errorf("it holds the samples of %s", until.Sub(since))
		}
		return all(since, until)
	}
	if found := engines.ReviewOf(records, everyRecord).Findings; len(found) != 1 || found[0].Cause != string(KVFull) || found[0].Requests != 9 {
		t.Errorf("got %+v", found)
	}
}

func TestAPrefixLostToARestartIsNotBlamedOnAFlag(t *testing.T) {
	first := engine.Identity{Upstream: "gpu", URL: "http://gpu", Since: noon.Add(-time.Hour), Process: "1"}
	second := first.Next(first.URL, engine.Info{}, engine.Reading{Process: "2"})
	second.Since = noon.Add(time.Second) // it is seen just after the first request has begun
	engines := Engines{Identities: []engine.Identity{first, second}}
	var records []meter.Record
	for _, at := range []time.Duration{-10 * time.Minute, 0, 10 * time.Minute} {
		r := served(at.String(), noon.Add(at), 1000, 0)
		r.Cache = &meter.CacheVerdict{Cause: meter.CauseNotReused, IdleMS: new(60_000.0), LostTokens: new(900), LostMS: new(900.0)}
		records = append(records, r)
	}
	all := engines.ReviewOf(records, func(*meter.Record) bool { return true }).Findings
	if len(all) != 2 || all[0].Requests != 2 || all[1].Part != Restart || all[1].ExampleID != "0s" || all[1].Replay != nil ||
		strings.Contains(all[1].Remedy, "--") {
		t.Errorf("got %s", jsonOf(all))
	}
}

package replay_test

import (
	"errors"
	"math"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

func TestValidateNamesTheField(t *testing.T) {
	type plan = replay.Plan
	extra := func(body string) plan { return plan{ExtraBody: []byte(body)} }
	slo, shared := replay.SLO{E2E: ms(1)}, []replay.Cache{replay.CacheShared}
	const context = replay.SuiteContext
	for field, plans := range map[string][]plan{
		"": {
			{}, {Suite: context}, {Contexts: []int{128, 1 << 24}}, {Rate: []float64{0.5}, Arrival: "poisson", Duration: ms(1)},
			{FindMax: true, SLO: slo}, {Words: 3, WordsPolicy: "strict"}, {Canary: true, OutputTokens: new(8)},
			extra(`{"guided_json":{"properties":{"password":{"type":"string"}}}}`),
		},
		"suite": {
			{Suite: "other"}, {Suite: context, Concurrency: []int{1}}, {Suite: context, Canary: true}, {Suite: context, SLO: slo},
			{Suite: context, SharedPrefix: math.NaN()}, {Suite: context, Arrival: "poisson"}, {Suite: context, WordsPolicy: "strict"},
		},
		"contexts":           {{Contexts: []int{127}}, {Contexts: []int{1<<24 + 1}}, {Contexts: []int{500, 500}}, {Concurrency: make([]int, 1001)}},
		"window":             {{Window: -1}},
		"requests":           {{Requests: -1}, {Requests: 100_001}},
		"repeat":             {{Repeat: 101}},
		"output_tokens":      {{OutputTokens: new(-1)}},
		"answer_tokens":      {{AnswerTokens: -1}},
		"reasoning_headroom": {{ReasoningHeadroom: new(-1)}},
		"timeout":            {{Timeout: -1}},
		"thinking":           {{Thinking: "yes"}},
		"extra_body": {
			extra(`[]`), extra(`{"a":`), extra(`{"max_tokens":1}`), extra(`{"stream":false}`), extra(`{"n":2}`), extra(`{"API_KEY":"k"}`),
			extra(`{"extra_headers":{"Authorization":"k"}}`), extra(`{"fallbacks":[{"api_key":"k"}]}`),
		},
		"concurrency":   {{Concurrency: []int{0}}, {Concurrency: []int{4097}}, {Concurrency: []int{2, 2}}},
		"rate":          {{Rate: []float64{0}}, {Rate: []float64{math.NaN()}}, {Rate: []float64{math.Inf(1)}}},
		"cache":         {{Cache: []replay.Cache{"hot"}}, {Cache: []replay.Cache{"cold", "cold"}}},
		"shared_prefix": {{SharedPrefix: 0.5}, {Cache: shared, SharedPrefix: 1}, {Cache: shared, SharedPrefix: math.NaN()}},
		"arrival":       {{Arrival: "poisson"}, {Rate: []float64{1}, Arrival: "burst"}},
		"duration":      {{Duration: -1}, {Duration: ms(1), Requests: 1}, {Rate: []float64{10_000}, Duration: ms(11_000)}},
		"words":         {{Words: -1}, {Words: 3, OutputTokens: new(8)}},
		"words_policy":  {{WordsPolicy: "strict"}, {Words: 3, WordsPolicy: "lax"}},
		"slo":           {{SLO: replay.SLO{ITL: -1}}},
		"find_max":      {{FindMax: true}, {FindMax: true, SLO: slo, Concurrency: []int{1, 2}}, {FindMax: true, SLO: slo, Rate: []float64{1, 2}}},
	} {
		for i, p := range plans {
			if p.Suite == "" {
				p.Suite = replay.SuiteCapacity
			}
			err := p.Validate()
			if mistake, ok := errors.AsType[*replay.PlanError](err); (err == nil) != (field == "") || (err != nil && (!ok || mistake.Field != field)) {
				t.Errorf("plan %d about %q: got %v", i, field, err)
			}
		}
	}
}

func TestPreviewNeedsNoEngine(t *testing.T) {
	for name, c := range map[string]struct {
		plan replay.Plan
		want []string
	}{
		"capacity": {replay.Plan{Suite: replay.SuiteCapacity}, []string{
			"cells.#.[target_tokens,cache,concurrency]", `[[2048,"cold",1],[2048,"cold",4],[2048,"cold",16]]`,
			"plan.totals", `{"requests":72,"prompt_tokens":147456,"output_tokens":9216,"setup_requests":2}`}},
		"no window": {replay.Plan{Suite: replay.SuiteContext}, []string{"plan.contexts", "[2048,8192]", "max_prompt_tokens", "null"}},
		"a ladder to the window": {replay.Plan{Suite: replay.SuiteContext, Window: 1 << 16}, []string{
			"rungs.#.[target_tokens,clamped_tokens]", "[[2048,null],[8192,null],[32768,null],[65536,62577]]"}},
		"a closed loop by duration": {replay.Plan{Suite: replay.SuiteCapacity, Duration: ms(1000)}, []string{"plan.totals", "null"}},
	} {
		t.Run(name, func(t *testing.T) {
			run, err := replay.Preview(t.Context(), replay.Config{}, c.plan)
			must(t, err)
			expect(t, run, append(c.want, "status", `"planned"`, `checks.#(status!="not_run")#`, "[]")...)
			if found := nullList.FindString(encode(t, run)); found != "" {
				t.Errorf("the run holds %s", found)
			}
		})
	}
}

func TestPreviewTotalsAreWhatIsSent(t *testing.T) {
	open := func(rate float64, arrival string, millis int) replay.Plan {
		return capacity(func(p *replay.Plan) {
			p.Rate, p.Arrival, p.Requests, p.Duration = []float64{rate}, arrival, 0, ms(millis)
		})
	}
	repeated := ladder(1024, 8192)
	repeated.Requests, repeated.Repeat = 2, 2
	for name, plan := range map[string]replay.Plan{
		"context":            repeated,
		"capacity":           capacity(func(p *replay.Plan) { everyCacheState(p); p.Concurrency, p.Repeat = []int{1, 8}, 2 }),
		"an inexact product": open(0.14, "constant", 50_000),
		"an inexact gap":     open(1.1, "constant", 30_000),
		"poisson":            open(5, "poisson", 4000),
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{Window: 4096}, func(r *rig) {
				preview, err := replay.Preview(r.ctx, r.config(), plan)
				must(r.T, err)
				if len(r.generations)+r.store.saves > 0 {
					r.Fatal("the preview ran or saved something")
				}
				run := r.run(plan)
				sameJSON(r.T, "previewed", encode(r.T, preview.Plan), encode(r.T, run.Plan))

				sent, promptTokens := replay.Totals{SetupRequests: warmUps}, 0.0
				for _, c := range r.sent() {
					if budget := int(c.get("max_tokens").Int()); budget == 1 {
						sent.SetupRequests++
					} else {
						sent.Requests, sent.OutputTokens = sent.Requests+1, sent.OutputTokens+budget
					}
				}
				for _, record := range r.store.records[warmUps:] {
					if *record.OutputTokens > 1 {
						promptTokens += float64(*record.PromptTokens)
					}
				}
				want := *preview.Plan.Totals
				near(r.T, "prompt tokens", &promptTokens, float64(want.PromptTokens), promptTokens/100)
				if sent.PromptTokens = want.PromptTokens; sent != want {
					r.Errorf("sent %+v, previewed %+v", sent, want)
				}
			})
		})
	}
}

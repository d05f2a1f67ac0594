package replay_test

import (
	"context"
	"fmt"
	"math"
	"net"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

const (
	wrongAnswer = "deterministic_check_failed"
	speech      = "/v1/audio/speech"
	transcribe  = "/v1/audio/transcriptions"
)

// able gives an engine all that the gates ask for.
func able(config sim.Config) sim.Config {
	config.Vision, config.Audio, config.ReasoningTokens = true, true, max(config.ReasoningTokens, 5)
	return config
}

func gates(repeat int, names ...string) replay.Plan {
	return replay.Plan{Suite: replay.SuiteGates, Gates: names, Repeat: repeat, Contexts: []int{4096}}
}

// unpassed lists the checks that did not pass, with their classes.
func unpassed(run *replay.Run) string {
	var all []string
	for _, c := range run.Checks {
		if c.Status != replay.CheckPassed {
			all = append(all, strings.TrimSuffix(fmt.Sprint(c, " ", c.Status, " ", strings.Trim(fmt.Sprint(c.Failures)[3:], "[]")), " "))
		}
	}
	return strings.Join(all, "; ")
}

func expectUnpassed(t *testing.T, run *replay.Run, want string) {
	t.Helper()
	if got := unpassed(run); got != want {
		t.Errorf("got %q, want %q; the details are %s", got, want, encode(t, run.Checks[0].Detail))
	}
}

func TestEveryGatePassesOnAnEngineThatBehaves(t *testing.T) {
	onBoth(t, able(sim.Config{Window: 13000}), func(r *rig, _ string) {
		plan := replay.Plan{Suite: replay.SuiteGates}
		preview, err := replay.Preview(r.ctx, r.config(), plan)
		must(r.T, err)
		expect(r.T, r.engine.Stats(), "Finished", "0")
		run := r.run(plan)
		expectUnpassed(r.T, run, "")
		expect(r.T, run, "plan.contexts", "[8192,13000]", "warnings", "[]",
			"checks.#.attempted", "[3,3,3,3,3,24,3,3,3,3,5,5,5,5,5,5,12,3,30]",
			"checks.#.items.distinct", "[3,3,3,3,3,24,3,3,3,3,5,5,5,5,5,5,12,3,30]")
		near(r.T, "effective context", new(float64(*run.EffectiveContextTokens)), float64(*run.MaxPromptTokens), 130)
		// A repeat has 16 requests of function, 4 of session, 2 of thinking, 4 each of vision and voice, and 10 of quality.
		const requests = 3*40 + 6*5
		expect(r.T, []int{preview.Plan.Totals.Requests, len(r.store.records) - warmUps}, "@this", fmt.Sprintf("[%d,%[1]d]", requests))
	})
}

func TestGatesLeaveRoomForAnswersInASmallWindow(t *testing.T) {
	plan := replay.Plan{Suite: replay.SuiteGates, Repeat: 1, ReasoningHeadroom: new(0)}
	expectUnpassed(t, runOn(t, able(sim.Config{Window: 1800}), plan), "")
}

func TestAnEngineBrokenInOneRespectFailsThatGate(t *testing.T) {
	const call = " failed tool_call_failed:"
	for fault, want := range map[sim.Fault]string{
		"wrong_code":     "code failed " + wrongAnswer + ":1",
		"prose":          "json failed " + wrongAnswer + ":1",
		"schema_ignored": "json_schema failed " + wrongAnswer + ":1",
		"no_call":        "tool" + call + "1; tool_stream" + call + "1; tool_parallel" + call + "8; tool_long at 4k" + call + "1; tool_result" + call + "1",
		"bad_arguments":  "tool_stream" + call + "1",
		"call_stops":     "tool_stream failed unexpected_finish_reason:1",
		"crossed_calls":  "tool_parallel" + call + "7",
		"result_ignored": "tool_result failed " + wrongAnswer + ":1",
		"no_history":     "session failed " + wrongAnswer + ":1",
		"lost_middle":    "retrieval at 4k, 50% failed " + wrongAnswer + ":5",
		"blind":          "vision failed " + wrongAnswer + ":4",
		"deaf":           "voice failed " + wrongAnswer + ":1",
		"mute":           "voice failed " + wrongAnswer + ":1",
		"wrong_answers":  "voice failed " + wrongAnswer + ":1; quality failed " + wrongAnswer + ":10",
	} {
		t.Run(string(fault), func(t *testing.T) { expectUnpassed(t, runOn(t, able(sim.Config{Fault: fault}), gates(1)), want) })
	}
	expectUnpassed(t, runOn(t, sim.Config{CallTokens: 3000}, gates(1, "function")), "tool_long at 4k"+call+"1")
}

func TestABudgetUsedUpIsNotAWrongAnswer(t *testing.T) {
	for class, reasoning := range map[string]int{
		"reasoning_budget_exhausted": 50, "completion_budget_exhausted_after_visible_output": 2, "visible_answer_budget_exhausted": 0,
	} {
		plan := gates(1, "code", "json", "json_schema", "quality")
		plan.AnswerTokens, plan.ReasoningHeadroom = 3, new(2)
		want := fmt.Sprintf("code failed %[1]s:1; json failed %[1]s:1; json_schema failed %[1]s:1; quality failed %[1]s:10", class)
		expectUnpassed(t, runOn(t, sim.Config{ReasoningTokens: reasoning}, plan), want)
		if plan.Gates = []string{"tool"}; reasoning != 2 {
			expectUnpassed(t, runOn(t, sim.Config{ReasoningTokens: reasoning}, plan), "tool failed "+class+":1")
		}
	}
}

func TestMinPassRateDecidesAndItemsHaveAnInterval(t *testing.T) {
	for rate, status := range map[float64]string{0: `"failed"`, 0.91: `"failed"`, 0.9: `"passed"`} {
		simulate(t, sim.Config{}, func(r *rig) {
			r.on(4, func(c *call) { c.status = 500 })
			plan := gates(1, "quality")
			plan.MinPassRate = rate
			c := r.run(plan).Checks[0]
			expect(r.T, c, "status", status, "pass_rate", "0.9", "failures", `{"server_error":1}`, "items.distinct", "10", "items.passed", "9")
			// The bounds of 9 in 10 solve p^10 + 10 p^9 (1-p) = 0.025 and 1 - p^10 = 0.025.
			near(r.T, "low", &c.Items.Low, 0.55498, 1e-5)
			near(r.T, "high", &c.Items.High, math.Pow(0.975, 0.1), 1e-9)
		})
	}
}

func TestGatesAreChosenByNameOrGroupAndKeepTheirQuestions(t *testing.T) {
	alone, run := runOn(t, sim.Config{}, gates(2, "json")), runOn(t, sim.Config{}, gates(2, "session", "function"))
	expect(t, alone, "checks.#.name", `["json"]`)
	expect(t, run, "checks.#.name", `["code","json","json_schema","tool","tool_stream","tool_parallel","tool_long","tool_result","session"]`,
		"checks.1.attempts.#.item", encode(t, []string{alone.Checks[0].Attempts[0].Item, alone.Checks[0].Attempts[1].Item}))
	for name, want := range map[string]string{"tools": `"tools" is not one of`, "suite_file": "needs a suite file"} {
		if err := gates(1, name).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSessionSendsTheModelsOwnRepliesBack(t *testing.T) {
	simulate(t, sim.Config{AnswerTokens: 7}, func(r *rig) {
		expect(r.T, r.run(gates(1, "session")), "checks.0.attempts.0.before.#", "3")
		last := r.sent()[3]
		expect(r.T, []any{last.get("messages.#.role").Value(), sim.CountTokens(last.get("messages.3.content").Str)},
			"@this", `[["user","assistant","user","assistant","user","assistant","user"],7]`)
	})
}

func TestEffectiveContextIsTheLastSizeThatHeldUp(t *testing.T) {
	plan := gates(3, "retrieval")
	plan.Contexts = []int{6000, 2000, 4000}
	for recall, want := range map[int]float64{0: 6000, 5000: 4000, 2500: 2000} {
		run := runOn(t, sim.Config{RecallTokens: recall}, plan)
		near(t, "effective context", new(float64(*run.EffectiveContextTokens)), want, want/100)
	}
	for _, config := range []sim.Config{{RecallTokens: 1000}, {Fault: "lost_middle"}} {
		expect(t, runOn(t, config, plan), "effective_context_tokens", "null")
	}
}

func TestThinkingFindsTheSwitchThatIsObeyed(t *testing.T) {
	const enable, ignored = `"chat_template_kwargs.enable_thinking"`, "thinking failed thinking_switch_ignored:"
	thinker := func(obeys string) sim.Config { return sim.Config{ReasoningTokens: 5, ThinkingSwitch: obeys} }
	for name, c := range map[string]struct {
		config                       sim.Config
		thinking, extra, found, want string
	}{
		"enable_thinking":     {config: thinker("enable_thinking"), found: enable},
		"thinking":            {config: thinker("thinking"), thinking: "off", found: `"chat_template_kwargs.thinking"`},
		"reasoning_effort":    {config: thinker("reasoning_effort"), thinking: "high", found: `"reasoning_effort"`},
		"inline":              {config: sim.Config{ReasoningTokens: 5, InlineThink: true}, found: enable},
		"an extra body":       {config: thinker(""), extra: `{"chat_template_kwargs":{"enable_thinking":false},"reasoning_effort":"none"}`, found: enable},
		"at times":            {config: sim.Config{ReasoningTokens: 5, Fault: "flaky_switch"}, found: enable, want: ignored + "1"},
		"always":              {config: thinker("none"), want: "thinking unsupported"},
		"never":               {thinking: "off", want: "thinking unsupported"},
		"always, but not now": {config: thinker("none"), thinking: "off", want: ignored + "3"},
		"never, but now":      {thinking: "on", want: ignored + "3"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := gates(3, "thinking")
			plan.Thinking, plan.ExtraBody = c.thinking, []byte(c.extra)
			run := runOn(t, c.config, plan)
			expectUnpassed(t, run, c.want)
			expect(t, run, "checks.0.switch", c.found)
		})
	}
}

func TestASwitchThatWorksOnlyLaterFails(t *testing.T) {
	simulate(t, sim.Config{ReasoningTokens: 5, ThinkingSwitch: "enable_thinking"}, func(r *rig) {
		r.on(2, func(c *call) { r.set(c, "chat_template_kwargs.enable_thinking", true) })
		expectUnpassed(r.T, r.run(gates(3, "thinking")), "thinking failed thinking_switch_ignored:1")
	})
}

func TestWhatAnEngineLacksIsUnsupportedAndAskedOnce(t *testing.T) {
	onBoth(t, sim.Config{}, func(r *rig, _ string) {
		run := r.run(gates(3, "vision", "voice"))
		expectUnpassed(r.T, run, "vision unsupported; voice unsupported")
		expect(r.T, run, "checks.#.attempts.#", "[1,1]", "warnings", "[]")
	})
}

func TestTheWordsOfAnErrorDecideWhetherAGateIsUnsupported(t *testing.T) {
	for _, c := range []struct {
		gate    string
		status  int
		message string
		want    string
	}{
		{"vision", 400, "tiny is not a multimodal model", "unsupported"},
		{"vision", 500, "image input is not supported - hint: you may need to provide the mmproj", "unsupported"},
		{"vision", 404, "No endpoints found that support image input", "unsupported"},
		{"vision", 500, "CUDA error: operation not supported", "failed server_error:4"},
		{"vision", 400, "unsupported image format", "failed bad_request:4"},
		{"vision", 429, "image input is not supported now", "failed rate_limited:4"},
		{"voice", 404, "Not Found", "unsupported"},
		{"voice", 501, "The current model does not support audio input.", "unsupported"},
		{"voice", 200, "The model does not support Transcriptions API", "unsupported"},
		{"voice", 200, "out of memory", "failed server_error:1"},
		{"voice", 404, "The model `whisper` does not exist.", "failed not_found:1"},
		{"voice", 400, "the voice alloy is not supported for speech", "failed bad_request:1"},
		{"thinking", 400, "tiny does not support thinking", "unsupported"},
		{"thinking", 500, "operation not supported", "failed server_error:1"},
	} {
		t.Run(fmt.Sprint(c.gate, c.status), func(t *testing.T) {
			simulate(t, able(sim.Config{}), func(r *rig) {
				r.intercept = func(got *call) {
					if got.n > warmUps || got.path == transcribe {
						got.status, got.reply = c.status, fmt.Sprintf(`{"error":{"message":%q}}`, c.message)
					}
				}
				expectUnpassed(r.T, r.run(gates(1, c.gate)), c.gate+" "+c.want)
			})
		})
	}
}

func TestAnEngineThatTookAnImageMayLackOnlyASecond(t *testing.T) {
	for n, want := range map[int]string{2: `"3 of 4; 1 bad_request"`, 4: `"3 of 3; left out: the engine takes only one image"`} {
		simulate(t, able(sim.Config{}), func(r *rig) {
			r.on(n, func(c *call) {
				c.status, c.reply = 400, `{"error":"At most 1 image(s) may be provided in one request."}`
			})
			expect(r.T, r.run(gates(1, "vision")), "checks.0.detail", want)
		})
	}
}

func TestVoiceTimesEachStageOnItsOwnUpstream(t *testing.T) {
	simulate(t, sim.Config{PrefillRate: 1e12}, func(r *rig) {
		servers := map[string]*pipenet.Server{"llm": r.server.Load()}
		for _, name := range []string{"ears", "mouth"} {
			e, err := sim.New(sim.Config{Audio: true, Model: name + "-1"})
			must(r.T, err)
			servers[name] = pipenet.Serve(e)
			defer servers[name].Close()
		}
		var err error
		r.proxy, err = proxy.New(proxy.Config{
			Upstreams: []proxy.Upstream{{Name: "llm", URL: "llm"}, {Name: "ears", URL: "ears"}, {Name: "mouth", URL: "mouth"}},
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				return servers[strings.Split(address, ":")[0]].Dial(ctx, network, address)
			},
		})
		must(r.T, err)
		defer r.proxy.Close()
		plan := gates(1, "voice")
		plan.STTUpstream, plan.TTSUpstream = "ears", "mouth"
		run := r.run(plan)
		expect(r.T, run, "checks.0.status", `"passed"`, "plan.stt_model", `"ears-1"`, "plan.tts_model", `"mouth-1"`)
		expect(r.T, r.store.records[warmUps:], "#.upstream", `["mouth","ears","llm","mouth"]`)
		// "It is Paris." is four tokens and three words.
		for name, want := range map[string]float64{"stt": 200, "llm": 30, "tts": 130, "time_to_first_audio": 330, "turn": 360} {
			near(r.T, name, run.Checks[0].Figures["voice."+name+"_ms"].P50, want, 0.01)
		}

		// An upstream that was named for a stage may not lack it.
		r.store, plan.STTUpstream = nil, "llm"
		run = r.run(plan)
		expectUnpassed(r.T, run, "voice failed bad_request:1")
		says(r.T, run, "voice_failed", "does not support Transcriptions")
	})
}

func TestAPageOfTextIsNotSpeech(t *testing.T) {
	simulate(t, able(sim.Config{}), func(r *rig) {
		r.intercept = func(c *call) {
			if c.path == speech {
				c.status, c.reply = 200, strings.Repeat("Please wait. ", 9)
			}
		}
		expect(r.T, r.run(gates(1, "voice")), "checks.0.attempts.0.note", `"text-to-speech gave no audio"`)
	})
}

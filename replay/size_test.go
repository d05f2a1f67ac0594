package replay_test

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

func sizedWithinTolerance(t *testing.T, c *replay.Cell, aim int) {
	t.Helper()
	slack := math.Max(16, float64(aim)/100)
	near(t, "the smallest prompt", c.Figures["prompt_tokens"].Min, float64(aim), slack)
	near(t, "the largest prompt", c.Figures["prompt_tokens"].Max, float64(aim), slack)
	expect(t, c, "[size_verified,eligible]", "[true,true]")
}

func TestPromptsHaveTheirSize(t *testing.T) {
	for name, c := range map[string]struct {
		noTokenizer, checked bool
		contexts             []int
	}{
		"tokenizer":            {false, false, []int{128, 2048, 40_000}},
		"calibration":          {true, false, []int{128, 2048, 40_000}},
		"tokenizer, checked":   {false, true, []int{128, 1000}},
		"calibration, checked": {true, true, []int{128, 1000}},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, sim.Config{NoTokenizer: c.noTokenizer, Window: 1 << 16}, func(r *rig, _ string) {
				run := r.run(capacity(func(p *replay.Plan) {
					if p.Contexts, p.Requests = c.contexts, 2; c.checked {
						p.Canary, p.Words, p.OutputTokens = true, 5, nil
					}
				}))
				for i, target := range c.contexts {
					sizedWithinTolerance(r.T, run.Cells[i], target)
				}
				if extra := len(r.sent()) - 2*len(c.contexts); (extra > 0) != c.noTokenizer || extra > 4*len(c.contexts) {
					r.Errorf("%d calibration requests were sent", extra)
				}
			})
		})
	}
}

func TestTokensThatTheTokenizerRouteOmitsAreAllowedFor(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.intercept = func(c *call) {
			if c.n > 0 {
				r.set(c, "messages.0.content", c.prompt()+strings.Repeat(" more", 50))
			}
		}
		sizedWithinTolerance(r.T, r.run(capacity(unchanged)).Cells[0], 500)
	})
}

func TestATargetBeyondTheWindowIsClamped(t *testing.T) {
	onBoth(t, sim.Config{Window: 2048}, func(r *rig, _ string) {
		run := r.run(capacity(func(p *replay.Plan) { p.Contexts = []int{1000, 4096} }))
		expect(r.T, run, "max_prompt_tokens", "2017", "cells.#.[target_tokens,clamped_tokens,output_fixed]", "[[1000,null,true],[4096,2017,true]]")
		sizedWithinTolerance(r.T, run.Cells[1], 2017)
		says(r.T, run, "size_clamped", "of 4k cold x1 leaves")
	})
}

func TestTheTopRungLeavesRoomForItsFollowUp(t *testing.T) {
	for _, output := range []int{100, 0} {
		t.Run(fmt.Sprint(output, " output tokens"), func(t *testing.T) {
			// This model talks until it is stopped.
			onBoth(t, sim.Config{Window: 1024, AnswerTokens: 5000}, func(r *rig, _ string) {
				run := r.run(replay.Plan{Suite: replay.SuiteContext, Requests: 1, OutputTokens: &output, AnswerTokens: 100, ReasoningHeadroom: new(500)})
				expect(r.T, run, "rungs.#.[target_tokens,valid,size_verified]", "[[1024,2,true]]", "checks.1.status", `"passed"`)
				if got := run.Rungs[0].Cached["output_tokens"].Min; got == nil || *got < 100 {
					r.Errorf("the follow-up had room for %s tokens", encode(r.T, got))
				}
			})
		})
	}
}

func TestCalibrationBacksOffFromAnOverflow(t *testing.T) {
	simulate(t, sim.Config{NoTokenizer: true, Window: 8192}, func(r *rig) {
		// Long prompts take more tokens a character than the warm-up suggests.
		r.intercept = func(c *call) {
			if beyond := len(c.prompt()) - 9000; beyond > 0 {
				r.set(c, "messages.0.content", c.prompt()+strings.Repeat(" a", beyond/40))
			}
		}
		run := r.run(capacity(func(p *replay.Plan) { p.Contexts, p.Requests = []int{8192}, 1 }))
		sizedWithinTolerance(r.T, run.Cells[0], *run.MaxPromptTokens)
	})
}

func TestAnUnknownWindowClampsNothing(t *testing.T) {
	// The window is also too small for the usual warm-up.
	for window, want := range map[int]string{0: `[[null,1,{}],[null,0,{"context_overflow":1}]]`, 1024: "[[null,1,{}],[997,1,{}]]"} {
		simulate(t, sim.Config{Window: 1024}, func(r *rig) {
			r.hideWindow()
			run := r.run(capacity(func(p *replay.Plan) {
				p.Model, p.Window, p.Contexts, p.Requests = "simulated", window, []int{500, 2000}, 1
			}))
			expect(r.T, run, "cells.#.[clamped_tokens,valid,failures]", want, "identity.[engine,window]", "[null,null]")
			if window == 0 {
				says(r.T, run, "window_unknown", "--window")
			}
		})
	}
}

func TestAWindowThatShowsOnceTheModelIsLoadedIsUsed(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.intercept = func(c *call) {
			if c.path == "/v1/models" {
				c.status = http.StatusOK
				c.reply = fmt.Sprintf(`{"data":[{"id":"simulated","context_length":%d},{"id":"other"}]}`, 1024*min(len(r.generations), 1))
			}
		}
		run := r.run(capacity(func(p *replay.Plan) { p.Contexts = []int{2000} }))
		expect(r.T, run, "identity.[model,window]", `["simulated",1024]`, "cells.0.clamped_tokens", "997")
		says(r.T, run, "model_chosen", "has 2 models")
	})
}

func TestAnEngineThatCutsPromptsIsCaught(t *testing.T) {
	for _, noTokenizer := range []bool{false, true} {
		t.Run(fmt.Sprint("calibration ", noTokenizer), func(t *testing.T) {
			simulate(t, sim.Config{NoTokenizer: noTokenizer}, func(r *rig) {
				// It cuts the warm-up too, which must not spoil the size that fits.
				r.intercept = func(c *call) {
					if c.n > 0 {
						r.set(c, "messages.0.content", c.prompt()[:min(len(c.prompt()), 3000)])
					}
				}
				run := r.run(capacity(func(p *replay.Plan) { p.Contexts, p.Requests = []int{500, 4096}, 1 }))
				sizedWithinTolerance(r.T, run.Cells[0], 500)
				expect(r.T, run, "cells.1.size_verified", "false")
				says(r.T, run, "size_missed", "of 4k cold x1 missed")
				if n := len(r.sent()); n > 12 {
					r.Errorf("it took %d requests to give up", n)
				}
			})
		})
	}
}

func TestWithoutUsageSizesAndRatesAreUnknown(t *testing.T) {
	simulate(t, sim.Config{NoTokenizer: true}, func(r *rig) {
		r.intercept = func(c *call) {
			if c.n > 0 {
				r.set(c, "stream_options.include_usage", false)
			}
		}
		run := r.run(capacity(func(p *replay.Plan) { p.Repeat = 2 }))
		expect(r.T, run.Cells[0], "[valid,actual_tokens,size_verified,throughput_tok_s,output_fixed,cache_verified]", "[8,null,null,null,null,null]",
			"figures.[ttft_ms.n,decode_tok_s.n]", "[8,0]")
		says(r.T, run, "usage_missing", "no token counts")
	})
}

func TestASeedFixesTheTextButNotTheNonces(t *testing.T) {
	nonce := regexp.MustCompile(`(?m)^\d{12}\n\n`)
	simulate(t, sim.Config{Engine: sim.LlamaCpp}, func(r *rig) {
		nonces := map[string]bool{}
		texts := func(seed int) (texts []string) {
			run := r.run(capacity(func(p *replay.Plan) { p.Seed, p.Requests, p.Contexts = seed, 2, []int{2048} }))
			expect(r.T, run, "cells.0.cache_verified", "true")
			sent := r.sent()
			for _, c := range sent[len(sent)-2:] {
				first := nonce.FindString(c.prompt())
				if first == "" || !strings.HasPrefix(c.prompt(), first) || nonces[first] {
					r.Errorf("no fresh nonce begins %.40q", c.prompt())
				}
				nonces[first], texts = true, append(texts, nonce.ReplaceAllString(c.prompt(), ""))
			}
			return texts
		}
		first, again, other := texts(1), texts(1), texts(2)
		if first[0] != again[0] || first[1] != again[1] {
			r.Error("one seed gave two texts")
		}
		if first[0][:300] == first[1][:300] || first[0][:300] == other[0][:300] {
			r.Error("two requests, or two seeds, gave one text")
		}

		words, triples := strings.Fields(first[0]), map[string]bool{}
		for i := range words[2:] {
			triples[strings.Join(words[i:i+3], " ")] = true
		}
		if len(triples) < len(words)*3/4 || !strings.Contains(first[0], "return ") || !strings.Contains(first[0], ". The ") {
			r.Errorf("%d words have %d different triples, or lack prose or code", len(words), len(triples))
		}
	})
}

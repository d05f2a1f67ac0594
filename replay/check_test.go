package replay_test

import (
	"net/http"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

const needles = `checks.#(name=="needle")#`

func TestUsableContextIsTheLargestSizeAnswered(t *testing.T) {
	onBoth(t, sim.Config{RecallTokens: 1500}, func(r *rig, _ string) {
		run := r.run(ladder(1024, 500, 2048))
		expect(r.T, run, needles+".[target_tokens,status,failures]",
			`[[1024,"passed",{}],[500,"passed",{}],[2048,"failed",{"deterministic_check_failed":1}]]`,
			"usable_context_tokens", encode(r.T, run.Checks[1].Figures["prompt_tokens"].Min),
			"rungs.#.valid", "[2,2,2]", "checks.0.[name,status]", `["requests","passed"]`)
	})
}

func TestUsableContextIsNeverATarget(t *testing.T) {
	run := runOn(t, sim.Config{Window: 2048}, ladder(8192))
	near(t, "usable context", new(float64(*run.UsableContextTokens)), float64(*run.MaxPromptTokens), 16)
	expect(t, runOn(t, sim.Config{RecallTokens: 200}, ladder(500)), "usable_context_tokens", "null")
}

func TestRunningOutOfBudgetIsNotAWrongAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		config           sim.Config
		answer, headroom int
		want             string
	}{
		"enough":            {sim.Config{ReasoningTokens: 30}, 10, 30, `{}`},
		"reasoning":         {sim.Config{ReasoningTokens: 30}, 10, 5, `{"reasoning_budget_exhausted":1}`},
		"reasoning, inline": {sim.Config{ReasoningTokens: 30, InlineThink: true}, 10, 5, `{"reasoning_budget_exhausted":1}`},
		"both":              {sim.Config{ReasoningTokens: 30}, 2, 30, `{"completion_budget_exhausted_after_visible_output":1}`},
		"the answer":        {sim.Config{}, 2, 0, `{"visible_answer_budget_exhausted":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			plan := ladder(500)
			plan.AnswerTokens, plan.ReasoningHeadroom = c.answer, &c.headroom
			expect(t, runOn(t, c.config, plan), needles+".failures|0", c.want, "rungs.0.valid", "2")
		})
	}
}

func TestCanariesAndWords(t *testing.T) {
	const cell, checks = "cells.0.[valid,eligible,failures,canaries_passed,words_adherence]", "checks.#.status"
	for name, c := range map[string]struct {
		config       sim.Config
		canary       bool
		policy       string
		cell, checks string
	}{
		"canaries pass":    {sim.Config{ReasoningTokens: 3}, true, "", `[4,true,{},4,null]`, `["passed","passed"]`},
		"crossed":          {sim.Config{Fault: "crossed"}, true, "", `[0,false,{"canary_crossed":4},0,null]`, `["passed","failed"]`},
		"exact words":      {sim.Config{}, true, "strict", `[4,true,{},4,1]`, `["passed","passed","passed"]`},
		"miscount, strict": {sim.Config{Fault: "miscount"}, true, "strict", `[0,false,{"words_not_exact":4},4,0]`, `["passed","passed","failed"]`},
		"miscount, seen":   {sim.Config{Fault: "miscount"}, false, "observe", `[4,true,{},null,0]`, `["passed"]`},
		"crossed, exact":   {sim.Config{Fault: "crossed"}, true, "strict", `[0,false,{"canary_crossed":4},0,1]`, `["passed","failed","passed"]`},
		"no answer":        {sim.Config{ReasoningTokens: 50}, true, "", `[0,false,{"reasoning_budget_exhausted":4},0,null]`, `["passed","failed"]`},
		"no answer, seen":  {sim.Config{ReasoningTokens: 50}, false, "observe", `[0,false,{"reasoning_budget_exhausted":4},null,null]`, `["failed"]`},
	} {
		t.Run(name, func(t *testing.T) {
			c.config.AnswerTokens = 10
			expect(t, runOn(t, c.config, capacity(func(p *replay.Plan) {
				p.Concurrency, p.OutputTokens, p.AnswerTokens, p.ReasoningHeadroom = []int{2}, nil, 20, new(10)
				if p.Canary, p.WordsPolicy = c.canary, c.policy; c.policy != "" {
					p.Words = 6
				}
			})), cell, c.cell, checks, c.checks)
		})
	}
}

func TestOneMissingCanaryWithholdsThroughput(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.on(2, func(c *call) { r.set(c, "messages.0.content", "Say anything.") })
		expect(r.T, r.run(capacity(func(p *replay.Plan) { p.Canary = true })),
			"cells.0.[valid,eligible,failures,canaries_passed,throughput_tok_s,figures.e2e_ms.n]", `[3,false,{"canary_missing":1},3,null,3]`,
			"checks.1.[name,status,detail]", `["canary","failed","3 of 4; 1 canary_missing"]`)
	})
}

func TestTheThinkingTest(t *testing.T) {
	for name, c := range map[string]struct {
		reasoning, status int
		thinking, want    string
	}{
		"a model that thinks":     {20, 0, "", `["passed",20]`},
		"with thinking off":       {20, 0, "off", `["passed",20]`},
		"with no effort":          {20, 0, "none", `["passed",20]`},
		"one that does not":       {0, 0, "", `["unsupported",0]`},
		"an engine that refuses":  {20, http.StatusBadRequest, "", `["unsupported",null]`},
		"an engine that fails it": {20, http.StatusInternalServerError, "", `["failed",null]`},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{ReasoningTokens: c.reasoning}, func(r *rig) {
				r.on(7, func(call *call) { call.status = c.status })
				plan := ladder(1024, 500)
				plan.Thinking = c.thinking
				expect(r.T, r.run(plan), "checks.3.[name,target_tokens]", `["thinking",500]`, "checks.3.[status,figures.reasoning_chunks.max]", c.want)
			})
		})
	}
}

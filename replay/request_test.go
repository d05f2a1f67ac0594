package replay_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

func TestRequestsOnTheWire(t *testing.T) {
	const thinking = "{reasoning_effort,chat_template_kwargs}"
	for name, c := range map[string]struct {
		change     func(*replay.Plan)
		path, want string
	}{
		"fixed length": {unchanged, "[model,max_tokens,ignore_eos,temperature,stream,stream_options]", `["simulated",11,true,0,true,{"include_usage":true}]`},
		"free length": {func(p *replay.Plan) { p.OutputTokens, p.AnswerTokens, p.ReasoningHeadroom = new(0), 100, new(50) },
			"{max_tokens,ignore_eos}", `{"max_tokens":150}`},
		"thinking left alone": {unchanged, thinking, "{}"},
		"thinking on":         {func(p *replay.Plan) { p.Thinking = "on" }, thinking, `{"chat_template_kwargs":{"enable_thinking":true,"thinking":true}}`},
		"thinking off":        {func(p *replay.Plan) { p.Thinking = "off" }, thinking, `{"chat_template_kwargs":{"enable_thinking":false,"thinking":false}}`},
		"a level": {func(p *replay.Plan) { p.Thinking = "low" }, thinking,
			`{"reasoning_effort":"low","chat_template_kwargs":{"enable_thinking":true,"thinking":true,"reasoning_effort":"low"}}`},
		"extra body": {func(p *replay.Plan) {
			p.Thinking, p.ExtraBody = "off", []byte(`{"temperature":1,"a.b":[2],"logit_bias":{"7":-1},"chat_template_kwargs":{"thinking":"no","3":4}}`)
		}, `[temperature,a\.b,logit_bias,chat_template_kwargs]`, `[1,[2],{"7":-1},{"enable_thinking":false,"thinking":"no","3":4}]`},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{}, func(r *rig) {
				r.run(capacity(c.change))
				expect(r.T, json.RawMessage(r.sent()[0].body), c.path, c.want)
			})
		})
	}
}

func TestAFollowUpContinuesItsConversation(t *testing.T) {
	simulate(t, sim.Config{ReasoningTokens: 4}, func(r *rig) {
		r.run(ladder(500))
		cold, followUp := r.sent()[0], r.sent()[1]
		expect(r.T, json.RawMessage(followUp.body), "messages.#.role", `["user","assistant","user"]`, "messages.0.content", encode(r.T, cold.prompt()))
		if got := sim.CountTokens(followUp.get("messages.1.content").Str); got != 11-4 {
			r.Errorf("it sent back %d tokens, want the 7 visible ones", got)
		}
	})
}

func TestAThinkingSwitchIsCheckedAgainstTheReplies(t *testing.T) {
	for name, c := range map[string]struct {
		reasoning       int
		thinking, extra string
		want            string
	}{
		"on":          {5, "on", "", `[]`},
		"off":         {5, "off", "", `[]`},
		"on, in vain": {0, "high", "", `["thinking_not_on"]`},
		"off, undone": {5, "off", `{"chat_template_kwargs":{"enable_thinking":true}}`, `["thinking_not_off"]`},
	} {
		t.Run(name, func(t *testing.T) {
			plan := capacity(func(p *replay.Plan) { p.Thinking, p.ExtraBody = c.thinking, []byte(c.extra) })
			expect(t, runOn(t, sim.Config{ReasoningTokens: c.reasoning}, plan), "warnings.#.code", c.want)
		})
	}
}

func TestAnEngineThatCannotFixTheLength(t *testing.T) {
	for name, refuses := range map[string]bool{"refuses": true, "ignores": false} {
		t.Run(name, func(t *testing.T) {
			simulate(t, sim.Config{AnswerTokens: 5}, func(r *rig) {
				r.intercept = func(c *call) {
					if asked := c.get("ignore_eos").Exists(); asked && refuses {
						c.status = http.StatusUnprocessableEntity
					} else if asked {
						r.set(c, "ignore_eos", false)
					}
				}
				run := r.run(capacity(unchanged))
				expect(r.T, run, "cells.0.[eligible,output_fixed,figures.output_tokens.max]", "[true,false,5]")
				says(r.T, run, "output_not_fixed", "throughput depends")
			})
		})
	}
}

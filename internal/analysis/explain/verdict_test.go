package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

func unchanged(*chat) {}

func newTime(c *chat) {
	c.Messages[0].Content = strings.Replace(c.Messages[0].Content, "9:59", "10:00", 1)
}

func editedAt700(c *chat) {
	c.Messages[3].Content = c.Messages[3].Content[:700] + "!" + c.Messages[3].Content[700:]
}

func withoutReasoning(c *chat) {
	for i := range c.Messages {
		c.Messages[i].Reasoning = ""
	}
}

func TestEachCause(t *testing.T) {
	earlier := agent(1, 4).tokens()
	lost := func(cached int) string { return fmt.Sprintf(" lost_tokens:%d lost_ms:%[1]d", earlier-cached) }
	for _, test := range []struct {
		name   string
		change func(*chat)
		cached int
		want   string
	}{
		{"append", unchanged, earlier, "cause:hit predicted:false previous_id:r4 lost_tokens:null shared_id:r4"},
		{"timestamp", newTime, 500, "cause:system_changed previous_id:r4 part:system message:0 offset:0" + lost(500)},
		{"timestamp, and the hit far short of it", newTime, 0, "cause:system_changed" + lost(0)},
		{"timestamp that the engine strips", newTime, earlier, "cause:hit lost_tokens:null"},
		{"timestamp, and the hit well past it", newTime, earlier - 300, "cause:not_reused part:null" + lost(earlier-300)},
		{"tools reordered", func(c *chat) { slices.Reverse(c.Tools[2:]) }, 250, "cause:tools_changed part:tools message:null offset:1024" + lost(250)},
		{"tools after the system prompt", func(c *chat) { slices.Reverse(c.Tools[2:]) }, 1250, "cause:tools_changed" + lost(1250)},
		{"tools taken away", func(c *chat) { c.Tools = nil }, 0, "cause:tools_changed part:tools"},
		{"edit", editedAt700, 2100, "cause:history_edited part:user message:3 offset:640" + lost(2100)},
		{"cut", func(c *chat) { c.Messages = slices.Delete(c.Messages, 1, 3) }, 1500, "cause:history_truncated message:1"},
		{"summary", func(c *chat) {
			c.Messages = slices.Replace(c.Messages, 1, 4, message{Role: "user", Content: "In short"})
		}, 1500, "cause:history_truncated message:1"},
		{"reasoning dropped", withoutReasoning, 1750, "cause:reasoning_dropped part:assistant message:2"},
		{"reasoning that the engine never read", withoutReasoning, earlier - 300, "cause:hit"},
		{"model", func(c *chat) { c.Model = "other" }, 0, "cause:settings_changed part:settings" + lost(0)},
		{"model that the engine ignores", func(c *chat) { c.Model = "other" }, earlier, "cause:hit"},
		{"salt", func(c *chat) { c.Salt = "s" }, 0, "cause:not_reused part:cache_controls" + lost(0)},
		{"cache_prompt", func(c *chat) { c.CachePrompt = new(false) }, 0, "cause:not_reused part:cache_controls"},
		{"evicted", unchanged, 1500, "cause:not_reused part:null others_tokens:0" + lost(1500)},
		{"another conversation", func(c *chat) { *c = agent(2, 1) }, 1500, "cause:hit"},
		{"only the tools shared", func(c *chat) { c.Messages = []message{{Role: "system", Content: prose(9, 4000)}} }, 0, "cause:first_seen"},
		{"unrelated", func(c *chat) { *c = chat{Messages: []message{{Content: prose(9, 4000)}}} }, 3, "cause:first_seen previous_id:null"},
		{"known only to the engine", func(c *chat) { *c = chat{Messages: []message{{Content: prose(9, 4000)}}} }, 990, "cause:hit"},
		{"no prompt", func(c *chat) { c.Messages = nil }, 0, "cause:unknown"},
		{"predicted append", unchanged, unreported, "cause:hit predicted:true"},
		{"predicted timestamp", newTime, unreported, "cause:system_changed predicted:true"},
		{"predicted model", func(c *chat) { c.Model = "other" }, unreported, "cause:settings_changed predicted:true" + lost(0)},
	} {
		t.Run(test.name, func(t *testing.T) {
			g, c := newRig(t), agent(1, 5)
			g.converse(4, 1)
			test.change(&c)
			checkVerdict(t, g.send(c, test.cached), test.want)
		})
	}
}

func TestAHitFarPastAChangeClearsTheClient(t *testing.T) {
	g, c := newRig(t), agent(1, 31)
	g.converse(30, 1)
	newTime(&c)
	checkVerdict(t, g.send(c, c.tokens()/2), "cause:not_reused")
}

func TestAPredictedLossLeavesOutTheIntactPrefix(t *testing.T) {
	g, c := newRig(t), agent(1, 5)
	g.converse(4, 1)
	editedAt700(&c)
	const after = 75 + 2*460 // the rest of that message, and two turns
	if lost := value(g.send(c, unreported).Cache.LostTokens, 0); lost < after*9/10 || lost > after*11/10 {
		t.Errorf("lost %d tokens, want about %d", lost, after)
	}
}

func TestNotReusedCountsOthersThatEndLate(t *testing.T) {
	g := newRig(t)
	first := g.send(agent(1, 1), 0)
	endOther := g.begin(`{"prompt":"other"}`, 2000, 0)
	end := g.begin(agent(1, 2).String(), agent(1, 2).tokens(), 0)
	endOther()
	g.begin(`{"prompt":"too late to matter"}`, 700, 0)()
	checkVerdict(t, end(), fmt.Sprint("cause:not_reused others_tokens:2010 idle_ms:", 20_000-first.E2EMS))
}

func TestTwinsPrefilledSideBySideAreUnknown(t *testing.T) {
	g := newRig(t)
	end := g.begin(agent(1, 1).String(), 1750, 0)
	checkVerdict(t, g.send(agent(1, 1), 0), "cause:unknown lost_tokens:null")
	checkVerdict(t, end(), "cause:first_seen")
}

func TestRefusedRequestsAndOtherUpstreamsAreNoPredecessors(t *testing.T) {
	g := newRig(t)
	refused := g.send(agent(1, 1), unreported, func(r *meter.Record) { r.Outcome, r.TimeToFirstOutputMS = meter.OutcomeHTTPError, nil })
	if refused.Cache != nil {
		t.Errorf("a refused request got %s", jsonOf(refused.Cache))
	}
	g.send(agent(1, 1), 0, func(r *meter.Record) { r.Upstream = "other" })
	checkVerdict(t, g.send(agent(1, 1), 0), "cause:first_seen")
}

func TestLargeBlocksBlameNobody(t *testing.T) {
	g := newRig(t)
	g.converse(12, 528)
	for _, r := range g.records[1:] {
		checkVerdict(t, r, "cause:hit")
	}
	short := chat{Messages: []message{{Role: "user", Content: prose(9, 1600)}}}
	g.send(short, 0)
	checkVerdict(t, g.send(short, 0), "cause:not_reused part:block")
	if found := unsampled.ReviewOf(g.records, everyRecord).Findings; len(found) > 0 {
		t.Errorf("found %+v", found)
	}
	checkVerdict(t, g.send(agent(1, 13), 3*528), "cause:not_reused part:null")
}

func TestAChangingTopLineWithOneShortMessage(t *testing.T) {
	for name, top := range map[string]string{"header": "x-billing: cch=%x;\n", "budget": "You have %d tokens left.\n"} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			for i, n := range []int{1000, 999, 12345678, 7} {
				c := chat{Messages: []message{{Role: "system", Content: fmt.Sprintf(top, n) + prose(1, 8000)}, {Role: "user", Content: prose(n, 20)}}}
				if r := g.send(c, 0); i > 0 {
					checkVerdict(t, r, fmt.Sprint("cause:system_changed offset:0 lost_tokens:", min(c.tokens(), *g.records[i-1].PromptTokens)))
				}
			}
		})
	}
}

func TestTheLossIsTimedAtASpeedThatNoQueueDistorted(t *testing.T) {
	g := newRig(t)
	first := g.send(agent(1, 1), 0)
	r := g.send(agent(1, 2), 0, func(r *meter.Record) { r.InFlight, r.UncachedPrefillTokS, r.E2EMS = 2, new(100.0), 30_000 })
	checkVerdict(t, r, fmt.Sprint("lost_ms:", *first.PromptTokens))
}

func TestAnEnginesTimingsDoNotChangeAVerdict(t *testing.T) {
	perRequest := &meter.ServerFigures{QueueMS: new(1.0), PrefillMS: new(90.0)}
	for name, test := range map[string]struct {
		engine *meter.Engine
		server *meter.ServerFigures
		want   string
	}{
		"vLLM":                           {&meter.Engine{Kind: new("vllm")}, nil, "cause:hit"},
		"vLLM with its metrics":          {&meter.Engine{Kind: new("vllm")}, perRequest, "cause:hit"},
		"the same behind a gateway":      {nil, perRequest, "cause:hit"},
		"llama.cpp, which has no blocks": {&meter.Engine{Kind: new("llama.cpp")}, nil, "cause:not_reused"},
		"that behind a gateway":          {nil, &meter.ServerFigures{PrefillMS: new(90.0)}, "cause:not_reused"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			g.changes = append(g.changes, func(r *meter.Record) { r.Engine, r.Server = test.engine, test.server })
			g.send(agent(1, 1), 0)
			checkVerdict(t, g.send(agent(1, 2), 1056), test.want)
		})
	}
}

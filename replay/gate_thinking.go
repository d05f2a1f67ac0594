package replay

import (
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/internal/engine"
)

type thinkingSwitch struct {
	name string
	set  func(request *engine.ChatRequest, on bool)
}

var thinkingSwitches = []thinkingSwitch{
	{"chat_template_kwargs.enable_thinking", func(r *engine.ChatRequest, on bool) { r.Template.EnableThinking = &on }},
	{"chat_template_kwargs.thinking", func(r *engine.ChatRequest, on bool) { r.Template.Thinking = &on }},
	{"reasoning_effort", func(r *engine.ChatRequest, on bool) {
		r.ReasoningEffort = map[bool]string{true: "medium", false: "none"}[on]
	}},
}

// tryThinking looks for a switch that works, and in later repeats holds the engine to it.
func tryThinking(t *trial) {
	question := fmt.Sprintf("What is %d times %d?", 13+t.random.IntN(70), 13+t.random.IntN(70))
	known := t.check.Switch
	var last result
	var seen []bool // whether each reply reasoned
	for _, s := range thinkingSwitches {
		if known != "" && s.name != known {
			continue
		}
		on, off := t.flip(s, question)
		last = off
		a := Attempt{Item: question, Failure: off.failure}
		switch {
		case off.failure == failNotOffered && known == "":
			continue
		case off.failure == failNotOffered:
			a.Failure = failSwitchIgnored
		case off.failure != "" || off.abandoned:
		case reasoned(&on.record) && !reasoned(&off.record):
			t.update(func() { t.check.Switch = s.name })
		case known == "":
			seen = append(seen, reasoned(&on.record), reasoned(&off.record))
			continue
		default:
			a.Failure, a.Note = failSwitchIgnored, "it worked before"
		}
		if on.record.ID == off.record.ID {
			t.conclude(off, a)
		} else {
			t.conclude(off, a, on)
		}
		return
	}

	a := Attempt{Item: question, Failure: failNotOffered, Note: "no switch turns reasoning on"}
	always := slices.Contains(seen, true)
	if always {
		a.Note = "no switch turns reasoning off"
	}
	if t.plan.Thinking != "" && thinkingOff(t.plan.Thinking) == always { // the plan relies on one
		a.Failure = failSwitchIgnored
	}
	t.conclude(last, a)
}

// flip asks with the switch on and then off. If the first fails, it is both results.
func (t *trial) flip(s thinkingSwitch, question string) (on, off result) {
	ask := func(on bool) result {
		request := t.request(user(question))
		request.ReasoningEffort, request.Template = "", engine.TemplateOptions{}
		s.set(&request, on)
		return t.sendOptional(request)
	}
	if on = ask(true); on.failure != "" || on.abandoned {
		return on, on
	}
	return on, ask(false)
}

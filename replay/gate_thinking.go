package replay

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/sjson"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/replay/internal/grade"
)

// A thinkingSwitch is a path in the request, with its two values in JSON.
type thinkingSwitch struct{ name, on, off string }

var thinkingSwitches = []thinkingSwitch{
	{"chat_template_kwargs.enable_thinking", "true", "false"},
	{"chat_template_kwargs.thinking", "true", "false"},
	{"reasoning_effort", `"medium"`, `"none"`},
}

// tryThinking looks for a switch that works, and in later repeats holds the engine to it.
func tryThinking(t *gateRun) {
	question := fmt.Sprintf("What is %d times %d?", 13+t.random.IntN(70), 13+t.random.IntN(70))
	known := t.check.Switch
	var last result
	var seen []bool // whether each reply reasoned
	for _, s := range thinkingSwitches {
		if known != "" && s.name != known {
			continue
		}
		on, off := t.askOnAndOff(s, question)
		last = off
		a := Attempt{Item: question, Failure: off.failure}
		switch {
		case off.failure == grade.FailNotOffered && known == "":
			seen = append(seen, grade.Reasoned(&on.record))
			continue
		case off.failure == grade.FailNotOffered:
			a.Failure = grade.FailSwitchIgnored
		case off.failure != "" || off.abandoned:
		case grade.Reasoned(&on.record) && !grade.Reasoned(&off.record):
			t.update(func() { t.check.foundSwitch(s.name) })
		case known == "":
			seen = append(seen, grade.Reasoned(&on.record), grade.Reasoned(&off.record))
			continue
		default:
			a.Failure = grade.FailSwitchIgnored
			a.Note = "it worked before"
		}
		if on.record.ID == off.record.ID {
			t.conclude(off, a)
		} else {
			t.conclude(off, a, on)
		}
		return
	}

	a := Attempt{Item: question, Failure: grade.FailNotOffered, Note: "no switch turns reasoning on"}
	always := slices.Contains(seen, true)
	if always {
		a.Note = "no switch turns reasoning off"
	}
	if t.plan.Thinking != "" && thinkingOff(t.plan.Thinking) == always { // the plan relies on one
		a.Failure = grade.FailSwitchIgnored
	}
	t.conclude(last, a)
}

// foundSwitch also fails the repeats in which it did nothing.
func (c *Check) foundSwitch(name string) {
	c.Switch = name
	for i := range c.Attempts {
		if a := &c.Attempts[i]; a.Failure == grade.FailNotOffered {
			a.Failure = grade.FailSwitchIgnored
			a.Note = "it worked later"
		}
	}
}

// askOnAndOff asks with the switch on and then off, whatever the plan and its extra
// body say of thinking. If the first fails, it is both results.
func (t *gateRun) askOnAndOff(s thinkingSwitch, question string) (on, off result) {
	request := t.request(user(question))
	request.ReasoningEffort = ""
	request.Template = engine.TemplateOptions{}
	neutral := t.encode(request)
	for _, other := range thinkingSwitches {
		neutral, _ = sjson.DeleteBytes(neutral, other.name) // fails only for a bad path
	}
	ask := func(value string) result {
		body, _ := sjson.SetRawBytes(neutral, s.name, []byte(value)) // likewise
		return t.keepOptional(t.sendBody(t.ctx, body, time.Time{}), aboutThinking)
	}
	on = ask(s.on)
	if on.failure != "" || on.abandoned {
		return on, on
	}
	return on, ask(s.off)
}

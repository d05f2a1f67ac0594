package sim

// ThinkingSwitches lists the values of Config.ThinkingSwitch.
func ThinkingSwitches() []string {
	return []string{switchEnable, switchThinking, switchEffort, "none"}
}

const switchEnable, switchThinking, switchEffort = "enable_thinking", "thinking", "reasoning_effort"

func (e *Engine) thinks(g *generation) bool {
	options, noEffort := g.req.TemplateOptions, g.req.ReasoningEffort == "none"
	disabled := options.EnableThinking != nil && !*options.EnableThinking
	off := map[string]bool{
		"":             disabled || noEffort,
		switchEnable:   disabled,
		switchThinking: string(options.Thinking) == "false",
		switchEffort:   noEffort,
	}[e.config.ThinkingSwitch]
	return !off || (g.fault == faultFlakySwitch && e.switchedOff.Add(1)%2 == 0)
}

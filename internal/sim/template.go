package sim

import "strings"

// renderChat applies the chat template. Tools come before the system prompt,
// so a change to them costs the whole cache, as in common real templates.
func renderChat(req *request, keepReasoning bool) string {
	var b strings.Builder
	if len(req.Tools) > 0 {
		b.WriteString(turnStart + "tools\n")
		for _, tool := range req.Tools {
			b.Write(marshal(tool))
			b.WriteByte('\n')
		}
		b.WriteString(turnEnd + "\n")
	}
	for _, m := range req.Messages {
		if !keepReasoning {
			m.Reasoning = ""
		}
		b.WriteString(turnStart + m.Role + "\n")
		b.WriteString(renderMessage(m))
		b.WriteString("\n" + turnEnd + "\n")
	}
	b.WriteString(turnStart + "assistant\n")
	return b.String()
}

// renderMessage serves history and fresh output alike, so that a reply which
// is sent back unchanged hits the cache.
func renderMessage(m message) string {
	text := m.Content.text
	if m.Reasoning != "" {
		text = thinkStart + m.Reasoning + thinkEnd + text
	}
	for _, call := range m.ToolCalls {
		text += "\n" + call.Function.Name + " " + call.Function.Arguments
	}
	return text
}

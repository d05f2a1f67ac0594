package sim

import "strings"

var recallRules = []answerRule{
	answerTo(`Give the first, second and third gate code`, func(g *generation, _ []string) string {
		return g.recall("The first gate code is ") + ", " +
			g.recall("The second gate code is ") + ", " +
			g.recall("The third gate code is ")
	}),
	answerTo(`What is the key of vault (\d+)\?`, func(g *generation, m []string) string {
		return g.recall("The key of vault " + m[1] + " is ")
	}),
	answerTo(`Give the incident's ticket`, func(g *generation, _ []string) string {
		return g.recall("The incident has ")
	}),
	answerTo(`Start at box (\w+)`, func(g *generation, m []string) string {
		const mostHops = 8
		box := m[1]
		for range mostHops {
			next := g.recall("Box " + box + " points to box ")
			if next == forgotten {
				break
			}
			box = next
		}
		return g.recall("Box " + box + " holds the number ")
	}),
}

// memoryOf is the part of the prompt that facts are recalled from.
func (e *Engine) memoryOf(g *generation) string {
	switch recall := e.config.RecallTokens; {
	case recall > 0 && len(g.promptTokens) > recall:
		return ""
	case g.fault == faultNoHistory:
		return g.req.lastUserText()
	case g.fault == faultLostMiddle:
		return g.prompt[:len(g.prompt)*42/100] + "\n" + g.prompt[len(g.prompt)*58/100:]
	}
	return g.prompt
}

// recall completes the line that has these words.
func (g *generation) recall(opening string) string {
	_, rest, found := strings.Cut(g.memory, opening)
	if !found {
		return forgotten
	}
	line, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSuffix(line, ".")
}

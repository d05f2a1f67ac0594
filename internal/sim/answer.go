package sim

import (
	"regexp"
	"strconv"
	"strings"
)

// Each pattern starts with a literal, which keeps the search of a long prompt
// fast. That is why the last one leaves out a letter that may be a capital.
var (
	markerPhrase     = regexp.MustCompile(`Begin your reply with (\S+) and a space\.`)
	passphrasePhrase = regexp.MustCompile(`The passphrase is (.+?)\.(?:\s|$)`)
	repeatPhrase     = regexp.MustCompile(`rite the word "([^"]+)" exactly (\d+) times`)
)

const (
	passphraseQuestion = "What is the passphrase?"
	forgotten          = "forgotten"
)

// answer adds the visible text: what the prompt's phrases ask for, or filler.
func (e *Engine) answer(s *script, g *generation) {
	start := len(s.tokens)
	if marker := e.marker(g); marker != "" {
		s.say(contentChannel, marker)
	}
	if solution := g.solve(); solution != "" {
		s.say(contentChannel, solution)
		return
	}
	passphrase, asked := g.passphrase()
	if asked {
		s.say(contentChannel, passphrase)
	}
	word, times, counted := repetition(g)
	for i := 0; i < times && !s.full(); i++ {
		s.say(contentChannel, word)
	}
	if !asked && !counted {
		// A marker is followed by its space however short the answer is.
		s.fill(contentChannel, max(start+e.config.AnswerTokens, len(s.tokens)+1))
	}
}

func (e *Engine) marker(g *generation) string {
	var own string
	if match := lastMatch(markerPhrase, g.prompt); match != nil {
		own = match[1]
	}
	previous := e.swapMarker(own)
	if g.fault == faultCrossed && previous != "" {
		return previous
	}
	return own
}

func (g *generation) passphrase() (value string, asked bool) {
	question := g.prompt
	if g.api == chatAPI {
		question = g.req.lastUserText()
	}
	if !strings.Contains(question, passphraseQuestion) {
		return "", false
	}
	match := lastMatch(passphrasePhrase, g.memory)
	if match == nil {
		return forgotten, true
	}
	return match[1], true
}

func repetition(g *generation) (word string, times int, asked bool) {
	match := lastMatch(repeatPhrase, g.prompt)
	if match == nil {
		return "", 0, false
	}
	times, _ = strconv.Atoi(match[2]) // saturates when out of range
	if g.fault == faultMiscount {
		times--
	}
	return match[1], times, true
}

func lastMatch(phrase *regexp.Regexp, text string) []string {
	matches := phrase.FindAllStringSubmatch(text, -1)
	if len(matches) == 0 {
		return nil
	}
	return matches[len(matches)-1]
}

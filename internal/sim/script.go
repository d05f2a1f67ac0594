package sim

import (
	"math/rand/v2"
	"strings"
)

type channel int

const (
	reasoningChannel channel = iota
	contentChannel
	toolNameChannel
	argumentsChannel
)

type token struct {
	channel channel
	text    string
}

// output is the text of some consecutive tokens, by channel.
type output struct{ reasoning, content, toolName, arguments string }

func join(tokens []token) output {
	var text [argumentsChannel + 1]strings.Builder
	for _, t := range tokens {
		text[t.channel].WriteString(t.text)
	}
	return output{
		reasoning: text[reasoningChannel].String(),
		content:   text[contentChannel].String(),
		toolName:  text[toolNameChannel].String(),
		arguments: text[argumentsChannel].String(),
	}
}

// Each word is one token, with or without a space before it.
const fillerWords = `about above after again along amber anchor autumn basket before below beside
	bridge bright candle canyon carry cedar circle cloud copper corner could desert during early
	ember every field follow forest garden gentle gravel harbor hollow island kettle ladder later
	lemon little maple market meadow middle mirror narrow never ocean often orange paper pebble
	pepper quiet rather river saddle shadow silver simple slowly spring stone summer the thread
	timber toward travel under until valley velvet walnut water while willow winter with yellow`

// A script collects the tokens of a reply, and drops any beyond its limit.
type script struct {
	tokens []token
	limit  int
	words  []string
	random *rand.Rand
	spoken [argumentsChannel + 1]bool
}

func newScript(limit int, seed uint64) *script {
	return &script{limit: limit, words: strings.Fields(fillerWords), random: rand.New(rand.NewPCG(seed, 0))}
}

func (s *script) full() bool { return len(s.tokens) >= s.limit }

func (s *script) add(c channel, text string) {
	if !s.full() {
		s.tokens = append(s.tokens, token{c, text})
	}
}

// say adds text, after a space unless it opens the channel.
func (s *script) say(c channel, text string) {
	if s.spoken[c] {
		text = " " + text
	}
	s.spoken[c] = true
	for piece := range pieces(text) {
		s.add(c, piece)
	}
}

// fill adds filler until the reply has total tokens.
func (s *script) fill(c channel, total int) {
	for len(s.tokens) < min(total, s.limit) {
		s.say(c, s.words[s.random.IntN(len(s.words))])
	}
}

// reason must come before anything else is said.
func (s *script) reason(tokens int, inline bool) {
	s.fill(reasoningChannel, tokens)
	if !inline || tokens == 0 {
		return
	}
	for i := range s.tokens {
		s.tokens[i].channel = contentChannel
	}
	s.tokens[0].text = thinkStart + s.tokens[0].text
	if len(s.tokens) == tokens {
		s.tokens[tokens-1].text += thinkEnd
	}
}

// compose decides the whole reply, and why it ends, before any of it is sent.
// The same prompt always gets the same filler.
func (e *Engine) compose(g *generation) (tokens []token, finishReason string) {
	limit := e.config.Window - len(g.promptTokens)
	if asked := g.req.maxTokens(); asked != nil && *asked >= 0 {
		limit = min(limit, max(*asked, 1))
	}
	s := newScript(limit, hashTokens(fnvOffset, g.promptTokens))
	if g.api == chatAPI && e.thinks(g) {
		s.reason(e.config.ReasoningTokens, e.config.InlineThink)
	}
	finishReason = "stop"
	if g.api == chatAPI && e.calls(g) {
		finishReason = s.callTool(g)
	} else {
		e.answer(s, g)
	}
	s.fill(contentChannel, g.req.MinTokens)
	if g.req.IgnoreEOS {
		s.fill(contentChannel, limit)
	}
	if s.full() {
		finishReason = "length"
	}
	return s.tokens, finishReason
}

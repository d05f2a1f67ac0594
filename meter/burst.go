package meter

import "time"

// fastestToken is less than any engine needs for a token of one stream. What comes
// faster had been made before, and its pace is that of a buffer being emptied.
const fastestToken = 50 * time.Microsecond

func tooFast(tokens int, generation time.Duration) bool {
	return generation < time.Duration(tokens-1)*fastestToken
}

// bursts notes the output events that arrived together.
type bursts struct {
	// openingEvents and openingBytes came with the first event, which they include.
	openingEvents, openingBytes int
	// together counts the events that came with the one before.
	together int
}

// arrivals counts the output events, taking those that came together as one.
func (p *pace) arrivals() int { return p.events - p.bursts.together }

// paceHidden reports whether a stream's first output came so late that the time
// from there to the end does not cover the making of its tokens. That is so when
// over a tenth of them may have been made before it.
func (a *accumulator) paceHidden(tokens int, generation time.Duration) bool {
	const fewTokens = 3 // such as an opening tag and the end token, which carry no text
	p := &a.pace
	if tokens <= fewTokens {
		return false
	}
	if tooFast(tokens, generation) {
		return true
	}
	// A buffer that is emptied over a slow network spreads its events out again.
	if 5*p.bursts.together >= 4*p.events && generation < p.first {
		return true
	}
	early := max(a.tokensInOpeningBurst(tokens), a.tokensNeverStreamed(tokens, generation))
	// At the pace of the rest, no more than this fits before the first output.
	room := int(float64(tokens) * float64(p.first) / float64(max(p.first+generation, 1)))
	return min(early, room) > max(fewTokens, tokens/10)
}

// tokensInOpeningBurst estimates how many came along with the first. Tokens beyond
// one an event are shared out by the length of the text.
func (a *accumulator) tokensInOpeningBurst(tokens int) int {
	p := &a.pace
	share := float64(p.bursts.openingBytes) / float64(p.bytes)
	return p.bursts.openingEvents - 1 + int(share*float64(max(tokens-p.events, 0)))
}

// tokensNeverStreamed estimates the reasoning that the engine kept to itself, and
// what a parser read before it let a tool call begin.
func (a *accumulator) tokensNeverStreamed(tokens int, generation time.Duration) int {
	const (
		leastBytesPerToken = 2  // on average; ordinary text has four
		mostTokensPerChunk = 8  // under speculative decoding
		callOpeningTokens  = 16 // the tag, and the JSON up to the end of the name
	)
	p, c := &a.pace, a.choices[0]
	// Tokens without text may also have been made later, if the stream took the time for them.
	unseen := tokens - max(p.events, p.gapsThatFit(generation))
	beginsWithCall := c.phases[0].channel == ChannelTool
	switch {
	case c.reasoning.chunks == 0 && a.usage.reasoning.value > 0:
		return a.usage.reasoning.value
	case c.reasoning.chunks == 0 && a.reasoningExcluded:
		return unseen
	case beginsWithCall && tokens > mostTokensPerChunk*p.events:
		return unseen
	case beginsWithCall:
		return min(unseen, callOpeningTokens)
	case c.reasoning.chunks > 0: // it may be only a summary
		return min(unseen, a.usage.reasoning.value-c.reasoning.bytes/leastBytesPerToken)
	}
	return min(unseen, tokens-p.bytes/leastBytesPerToken)
}

// gapsThatFit is how many of the stream's median gaps a time holds.
func (p *pace) gapsThatFit(length time.Duration) int {
	median := p.gaps.figure().P50
	if median == nil || *median < millis(fastestToken) {
		return 0
	}
	return int(millis(length) / *median)
}

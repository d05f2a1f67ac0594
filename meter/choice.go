package meter

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// moment identifies an event: several may share one read, and so one time.
type moment struct {
	event int // counts from 1
	at    time.Duration
}

// channelState is what one choice has put out on one channel.
type channelState struct {
	chunks, characters, bytes int
	first                     optional[time.Duration]
	lastEvent                 int
}

// choice follows the output of one choice of a response.
type choice struct {
	index                    int
	reasoning, visible, tool channelState
	firstVisible             optional[time.Duration] // the first text that is not whitespace
	phases                   []phase
	channel                  Channel // of the latest output
	outputTokens             optional[int]
	// finished says that it has a finish reason, and ended that it has had a terminal event.
	finished, ended bool

	hasReasoningField bool
	tags              tagState
	finder            tagFinder
	closer            string // the tag that ends the open block
	// nonBlank counts the visible characters other than whitespace while the
	// tags are undecided.
	nonBlank int
	// inferred says that a lone closing tag turned earlier text into reasoning.
	inferred bool

	reply *replyText // nil unless the text is wanted
	tail  tail       // of the visible text
}

func (c *choice) take(p piece, now moment) {
	switch p.channel {
	case ChannelReasoning:
		c.hasReasoningField = true
		c.put(ChannelReasoning, p.text, now)
	case ChannelTool:
		if c.tags == tagsUndecided {
			c.tags = tagsOver
		}
		c.put(ChannelTool, p.text, now)
		c.reply.putCall(p.text, p.call)
	case ChannelVisible:
		for text := p.text; text != ""; {
			text = c.takeText(text, now)
		}
	}
}

// takeText takes text up to the end of its first think tag, and returns the
// rest. Text counts as visible until a tag proves it to be reasoning, so a
// split tag and a template's own opening tag need no look-ahead.
func (c *choice) takeText(text string, now moment) (rest string) {
	if c.tags == tagsOver {
		c.put(ChannelVisible, text, now)
		return ""
	}
	tag, found := c.finder.find(text)
	if found {
		text, rest = text[:tag.end], text[tag.end:]
	}
	if c.tags == tagsInside {
		c.takeInside(text, tag, now)
		return rest
	}
	c.put(ChannelVisible, text, now)
	c.nonBlank += countNonBlank(text)
	switch {
	case !found:
	case !tag.closing() && c.nonBlank == len(tag.text): // only whitespace came before it
		c.tags, c.closer = tagsInside, tag.closer
		c.reclassify(tag.text)
	case tag.closing() && !c.hasReasoningField:
		c.tags, c.inferred = tagsOver, true
		c.reclassify(tag.text)
	default:
		c.tags = tagsOver
	}
	return rest
}

func (c *choice) takeInside(text string, tag foundTag, now moment) {
	closed := tag.text == c.closer
	if closed {
		c.tags = tagsOver
	}
	if c.hasReasoningField {
		return // a second copy of the reasoning field
	}
	c.put(ChannelReasoning, text, now)
	if closed {
		c.dropTag(tag.text)
	}
}

// reclassify turns all visible text so far, which ends with tag, into reasoning.
func (c *choice) reclassify(tag string) {
	was := c.visible
	c.visible, c.firstVisible = channelState{}, optional[time.Duration]{}
	c.tail = tail{}
	c.reply.reclassify(!c.hasReasoningField)
	c.phases = append(c.phases[:0], phase{c.phases[0].at, ChannelReasoning})
	c.channel = ChannelReasoning
	if !c.hasReasoningField {
		c.reasoning = was
		c.dropTag(tag)
	}
}

// dropTag takes a tag off the end of the reasoning, so that the counts equal
// those that the engine's own parser would give.
func (c *choice) dropTag(tag string) {
	c.reasoning.characters -= len(tag)
	c.reply.dropTag(tag)
}

func (c *choice) put(channel Channel, text string, now moment) {
	state := &c.tool
	switch channel {
	case ChannelReasoning:
		state = &c.reasoning
	case ChannelVisible:
		state = &c.visible
		c.tail.write(text)
		if !c.firstVisible.ok && strings.TrimSpace(text) != "" {
			c.firstVisible = some(now.at)
		}
	}
	if state.lastEvent != now.event {
		state.lastEvent = now.event
		state.chunks++
	}
	state.characters += utf8.RuneCountInString(text)
	state.bytes += len(text)
	state.first = state.first.or(some(now.at))
	if n := len(c.phases); n == 0 || (c.phases[n-1].channel != channel && n < maxPhases) {
		c.phases = append(c.phases, phase{now.at, channel})
	}
	c.channel = channel
	c.reply.put(channel, text)
}

// duration runs from a channel's first event to the next event on another
// channel, or to the end.
func (c *choice) duration(channel Channel, end time.Duration) optional[time.Duration] {
	for i, p := range c.phases {
		if p.channel == channel {
			if i+1 < len(c.phases) {
				end = c.phases[i+1].at
			}
			return some(end - p.at)
		}
	}
	return optional[time.Duration]{}
}

func countNonBlank(text string) (n int) {
	for _, r := range text {
		if !unicode.IsSpace(r) {
			n++
		}
	}
	return n
}

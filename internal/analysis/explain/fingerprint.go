// Package explain says why a request was slow. A [Stage] gives each live record
// its conversation and its cache verdict, from keyed hashes of the prompts. What
// depends on later requests, such as who caused a stall, is worked out when asked.
package explain

import (
	"slices"
)

// part is a kind of segment. Stored fingerprints hold these numbers.
type part uint8

const (
	partTools part = iota
	partSystem
	partUser
	partAssistant
	partTool
	// partElided stands for a message that a stored fingerprint left out.
	partElided
)

var partNames = [...]string{"tools", "system", "user", "assistant", "tool", "user"}

const (
	// fineBytes is how closely a change is placed, and coarseBytes how closely the
	// unchanged text after it is measured.
	fineBytes, coarseBytes = 64, 256
	// framingBytes stands for what a template adds to each message.
	framingBytes = 16
)

// A segment is the tools, or one message.
type segment struct {
	part part
	// head and tail are the first of front and of back, to compare without fetching those.
	head, tail uint32
	// hash covers the part and its text, and reasoning the reasoning, if there is any.
	hash, reasoning       uint64
	bytes, reasoningBytes int
	// front hashes the text in blocks from its start, and back from its end.
	// Neither is ever stored, since a short block could be guessed.
	front, back []uint32
}

func (s *segment) weight() int { return s.bytes + s.reasoningBytes + framingBytes }

// fingerprint is a prompt without its text.
type fingerprint struct {
	segments []segment
	// settings covers what changes how a prompt is rendered, and controls what
	// asks the engine not to reuse one.
	settings, controls uint64
	uncached           bool
	// These are not stored.
	billing billing
	// cacheKey and previousResponse are the body's prompt_cache_key and previous_response_id.
	cacheKey, previousResponse string
}

// billing hashes the line that Claude Code puts before its system prompt, which
// the segments leave out since some engines do. It is zero without one.
type billing struct{ whole, withoutChecksum uint64 }

func (f *fingerprint) weight() int { return weightOf(f.segments) }

func weightOf(segments []segment) (total int) {
	for i := range segments {
		total += segments[i].weight()
	}
	return total
}

// leading is the tools and the system prompt, and dialogue the rest.
func (f *fingerprint) leading() []segment {
	n := 0
	for n < len(f.segments) && f.segments[n].part <= partSystem {
		n++
	}
	return f.segments[:n]
}

func (f *fingerprint) dialogue() []segment { return f.segments[len(f.leading()):] }

// after gives the prompt with an earlier dialogue, and the reply to that, before its own.
func (f *fingerprint) after(earlier []segment, replyBytes int) *fingerprint {
	reply := segment{part: partAssistant, hash: uint64(nameKey("response", f.previousResponse)), bytes: replyBytes}
	whole := *f
	whole.segments = slices.Concat(f.leading(), earlier, []segment{reply}, f.dialogue())
	for i := range whole.segments {
		if s := &whole.segments[i]; s.part == partElided {
			s.part = partUser
		}
	}
	return &whole
}

// keys are those under which a prompt is filed: its start, its whole dialogue and its end.
func (f *fingerprint) keys() []key {
	const mostLeading = 2
	var keys []key
	for _, s := range f.leading()[:min(len(f.leading()), mostLeading)] {
		keys = append(keys, key(s.hash))
	}
	var chain key
	for _, s := range f.dialogue() {
		chain = pairKey(uint64(chain), s.hash)
	}
	last := &f.segments[len(f.segments)-1]
	keys = append(keys, chain, key(last.hash))
	if n := len(last.front); n > 0 && len(f.dialogue()) == 1 {
		keys = append(keys, pairKey(uint64(n), uint64(last.front[n-1])))
	}
	return keys
}

// wanted are the keys of the prompts that this one may go on from, in the prompt's order.
func (f *fingerprint) wanted() (keys []key) {
	for _, s := range f.leading() {
		keys = append(keys, key(s.hash))
	}
	var chain key
	for _, s := range f.dialogue() {
		chain = pairKey(uint64(chain), s.hash)
		keys = append(keys, key(s.hash), chain)
	}
	if dialogue := f.dialogue(); len(dialogue) == 1 { // a completion's prompt grows within it
		for i, block := range dialogue[0].front {
			keys = append(keys, pairKey(uint64(i+1), uint64(block)))
		}
	}
	return keys
}

func (s *segment) memory() int {
	const segmentBytes = 96
	return segmentBytes + 4*(len(s.front)+len(s.back))
}

func (f *fingerprint) memory() (bytes int) {
	for i := range f.segments {
		bytes += f.segments[i].memory()
	}
	return bytes
}

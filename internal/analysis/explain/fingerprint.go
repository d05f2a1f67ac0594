// Package explain says why a request was slow. A [Stage] gives each live record
// its conversation and its cache verdict, from keyed hashes of the prompts. What
// depends on later requests, such as who caused a stall, is worked out when asked.
package explain

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"hash/maphash"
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

// hasher is for one goroutine.
type hasher struct {
	mac  hash.Hash
	seed maphash.Seed
	// text and reasoning gather one segment.
	text, reasoning []byte
	sum             [sha256.Size]byte
	// media counts the images of the latest prompt, and the next two are of that prompt too.
	media   int
	billing billing
	quotes  quotes
	// known holds recent messages' segments, by a hash of their JSON.
	known      map[uint64]segment
	knownBytes int
}

const maxKnownBytes = 4 << 20

func (h *hasher) remember(raw uint64, s segment) {
	if h.knownBytes > maxKnownBytes {
		clear(h.known)
		h.knownBytes = 0
	}
	h.known[raw], h.knownBytes = s, h.knownBytes+s.memory()
}

func newHasher(key []byte) *hasher {
	return &hasher{mac: hmac.New(sha256.New, key), seed: maphash.MakeSeed(), known: map[uint64]segment{}}
}

func (h *hasher) keyed(kind byte, text []byte) uint64 {
	h.mac.Reset()
	h.sum[0] = kind
	h.mac.Write(h.sum[:1])
	h.mac.Write(text)
	return binary.LittleEndian.Uint64(h.mac.Sum(h.sum[:0]))
}

// segment hashes what has been gathered, and empties it.
func (h *hasher) segment(p part) segment {
	text := h.text
	h.quotes.add(p, text)
	s := segment{
		part: p, hash: h.keyed(byte(p), text), bytes: len(text), reasoningBytes: len(h.reasoning),
		front: make([]uint32, len(text)/fineBytes), back: make([]uint32, len(text)/coarseBytes),
	}
	if len(h.reasoning) > 0 {
		s.reasoning = h.keyed(byte(p), h.reasoning)
	}
	for i := range s.front {
		s.front[i] = uint32(maphash.Bytes(h.seed, text[i*fineBytes:][:fineBytes]))
	}
	for i := range s.back {
		s.back[i] = uint32(maphash.Bytes(h.seed, text[len(text)-(i+1)*coarseBytes:][:coarseBytes]))
	}
	if len(s.front) > 0 {
		s.head = s.front[0]
	}
	if len(s.back) > 0 {
		s.tail = s.back[0]
	}
	h.text, h.reasoning = h.text[:0], h.reasoning[:0]
	return s
}

// The stored form keeps the first and last segments of a long history, which
// bounds it at 5 KB. Later releases must read it.
const (
	storedVersion           = 1
	storedFirst, storedLast = 16, 200
)

func (f *fingerprint) encode() []byte {
	out := binary.LittleEndian.AppendUint64([]byte{storedVersion}, f.settings)
	out = binary.LittleEndian.AppendUint64(out, f.controls)
	var elided, elidedBytes uint64
	for i, s := range f.segments {
		if i >= storedFirst && i < len(f.segments)-storedLast {
			elided, elidedBytes = elided+1, elidedBytes+uint64(s.bytes+s.reasoningBytes)
			continue
		}
		if elided > 0 {
			out, elided = binary.AppendUvarint(binary.AppendUvarint(append(out, byte(partElided)), elidedBytes), elided), 0
		}
		out = binary.AppendUvarint(binary.AppendUvarint(append(out, byte(s.part)), uint64(s.bytes)), uint64(s.reasoningBytes))
		if out = binary.LittleEndian.AppendUint64(out, s.hash); s.reasoningBytes > 0 {
			out = binary.LittleEndian.AppendUint64(out, s.reasoning)
		}
	}
	return out
}

// decodeFingerprint returns nil for what it cannot read.
func decodeFingerprint(data []byte) *fingerprint {
	if len(data) == 0 || data[0] != storedVersion {
		return nil
	}
	in := reader{data: data[1:]}
	f := &fingerprint{settings: in.hash(), controls: in.hash()}
	for len(in.data) > 0 && !in.failed {
		kind, bytes, second := in.number(), in.number(), in.number()
		switch {
		case kind > int(partElided) || (kind == int(partElided) && len(f.segments)+second > maxSegments):
			return nil
		case kind == int(partElided):
			for range second {
				f.segments = append(f.segments, segment{part: partElided, bytes: bytes / second})
			}
		default:
			s := segment{part: part(kind), bytes: bytes, reasoningBytes: second, hash: in.hash()}
			if s.reasoningBytes > 0 {
				s.reasoning = in.hash()
			}
			f.segments = append(f.segments, s)
		}
	}
	if in.failed {
		return nil
	}
	return f
}

type reader struct {
	data   []byte
	failed bool
}

func (r *reader) number() int {
	n, size := binary.Uvarint(r.data)
	if r.failed = r.failed || size <= 0 || n > 1<<30; r.failed {
		return 0
	}
	r.data = r.data[size:]
	return int(n)
}

func (r *reader) hash() uint64 {
	if r.failed = r.failed || len(r.data) < 8; r.failed {
		return 0
	}
	n := binary.LittleEndian.Uint64(r.data)
	r.data = r.data[8:]
	return n
}

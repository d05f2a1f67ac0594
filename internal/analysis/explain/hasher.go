package explain

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"hash/maphash"
)

// hasher is for one goroutine.
type hasher struct {
	mac  hash.Hash
	seed maphash.Seed
	// text and reasoning gather one segment.
	text, reasoning []byte
	sum             [sha256.Size]byte
	// media counts the images of the latest prompt, and the next three are of that prompt too.
	media   int
	billing billing
	quotes  quotes
	effort  effort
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

package explain

import (
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// kindOf is empty unless the engine that served a request is known.
func kindOf(r *meter.Record) engine.Kind {
	return engine.Kind(value(value(r.Engine, meter.Engine{}).Kind, ""))
}

// matchesByToken reports whether the engine's cache has no blocks. Behind a gateway,
// llama.cpp and Ollama are known by timings that leave out the queue.
func matchesByToken(r *meter.Record) bool {
	if kind := kindOf(r); kind != "" {
		return kind == engine.LlamaCpp || kind == engine.Ollama
	}
	return r.Server != nil && r.Server.PrefillMS != nil && r.Server.QueueMS == nil
}

// rendersDifferently reports whether the engine sees a change between two of Claude Code's billing
// lines. On the Messages API, vLLM drops the line from 0.18 on, and llama.cpp fixes its checksum.
func rendersDifferently(r *meter.Record, a, b billing) bool {
	switch kind := kindOf(r); {
	case r.API != meter.APIMessages:
	case kind == engine.LlamaCpp:
		return a.withoutChecksum != b.withoutChecksum
	case kind == engine.VLLM:
		var major, minor int
		_, err := fmt.Sscanf(value(r.Engine.Version, ""), "%d.%d", &major, &minor)
		return a != b && err == nil && major == 0 && minor < 18
	}
	return a != b
}

const (
	usualBlock = 16
	// blockEvidence is how many different hits it takes to trust their common divisor.
	blockEvidence = 3
)

// blocks learns the size of an engine's cache blocks from its hits.
type blocks struct {
	// block divides every hit so far, of which hits are the first few that differ.
	block int
	hits  []int
}

func (b *blocks) noteHit(cached int) {
	if cached <= 0 {
		return
	}
	b.block = gcd(b.block, cached)
	if len(b.hits) < blockEvidence && !slices.Contains(b.hits, cached) {
		b.hits = append(b.hits, cached)
	}
}

// blockTokens is the engine's block size, as the earlier hits and this one show it.
func (b *blocks) blockTokens(cached int) int {
	const largest = 16384
	if len(b.hits) < blockEvidence {
		return usualBlock
	}
	return min(gcd(b.block, cached), largest)
}

// mayBeBlock reports whether a shortfall could be the last block, while there are
// too few hits to know its size.
func (b *blocks) mayBeBlock(shortfall, cached int) bool {
	const largest = 2048
	block := gcd(b.block, cached)
	return len(b.hits) < blockEvidence && block%usualBlock == 0 && shortfall < min(block, largest)
}

func gcd(a, b int) int {
	for b > 0 {
		a, b = b, a%b
	}
	return a
}

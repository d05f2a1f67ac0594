package sim

import (
	"container/list"
	"sort"
	"sync"
)

// prefixCache holds blocks of tokens, each known by a hash of itself and all
// before it. A block always counts as used more recently than those that follow
// it, so eviction trims a sequence from its end and never leaves a hole.
type prefixCache struct {
	blockTokens int
	capacity    int // in blocks

	mu     sync.Mutex
	blocks map[uint64]*list.Element
	recent list.List // of block, most recently used first
}

type block struct {
	hash   uint64
	parent *list.Element
}

func newPrefixCache(tokens, blockTokens int) *prefixCache {
	return &prefixCache{blockTokens: blockTokens, capacity: tokens / blockTokens, blocks: map[uint64]*list.Element{}}
}

// chain returns the hash of each whole block. Different salts share none.
func (c *prefixCache) chain(salt string, tokens []uint32) []uint64 {
	hashes := make([]uint64, len(tokens)/c.blockTokens)
	hash := hashText(salt)
	for i := range hashes {
		hash = hashTokens(hash, tokens[i*c.blockTokens:(i+1)*c.blockTokens])
		hashes[i] = hash
	}
	return hashes
}

// lookup returns how many tokens of a prompt need no prefill. The last one
// always does, because it yields the first output.
func (c *prefixCache) lookup(chain []uint64, promptTokens int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return min(c.touch(chain), (promptTokens-1)/c.blockTokens) * c.blockTokens
}

func (c *prefixCache) store(chain []uint64) {
	chain = chain[:min(len(chain), c.capacity)]
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.touch(chain)
	for c.recent.Len()+len(chain)-held > c.capacity {
		delete(c.blocks, c.recent.Remove(c.recent.Back()).(block).hash)
	}
	var last *list.Element
	if held > 0 {
		last = c.blocks[chain[held-1]]
	}
	for _, hash := range chain[held:] {
		if last == nil {
			last = c.recent.PushFront(block{hash: hash})
		} else {
			last = c.recent.InsertAfter(block{hash: hash, parent: last}, last)
		}
		c.blocks[hash] = last
	}
}

// touch marks the held part of chain as just used, and returns its length.
func (c *prefixCache) touch(chain []uint64) int {
	held := sort.Search(len(chain), func(i int) bool { return c.blocks[chain[i]] == nil })
	if held == 0 {
		return 0
	}
	for e := c.blocks[chain[held-1]]; e != nil; e = e.Value.(block).parent {
		c.recent.MoveToFront(e)
	}
	return held
}

package trace

// blocks is the tree of all prompts of a part, so an id counts as shared only
// after the same ids. Blocks are numbered from 1; 0 is the empty prefix.
type blocks struct {
	size     int // in tokens
	all      []block
	children map[edge]int
}

type edge struct {
	parent int
	id     blockID
}

type block struct {
	parent, depth int
	// The first turn that had this much of the prompt, to the block's end at most.
	turn, tokens int
}

// add stores a prompt and returns its last block.
func (b *blocks) add(ids []blockID) (last int) {
	if b.children == nil {
		b.children = map[edge]int{}
	}
	for i, id := range ids {
		next := b.children[edge{last, id}]
		if next == 0 {
			b.all = append(b.all, block{parent: last, depth: i + 1})
			next = len(b.all)
			b.children[edge{last, id}] = next
		}
		last = next
	}
	return last
}

// share returns the earlier turn that has most of a turn's prompt, and how
// much. It must be called in the order of the turns.
func (b *blocks) share(last, turn, prompt int) (base, shared int) {
	for last != 0 {
		block := &b.all[last-1]
		tokens := min(block.depth*b.size, prompt)
		if common := min(block.tokens, tokens); common > shared {
			base, shared = block.turn, common
		}
		if block.tokens == block.depth*b.size {
			break // that turn had every block before this one in full too
		}
		if tokens > block.tokens {
			block.turn, block.tokens = turn, tokens
		}
		last = block.parent
	}
	return base, shared
}

// fits reports whether a prompt has a plausible number of ids: none, or one
// for each block, with or without a partial last one.
func fits(ids, prompt, size int) bool {
	return ids == 0 || ids == prompt/size || ids == (prompt+size-1)/size
}

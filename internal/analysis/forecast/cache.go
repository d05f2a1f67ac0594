package forecast

import (
	"container/list"
	"math"
	"slices"
)

// A cache is an engine's memory of prompts, as one play goes on.
type cache interface {
	// admit gives the tokens that need no prefill. It refuses a job for which running ones leave no room.
	admit(*job) (cached int, ok bool)
	release(*job)
}

// CacheKind is how an engine keeps prompts.
type CacheKind string

// The kinds of cache.
const (
	CacheOff   CacheKind = "off"
	CachePool  CacheKind = "pool"  // one pool of blocks, from which the least recently used go
	CacheSlots CacheKind = "slots" // a prompt in each slot, and more in host memory
	// cacheAsRecorded gives each request its recorded hit.
	cacheAsRecorded CacheKind = "recorded"
)

const unlimited = math.MaxInt32

// A cacheDesign says how a cache behaves.
type cacheDesign struct {
	kind CacheKind
	// tokens is the size of the pool, or of host memory. A hit is a whole number of blocks.
	tokens, block int
	// template is what every prompt begins with.
	template int
	// holdsRunning says that running requests must fit in the pool too.
	holdsRunning bool
	// similarity is the share of a prompt that a slot must hold to be chosen for it.
	similarity float64
	// clearsIdle says that a new request moves the idle slots' prompts to host memory.
	clearsIdle bool
}

func (d cacheDesign) build(s *script, copies, slots int) cache {
	switch d.kind {
	case CachePool:
		return &pool{cacheDesign: d, script: s, all: make([]holding, copies*len(s.strands))}
	case CacheSlots:
		return &slotCache{cacheDesign: d, script: s, slots: make([]slot, slots)}
	}
	return fixedHits{asRecorded: d.kind == cacheAsRecorded}
}

// hit is what a job gets of the tokens that are held for it.
func (d cacheDesign) hit(j *job, held int) int {
	tokens := min(max(held, j.warm, d.template), j.prompt-1)
	return tokens - tokens%d.block
}

type fixedHits struct{ asRecorded bool }

func (f fixedHits) admit(j *job) (int, bool) {
	if f.asRecorded {
		return j.cached, true
	}
	return 0, true
}

func (fixedHits) release(*job) {}

// A pool keeps strands, and cuts the end of the one that was used longest ago.
type pool struct {
	cacheDesign
	script *script
	all    []holding // by copy and strand
	idle   list.List // of *holding, oldest first
	// used counts the tokens of all holdings, and pinned of those in use.
	used, pinned int
}

// A holding is so many tokens of a strand, from its fork on.
type holding struct {
	tokens, users int
	place         *list.Element
}

// along visits the job's strand and its ancestors, each with the tokens of it that the job needs.
func (p *pool) along(j *job, visit func(h *holding, fork, needed int)) {
	end := j.prompt + j.output
	for at := j.strand; at >= 0; at = p.script.strands[at].parent {
		fork := min(p.script.strands[at].fork, end)
		visit(&p.all[j.copy*len(p.script.strands)+at], fork, end-fork)
		end = fork
	}
}

func (p *pool) admit(j *job) (int, bool) {
	held, pinned := j.reusable, p.pinned
	p.along(j, func(h *holding, fork, needed int) {
		if h.tokens < needed {
			held = min(held, fork+h.tokens)
		}
		pinned += max(needed, h.tokens)
		if h.users > 0 {
			pinned -= h.tokens
		}
	})
	if p.holdsRunning && pinned > p.tokens && p.pinned > 0 {
		return 0, false
	}
	p.pinned = pinned
	p.along(j, func(h *holding, _, needed int) {
		if h.place != nil {
			p.idle.Remove(h.place)
		}
		p.used += max(needed-h.tokens, 0)
		*h = holding{tokens: max(needed, h.tokens), users: h.users + 1}
	})
	for p.used > p.tokens && p.idle.Len() > 0 {
		oldest := p.idle.Front().Value.(*holding)
		cut := min(oldest.tokens, p.used-p.tokens)
		p.used -= cut
		if oldest.tokens -= cut; oldest.tokens == 0 {
			p.idle.Remove(oldest.place)
			oldest.place = nil
		}
	}
	return p.hit(j, held), true
}

func (p *pool) release(j *job) {
	p.along(j, func(h *holding, _, _ int) {
		if h.users--; h.users == 0 {
			p.pinned -= h.tokens
			h.place = p.idle.PushBack(h)
		}
	})
}

// A slotCache chooses slots as llama.cpp does: the most similar, or else the one used longest ago.
// Only a slot that would lose most of its prompt saves it, and looks in host memory for a better one.
type slotCache struct {
	cacheDesign
	script *script
	slots  []slot
	host   []*job // oldest first
	// hostTokens is their size, and releases is the slots' clock.
	hostTokens, releases int
}

type slot struct {
	// holds is nil if the slot is empty.
	holds    *job
	busy     bool
	lastUsed int
}

func (c *slotCache) common(held, j *job) int {
	switch {
	case held == nil:
		return 0
	case held.copy != j.copy:
		return c.template
	}
	return max(c.script.common(held.strand, j.strand, min(j.reusable, held.size())), c.template)
}

func (c *slotCache) choose(j *job) (chosen *slot, common int) {
	var oldest *slot
	for i := range c.slots {
		s := &c.slots[i]
		if s.busy {
			continue
		}
		if n := c.common(s.holds, j); n > common && float64(n) > c.similarity*float64(j.prompt) {
			chosen, common = s, n
		}
		if oldest == nil || s.lastUsed < oldest.lastUsed {
			oldest = s
		}
	}
	if chosen == nil {
		return oldest, 0
	}
	return chosen, common
}

func (c *slotCache) admit(j *job) (int, bool) {
	chosen, common := c.choose(j)
	if common == 0 || 2*common < chosen.holds.size() {
		c.save(chosen.holds)
		common = c.load(chosen.holds, j)
	}
	chosen.holds, chosen.busy = j, true
	for i := range c.slots {
		if s := &c.slots[i]; c.clearsIdle && !s.busy {
			c.save(s.holds)
			s.holds = nil
		}
	}
	return c.hit(j, common), true
}

func (c *slotCache) save(held *job) {
	const mostPrompts = 128 // bounds the search among them
	if held == nil {
		return
	}
	c.host, c.hostTokens = append(c.host, held), c.hostTokens+held.size()
	for c.hostTokens > c.tokens || len(c.host) > mostPrompts {
		c.host, c.hostTokens = c.host[1:], c.hostTokens-c.host[0].size()
	}
}

// load takes a prompt out of host memory if it shares more with the job, and loses less of itself, than the slot's.
func (c *slotCache) load(held, j *job) (common int) {
	const leastKept = 0.25
	common = c.common(held, j)
	best, kept := -1, -1.0
	if held != nil {
		kept = float64(common) / float64(held.size())
	}
	for i, other := range c.host {
		n := c.common(other, j)
		if share := float64(n) / float64(other.size()); share >= leastKept && share > kept && n > common {
			best, common, kept = i, n, share
		}
	}
	if best >= 0 {
		c.hostTokens -= c.host[best].size()
		c.host = slices.Delete(c.host, best, best+1)
	}
	return common
}

func (c *slotCache) release(j *job) {
	c.releases++
	at := slices.IndexFunc(c.slots, func(s slot) bool { return s.holds == j })
	c.slots[at].busy, c.slots[at].lastUsed = false, c.releases
}

package explain

import "github.com/streamgauge/streamgauge/meter"

// leastShared is the fewest bytes in common that are more than chance.
const leastShared = 256

// A match is how a prompt relates to an earlier one. Sizes are weights in bytes.
type match struct {
	*entry
	// prefix is what both begin with, and shared all that they have in common.
	prefix, shared int
	// dialogue is the part of shared that is whole messages after the system prompt.
	dialogue int
	// at and offset are the segment and the byte where the prompt departs.
	at, offset int
	// extends says that the earlier prompt is all of a prefix of this one.
	extends bool
	// movedUp says that later messages came nearer the start.
	movedUp bool
}

// position finds a prompt's segments by their hashes.
type position map[uint64]int

func positionsOf(f *fingerprint) position {
	all := make(position, len(f.segments))
	for i := range f.segments {
		all[f.segments[i].hash] = i
	}
	return all
}

func commonBlocks(a, b []uint32) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// alike measures what two segments have in common at their start, and in all.
func alike(ours, theirs *segment) (front, both int) {
	if ours.part != theirs.part || (ours.head != theirs.head && ours.tail != theirs.tail) {
		return 0, 0
	}
	front = commonBlocks(ours.front, theirs.front) * fineBytes
	return front, min(front+commonBlocks(ours.back, theirs.back)*coarseBytes, ours.bytes, theirs.bytes)
}

func compare(f *fingerprint, where position, earlier *entry) match {
	m, ours, theirs := match{entry: earlier}, f.segments, earlier.fingerprint.segments
	for ; m.at < len(ours) && m.at < len(theirs); m.at++ {
		a, b := &ours[m.at], &theirs[m.at]
		if b.part != partElided && (a.hash != b.hash || a.reasoning != b.reasoning) {
			break
		}
		if m.prefix += a.weight(); a.part > partSystem && b.part != partElided {
			m.dialogue += a.weight()
		}
	}
	m.shared, m.extends = m.prefix, m.at == len(theirs)
	if m.at == len(ours) || m.extends {
		return m
	}
	if a, b := &ours[m.at], &theirs[m.at]; a.hash != b.hash {
		m.offset, _ = alike(a, b)
		m.prefix += m.offset
		// A completion's prompt grows within its one segment.
		m.extends = m.at == len(theirs)-1 && m.offset > 0 && b.bytes-m.offset < fineBytes && a.bytes > b.bytes
	}
	for j := m.at; j < len(theirs); j++ {
		b := &theirs[j]
		if i, found := where[b.hash]; found && i >= m.at {
			weight := min(ours[i].weight(), b.weight())
			if m.shared += weight; b.part > partSystem {
				m.dialogue, m.movedUp = m.dialogue+weight, m.movedUp || i < j
			}
		} else if j < len(ours) {
			_, both := alike(&ours[j], b)
			m.shared += both
		}
	}
	return m
}

// diverged reports whether the prompt has earlier text after its point of
// departure. Without any it is a branch, and had nothing to lose.
func (m match) diverged() bool { return m.entry != nil && m.shared-m.prefix >= leastShared }

// better prefers the prompt that is wholly continued, and else the later one,
// which m is.
func (m match) better(than match, size func(match) int) bool {
	return than.entry == nil || size(m) > size(than) || (size(m) == size(than) && (m.extends || !than.extends))
}

// cause names the change at the point of departure.
func (m match) cause(f *fingerprint) meter.CacheCause {
	ours, theirs := &f.segments[m.at], &m.fingerprint.segments[m.at]
	leading := m.at == 0 || f.segments[m.at-1].part <= partSystem
	switch {
	case ours.part == partTools || theirs.part == partTools:
		return meter.CauseToolsChanged
	case leading && (ours.part == partSystem || theirs.part == partSystem):
		return meter.CauseSystemChanged
	case ours.hash == theirs.hash && ours.reasoning == 0:
		return meter.CauseReasoningDropped
	case m.movedUp:
		return meter.CauseHistoryTruncated
	}
	return meter.CauseHistoryEdited
}

// continues reports whether a prompt belongs to the conversation of the earlier
// one: it has a reply in it, and a fair part of the dialogue is the same.
func (m match) continues(f *fingerprint) bool {
	if m.entry == nil {
		return false
	}
	dialogueOf := func(f *fingerprint) (weight int, replied bool) {
		for i := range f.segments {
			if s := &f.segments[i]; s.part > partSystem {
				weight, replied = weight+s.weight(), replied || s.part == partAssistant
			}
		}
		return weight, replied
	}
	ours, replied := dialogueOf(f)
	theirs, _ := dialogueOf(m.fingerprint)
	return replied && m.dialogue > 0 && 4*m.dialogue >= min(ours, theirs)
}

// grown reports whether the earlier prompt goes on within its last segment.
func (m match) grown() bool { return m.extends && m.offset > 0 }

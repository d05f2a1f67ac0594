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
	// agreed counts the messages that both dialogues begin with, whatever leads them.
	agreed int
	// sharesReply says that they have a reply in common, wherever it stands.
	sharesReply bool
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

// compareAll appends a match for each entry.
func compareAll(matches []match, f *fingerprint, entries []*entry) []match {
	where := positionsOf(f)
	for _, earlier := range entries {
		matches = append(matches, compare(f, where, earlier))
	}
	return matches
}

// agreement counts the messages that two dialogues begin with, and looks for a reply among them.
func agreement(ours, theirs []segment) (n int, reply bool) {
	for ; n < len(ours) && n < len(theirs); n++ {
		if theirs[n].part != partElided && ours[n].hash != theirs[n].hash {
			break
		}
		reply = reply || ours[n].part == partAssistant
	}
	return n, reply
}

func compare(f *fingerprint, where position, earlier *entry) match {
	m, ours, theirs := match{entry: earlier}, f.segments, earlier.fingerprint.segments
	m.agreed, m.sharesReply = agreement(f.dialogue(), earlier.fingerprint.dialogue())
	for ; m.at < len(ours) && m.at < len(theirs); m.at++ {
		a, b := &ours[m.at], &theirs[m.at]
		if b.part != partElided && (a.hash != b.hash || a.reasoning != b.reasoning) {
			break
		}
		m.prefix += a.weight()
		if a.part > partSystem && b.part != partElided {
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
			m.shared += weight
			if b.part > partSystem {
				m.dialogue, m.movedUp = m.dialogue+weight, m.movedUp || i < j
				m.sharesReply = m.sharesReply || b.part == partAssistant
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

// bestBy finds the match of the largest size above zero. Of equals it prefers the
// prompt that is wholly continued, and else the later one.
func bestBy(matches []match, size func(match) int) (best match) {
	most := 0
	for _, m := range matches {
		if n := size(m); n > most || (n == most && n > 0 && (m.extends || !best.extends)) {
			best, most = m, n
		}
	}
	return best
}

// sameLeading reports whether both prompts have the same tools and system prompt.
func (m match) sameLeading(f *fingerprint) bool {
	return m.at >= len(f.leading()) && len(f.leading()) == len(m.fingerprint.leading())
}

// leadingAltered reports whether the tools and system prompt are the earlier ones with a change,
// such as a time or an order, and not those of another agent.
func (m match) leadingAltered(f *fingerprint) bool {
	ours, theirs := f.leading(), m.fingerprint.leading()
	if len(ours) != len(theirs) {
		return false
	}
	for i := range ours {
		a, b := &ours[i], &theirs[i]
		_, both := alike(a, b)
		switch {
		case a.part != b.part:
			return false
		case a.part == partTools && a.bytes != b.bytes:
			return false
		case a.part == partSystem && a.hash != b.hash && a.bytes > 2*both+leastShared && b.front != nil:
			return false
		}
	}
	return true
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

// grown reports whether the earlier prompt goes on within its last segment.
func (m match) grown() bool { return m.extends && m.offset > 0 }

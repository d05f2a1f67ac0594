package explain

import "slices"

// lineage is where a request stands among the others. A thread is a line of turns that
// go on from each other. A conversation is one thread, unless its client named it: then
// it also has the threads of that client's subagents and side calls.
type lineage struct {
	conversation string
	// named says that the client gave the conversation.
	named bool
	// thread is the id of the thread's first request.
	thread   string
	previous *entry
	// continued says that a later turn has gone on from it.
	continued bool
	// scripted are the replies that the thread's first prompt held already, such as examples.
	scripted []uint64
	// quotes is set only until the request has ended.
	quotes quotes
}

// follow puts a request into the thread of an earlier one, or with none into its own.
func (e *entry) follow(earlier *entry) {
	const mostScripted = 32
	conversation := e.id
	e.thread, e.previous, e.scripted = e.id, earlier, nil
	if earlier != nil {
		conversation, e.thread, e.scripted = earlier.conversation, earlier.thread, earlier.scripted
	} else {
		for _, s := range e.fingerprint.dialogue() {
			if s.part == partAssistant && len(e.scripted) < mostScripted {
				e.scripted = append(e.scripted, s.hash)
			}
		}
	}
	if !e.named {
		e.conversation = conversation
	}
}

// hasOwnReply reports whether some messages hold a reply that was made within an entry's thread.
func (e *entry) hasOwnReply(messages []segment) bool {
	for i := range messages {
		if messages[i].part == partAssistant && !slices.Contains(e.scripted, messages[i].hash) {
			return true
		}
	}
	return false
}

// parentOf finds the request that another goes on from, by the strongest evidence that there
// is. It also tells whether that one's history was replaced by a summary. It may return nil.
func parentOf(own *entry, matches []match) (parent *entry, summarised bool) {
	if own.named {
		matches = where(matches, func(m match) bool { return !m.named || m.conversation == own.conversation })
	}
	agreeing := longestAgreement(own, matches)
	if agreeing != nil && agreeing.hasOwnReply(own.fingerprint.dialogue()) {
		return agreeing, false
	}
	if replaced := replacedBySummary(own, agreeing, matches); replaced != nil {
		return replaced, true
	}
	if agreeing != nil {
		return agreeing, false
	}
	if quoted := latestQuoted(own.quotes.asReply, matches); quoted != nil {
		return quoted, false
	}
	return mostAlike(own, matches), false
}

func where(matches []match, keep func(match) bool) (kept []match) {
	for _, m := range matches {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

// longestAgreement finds the request whose dialogue this one extends, or repeats up to
// past a reply. What they have in common further on does not count.
func longestAgreement(own *entry, matches []match) *entry {
	ours := own.fingerprint.dialogue()
	var best *match
	for i := range matches {
		m := &matches[i]
		if m.agrees(ours) && (best == nil || !best.agreesBetter(m)) {
			best = m
		}
	}
	if best == nil {
		return nil
	}
	return best.entry
}

func (m *match) agrees(ours []segment) bool {
	switch {
	case m.grown() || m.hasOwnReply(ours[:m.agreed]):
		return true
	case !m.followed():
		return false
	case m.agreed == len(ours): // the same question again
		return m.abandoned
	}
	return m.extends || m.hasOwnReply(ours[m.agreed:])
}

// followed reports whether the prompt begins with all of the earlier dialogue.
func (m *match) followed() bool { return m.agreed > 0 && m.agreed == len(m.fingerprint.dialogue()) }

// agreesBetter is false for a tie, which the later request wins.
func (m *match) agreesBetter(than *match) bool {
	switch {
	case m.agreed != than.agreed:
		return m.agreed > than.agreed
	case m.followed() != than.followed():
		return m.followed()
	case m.prefix != than.prefix:
		return m.prefix > than.prefix
	}
	return !m.continued && than.continued // two that began alike go on one each
}

// latestQuoted finds the request whose reply has one of the passages.
func latestQuoted(passages []key, matches []match) *entry {
	if len(passages) == 0 {
		return nil
	}
	wanted := make(map[key]bool, len(passages))
	for _, k := range passages {
		wanted[k] = true
	}
	for _, m := range slices.Backward(matches) {
		if slices.ContainsFunc(m.keys, func(k key) bool { return wanted[k] }) {
			return m.entry
		}
	}
	return nil
}

// mostAlike is for a history that has changed at its start. It finds the request with
// most in common, if that includes a reply and a fair part of the dialogue.
func mostAlike(own *entry, matches []match) *entry {
	ours := own.fingerprint.dialogue()
	best := bestBy(matches, func(m match) int {
		if !m.sharesReply {
			return 0
		}
		shorter := min(weightOf(ours), weightOf(m.fingerprint.dialogue()))
		if 4*m.dialogue < shorter || !m.hasOwnReply(ours) {
			return 0
		}
		return m.shared
	})
	return best.entry
}

// replacedBySummary finds the last turn of a history of which the prompt keeps no reply. A new task
// looks just so, and there must be a tie between the two. The prompt may quote one of the thread's
// replies, or bear its name and keep its last question. If it is under half the size, it is enough
// that it extends the thread's first prompt, or bears its name.
func replacedBySummary(own, agreeing *entry, matches []match) *entry {
	ours := own.fingerprint
	replaced := where(matches, func(m match) bool {
		return !m.sharesReply && m.client == own.client && m.sameLeading(ours) &&
			m.hasOwnReply(m.fingerprint.dialogue()) && m.agreed != len(ours.dialogue())
	})
	if len(replaced) == 0 {
		return nil
	}
	quoted, oneThread := latestQuoted(own.quotes.all(), matches), namesOneThread(own, matches)
	for _, m := range slices.Backward(replaced) {
		sameName := own.named && m.conversation == own.conversation
		shorter := 2*weightOf(ours.dialogue()) <= weightOf(m.fingerprint.dialogue())
		switch {
		case m.belongsWith(quoted), sameName && ours.keepsLastQuestionOf(m.fingerprint):
			return m.entry
		case shorter && (m.belongsWith(agreeing) || (sameName && oneThread)):
			return m.entry
		}
	}
	return nil
}

// belongsWith takes nil too.
func (e *entry) belongsWith(other *entry) bool {
	return other != nil && (other.thread == e.thread || (other.named && other.conversation == e.conversation))
}

func (f *fingerprint) keepsLastQuestionOf(earlier *fingerprint) bool {
	for _, question := range slices.Backward(earlier.dialogue()) {
		if question.part == partUser {
			return slices.ContainsFunc(f.dialogue(), func(s segment) bool { return s.hash == question.hash })
		}
	}
	return false
}

// namesOneThread reports whether a request's conversation can be taken for a single history. A
// prompt_cache_key may stand for a whole application, and subagents, which have other tools or
// instructions, may share their session.
func namesOneThread(own *entry, matches []match) bool {
	ours := own.fingerprint
	return own.named && own.conversation != ours.cacheKey && !slices.ContainsFunc(matches, func(m match) bool {
		hasTools := m.fingerprint.segments[0].part == partTools
		return m.conversation == own.conversation && hasTools && !m.sameLeading(ours)
	})
}

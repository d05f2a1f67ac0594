package explain

import (
	"cmp"
	"slices"

	"github.com/streamgauge/streamgauge/meter"
)

// judge holds what a verdict is worked out from.
type judge struct {
	*trial
	history *history
	record  *meter.Record
	verdict *meter.CacheVerdict
	// prompt and cached are the engine's counts. Without a count, prompt is a guess.
	prompt, cached int
}

const (
	guessedBytesPerToken = 4
	// templateTokens is about what a chat template adds at the start, or rewrites at the end of a turn.
	templateTokens = 32
)

// Parts of a verdict that name no part of the prompt.
const (
	// BelowBlock is a prefix too short for the engine to keep.
	BelowBlock = "block"
	// CacheControls asked the engine not to reuse the prefix.
	CacheControls = "cache_controls"
	// BillingHeader is the line that Claude Code puts before its system prompt.
	BillingHeader = "billing_header"
	// Summary has replaced the whole history.
	Summary = "summary"
	// Abandoned is an earlier request with the same prompt, which ended in its prefill.
	Abandoned = "abandoned"
	// Forgotten is an earlier turn that there was no room to remember.
	Forgotten = "forgotten"
)

func (t *trial) judge(h *history, r *meter.Record) *meter.CacheVerdict {
	j := judge{
		trial: t, history: h, record: r,
		verdict: &meter.CacheVerdict{Predicted: r.CachedTokens == nil},
		prompt:  value(r.PromptTokens, t.own.weight/guessedBytesPerToken),
		cached:  value(r.CachedTokens, 0),
	}
	switch {
	case j.forgotten():
		j.verdict.Cause, j.verdict.Part = meter.CauseUnknown, new(Forgotten)
	case t.summarisedID != "":
		j.replaced()
	case t.kin.diverged() && t.kin.shared-t.base.prefix >= leastShared:
		j.changed()
	case t.base.entry != nil && (t.base.prefix >= leastShared || t.base.extends):
		j.continued()
	case 2*j.cached >= j.prompt && j.cached > 0: // the engine has known it for longer than we have
		j.verdict.Cause = meter.CauseHit
	default:
		j.verdict.Cause = meter.CauseFirstSeen
	}
	j.noteAbandoned()
	j.noteShared()
	return j.verdict
}

// forgotten reports whether a prompt may go on from one that is no longer known, and
// missed the cache so that it matters.
func (j judge) forgotten() bool {
	isReply := func(s segment) bool { return s.part == partAssistant }
	replied := slices.ContainsFunc(j.own.fingerprint.dialogue(), isReply)
	orphan := j.history.forgetful && replied && j.own.thread == j.own.id && !j.base.extends
	return (j.unlinked || orphan) && 10*j.cached < 9*j.prompt
}

// replaced judges a summary. Its cost is whatever the cache could not serve.
func (j judge) replaced() {
	v := j.verdict
	v.Cause, v.Part, v.PreviousID = meter.CauseHistoryTruncated, new(Summary), new(j.summarisedID)
	if v.Predicted {
		j.cached, _ = j.tokens(j.base.prefix)
	}
	j.lost(j.prompt - j.cached)
}

// noteAbandoned names the request whose prefill explains a hit, or was in vain.
func (j judge) noteAbandoned() {
	v := j.verdict
	if j.abandoned.entry == nil || (v.Cause != meter.CauseHit && v.Cause != meter.CauseFirstSeen) {
		return
	}
	if !j.abandoned.extends && j.abandoned.prefix-j.base.prefix < leastShared {
		return
	}
	v.PreviousID, v.Part = new(j.abandoned.id), new(Abandoned)
	if j.cached > templateTokens {
		v.Cause = meter.CauseHit
	}
}

// billingBroke reports whether a changed billing line explains the miss: the engine reads
// the line, and the hit ends before it.
func (j judge) billingBroke(earlier match) bool {
	f := j.own.fingerprint
	if f.billing == (billing{}) || !rendersDifferently(j.record, f.billing, earlier.fingerprint.billing) {
		return false
	}
	var tools, doubt int
	if f.segments[0].part == partTools {
		tools, doubt = j.tokens(f.segments[0].weight())
	}
	return j.cached <= tools+doubt+4*templateTokens
}

// tokens converts a weight in proportion, and gives how far off that may be.
func (j judge) tokens(weight int) (tokens, doubt int) {
	tokens = int(float64(j.prompt) * float64(weight) / float64(j.own.weight))
	return tokens, min(tokens, j.prompt-tokens) * 3 / 10
}

// reusable is how many tokens the prompt has from an earlier one: by the engine's
// own count if that is nearly all of it, and otherwise by weight.
func (j judge) reusable(m match, weight int) (tokens, doubt int) {
	if m.promptTokens > 0 && j.record.PromptTokens != nil && (m.extends || 10*weight >= 9*m.weight) && !m.movedUp {
		return min(m.promptTokens, j.prompt), max(m.weight-weight, 0) / guessedBytesPerToken
	}
	return j.tokens(weight)
}

// served reports whether the hit is as good as could be hoped. The last block is
// never reused, and a template rewrites the end of a turn.
func (j judge) served(reusable, doubt int) bool {
	return !j.verdict.Predicted && j.cached >= reusable-doubt-j.history.blockTokens(j.cached)-templateTokens
}

// continued judges a prompt that only adds to an earlier one, or branches from it.
func (j judge) continued() {
	v, base, f := j.verdict, j.base, j.own.fingerprint
	v.PreviousID = new(base.id)
	reusable, doubt := j.reusable(base, base.prefix)
	otherSettings := base.fingerprint.settings != f.settings
	switch {
	case j.served(reusable, doubt) && j.cached == 0 && !base.extends:
		v.Cause = meter.CauseFirstSeen // too little is shared to expect a hit
	case j.served(reusable, doubt) && j.cached == 0:
		v.Cause, v.Part = meter.CauseNotReused, new(BelowBlock)
		j.lost(reusable)
	case j.served(reusable, doubt):
		v.Cause = meter.CauseHit
	case otherSettings:
		v.Cause, v.Part = meter.CauseSettingsChanged, new("settings")
		j.lost(reusable - j.cached)
	case f.uncached || base.fingerprint.controls != f.controls:
		v.Cause, v.Part = meter.CauseNotReused, new(CacheControls)
		j.lost(reusable - j.cached)
	case j.billingBroke(base):
		v.Cause, v.Part, v.Message, v.Offset = meter.CauseSystemChanged, new(BillingHeader), new(0), new(0)
		j.lost(reusable - j.cached)
	case v.Predicted:
		v.Cause = meter.CauseHit
	case j.cached > 0 && !matchesByToken(j.record) && j.history.mayBeBlock(reusable-doubt-j.cached, j.cached):
		v.Cause = meter.CauseHit
	case base.at == 1 && !base.extends && base.offset < leastShared && f.segments[0].part == partTools:
		v.Cause = meter.CauseFirstSeen // only the tools are shared, and a template may put those later
	case !base.ended || base.readyAt.After(j.record.StartedAt):
		v.Cause = meter.CauseUnknown // the two were prefilled side by side
	default:
		j.notReused(base, reusable)
	}
}

func (j judge) notReused(earlier match, reusable int) {
	v := j.verdict
	v.Cause = meter.CauseNotReused
	j.lost(reusable - j.cached)
	if earlier.ended {
		v.IdleMS = new(max(millis(j.record.StartedAt.Sub(earlier.endedAt)), 0))
		v.OthersTokens = new(max(j.own.addedBefore-earlier.addedThen, 0))
	}
}

// changed judges a prompt that has earlier text after a change.
func (j judge) changed() {
	v, kin, f := j.verdict, j.kin, j.own.fingerprint
	v.PreviousID = new(kin.id)
	cause, intact := kin.cause(f), max(kin.prefix, j.base.prefix)
	// Many templates put the tools after the system prompt.
	next := kin.at + 1
	if cause == meter.CauseToolsChanged && next < len(f.segments) && f.segments[next].part == partSystem {
		intact += f.segments[next].weight()
	}
	reusable, doubt := j.reusable(kin, kin.shared)
	before, _ := j.tokens(intact)
	const mostTemplateTokens = 1024
	switch {
	case j.served(reusable, doubt) && j.cached == 0:
		v.Cause = meter.CauseFirstSeen // too little is shared to expect a hit
	case j.served(reusable, doubt):
		v.Cause = meter.CauseHit // the engine ignores or undoes the change
	// Tokens and bytes are not in step, so only a hit well past the change clears the client.
	case j.cached > min(before+(reusable-before)*3/4, 4*before+mostTemplateTokens) && before < reusable:
		j.notReused(kin, reusable)
	default:
		v.Cause = cause
		j.noteWhere()
		if v.Predicted {
			j.cached, _ = j.tokens(max(kin.prefix, j.base.prefix))
		}
		j.lost(reusable - j.cached)
	}
}

// noteWhere places the change that the verdict's cause names.
func (j judge) noteWhere() {
	v, at, segments := j.verdict, j.kin.at, j.own.fingerprint.segments
	theirs := &j.kin.fingerprint.segments[at]
	v.Part = new(partNames[min(segments[at].part, theirs.part)])
	if theirs.front != nil { // a restored prompt has no fine hashes
		v.Offset = new(j.kin.offset)
	}
	switch {
	case v.Cause == meter.CauseToolsChanged:
	case segments[0].part == partTools: // which are no message
		v.Message = new(at - 1)
	default:
		v.Message = new(at)
	}
}

func (j judge) lost(tokens int) {
	if j.record.PromptTokens == nil {
		return
	}
	tokens = max(tokens, 0)
	j.verdict.LostTokens = &tokens
	rate, clean := prefillRate(j.record)
	if !clean {
		rate = cmp.Or(j.history.prefillTokS, rate)
	}
	if rate > 0 {
		j.verdict.LostMS = new(min(float64(tokens)*1000/rate, j.record.E2EMS))
	}
}

// noteShared records the common prefix, from which traffic can be made again.
func (j judge) noteShared() {
	if j.base.entry == nil || j.record.PromptTokens == nil {
		return
	}
	tokens, _ := j.tokens(j.base.prefix)
	switch cause := j.verdict.Cause; {
	case j.base.extends && j.base.promptTokens > 0:
		tokens = min(j.base.promptTokens, j.prompt)
	case value(j.record.CachedTokens, 0) > 0 && cause != meter.CauseNotReused && cause != meter.CauseUnknown:
		tokens = j.cached // the engine's measure beats ours
	}
	j.verdict.SharedID, j.verdict.SharedTokens = new(j.base.id), &tokens
}

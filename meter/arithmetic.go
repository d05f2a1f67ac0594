package meter

import (
	"cmp"
	"time"
)

// fill works out a record's figures. Its outcome must be set.
func (a *accumulator) fill(r *Record, end time.Duration, streamed, reportsHits bool) {
	if a.api.Generates() && a.documents > 0 {
		a.fillChannels(r, streamed)
	}
	if streamed && a.pace.events > 0 {
		a.fillTimes(r, end)
	}
	a.fillTokens(r, streamed)
	a.fillCache(r, reportsHits)
	a.fillRates(r, end)
	if a.server != (ServerFigures{}) {
		fillServer(r, a.server)
	}
}

func fillServer(r *Record, s ServerFigures) {
	r.Server = &s
	if s.PrefillTokS == nil && r.UncachedTokens != nil {
		s.PrefillTokS = perSecond(*r.UncachedTokens, s.PrefillMS)
	}
	if s.PrefillMS != nil && r.TimeToFirstOutputMS != nil {
		none := new(0.0)
		explained := *s.PrefillMS + *cmp.Or(s.QueueMS, none) + *cmp.Or(s.LoadMS, none)
		r.UnexplainedMS = new(max(*r.TimeToFirstOutputMS-explained, 0))
	}
}

func (a *accumulator) fillChannels(r *Record, streamed bool) {
	var reasoning, visible, tool channelState
	for _, c := range a.choices {
		reasoning.chunks += c.reasoning.chunks
		reasoning.characters += c.reasoning.characters
		visible.chunks += c.visible.chunks
		visible.characters += c.visible.characters
		tool.chunks += c.tool.chunks
		if c.inferred {
			a.warnings.add(warnReasoningInferred)
		}
	}
	r.ReasoningCharacters, r.VisibleCharacters = &reasoning.characters, &visible.characters
	if streamed {
		r.ReasoningChunks, r.ContentChunks, r.ToolChunks = &reasoning.chunks, &visible.chunks, &tool.chunks
	}
}

func (a *accumulator) fillTimes(r *Record, end time.Duration) {
	var firstVisible, firstTool optional[time.Duration]
	var lead *choice
	for _, c := range a.choices {
		firstVisible = earlier(firstVisible, c.firstVisible)
		firstTool = earlier(firstTool, c.tool.first)
		if len(c.phases) > 0 && (lead == nil || c.phases[0].at < lead.phases[0].at) {
			lead = c
		}
	}
	r.TimeToFirstOutputMS = new(millis(a.pace.first))
	r.GenerationMS = new(millis(end - a.pace.first))
	r.TTFTMS, r.TimeToFirstToolCallMS = optionalMillis(firstVisible), optionalMillis(firstTool)
	if firstVisible.ok {
		r.VisibleGenerationMS = new(millis(end - firstVisible.value))
	}
	r.ReasoningMS = optionalMillis(lead.duration(ChannelReasoning, end))
	r.ToolMS = optionalMillis(lead.duration(ChannelTool, end))
	r.ChunkGapMS, r.Timeline = a.pace.chunkGaps(), a.pace.timeline(lead.phases)
}

func earlier(a, b optional[time.Duration]) optional[time.Duration] {
	if a.ok && (!b.ok || a.value <= b.value) {
		return a
	}
	return b
}

func (a *accumulator) fillTokens(r *Record, streamed bool) {
	prompt := a.usage.prompt.or(a.timings.prompt)
	if a.api == APIMessages && a.usage.prompt.ok {
		prompt.value += a.usage.cached.value + a.usage.cacheWrites.value
	}
	r.PromptTokens, r.AudioSeconds = prompt.pointer(), a.usage.audioSeconds.pointer()

	output := a.outputTokens()
	switch {
	case a.warnings.has(warnFirstChoiceUsage):
	case a.usage.output.ok:
		r.OutputTokens, r.OutputTokenSource = output.pointer(), new(FromUsage)
	case a.timings.output.ok:
		r.OutputTokens, r.OutputTokenSource = output.pointer(), new(FromTimings)
	case streamed && a.pace.events > 0:
		r.OutputTokens, r.OutputTokenSource = new(a.pace.events), new(FromChunks)
	}
	countsDue := r.Outcome == OutcomeOK && a.api.Generates() && a.documents > 0
	if countsDue && !output.ok && !a.warnings.has(warnSeveralPrompts) {
		a.warnings.add(warnUsageMissing)
	}

	// Engines that do not count reasoning tokens often say 0.
	reasoned := r.ReasoningCharacters != nil && *r.ReasoningCharacters > 0
	if a.usage.reasoning.value > 0 || !reasoned {
		r.ReasoningTokens = a.usage.reasoning.pointer()
	}
}

func (a *accumulator) outputTokens() optional[int] {
	last := a.usage.output.or(a.timings.output)
	if len(a.choices) < 2 || a.totalOutput.ok {
		return last
	}
	sum := 0
	for _, c := range a.choices {
		sum += c.outputTokens.value
	}
	return optional[int]{max(sum, last.value), last.ok}
}

func (a *accumulator) fillCache(r *Record, reportsHits bool) {
	if r.PromptTokens == nil {
		return
	}
	// Running usage has no cache detail, so only a finished response can imply a miss.
	finished := r.Outcome == OutcomeOK && a.api.Generates()
	fixedZero := a.zeroCachedIsFixed && a.usage.cached.value == 0 && !reportsHits
	cached, source := optional[int]{}, FromUsage
	switch {
	case a.usage.cached.ok && !fixedZero:
		cached = a.usage.cached
	case a.timings.cached.ok:
		cached, source = a.timings.cached, FromTimings
	case finished && reportsHits:
		cached, source = some(0), FromInferred
	case finished:
		a.warnings.add(warnCachedMissing)
	}
	if !cached.ok {
		return
	}
	r.CachedTokens, r.CachedTokenSource = cached.pointer(), &source
	if prompt := *r.PromptTokens; prompt > 0 && cached.value <= prompt {
		r.UncachedTokens, r.PrefixCacheHit = new(prompt-cached.value), new(float64(cached.value)/float64(prompt))
	}
}

func (a *accumulator) fillRates(r *Record, end time.Duration) {
	output := r.CountedOutputTokens()
	if output != nil && r.Outcome == OutcomeOK {
		r.E2ETokS = perSecond(*output, &r.E2EMS)
	}
	if r.TimeToFirstOutputMS == nil {
		return
	}
	if r.PromptTokens != nil {
		r.EffectivePrefillTokS = perSecond(*r.PromptTokens, r.TimeToFirstOutputMS)
	}
	if r.UncachedTokens != nil {
		r.UncachedPrefillTokS = perSecond(*r.UncachedTokens, r.TimeToFirstOutputMS)
	}
	if output == nil || r.Outcome != OutcomeOK {
		return
	}
	r.TokensPerChunk = new(float64(*output) / float64(a.pace.events))
	switch {
	case len(a.choices) > 1:
		a.warnings.add(warnSeveralChoices)
	case a.paceHidden(*output, end-a.pace.first):
		a.warnings.add(warnPaceHidden)
		if own := a.server.DecodeTokS; own != nil && *own > 0 {
			r.DecodeTokS, r.MeanInterTokenLatencyMS = new(*own), new(1000 / *own)
		}
	case a.pace.arrivals() > 1 && *output > 1 && !tooFast(*output, end-a.pace.first):
		r.DecodeTokS = perSecond(*output-1, r.GenerationMS)
		r.MeanInterTokenLatencyMS = new(*r.GenerationMS / float64(*output-1))
	}
}

// perSecond is the rate of n things in ms milliseconds, or nil without a time.
func perSecond(n int, ms *float64) *float64 {
	if ms == nil || *ms <= 0 {
		return nil
	}
	return new(float64(n) * 1000 / *ms)
}

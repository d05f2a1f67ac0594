package report

import (
	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/meter"
)

// Request writes one record in full.
func (p Page) Request(r *meter.Record) {
	p.heading("Request %s", r.ID)
	p.identity(r)
	p.section("Times, from when the request was forwarded")
	p.times(r)
	p.section("Tokens")
	p.tokens(r)
	if r.Server != nil {
		p.section("The engine's own figures")
		p.serverFigures(r.Server)
		p.known(unexplained.Label,
			detailed(unexplained.Unit.of(r.UnexplainedMS), "%s", "our first output, less the engine's times before it"))
	}
	why := explain.NextStep(r)
	switch {
	case why != "": // a failure explains what is missing
	case !r.Stream:
		why = "The response was not streamed, so it has no first output, decode rate or chunk gaps."
	case r.TimeToFirstOutputMS == nil:
		why = "The stream held no reasoning, text or tool call, so it has no first output, decode rate or chunk gaps."
	case r.TTFTMS == nil:
		why = "The stream held no visible text, so it has no first visible time."
	}
	if len(r.Warnings) > 0 || why != "" {
		p.section("Notes")
	}
	if why != "" {
		p.bullet(plain, "%s", why)
	}
	for _, w := range r.Warnings {
		p.bullet(doubt, "%s", w.Message)
	}
}

func (p Page) identity(r *meter.Record) {
	p.field("started", r.StartedAt.In(p.Now.Location()).Format("2006-01-02 15:04:05.000 MST"))
	p.field("outcome", detailed(string(r.Outcome), "%s", textOf(r.ErrorClass), "status %s", countOf(r.Status),
		"code %s", textOf(r.ErrorCode), "finish reason %s", textOf(r.FinishReason)))
	p.field("client", textOf(r.Client))
	p.field("model", textOf(r.Model))
	p.known("replica", textOf(r.Replica))
	p.field("upstream", detailed(r.Upstream, "%s in flight, this one included", count(r.InFlight)))
	p.field("api", string(r.API))
	p.known("conversation", detailed(textOf(r.ConversationID), "%s", textOf(r.ConversationSource)))
	p.known("trace", textOf(r.TraceID))
	p.known("run", textOf(r.RunID))
}

func (p Page) times(r *meter.Record) {
	ms := asMillis.of
	p.known("before: "+runnerWait.Label, ms(r.RunnerWaitMS))
	p.field(headers.Label, ms(r.TimeToHeadersMS))
	p.field(firstByte.Label, ms(r.TimeToFirstByteMS))
	p.field(firstOutput.Label, detailed(ms(r.TimeToFirstOutputMS), "reasoning took %s", ms(r.ReasoningMS)))
	p.field(firstVisible.Label, ms(r.TTFTMS))
	p.known(firstToolCall.Label, detailed(ms(r.TimeToFirstToolCallMS), "took %s", ms(r.ToolMS)))
	p.field(endToEnd.Label, detailed(millis(r.E2EMS), "%s after first output", ms(r.GenerationMS)))
	p.field(decodeRate.Label, decodeRate.Unit.of(r.DecodeTokS))
	p.known(interToken.Label, interToken.Unit.of(r.MeanInterTokenLatencyMS))
	p.field(prefillRate.Label, prefillRate.Unit.of(r.UncachedPrefillTokS))
	p.field(effectivePrefill.Label,
		detailed(effectivePrefill.Unit.of(r.EffectivePrefillTokS), "%s", "counts cached tokens too"))
	gaps := r.ChunkGapMS
	if gaps == nil {
		p.field(chunkGap.Label, unknown)
		return
	}
	longestAt := unknown
	if r.Timeline != nil && len(r.Timeline.LongestGaps) > 0 {
		longestAt = millis(r.Timeline.LongestGaps[0].AtMS)
	}
	p.field(chunkGap.Label, detailed("p50 "+ms(gaps.P50), "p95 %s", ms(gaps.P95), "p99 %s", ms(gaps.P99),
		"longest %s", ms(gaps.Max), "beginning at %s", longestAt, "of %s", count(gaps.N)))
}

func (p Page) tokens(r *meter.Record) {
	p.field(promptTokens.Label, countOf(r.PromptTokens))
	p.field(cachedTokens.Label, detailed(countOf(r.CachedTokens), "%s hit", cacheHit.Unit.of(r.PrefixCacheHit),
		"source: %s", textOf(r.CachedTokenSource)))
	if r.Cache != nil {
		p.field("cache verdict", string(r.Cache.Cause)+"; see `streamgauge explain "+shortID(r.ID)+"`")
	}
	p.field(outputTokens.Label, detailed(outputCount(r), "%s reasoning", countOf(r.ReasoningTokens),
		"%s per chunk", asDecimal.of(r.TokensPerChunk), "source: %s", textOf(r.OutputTokenSource)))
	p.known("reasoning characters",
		detailed(countOf(r.ReasoningCharacters), "in %s chunks", countOf(r.ReasoningChunks)))
	p.known("visible characters", detailed(countOf(r.VisibleCharacters), "in %s chunks", countOf(r.ContentChunks)))
	p.known("tool chunks", countOf(r.ToolChunks))
	p.known("audio seconds", asDecimal.of(r.AudioSeconds))
	p.field("response bytes", whole(float64(r.ResponseBytes)))
}

func (p Page) serverFigures(s *meter.ServerFigures) {
	ms, rate := asMillis.of, asDecimal.of
	p.known("model load", ms(s.LoadMS))
	p.known("queue", ms(s.QueueMS))
	p.known("prefill", detailed(ms(s.PrefillMS), "%s tok/s", rate(s.PrefillTokS)))
	p.known("decode", detailed(ms(s.DecodeMS), "%s tok/s", rate(s.DecodeTokS)))
	p.known("draft tokens", detailed(countOf(s.DraftTokens), "%s accepted", countOf(s.AcceptedDraftTokens)))
}

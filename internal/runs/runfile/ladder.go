package runfile

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// ladder is a context suite. Its "first token" is first output, and its rates are the engine's.
type ladder struct {
	Contexts    []ladderRung `json:"contexts" need:"true"`
	ShortDecode struct {
		Samples *int     `json:"samples"`
		Median  *float64 `json:"median_tokens_per_second"`
		Minimum *float64 `json:"minimum"`
		Maximum *float64 `json:"maximum"`
	} `json:"short_decode"`
	Thinking           ladderThinking `json:"thinking_test"`
	PeakGPUUsedMiB     *float64       `json:"peak_GPU_used_MiB"`
	MinGPUFreeMiB      *float64       `json:"minimum_GPU_free_MiB"`
	PeakGPUTemperature *float64       `json:"peak_GPU_temperature_C"`
}

type ladderRung struct {
	Target           int      `json:"target_context" need:"true"`
	ColdSamples      *int     `json:"cold_samples" need:"true"`
	PromptTokens     *float64 `json:"prompt_tokens"`
	PrefillTokS      *float64 `json:"prompt_tokens_per_second"`
	DecodeTokS       *float64 `json:"generation_tokens_per_second"`
	ColdFirstS       *float64 `json:"cold_first_token_seconds"`
	CachedFirstS     *float64 `json:"cached_first_token_seconds"`
	CachedDecodeTokS *float64 `json:"cached_generation_tokens_per_second"`
	ReusedTokens     *float64 `json:"reused_tokens"`
	NewTokens        *float64 `json:"new_suffix_tokens"`
}

type ladderThinking struct {
	Name            *string `json:"name"`
	Enabled         *bool   `json:"thinking_enabled"`
	CachePrompt     *bool   `json:"cache_prompt"`
	TokenizedPrompt *int    `json:"tokenized_prompt_tokens"`
	Usage           usage   `json:"usage"`
	Timings         struct {
		CacheN              *float64 `json:"cache_n"`
		PromptN             *float64 `json:"prompt_n"`
		PromptMS            *float64 `json:"prompt_ms"`
		PromptPerTokenMS    *float64 `json:"prompt_per_token_ms"`
		PromptPerSecond     *float64 `json:"prompt_per_second"`
		PredictedN          *float64 `json:"predicted_n"`
		PredictedMS         *float64 `json:"predicted_ms"`
		PredictedPerTokenMS *float64 `json:"predicted_per_token_ms"`
		PredictedPerSecond  *float64 `json:"predicted_per_second"`
	} `json:"timings"`
	ElapsedS            *float64 `json:"elapsed_seconds"`
	FirstTokenS         *float64 `json:"time_to_first_token_seconds"`
	WallTokS            *float64 `json:"completion_tokens_per_wall_second"`
	FinishReason        *string  `json:"finish_reason"`
	VisibleCharacters   *float64 `json:"visible_characters"`
	ReasoningCharacters *float64 `json:"reasoning_characters"`
}

const engineDecode = "server.decode_tok_s"

func (l *ladder) toRun(run *replay.Run) error {
	if len(l.Contexts) == 0 {
		return errors.New("contexts is empty")
	}
	run.Suite = replay.SuiteContext
	for _, step := range l.Contexts {
		run.Rungs = append(run.Rungs, step.rung())
		addOnce(&run.Plan.Contexts, step.Target)
	}
	shortest := shortestRung(run)
	if decode := shortest.Cold[engineDecode]; decode.N > 1 {
		decode.Min, decode.Max = l.ShortDecode.Minimum, l.ShortDecode.Maximum
		shortest.Cold[engineDecode] = decode
	}
	l.Thinking.addCheck(run)
	if cmp.Or(l.PeakGPUUsedMiB, l.MinGPUFreeMiB, l.PeakGPUTemperature) != nil {
		run.GPUs = []replay.GPUPeaks{{
			PeakMemoryUsedMiB: l.PeakGPUUsedMiB,
			MinMemoryFreeMiB:  l.MinGPUFreeMiB,
			PeakTemperatureC:  l.PeakGPUTemperature,
		}}
	}
	l.addWarnings(run)
	return nil
}

func shortestRung(run *replay.Run) *replay.Rung {
	return slices.MinFunc(run.Rungs, func(a, b *replay.Rung) int { return a.TargetTokens - b.TargetTokens })
}

func (step ladderRung) rung() *replay.Rung {
	requests := *step.ColdSamples
	if cmp.Or(step.CachedFirstS, step.CachedDecodeTokS, step.ReusedTokens) != nil {
		requests++
	}
	rung := newRung(sizeOf(step.Target, nil, step.PromptTokens), countsOf(requests, requests))
	rung.Cold = medians(*step.ColdSamples, map[string]*float64{
		"prompt_tokens": step.PromptTokens, "time_to_first_output_ms": millis(step.ColdFirstS),
		"server.prefill_tok_s": step.PrefillTokS, engineDecode: step.DecodeTokS,
	})
	cached := map[string]*float64{
		"time_to_first_output_ms": millis(step.CachedFirstS), engineDecode: step.CachedDecodeTokS,
		"prompt_tokens":   plus(step.ReusedTokens, step.NewTokens),
		"cached_tokens":   step.ReusedTokens,
		"uncached_tokens": step.NewTokens,
	}
	addCacheFigures(cached)
	rung.Cached = medians(1, cached)
	if share := ratio(step.ReusedTokens, step.PromptTokens); share != nil {
		rung.CachedVerified = new(*share >= warmHit)
	}
	return rung
}

func (t ladderThinking) addCheck(run *replay.Run) {
	if cmp.Or(t.ElapsedS, t.FirstTokenS, t.ReasoningCharacters) == nil {
		return
	}
	values := map[string]*float64{
		"prompt_tokens": asFloat(t.Usage.PromptTokens), "output_tokens": asFloat(t.Usage.CompletionTokens),
		"cached_tokens":     cmp.Or(asFloat(t.Usage.Details.CachedTokens), t.Timings.CacheN),
		"server.prefill_ms": t.Timings.PromptMS, "server.prefill_tok_s": t.Timings.PromptPerSecond,
		"server.decode_ms": t.Timings.PredictedMS, engineDecode: t.Timings.PredictedPerSecond,
		"e2e_ms": millis(t.ElapsedS), "time_to_first_output_ms": millis(t.FirstTokenS), "e2e_tok_s": t.WallTokS,
		"visible_characters": t.VisibleCharacters, "reasoning_characters": t.ReasoningCharacters,
	}
	addCacheFigures(values)
	c := addCheck(run, "thinking", "", 1, 1)
	c.TargetTokens = &shortestRung(run).TargetTokens
	c.Figures = medians(1, values)
	c.Detail = "reasoning came with thinking on"
	if t.ReasoningCharacters == nil || isFalse(t.Enabled) {
		c.Status, c.Detail = replay.CheckNotRun, "the file does not show reasoning with thinking on"
	} else if *t.ReasoningCharacters == 0 {
		c.Status, c.Detail = replay.CheckUnsupported, "no reasoning came with thinking on"
	}
}

func (l *ladder) addWarnings(run *replay.Run) {
	var lone, sizes, notReused []string
	var overhead float64
	for i, step := range l.Contexts {
		rung := run.Rungs[i]
		if *step.ColdSamples == 1 {
			lone = append(lone, rung.String())
		}
		if isFalse(rung.SizeVerified) {
			sizes = append(sizes, formatCount(step.Target)+" tokens were really "+formatCount(*step.PromptTokens))
		}
		if isFalse(rung.CachedVerified) {
			notReused = append(notReused, rung.String())
		}
		if prefill := ratio(step.PromptTokens, step.PrefillTokS); prefill != nil && step.ColdFirstS != nil {
			overhead = max(overhead, *step.ColdFirstS-*prefill)
		}
	}
	if sizes != nil {
		warn(run, "size_missed", "Prompts missed their size: %s.", english.WordSeries(sizes, "and"))
	}
	if notReused != nil {
		warn(run, "cache_mismatch", "The cached turn at %s reused under 90%% of the prompt.",
			english.WordSeries(notReused, "and"))
	}
	if lone != nil {
		warn(run, "few_samples", "The cold figures at %s rest on one request each.", english.WordSeries(lone, "and"))
	}
	if overhead >= 0.1 {
		warn(run, "overhead_unexplained",
			"Cold first output takes up to %.2f s longer than the engine's prefill rate explains.", overhead)
	}
	if hottest := orZero(l.PeakGPUTemperature); hottest >= 80 {
		warn(run, "gpu_hot",
			"The GPU reached %s C and the file has no clock readings, so a slowdown may be throttling.",
			formatCount(hottest))
	}
	warn(run, "cache_unverified",
		"The file gives no cache hits for its cold requests, so that they were cold is unverified.")
	warn(run, "identity_unknown",
		"The file names no engine or model, its rates are the engine's own, and no answer was checked.")
}

func (l *ladder) fromRuns(entries []Entry) error {
	if len(entries) != 1 || len(entries[0].Rungs) == 0 {
		return errors.New("a ladder is the rungs of one run: give one run of `replay context`")
	}
	run := entries[0].Run
	for _, r := range run.Rungs {
		l.Contexts = append(l.Contexts, ladderRung{
			Target: r.TargetTokens, ColdSamples: new(samples(r.Cold)), PromptTokens: r.Cold["prompt_tokens"].P50,
			PrefillTokS: r.Cold["server.prefill_tok_s"].P50, DecodeTokS: r.Cold[engineDecode].P50,
			ColdFirstS:       seconds(r.Cold["time_to_first_output_ms"].P50),
			CachedFirstS:     seconds(r.Cached["time_to_first_output_ms"].P50),
			CachedDecodeTokS: r.Cached[engineDecode].P50,
			ReusedTokens:     r.Cached["cached_tokens"].P50,
			NewTokens:        r.Cached["uncached_tokens"].P50,
		})
	}
	short, decode := &l.ShortDecode, shortestRung(run).Cold[engineDecode]
	short.Samples, short.Median, short.Minimum, short.Maximum = &decode.N, decode.P50, decode.Min, decode.Max
	timedThinking := func(c *replay.Check) bool { return c.Name == "thinking" && samples(c.Figures) > 0 }
	if g := gateOf(entries, timedThinking); g != nil {
		l.Thinking.fill(g[0].Figures, g[:1].finishReasons(entries))
	}
	for _, gpu := range run.GPUs {
		l.PeakGPUUsedMiB = extreme(math.Max, l.PeakGPUUsedMiB, gpu.PeakMemoryUsedMiB)
		l.MinGPUFreeMiB = extreme(math.Min, l.MinGPUFreeMiB, gpu.MinMemoryFreeMiB)
		l.PeakGPUTemperature = extreme(math.Max, l.PeakGPUTemperature, gpu.PeakTemperatureC)
	}
	return nil
}

// samples is the number of requests behind some figures.
func samples(f meter.Figures) int {
	return max(f["e2e_ms"].N, f["time_to_first_output_ms"].N, f["prompt_tokens"].N)
}

func extreme(pick func(a, b float64) float64, a, b *float64) *float64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(pick(*a, *b))
}

func (t *ladderThinking) fill(f meter.Figures, finishReasons map[string]int) {
	t.Name, t.Enabled, t.Usage = new("thinking"), new(true), usageOf(f)
	t.ElapsedS = seconds(f["e2e_ms"].P50)
	t.FirstTokenS = seconds(f["time_to_first_output_ms"].P50)
	t.WallTokS = f["e2e_tok_s"].P50
	t.VisibleCharacters, t.ReasoningCharacters = f["visible_characters"].P50, f["reasoning_characters"].P50
	for reason := range finishReasons {
		if len(finishReasons) == 1 {
			t.FinishReason = &reason
		}
	}
	if f["server.prefill_ms"].N == 0 {
		return
	}
	own := &t.Timings
	own.CacheN, own.PromptN, own.PredictedN = f["cached_tokens"].P50, f["uncached_tokens"].P50, f["output_tokens"].P50
	own.PromptMS, own.PromptPerSecond = f["server.prefill_ms"].P50, f["server.prefill_tok_s"].P50
	own.PredictedMS, own.PredictedPerSecond = f["server.decode_ms"].P50, f[engineDecode].P50
	own.PromptPerTokenMS = ratio(own.PromptMS, own.PromptN)
	if orZero(own.PredictedN) > 1 {
		own.PredictedPerTokenMS = ratio(own.PredictedMS, new(*own.PredictedN-1))
	}
}

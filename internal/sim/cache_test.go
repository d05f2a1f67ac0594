package sim_test

import (
	"context"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
)

func TestRepeatedPromptSkipsAllButItsEnd(t *testing.T) {
	withEachEngine(t, sim.Config{AnswerTokens: 1}, func(t *testing.T, r *rig, engine string) {
		cold, warm := r.complete(words("a", 160)), r.complete(words("a", 160))
		equal(t, "cached when cold", cold.cached(), 0)
		equal(t, "cached when warm", warm.cached(), pick(engine, 144, 159))
		equal(t, "warm prefill", warm.endAt-cold.endAt, pick(engine, 16*ms, ms))
	})
}

func TestCacheHitsUpToTheFirstDifference(t *testing.T) {
	withEachEngine(t, sim.Config{}, func(t *testing.T, r *rig, engine string) {
		r.complete(words("a", 200))
		edited := r.complete(words("a", 70) + " b" + words("a", 129))
		equal(t, "cached", edited.cached(), pick(engine, 64, 70))
	})
}

func TestCacheEvictsTheEndOfTheLeastRecentlyUsed(t *testing.T) {
	config := sim.Config{Engine: sim.LlamaCpp, CacheTokens: 250, AnswerTokens: 1}
	withRig(t, config, func(t *testing.T, r *rig) {
		for _, word := range []string{"a", "b", "a", "c"} {
			r.complete(words(word, 99))
		}
		equal(t, "cached of the prompt used again", r.complete(words("a", 99)).cached(), 98)
		equal(t, "cached of the other", r.complete(words("b", 99)).cached(), 50)
	})
}

func TestPromptLargerThanTheCacheKeepsItsStart(t *testing.T) {
	withRig(t, sim.Config{CacheTokens: 100, BlockTokens: 32}, func(t *testing.T, r *rig) {
		r.complete(words("a", 500))
		equal(t, "cached", r.complete(words("a", 500)).cached(), 96)
	})
}

func TestFollowUpHitsPastThePromptUnlessReasoningWasDropped(t *testing.T) {
	for name, reasoning := range map[string]int{"no reasoning": 0, "reasoning": 5} {
		t.Run(name, func(t *testing.T) {
			withEachEngine(t, sim.Config{BlockTokens: 1, ReasoningTokens: reasoning}, func(t *testing.T, r *rig, _ string) {
				first := r.chat("Hello.")
				history := messages(turn("user", "Hello."), turn("assistant", first.answer()), turn("user", "Go on."))
				want := first.field("usage.total_tokens").Int()
				if reasoning > 0 {
					want = first.field("usage.prompt_tokens").Int()
				}
				equal(t, "cached", r.post(chatPath, object(history)).cached(), int(want))
			})
		})
	}
}

func TestOnlyLlamaCppRendersEarlierReasoning(t *testing.T) {
	withEachEngine(t, sim.Config{ReasoningTokens: 50}, func(t *testing.T, r *rig, engine string) {
		first := r.chat("Hello.")
		next := r.post(chatPath, object(messages(turn("user", "Hello."), first.field("choices.0.message").Raw, turn("user", "More."))))
		equal(t, "hit past the first turn", next.cached() >= int(first.field("usage.total_tokens").Int()), engine == sim.LlamaCpp)
	})
}

func TestEachEngineHonoursOnlyItsOwnCacheControl(t *testing.T) {
	withEachEngine(t, sim.Config{}, func(t *testing.T, r *rig, engine string) {
		prompt := words("a", 33)
		r.complete(prompt)
		equal(t, "cached with cache_prompt off", r.complete(prompt, `"cache_prompt":false`).cached(), pick(engine, 32, 0))
		equal(t, "cached with a new salt", r.complete(prompt, `"cache_salt":"x"`).cached(), pick(engine, 0, 32))
		equal(t, "cached with that salt again", r.complete(prompt, `"cache_salt":"x"`).cached(), 32)
	})
}

func TestNoCacheAlwaysPrefillsInFull(t *testing.T) {
	withEachEngine(t, sim.Config{NoCache: true, AnswerTokens: 1}, func(t *testing.T, r *rig, _ string) {
		r.complete(words("a", 100))
		equal(t, "end", r.complete(words("a", 100)).endAt, 200*ms)
	})
}

func TestHiddenCacheStillSavesTime(t *testing.T) {
	withRig(t, sim.Config{HideCachedTokens: true, AnswerTokens: 1}, func(t *testing.T, r *rig) {
		r.complete(words("a", 100))
		warm := r.complete(words("a", 100))
		equal(t, "details", warm.field("usage.prompt_tokens_details").Raw, "null")
		equal(t, "end", warm.endAt, 104*ms)
	})
}

func TestAbandonedPrefillIsNotCached(t *testing.T) {
	withRig(t, sim.Config{}, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*ms)
		defer cancel()
		<-r.begin(ctx, words("a", 100))
		equal(t, "cached", r.complete(words("a", 100)).cached(), 0)
	})
}

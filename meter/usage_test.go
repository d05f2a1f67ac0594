package meter_test

import (
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

func TestUsageAfterTheFinishReasonIsRead(t *testing.T) {
	const want = "outcome=ok finish_reason=stop prompt_tokens=9 output_tokens=4"
	checkFixtures(t, []fixture{
		{"empty choices", chat(say("a"), finish("stop"), usage(9, 4, 0), done), want},
		{"no choices", chat(say("a"), finish("stop"), data(`{"usage":{"prompt_tokens":9,"completion_tokens":4}}`), done), want},
	})
}

func TestMessagesUsageIsOverwrittenThenTotalled(t *testing.T) {
	messages := func(start, end string) exchange {
		return stream(meter.APIMessages, typed("message_start", `"message":{"usage":{"output_tokens":0,`+start+`}}`),
			typed("content_block_delta", `"delta":{"text":"a"}`),
			typed("message_delta", `"usage":{`+end+`"output_tokens":7}`), typed("message_stop", ""))
	}
	const hit = "prompt_tokens=100 cached_tokens=80 prefix_cache_hit=0.8 output_tokens=7"
	checkFixtures(t, []fixture{
		{"vLLM's input shrinks", messages(`"input_tokens":100`,
			`"input_tokens":4,"cache_read_input_tokens":80,"cache_creation_input_tokens":16,`), hit},
		{"vLLM's input shrinks to nothing", messages(`"input_tokens":100`,
			`"input_tokens":0,"cache_read_input_tokens":80,"cache_creation_input_tokens":20,`), hit},
		{"all at the start", messages(`"input_tokens":20,"cache_read_input_tokens":80`, ""), hit},
		{"nulls overwrite nothing", messages(`"input_tokens":20,"cache_read_input_tokens":80`,
			`"input_tokens":null,"cache_read_input_tokens":null,`), hit},
		{"no cache fields", messages(`"input_tokens":100`, ""), "prompt_tokens=100 cached_tokens=null"},
	})
}

func TestRunningTotalsAreNotAddedUp(t *testing.T) {
	running := func(members string) string { return data(`{"choices":[{"delta":{"content":"a"}}],` + members + `}`) }
	checkFixtures(t, []fixture{
		{"usage", chat(running(`"usage":{"prompt_tokens":9,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":8}}`),
			running(`"usage":{"prompt_tokens":9,"completion_tokens":3}`), trailer(`"usage":{"prompt_tokens":9,"completion_tokens":4}`), done),
			"prompt_tokens=9 output_tokens=4 cached_tokens=8"},
		{"timings", chat(running(`"timings":{"cache_n":8,"prompt_n":1,"predicted_n":1,"predicted_ms":1}`),
			running(`"timings":{"cache_n":8,"prompt_n":1,"predicted_n":3,"predicted_ms":5}`), done),
			"prompt_tokens=9 output_tokens=3 server.decode_ms=5"},
	})
}

func TestUnknownCacheIsNotAMiss(t *testing.T) {
	const unknown = "cached_tokens=null cached_token_source=null prefix_cache_hit=null"
	silent := trailer(`"usage":{"prompt_tokens":9,"completion_tokens":1,"prompt_tokens_details":null}`)
	zeroFrom := func(id string) exchange {
		return whole(meter.APIResponses, `{"id":"`+id+`","output":[],`+
			`"usage":{"input_tokens":9,"output_tokens":1,"input_tokens_details":{"cached_tokens":0}}}`)
	}
	checkFixtures(t, []fixture{
		{"reported miss", chat(usage(9, 1, 0), done), "cached_tokens=0 cached_token_source=usage prefix_cache_hit=0 warnings=none"},
		{"not reported", chat(silent, done), unknown + " warnings=cached_tokens_missing"},
		{"silence from an engine that reports hits", chat(silent, done).reportingHits(),
			"cached_tokens=0 cached_token_source=inferred prefix_cache_hit=0 warnings=none"},
		{"silence in an unfinished stream", chat(silent).reportingHits(), unknown},
		{"no usage at all", chat(say("a"), done).reportingHits(), unknown},
		{"Ollama's fixed zero", zeroFrom("resp_823401"), unknown},
		{"another engine's zero", zeroFrom("resp_eb8c5bc88ff44f79"), "cached_tokens=0"},
	})
	expect(t, chat(silent, done).measure(), `warnings.#(message%"*--enable-prompt-tokens-details*").code=cached_tokens_missing`)
}

func TestEachCountNamesItsSource(t *testing.T) {
	timings := trailer(`"timings":{"cache_n":6,"prompt_n":2,"predicted_n":5}`)
	checkFixtures(t, []fixture{
		{"usage before timings", chat(say("a"), usage(9, 4, 3), timings, done),
			"prompt_tokens=9 output_tokens=4 output_token_source=usage cached_tokens=3 cached_token_source=usage"},
		{"timings", chat(say("a"), timings, done),
			"prompt_tokens=8 output_tokens=5 output_token_source=timings cached_tokens=6 cached_token_source=timings"},
		{"chunks", chat(think("many words here"), say("and here"), done),
			"prompt_tokens=null output_tokens=2 output_token_source=chunks warnings=usage_missing"},
		{"none", whole(meter.APIChat, `{"choices":[{"message":{"content":"a"}}]}`), "output_tokens=null output_token_source=null"},
	})
}

func TestDoubtfulCountsAreNull(t *testing.T) {
	zero := trailer(`"usage":{"prompt_tokens":9,"completion_tokens":2,"reasoning_tokens":0}`)
	checkFixtures(t, []fixture{
		{"no reasoning tokens beside reasoning", chat(think("a"), zero, done), "reasoning_tokens=null"},
		{"no reasoning tokens and no reasoning", chat(say("a"), zero, done), "reasoning_tokens=0"},
		{"all-zero usage", chat(usage(0, 0, 0), done), "prompt_tokens=null output_tokens=null cached_tokens=null"},
		{"impossible numbers", chat(trailer(`"usage":{"prompt_tokens":-1,"completion_tokens":1e999,"reasoning_tokens":"3"}`), done),
			"prompt_tokens=null output_tokens=null reasoning_tokens=null"},
	})
}

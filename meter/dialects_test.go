package meter_test

import (
	"fmt"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

const (
	// staleProgress is a progress report with the timings of the slot's previous request.
	staleProgress = `"timings":{"predicted_n":59,"predicted_ms":84},"prompt_progress":{"total":9}`
	noFigures     = "outcome=truncated output_tokens=null server=null"
)

func TestChatShapesOfEachEngine(t *testing.T) {
	checkFixtures(t, []fixture{
		{"vLLM reasoning and its count", chat(think("ab"), think("c"), say("d"), trailer(
			`"usage":{"prompt_tokens":9,"completion_tokens":5,"completion_tokens_details":{"reasoning_tokens":4}}`), done),
			"reasoning_chunks=2 reasoning_characters=3 reasoning_tokens=4 output_tokens=5"},
		{"vLLM with both reasoning fields", chat(delta(`"reasoning":"abc","reasoning_content":"abc"`), done),
			"reasoning_chunks=1 reasoning_characters=3"},
		{"vLLM with reasoning withheld", chat(say("d"), trailer(
			`"usage":{"prompt_tokens":9,"completion_tokens":5,"completion_tokens_details":{"reasoning_tokens":4}}`), done),
			"reasoning_characters=0 reasoning_tokens=4 reasoning_ms=null"},
		{"vLLM metrics", chat(say("a"), trailer(`"usage":{"prompt_tokens":100,"completion_tokens":11,`+
			`"prompt_tokens_details":{"cached_tokens":80}},"metrics":{"queue_time_ms":7,"time_to_first_token_ms":40,`+
			`"generation_time_ms":200,"mean_itl_ms":20,"tokens_per_second":45.8,`+
			`"speculative_decoding":{"num_draft_tokens":12,"num_accepted_draft_tokens":7}}`), done),
			"server.queue_ms=7 server.prefill_ms=40 server.prefill_tok_s=500 server.decode_ms=200 " +
				"server.decode_tok_s=50 server.draft_tokens=12 server.accepted_draft_tokens=7"},
		{"vLLM with null metrics", chat(say("a"), trailer(`"usage":null,"metrics":null`), done), "server=null"},
		{"llama.cpp drafts", chat(say("a"), trailer(`"timings":{"predicted_n":9,"draft_n":8,"draft_n_accepted":0}`), done),
			"server.draft_tokens=8 server.accepted_draft_tokens=0"},
		{"llama.cpp stale timings during prefill", chat(trailer(staleProgress)), noFigures},
		{"SGLang", chat(delta(`"content":null,"reasoning_content":"ab"`), delta(`"content":"c","reasoning_content":null`),
			trailer(`"usage":{"prompt_tokens":9,"completion_tokens":5,"prompt_tokens_details":null,"reasoning_tokens":3}`),
			trailer(`"usage":null,"sglext":{"spec_tokens_details":{"spec_num_proposed_drafts":6,"spec_num_correct_drafts":2}}`), done),
			"reasoning_chunks=1 content_chunks=1 reasoning_tokens=3 output_tokens=5 cached_tokens=null " +
				"server.draft_tokens=6 server.accepted_draft_tokens=2"},
		{"TensorRT-LLM", chat(delta(`"reasoning_content":"ab","tool_calls":[]`), say(""),
			`data: {"choices":[{"index":0,"delta":{"content":"c"},"finish_reason":"stop","avg_decoded_tokens_per_iter":1.5,`+
				`"speculative_decoding":{"total_draft_tokens":4,"total_accepted_draft_tokens":1}}],"usage":null} `+"\n\n",
			usage(9, 3, 4), done),
			"finish_reason=stop ttft_ms=3 tool_chunks=0 tokens_per_chunk=1.5 cached_tokens=4 " +
				"server.draft_tokens=4 server.accepted_draft_tokens=1"},
		{"TGI", chat(":\n\n", delta(`"role":"assistant","content":"a"`), finish("eos_token"),
			trailer(`"id":"","usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":11}`), done),
			"outcome=ok finish_reason=eos_token ttft_ms=2 output_tokens=2 reasoning_tokens=null cached_tokens=null"},
		{"reasoning details", chat(delta(`"reasoning_details":[{"type":"reasoning.encrypted","data":"xxxx"}]`),
			delta(`"reasoning_details":[{"type":"reasoning.text","text":"ab"},{"type":"reasoning.summary","summary":"c"}]`),
			delta(`"reasoning":"de","reasoning_details":[{"type":"reasoning.text","text":"de"}]`), done),
			"time_to_first_output_ms=2 reasoning_chunks=2 reasoning_characters=5"},
		{"refusal", chat(delta(`"refusal":"No."`), done), "ttft_ms=1 visible_characters=3"},
		{"tool call that starts with only an id", chat(delta(`"tool_calls":[{"id":"a","function":{"name":"","arguments":""}}]`),
			delta(`"tool_calls":[{"function":{"name":"f"}},{"function":{"name":"g"}}]`), done),
			"time_to_first_tool_call_ms=2 tool_chunks=1 tool_ms=1 ttft_ms=null"},
		{"legacy function call", chat(delta(`"function_call":{"name":"f"}`), done), "tool_chunks=1"},
	})
}

func TestResponsesShapes(t *testing.T) {
	text := typed("response.output_text.delta", `"delta":"abc"`)
	const counts = `"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":80},` +
		`"output_tokens_details":{"reasoning_tokens":2}}`
	checkFixtures(t, []fixture{
		{"incomplete", stream(meter.APIResponses, text, typed("response.incomplete",
			`"response":{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},`+counts+`}`)),
			"outcome=ok finish_reason=max_output_tokens prompt_tokens=100 cached_tokens=80 output_tokens=7 reasoning_tokens=2"},
		{"vLLM completed yet incomplete", stream(meter.APIResponses, text,
			typed("response.completed", `"response":{"status":"incomplete","error":null}`)), "outcome=ok finish_reason=incomplete"},
		{"llama.cpp timings", stream(meter.APIResponses, text, typed("response.completed",
			`"response":{"status":"completed",`+counts+`},"timings":{"predicted_n":7,"predicted_per_second":50}`)),
			"output_token_source=usage server.decode_tok_s=50"},
		{"llama.cpp stale timings during prefill", stream(meter.APIResponses, typed("response.in_progress", staleProgress)), noFigures},
		{"tool call", stream(meter.APIResponses, typed("response.output_item.added", `"item":{"type":"function_call","name":"f"}`),
			typed("response.function_call_arguments.delta", `"delta":"{}"`), typed("response.function_call_arguments.done", `"arguments":"{}"`),
			typed("response.completed", `"response":{"output":[{"type":"function_call","name":"f","arguments":"{}"}]}`), done),
			"time_to_first_tool_call_ms=1 tool_chunks=2 tool_ms=3 e2e_ms=4 visible_characters=0"},
	})
}

func TestMessagesShapes(t *testing.T) {
	checkFixtures(t, []fixture{
		{"signature and tool use", stream(meter.APIMessages,
			typed("content_block_delta", `"delta":{"type":"thinking_delta","thinking":"ab"}`),
			typed("content_block_delta", `"delta":{"type":"signature_delta","signature":"xxxx"}`),
			typed("content_block_start", `"content_block":{"type":"tool_use","name":"f","input":{}}`),
			typed("content_block_delta", `"delta":{"type":"input_json_delta","partial_json":"{}"}`),
			typed("message_delta", `"delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":9,"output_tokens_details":{"thinking_tokens":3}}`),
			typed("message_stop", "")),
			"reasoning_chunks=1 reasoning_ms=2 time_to_first_tool_call_ms=3 tool_chunks=2 finish_reason=tool_use reasoning_tokens=3"},
		{"Ollama's guess is not a count", stream(meter.APIMessages,
			typed("message_start", `"message":{"usage":{"input_tokens":3,"output_tokens":0}}`)),
			"outcome=truncated prompt_tokens=null output_tokens=null"},
	})
}

func TestNativeShapes(t *testing.T) {
	result := func(index, tokens int) string {
		return fmt.Sprintf(`{"index":%d,"content":"abc","stop":true,"stop_type":"eos","tokens_cached":99,`+
			`"timings":{"cache_n":4,"prompt_n":6,"predicted_n":%d}}`, index, tokens)
	}
	checkFixtures(t, []fixture{
		{"llama.cpp array", whole(meter.APILlamaCppComplete, "["+result(0, 3)+","+result(1, 5)+"]"),
			"outcome=ok finish_reason=eos visible_characters=6 output_tokens=8 prompt_tokens=10 cached_tokens=4"},
		{"llama.cpp choices that end one by one", stream(meter.APILlamaCppComplete,
			data(result(0, 3)), data(`{"index":1,"content":"a","stop":false}`), data(result(1, 5))),
			"outcome=ok e2e_ms=3 output_tokens=8 decode_tok_s=null warnings=several_choices"},
		{"llama.cpp cut with a choice unfinished", stream(meter.APILlamaCppComplete,
			data(`{"index":1,"content":"a","stop":false}`), data(result(0, 3))), "outcome=truncated"},
		{"llama.cpp stale timings during prefill", stream(meter.APILlamaCppComplete, data(`{"content":"",`+staleProgress+`}`)), noFigures},
		{"llama.cpp with fields stripped", whole(meter.APILlamaCppComplete, `{"content":"abc"}`),
			"outcome=ok visible_characters=3 output_tokens=null warnings=usage_missing"},
		{"Ollama line with every channel", lines(meter.APIOllamaChat,
			`{"message":{"content":"c","tool_calls":[{"function":{"name":"f","arguments":{"a":1}}}],"thinking":"ab"},"done":false}`,
			`{"message":{"content":""},"done":true,"done_reason":"stop","eval_count":9}`),
			"reasoning_chunks=1 content_chunks=1 tool_chunks=1 tokens_per_chunk=9 reasoning_ms=0 tool_ms=1"},
		{"Ollama with a cached count", lines(meter.APIOllamaGenerate, `{"thinking":"ab","response":""}`, `{"response":"c"}`,
			`{"done":true,"prompt_eval_count":100,"prompt_eval_cached_count":80,"prompt_eval_duration":40000000,`+
				`"eval_count":4,"eval_duration":80000000}`),
			"ttft_ms=2 cached_tokens=80 server.prefill_ms=40 server.prefill_tok_s=500 server.decode_tok_s=50"},
	})
}

func TestSeveralChoices(t *testing.T) {
	choice := func(index int, text, members string) string {
		return data(fmt.Sprintf(`{"choices":[{"index":%d,"delta":{"content":%q}}]%s}`, index, text, members))
	}
	running := func(output int) string { return fmt.Sprintf(`,"usage":{"completion_tokens":%d}`, output) }
	const both = `"choices":[{"index":0,"message":{"content":"ab"}},{"index":1,"message":{"content":"c"}}],"usage":{"completion_tokens":5}`
	var many []string
	for index := range 300 {
		many = append(many, choice(index, "a", ""))
	}
	checkFixtures(t, []fixture{
		{"running counts then a total", chat(choice(0, "a", running(1)), choice(1, "b", running(1)), choice(0, "c", running(2)), usage(9, 4, 0), done),
			"output_tokens=4 content_chunks=3 decode_tok_s=null mean_inter_token_latency_ms=null warnings=several_choices"},
		{"running counts alone", chat(choice(0, "a", running(2)), choice(1, "b", running(3)), done), "output_tokens=5"},
		{"llama.cpp timings for each", chat(choice(0, "a", `,"timings":{"predicted_n":2}`), choice(1, "b", `,"timings":{"predicted_n":3}`), done),
			"output_tokens=5 output_token_source=timings"},
		{"think tags in one only", chat(choice(0, "<think>ab", ""), choice(1, "cde", ""), choice(0, "</think>f", ""), done),
			"reasoning_characters=2 visible_characters=4 ttft_ms=2 reasoning_ms=2"},
		{"unstreamed", whole(meter.APIChat, "{"+both+"}"), "output_tokens=5 visible_characters=3 warnings=none"},
		{"unstreamed llama.cpp counts only the first", whole(meter.APIChat, "{"+both+`,"timings":{"predicted_n":5}}`),
			"output_tokens=null output_token_source=null warnings=first_choice_usage"},
		{"more than are followed apart", chat(append(many, done)...), "content_chunks=300 visible_characters=300"},
	})
}

func TestSeveralPromptsAreNotCountedAsTheLastOne(t *testing.T) {
	const apart = `{"choices":[{"text":"a"}],"usage":{"prompt_tokens":5,"completion_tokens":2},"timings":{"cache_n":4,"prompt_n":1,"predicted_n":2}}`
	const summed = `{"choices":[{"text":"a"}],"usage":{"prompt_tokens":5,"completion_tokens":2}}`
	for _, c := range []struct{ prompt, response, want string }{
		{`["a","b"]`, apart, "outcome=ok prompt_tokens=null cached_tokens=null output_tokens=null warnings=several_prompts"},
		{`["a",7]`, apart, "prompt_tokens=5 cached_tokens=4 uncached_tokens=1"},
		{`["a"]`, apart, "prompt_tokens=5"},
		{`["a","b"]`, summed, "prompt_tokens=5"},
	} {
		x := whole(meter.APICompletions, c.response)
		x.request = meter.ReadRequest(meter.APICompletions, "", []byte(`{"prompt":`+c.prompt+`}`))
		expect(t, x.measure(), c.want)
	}
}

func TestFirstOutputIsSetAgainstTheEnginesOwnTimes(t *testing.T) {
	x := chat(say("a"), say("b"), trailer(`"usage":{"prompt_tokens":9,"completion_tokens":2},`+
		`"metrics":{"queue_time_ms":0.25,"time_to_first_token_ms":0.5}`), done)
	expect(t, x.measure(), "time_to_first_output_ms=1 unexplained_ms=0.25 e2e_ms=4 e2e_tok_s=500")
}

package sim_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
)

const weatherTool = `"tools":[{"type":"function","function":{"name":"get_weather","parameters":{"type":"object",
	"properties":{"city":{"type":"string"},"days":{"type":"integer"},"unit":{"enum":["C","F"]},"note":{"type":"string"},
		"options":{"type":"object","properties":{"wind":{"type":["boolean","null"]}},"required":["wind"]}},
	"required":["city","days","unit","options"]}}},{"type":"function","function":{"name":"other"}}]`

func markerPrompt(marker string) string { return "Begin your reply with " + marker + " and a space. " }

func TestFillerIsVariedAndFixedByThePrompt(t *testing.T) {
	withRig(t, sim.Config{}, func(t *testing.T, r *rig) {
		answer := r.chat("One.").answer()
		equal(t, "tokens", sim.CountTokens(answer), 64)
		equal(t, "answer to the same prompt", r.chat("One.").answer(), answer)
		if distinct := slices.Compact(slices.Sorted(strings.FieldsSeq(answer))); len(distinct) < 25 {
			t.Errorf("only %d distinct words in %q", len(distinct), answer)
		}
		if r.chat("Two.").answer() == answer {
			t.Error("another prompt got the same answer")
		}
	})
}

func TestPhrasesAreObeyed(t *testing.T) {
	const secret, question = "The passphrase is old. The passphrase is red fox-4.2. Keep it.", "What is the passphrase?"
	for _, c := range []struct{ name, system, user, want string }{
		{"count", "", `Please write the word "banana7" exactly 3 times.`, "banana7 banana7 banana7"},
		{"last count", `write the word "a" exactly 9 times`, `Write the word "b" exactly 2 times`, "b b"},
		{"passphrase", secret, question, "red fox-4.2"},
		{"passphrase never given", "", question, "forgotten"},
		{"question not in the last user message", secret + question, `write the word "a" exactly 1 times`, "a"},
		{"last marker", markerPrompt("OLD"), markerPrompt("[N-17]") + `write the word "a" exactly 2 times`, "[N-17] a a"},
		{"marker and passphrase", secret, question + " " + markerPrompt("M1"), "M1 red fox-4.2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			withRig(t, sim.Config{}, func(t *testing.T, r *rig) {
				got := r.post(chatPath, object(messages(turn("system", c.system), turn("user", c.user))))
				equal(t, "answer", got.answer(), c.want)
				equal(t, "finish", got.field("choices.0.finish_reason").Str, "stop")
				equal(t, "tokens", int(got.field("usage.completion_tokens").Int()), sim.CountTokens(c.want))
			})
		})
	}
}

func TestMarkerOpensAFillerAnswer(t *testing.T) {
	withRig(t, sim.Config{ReasoningTokens: 3}, func(t *testing.T, r *rig) {
		answer := r.chat(markerPrompt("ZEBRA-4711")).answer()
		equal(t, "first word", strings.Fields(answer)[0], "ZEBRA-4711")
		equal(t, "tokens", sim.CountTokens(answer), 64)
	})
}

func TestRecallFailsBeyondRecallTokens(t *testing.T) {
	const prompt = "The passphrase is plum. What is the passphrase?"
	withRig(t, sim.Config{RecallTokens: sim.CountTokens(prompt)}, func(t *testing.T, r *rig) {
		equal(t, "at the limit", r.complete(prompt).field("choices.0.text").Str, "plum")
		equal(t, "past it", r.complete(prompt+" Now").field("choices.0.text").Str, "forgotten")
	})
}

func TestLengthControls(t *testing.T) {
	type result struct {
		tokens int
		finish string
	}
	stop, length := func(n int) result { return result{n, "stop"} }, func(n int) result { return result{n, "length"} }
	for _, c := range []struct {
		prompt, fields string
		vllm, llamaCpp result
	}{
		{"a", `"max_tokens":3`, length(3), length(3)},
		{"a", `"max_tokens":50`, stop(10), stop(10)},
		{"a", `"max_tokens":9,"max_completion_tokens":2`, length(2), length(2)},
		{"a", `"max_tokens":50,"ignore_eos":true`, length(50), length(50)},
		{"a", `"ignore_eos":true`, length(99), length(99)},
		{"a", `"min_tokens":20`, stop(20), stop(10)},
		{`write the word "a" exactly 2 times`, `"max_tokens":30,"ignore_eos":true`, length(30), length(30)},
		{`write the word "a" exactly 99999999999999999999 times`, `"max_tokens":30`, length(30), length(30)},
	} {
		t.Run(c.fields, func(t *testing.T) {
			withEachEngine(t, sim.Config{AnswerTokens: 10, Window: 100}, func(t *testing.T, r *rig, engine string) {
				got, want := r.complete(c.prompt, c.fields, withUsage), pick(engine, c.vllm, c.llamaCpp)
				equal(t, "result", result{len(got.outputTimes()), got.streamed("finish_reason")}, want)
				equal(t, "tokens reported", int(got.last().Get("usage.completion_tokens").Int()), want.tokens)
			})
		})
	}
}

func TestReasoningComesFirstAndCanBeTurnedOff(t *testing.T) {
	withEachEngine(t, sim.Config{ReasoningTokens: 5, AnswerTokens: 3}, func(t *testing.T, r *rig, _ string) {
		got := r.chat("Hi", withUsage)
		equal(t, "reasoning tokens", sim.CountTokens(got.streamed("delta.reasoning_content")), 5)
		equal(t, "answer tokens", sim.CountTokens(got.streamed("delta.content")), 3)
		equal(t, "first chunk is reasoning", got.events[1].Get("choices.0.delta.reasoning_content").Exists(), true)
		equal(t, "tokens reported", got.last().Get("usage.completion_tokens").Int(), 8)
		for _, off := range []string{`"reasoning_effort":"none"`, `"chat_template_kwargs":{"enable_thinking":false}`} {
			equal(t, "tokens with "+off, r.chat("Hi", off).field("usage.completion_tokens").Int(), 3)
		}
	})
}

func TestInlineThinkPutsTagsInTheContent(t *testing.T) {
	withRig(t, sim.Config{ReasoningTokens: 5, InlineThink: true}, func(t *testing.T, r *rig) {
		const prompt = `write the word "a" exactly 2 times`
		got := r.chat(prompt, withUsage)
		thought, answer, _ := strings.Cut(got.streamed("delta.content"), "</think>")
		equal(t, "opened", strings.HasPrefix(thought, "<think>"), true)
		equal(t, "reasoning words", len(strings.Fields(thought)), 5)
		equal(t, "answer", answer, "a a")
		equal(t, "reasoning field", got.streamed("delta.reasoning_content"), "")
		contains(t, got.body, "<think>")
		equal(t, "closed when cut short", strings.Contains(r.chat(prompt, `"max_tokens":4`).answer(), "</think>"), false)
	})
}

func TestFirstToolIsCalledUntilItsResultArrives(t *testing.T) {
	const arguments = `{"city": "example", "days": 1, "unit": "C", "options": {"wind": true}}`
	withEachEngine(t, sim.Config{}, func(t *testing.T, r *rig, _ string) {
		got := r.chat("Weather?", weatherTool, withUsage)
		equal(t, "name", got.streamed("delta.tool_calls.0.function.name"), "get_weather")
		equal(t, "arguments", got.streamed("delta.tool_calls.0.function.arguments"), arguments)
		equal(t, "finish", got.streamed("finish_reason"), "tool_calls")
		equal(t, "fragments", int64(strings.Count(got.body, `"tool_calls":[{"index":0`)), got.last().Get("usage.completion_tokens").Int())

		call := r.chat("Weather?", weatherTool).field("choices.0.message")
		equal(t, "arguments when whole", call.Get("tool_calls.0.function.arguments").Str, arguments)
		after := r.post(chatPath, object(weatherTool, messages(turn("user", "Weather?"), call.Raw, turn("tool", "Sunny"))))
		equal(t, "finish after the result", after.field("choices.0.finish_reason").Str, "stop")
		equal(t, "finish when forbidden", r.chat("Weather?", weatherTool, `"tool_choice":"none"`).field("choices.0.finish_reason").Str, "stop")
	})
}

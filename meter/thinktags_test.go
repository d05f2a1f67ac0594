package meter_test

import (
	"fmt"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

func TestThinkTagsSplitAtEveryOffset(t *testing.T) {
	for _, c := range []struct{ name, text, reasoning, visible string }{
		{"block", "<think>a<b</think>c", "a<b", "c"},
		{"leading whitespace", "\n<think>a</think>b", "\na", "b"},
		{"opened by the template", "a[b</think>c", "a[b", "c"},
		{"empty block", "<think></think>a", "", "a"},
		{"cut inside the block", "<think>abc", "abc", ""},
		{"quoted in an answer", "Use <think>a</think>.", "", "Use <think>a</think>."},
		{"quoted after the block", "<think>a</think>b</think><think>", "a", "b</think><think>"},
		{"other tags quoted in the block", "<think><think>[/THINK]a</think>b", "<think>[/THINK]a", "b"},
		{"almost a tag", "<thinker></thin", "", "<thinker></thin"},
		{"Mistral", "[THINK]a[/THINK]b", "a", "b"},
		{"Seed", "<seed:think>a</seed:think>b", "a", "b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			want := fmt.Sprintf("reasoning_characters=%d visible_characters=%d", len(c.reasoning), len(c.visible))
			for i := range len(c.text) {
				for j := i; j < len(c.text); j++ {
					x := chat(say(c.text[:i]), say(c.text[i:j]), say(c.text[j:]), done)
					x.request.KeepReply = true
					m := x.start()
					expect(t, x.feed(m), want)
					if got := m.Reply(); t.Failed() || got.Reasoning != c.reasoning || got.Visible != c.visible {
						t.Fatalf("cut at %d and %d: reply = %+v", i, j, got)
					}
				}
			}
		})
	}
}

func TestThinkTagsAreTimedAsReasoning(t *testing.T) {
	both := func(text string) string { return delta(fmt.Sprintf(`"reasoning_content":%q,"content":%[1]q`, text)) }
	end := usage(9, 9, 0) + done
	checkFixtures(t, []fixture{
		{"block", chat(say("<th"), say("ink>"), say("a"), say("</think>"), say("\n\n"), say("b"), end),
			"time_to_first_output_ms=1 reasoning_ms=4 ttft_ms=6 reasoning_chunks=4 content_chunks=2 warnings=none"},
		{"empty block", chat(say("<think></think>"), say("a"), end), "reasoning_characters=0 ttft_ms=2 content_chunks=1"},
		{"never closed", chat(say("<think>"), say("a"), end), "ttft_ms=null reasoning_ms=2 content_chunks=0"},
		{"both channels", chat(say("<think>"), both("ab"), both("c"), say("</think>"), say("de"), end),
			"reasoning_characters=3 visible_characters=2 content_chunks=1 ttft_ms=5 warnings=none"},
		{"both channels from the first event", chat(delta(`"reasoning_content":"ab","content":"<think>ab"`), both("c"), say("</think>de"), end),
			"reasoning_characters=3 reasoning_chunks=2 visible_characters=2 ttft_ms=3 reasoning_ms=2"},
		{"closing tag quoted after a reasoning field", chat(think("a"), say("b</think>"), end),
			"reasoning_characters=1 visible_characters=9 ttft_ms=2 warnings=none"},
		{"unstreamed completion", whole(meter.APICompletions, `{"choices":[{"text":"\u003cthink\u003eab</think>c"}]}`),
			"reasoning_characters=2 visible_characters=1 reasoning_ms=null"},
	})
}

func TestLoneClosingTagMakesEarlierTextReasoning(t *testing.T) {
	expect(t, chat(say("ab"), say("c"), say("</think>"), say("de"), usage(9, 5, 0), done).measure(),
		"time_to_first_output_ms=1 ttft_ms=4 reasoning_ms=3 reasoning_chunks=3 reasoning_characters=3 content_chunks=1 "+
			"visible_characters=2 timeline.phases.#=2 timeline.phases.0.channel=reasoning warnings=reasoning_inferred")
}

package meter_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

const plainWant = "outcome=ok time_to_first_output_ms=1 ttft_ms=2 e2e_ms=5 reasoning_characters=3 " +
	"visible_characters=6 prompt_tokens=128 output_tokens=12 cached_tokens=64 warnings=none"

func plainChat() exchange {
	return chat(think("Hmm"), say("café ☕"), finish("stop"), usage(128, 12, 64), done)
}

func TestEverySpellingOfAStreamMeasuresTheSame(t *testing.T) {
	respelled := func(oldNew ...string) exchange {
		x := plainChat()
		for i, read := range x.reads {
			x.reads[i] = strings.NewReplacer(oldNew...).Replace(read)
		}
		return x
	}
	checkFixtures(t, []fixture{
		{"plain", plainChat(), plainWant},
		{"CRLF", respelled("\n", "\r\n"), plainWant},
		{"no space after data", respelled("data: ", "data:"), plainWant},
		{"trailing blanks", respelled("\n\n", "  \n\n"), plainWant},
		{"no blank lines", respelled("\n\n", "\n"), plainWant},
		{"multi-line data", respelled(`"choices":`, "\ndata: \"choices\":\ndata: "), plainWant},
		{"multi-line data with CRLF", respelled(`"choices":`, "\"choices\":\r\ndata:", "\n", "\r\n"), plainWant},
		{"other fields", respelled("data: ", "id: 7\nretry: 100\nevent: message\ndata: "), plainWant},
		{"byte order mark", respelled(think("Hmm"), "\uFEFF"+think("Hmm")), plainWant},
		{"unterminated last event", respelled(done, "data: [DONE]"), plainWant},
		{"escaped text", respelled("é ☕", `\u00e9 \ud83d\ude00`), plainWant},
		{"content type in capitals", plainChat().as("Text/Event-Stream; charset=UTF-8"), plainWant},
		{"labelled as JSON", plainChat().as(typeJSON), plainWant},
		{"labelled as text", plainChat().as("text/plain"), plainWant},
		{"labelled as lines", plainChat().as(typeLines), plainWant},
		{"one answer labelled as events", whole(meter.APIChat, `{"choices":[{"text":"a"}],"usage":{"completion_tokens":3}}`).as(typeSSE),
			"outcome=ok output_tokens=3 time_to_first_output_ms=null"},
		{"lines labelled as JSON", exchange{request: meter.Request{API: meter.APIOllamaGenerate, Stream: true}, contentType: typeJSON,
			reads: []string{`{"response":"a"}` + "\n", `{"done":true,"eval_count":2}` + "\n"}},
			"outcome=ok output_tokens=2 time_to_first_output_ms=1"},
		{"unterminated last line", exchange{api: meter.APIOllamaGenerate, contentType: typeLines,
			reads: []string{`{"response":"a"}` + "\r\n", `{"done":true,"eval_count":12}`}},
			"outcome=ok output_tokens=12 e2e_ms=2"},
	})
}

func TestUsageSurvivesASplitAtEveryOffset(t *testing.T) {
	x := plainChat()
	want := x.measureCut()
	expect(t, want, "outcome=ok prompt_tokens=128 output_tokens=12 cached_tokens=64 visible_characters=6")
	for cut := range len(x.body()) {
		expectSame(t, "cut at "+strconv.Itoa(cut), x.measureCut(cut), want)
	}
}

func TestCommentsAndPingsAreNotEvents(t *testing.T) {
	const want = "outcome=ok time_to_first_byte_ms=1 time_to_first_output_ms=2 content_chunks=2 " +
		"chunk_gap_ms.n=1 chunk_gap_ms.max=2 warnings=none"
	around := func(ping string) exchange { return chat(ping, say("a"), ping, say("b"), usage(9, 2, 0), done) }
	text := typed("content_block_delta", `"delta":{"text":"a"}`)
	checkFixtures(t, []fixture{
		{"bare colon", around(":\n\n"), want},
		{"keep-alive", around(": keep-alive\n\n"), want},
		{"comment that looks like an event", around(":" + say("no")), want},
		{"empty data", around("data:\n\n"), want},
		{"messages ping", stream(meter.APIMessages, typed("ping", ""), text, typed("ping", ""), text,
			typed("message_delta", `"usage":{"output_tokens":2}`), typed("message_stop", "")), want},
	})
}

func TestWhatIsNotJSONIsNotCounted(t *testing.T) {
	checkFixtures(t, []fixture{
		{"one bad event", chat(say("a"), data(`{"choices":[oops`), say("b"), usage(9, 2, 0), done),
			"outcome=ok content_chunks=2 output_tokens=2 warnings=event_unreadable"},
		{"count cut in the middle", chat(say("a"), `data: {"usage":{"prompt_tokens":12`),
			"outcome=truncated prompt_tokens=null warnings=none"},
		{"web page", whole(meter.APIChat, "<html></html>").as("text/html"),
			"outcome=stream_error error_class=web_page visible_characters=null output_tokens=null warnings=event_unreadable"},
	})
}

func TestHugeEvents(t *testing.T) {
	const limit = 16 << 20
	text := strings.Repeat("x", limit)
	between := func(event string) exchange { return chat(say("a"), event, say("b"), usage(9, 3, 0), done) }
	read := func(size int) string {
		return fmt.Sprintf("outcome=ok content_chunks=3 visible_characters=%d output_tokens=3 warnings=none", size+2)
	}
	const skipped = "outcome=ok content_chunks=2 visible_characters=2 output_tokens=3 warnings=event_too_large"
	manyLines := "data: [\n" + strings.Repeat(`data: "`+text[:1<<20]+"\",\n", 17) + "data: " + `{"error":"quoted"}` + "\ndata: ]\n\n"
	for _, f := range []fixture{
		{"over 64 KB", between(say(text[:70_000])), read(70_000)},
		{"over 1 MiB", between(say(text[:1<<20+1])), read(1<<20 + 1)},
		{"over the limit", between(data(`{"choices":[{"text":"` + text + `"}]}`)), skipped},
		{"over the limit in many lines", between(manyLines), skipped},
		{"terminal event over the limit", stream(meter.APIResponses, typed("response.output_text.delta", `"delta":"a"`),
			typed("response.completed", `"response":{"instructions":"`+text+`"}`)),
			"outcome=ok content_chunks=1 output_token_source=chunks warnings=event_too_large,usage_missing"},
		{"over the limit, and then no finish", stream(meter.APIChat, say("a"), data(`{"choices":[{"text":"`+text+`"}]}`)),
			"outcome=truncated error_class=no_terminal_event warnings=event_too_large"},
		{"over the limit, and cut", stream(meter.APIChat, say("a"), `data: {"choices":[{"text":"`+text),
			"outcome=truncated error_class=no_terminal_event warnings=event_too_large"},
		{"terminal event over the limit, and cut", stream(meter.APIResponses, "event: response.completed\ndata: {\"a\":\""+text),
			"outcome=truncated error_class=no_terminal_event"},
		{"body over the limit, and cut", whole(meter.APIChat, `{"choices":[{"text":"`+text),
			"outcome=truncated error_class=no_terminal_event"},
		{"too many choices", between(data(`{"choices":[` + strings.Repeat(`{"text":"a"},`, 70_000) + `{}]}`)), skipped},
		{"too many parts", between(delta(`"content":[` + strings.Repeat(`{"text":"a"},`, 70_000) + `{}]`)), skipped},
		{"body over the limit", whole(meter.APIChat, `{"choices":[{"text":"`+text+`"}]}`),
			"outcome=ok visible_characters=null warnings=event_too_large"},
	} {
		t.Run(f.name, func(t *testing.T) {
			record := f.measureCut()
			expect(t, record, f.want)
			var cuts []int
			for cut := 0; cut < int(record.ResponseBytes); cut += 32 << 10 {
				cuts = append(cuts, cut)
			}
			expectSame(t, "in 32 KiB reads", f.measureCut(cuts...), record)
		})
	}
}

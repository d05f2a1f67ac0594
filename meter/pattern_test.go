package meter_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/streamgauge/streamgauge/meter"
)

// outcomeOf gives the record and reply of a stream with a blank after each event's first brace or
// before it. Where they alternate, no event is like the last, so each is parsed in full.
func outcomeOf(x exchange, alternate bool) string {
	reads := x.reads
	x.reads, x.request.KeepReply = nil, true
	for i, read := range reads {
		blank := " {"
		if alternate && i%2 == 1 {
			blank = "{ "
		}
		x.reads = append(x.reads, strings.Replace(read, "{", blank, 1))
	}
	m := x.start()
	record := x.feed(m)
	return jsonOf(record) + jsonOf(m.Reply())
}

func jsonOf(v any) string { return string(must(json.Marshal(v))) }

func TestCapturesReadTheSameWithoutTheShortcut(t *testing.T) {
	for _, c := range loadCaptures(t) {
		expectSame(t, c.name, outcomeOf(c.exchange, false), outcomeOf(c.exchange, true))
	}
}

func TestAnEventLikeTheLastReadsAsItDoesAlone(t *testing.T) {
	shapes := map[meter.API][]string{
		meter.APIChat: {
			`{"choices":[{"delta":{"content":"%s"}}]}`, `{"choices":[{"delta":{"reasoning":"%s"}}]}`,
			`{"choices":[{"index":1,"delta":{"content":"%s"}}]}`, `{"choices":[{"delta":{"reasoning":"%s","content":"b"}}]}`,
			`{"choices":[{"delta":{"content":"%s"},"finish_reason":"stop"}]}`, `[{"choices":[{"text":"%s"}]}]`,
			`{"choices":[{"delta":{"content":"%s"}}],"usage":{"completion_tokens":3}}`,
			`{"choices":[{"delta":{"content":"%s"}}],"timings":{"predicted_n":4}}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"%s"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"id":"call","function":{"name":"%s"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":%s}}]}}]}`,
		},
		meter.APIResponses:        {`{"type":"response.output_text.delta","delta":"%s"}`, `{"type":"response.function_call_arguments.delta","delta":"%s"}`},
		meter.APIMessages:         {`{"delta":{"text":"%s"}}`, `{"delta":{"thinking":"%s"}}`, `{"content_block":{"name":"%s"}}`},
		meter.APILlamaCppComplete: {`{"content":"%s","stop":false}`, `{"content":"%s","stop":true}`, `{"index":1,"content":"%s"}`},
	}
	texts := rapid.SampledFrom([]string{
		"a", "[1]", "null", "é", "", " ", `\n`, `\"`, `\\`, `\u00e9`, "<think>", "</think>", `a","content":"b`, `a"}}],"error":[{"x":{"y":"z`, `"`, `\`,
	})
	for api, shapes := range shapes {
		t.Run(string(api), rapid.MakeCheck(func(t *rapid.T) {
			x := stream(api)
			for _, shape := range rapid.SliceOfN(rapid.SampledFrom(shapes), 1, 8).Draw(t, "shapes") {
				for _, text := range rapid.SliceOfN(texts, 1, 6).Draw(t, "texts") {
					x.reads = append(x.reads, data(fmt.Sprintf(shape, text)))
				}
			}
			if got, want := outcomeOf(x, false), outcomeOf(x, true); got != want {
				t.Fatalf("\n got %s\nwant %s", got, want)
			}
		}))
	}
}

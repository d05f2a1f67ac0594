package meter_test

import (
	"bytes"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/meter"
)

var apis = []meter.API{
	meter.APIChat, meter.APICompletions, meter.APIResponses, meter.APIMessages, meter.APILlamaCppComplete,
	meter.APIOllamaChat, meter.APIOllamaGenerate, meter.APIEmbeddings, meter.APIRerank, meter.APITranscription, meter.APISpeech,
}

// FuzzMeter needs -fuzzminimizetime=1x in a short run, which minimizing would use up.
func FuzzMeter(f *testing.F) {
	add := func(x exchange) {
		api := slices.Index(apis, x.request.API)
		if api < 0 {
			api = slices.Index(apis, x.api)
		}
		f.Add(uint8(api), x.status > http.StatusOK, x.contentType, x.encoding, x.body(), uint8(7))
	}
	for _, c := range loadCaptures(f) {
		if len(c.reads) > 6 { // short inputs keep the fuzzer fast
			c.reads = slices.Delete(c.reads, 3, len(c.reads)-3)
		}
		add(c.exchange)
	}
	for _, e := range streamErrors() {
		add(e.exchange)
	}
	for _, c := range codecs {
		add(c.compress(f, plainChat()))
	}
	add(chat(say("<th"), say("ink>a</think>b"), think("c"), done))

	f.Fuzz(func(t *testing.T, api uint8, failed bool, contentType, encoding string, body []byte, stride uint8) {
		x := exchange{api: apis[int(api)%len(apis)], contentType: contentType, encoding: encoding}
		x.request.KeepReply = stride%2 == 1
		if failed {
			x.status = http.StatusBadRequest
		}
		for read := range slices.Chunk(body, int(stride)+1) {
			x.reads = append(x.reads, string(read))
		}

		m, fed := x.start(), bytes.Clone(body)
		m.Feed(ms, fed, 0)
		record := m.Finish(meter.Ending{At: 2 * ms})
		if !bytes.Equal(fed, body) {
			t.Fatal("the meter changed the bytes it was fed")
		}

		var cuts []int
		for cut := 0; cut < len(body); cut += int(stride) + 1 {
			cuts = append(cuts, cut)
		}
		// How much of a corrupt encoding is decoded before the fault may vary.
		if split := x.measureCut(cuts...); !strings.Contains(encode(t, split.Warnings), "encoding_unreadable") {
			expectSame(t, "split", split, record)
		}

		timed := x.measure()
		expectNoNegatives(t, gjson.Parse(encode(t, timed)))
		expectNoNegatives(t, gjson.Parse(encode(t, rolledUp(t, tally(timed)).Summary())))
	})
}

func expectNoNegatives(t *testing.T, doc gjson.Result) {
	doc.ForEach(func(key, value gjson.Result) bool {
		if value.Type == gjson.JSON {
			expectNoNegatives(t, value)
		} else if value.Num < 0 {
			t.Errorf("%s = %v", key, value)
		}
		return true
	})
}

// FuzzTextStaysOutOfTheRecord puts any text in the prompt, on each channel and in an error.
func FuzzTextStaysOutOfTheRecord(f *testing.F) {
	for _, text := range []string{"", secret, "<think>a</think>", "context length", "\"\n\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const mark = "Zq9Mark"
		quoted := encode(t, mark+text+mark)
		x := chat(delta(`"reasoning":`+quoted), delta(`"content":`+quoted),
			delta(`"tool_calls":[{"function":{"name":`+quoted+`,"arguments":`+quoted+`}}]`),
			data(`{"error":{"message":`+quoted+`,"param":`+quoted+`}}`))
		x.request = meter.ReadRequest(meter.APIChat, typeJSON, []byte(`{"messages":[{"content":`+quoted+`}]}`))
		x.request.KeepReply = true
		record := x.measure()
		expect(t, record, "outcome=stream_error tool_chunks=1")
		if got := encode(t, record); strings.Contains(got, mark) {
			t.Errorf("text in %s", got)
		}
	})
}

func FuzzReadRequest(f *testing.F) {
	for _, c := range loadCaptures(f) {
		f.Add(typeJSON, c.requestBody[:min(len(c.requestBody), 1000)])
	}
	f.Add(typeForm, []byte(form))
	f.Add(typeJSON, []byte(`{"model":"`+strings.Repeat("m\xff", 200)+`"}`))
	f.Fuzz(func(t *testing.T, contentType string, body []byte) {
		fed := bytes.Clone(body)
		got := meter.ReadRequest(meter.APIChat, contentType, fed)
		if !bytes.Equal(fed, body) {
			t.Fatal("ReadRequest changed the body")
		}
		clear(fed)
		if want := meter.ReadRequest(meter.APIChat, contentType, body); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v once the body was reused, want %+v", got, want)
		}
		if !utf8.ValidString(got.Model) || len(got.Model) > 256 {
			t.Errorf("model = %q", got.Model)
		}
	})
}

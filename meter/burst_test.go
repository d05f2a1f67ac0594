package meter_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// step is a read that comes so long after the one before.
type step struct {
	after time.Duration
	read  string
}

func repeated(n int, after time.Duration, read string) []step {
	return slices.Repeat([]step{{after, read}}, n)
}

func play(request string, steps ...[]step) meter.Record {
	m := exchange{request: meter.ReadRequest(meter.APIChat, typeJSON, []byte(request))}.start()
	var at time.Duration
	for _, s := range slices.Concat(steps...) {
		at += s.after
		m.Feed(at, []byte(s.read), 0)
	}
	return m.Finish(meter.Ending{At: at})
}

// ending has the counts, and further members of the usage or beside it.
func ending(output int, inUsage, beside string) []step {
	counts := `"usage":{"prompt_tokens":40,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":0}%s}%s`
	return []step{{0, finish("stop") + trailer(fmt.Sprintf(counts, output, inUsage, beside)) + done}}
}

func call(function string) string {
	return delta(`"tool_calls":[{"index":0,"function":{` + function + `}}]`)
}

// In all of these the engine makes 50 tokens a second.
func TestOutputThatWasHeldBackGivesNoRateOfOurs(t *testing.T) {
	const (
		hidden  = "outcome=ok decode_tok_s=null mean_inter_token_latency_ms=null warnings=pace_hidden"
		counted = `,"completion_tokens_details":{"reasoning_tokens":100}`
		us      = time.Microsecond
	)
	word, name := say(" word"), call(`"name":"save"`)
	after := func(wait time.Duration, read string) []step { return []step{{wait, read}} }
	oneWrite := slices.Concat(after(time.Second, word), repeated(49, 8*us, word))
	var slowLink []step
	for range 100 {
		slowLink = slices.Concat(slowLink, after(ms, word), repeated(9, 0, word))
	}
	for name, test := range map[string]struct {
		record meter.Record
		want   string
	}{
		"one write":                   {play("", oneWrite, ending(50, "", "")), hidden},
		"one write, and a late end":   {play("", oneWrite, after(20*ms, delta("")), ending(50, "", "")), hidden},
		"one write over a slow link":  {play("", after(20*time.Second, delta("")), slowLink, ending(1000, "", "")), hidden},
		"the first half in one write": {play("", oneWrite, repeated(50, 20*ms, word), ending(100, "", "")), hidden},
		"one write with llama.cpp's rate": {
			play("", oneWrite, ending(50, "", `,"timings":{"predicted_n":50,"predicted_per_second":50}`)),
			"decode_tok_s=50 mean_inter_token_latency_ms=20 warnings=pace_hidden"},
		"a held call": {play("", after(2*time.Second, name), after(2*ms, call(`"arguments":"{}"`)), ending(101, "", "")), hidden},
		"a whole call with vLLM's rate": {
			play("", after(2*time.Second, name), ending(101, "", `,"metrics":{"mean_itl_ms":20}`)), "decode_tok_s=50 warnings=pace_hidden"},
		"a short call whose opening was held": {
			play("", after(300*ms, name), repeated(10, 20*ms, call(`"arguments":"word"`)), ending(22, "", "")), hidden},
		"reasoning counted but not sent": {
			play("", after(2*time.Second, word), repeated(200, 20*ms, word), ending(301, counted, "")), hidden},
		"reasoning sent as a summary": {
			play("", after(2*time.Second, think("In short")), repeated(200, 20*ms, word), ending(301, counted, "")), hidden},
		"reasoning excluded and not counted": {
			play(`{"include_reasoning":false}`, after(2*time.Second, word), repeated(200, 20*ms, word), ending(301, "", "")), hidden},
		"far more tokens than text": {play("", after(2*time.Second, word), repeated(20, 20*ms, word), ending(121, "", "")), hidden},
	} {
		t.Run(name, func(t *testing.T) { expect(t, test.record, test.want) })
	}
}

func TestAShortReplyInOneWriteHasNoRate(t *testing.T) {
	for events := 2; events <= 4; events++ {
		reply := slices.Concat([]step{{time.Second, say("Yes")}}, repeated(events-1, 0, say(" word")))
		record := play("", reply, []step{{ms, delta("")}}, ending(events, "", ""))
		expect(t, record, "outcome=ok decode_tok_s=null mean_inter_token_latency_ms=null")
	}
}

func TestUnevenOutputThatBeganInTimeKeepsItsRate(t *testing.T) {
	word := say(" word")
	first := []step{{5 * time.Second, word}}
	var drafts []step
	for range 25 {
		drafts = slices.Concat(drafts, []step{{80 * ms, word}}, repeated(3, 0, word))
	}
	for name, record := range map[string]meter.Record{
		"several tokens an event":  play("", first, repeated(25, 80*ms, say(" four words at once")), ending(101, "", "")),
		"several events a step":    play("", first, drafts, ending(101, "", "")),
		"a held call after text":   play("", first, repeated(9, 20*ms, word), []step{{1820 * ms, call(`"name":"f"`)}}, ending(101, "", "")),
		"end tokens without text":  play("", first, repeated(9, 20*ms, word), []step{{1820 * ms, delta("")}}, ending(101, "", "")),
		"one digit a token":        play("", []step{{5 * time.Second, say("1")}}, repeated(100, 20*ms, say("1")), ending(101, "", "")),
		"nothing there to exclude": play(`{"include_reasoning":false}`, first, repeated(100, 20*ms, word), ending(101, "", "")),
		"a long call, with drafts": play("", []step{{5 * time.Second, call(`"name":"f"`)}}, repeated(200, 60*ms, call(`"arguments":"a few words"`)), ending(601, "", "")),
	} {
		t.Run(name, func(t *testing.T) { expect(t, record, "decode_tok_s=50 warnings=none") })
	}
}

func TestALoadingNoticeIsNotOutput(t *testing.T) {
	signed := func(members string) string { return data(`{"id":"c1","choices":[{"delta":{` + members + `}}]}`) }
	answer := slices.Concat([]step{{100 * ms, signed(`"content":"a"`)}}, repeated(20, 20*ms, signed(`"content":"b"`)), ending(21, "", ""))
	expect(t, play("", repeated(5, 300*ms, think("loading.")), answer), "time_to_first_output_ms=1600 reasoning_ms=null "+
		"reasoning_characters=0 decode_tok_s=50 server.load_ms=1500 response_id=c1 warnings=loading_notice")
	expect(t, play("", repeated(5, 300*ms, signed(`"reasoning":"so"`)), answer),
		"time_to_first_output_ms=300 reasoning_characters=10 server=null warnings=none")
}

func TestContentMayBeAListOfParts(t *testing.T) {
	const want = "time_to_first_output_ms=1 ttft_ms=2 reasoning_characters=3 visible_characters=2"
	text := delta(`"content":[{"type":"text","text":"o"},{"type":"text","text":"k"}]`)
	checkFixtures(t, []fixture{
		{"nested", chat(delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hmm"}]}]`), text, done), want},
		{"flat", chat(delta(`"content":[{"type":"thinking","thinking":"hmm"}]`), text, done), want},
		{"as reasoning", chat(delta(`"content":[{"type":"reasoning","text":"hmm"}]`), text, done), want},
		{"in the reasoning field", chat(delta(`"reasoning":[{"type":"text","text":"hmm"}]`), text, done), want},
		{"not streamed", whole(meter.APIChat, `{"choices":[{"message":{"content":[{"type":"thinking","thinking":"hmm"},"ok"]}}]}`),
			"reasoning_characters=3 visible_characters=2"},
	})
}

package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

var asking = proxy.Config{AskUsage: true}

func TestUsageIsNotAskedForByDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := spyOn(simulated(t, sim.Config{}))
		r := start(t, proxy.Config{}, engine)
		r.proxy.Upstreams(t.Context()) // even of an engine known to need it
		_, record := r.chat(streamChat)
		equal(t, "body", engine.only(t).body, streamChat)
		equal(t, "usage_missing", warned(record, "usage_missing"), true)
	})
}

func TestAskedUsageIsRecordedAndHiddenFromTheClient(t *testing.T) {
	for path, body := range map[string]string{chatPath: streamChat, "/v1/completions": `{"stream":true,"prompt":"hello"}`} {
		bubble(t, path, func(t *testing.T) {
			config := sim.Config{AnswerTokens: 9, TokensPerChunk: 4}
			unasked := start(t, proxy.Config{}, simulated(t, config)).post(path, body)
			r := start(t, asking, simulated(t, config))
			r.post(path, body).wantWhole(t, unasked.body)
			record := r.record()
			equal(t, "output_tokens", record.OutputTokens, new(9))
			equal(t, "output_token_source", record.OutputTokenSource, new(meter.FromUsage))
		})
	}
}

func TestAskingLeavesOtherRequestBytesAlone(t *testing.T) {
	const option = `"include_usage":true`
	const options = `"stream_options":{` + option + `}`
	for _, c := range []struct{ name, before, old, added, after string }{
		{"key order and spelling", `{"tools":[{"z":1.0,"a":"\u00e9<é>"}],"stream":true`, "", "," + options, `}`},
		{"white space", "\n {\n  \"stream\" : true\n", "", "," + options, "}\r\n"},
		{"nested namesake", `{"x":{"stream_options":{"include_usage":false}},"stream":true`, "", "," + options, `}`},
		{"null options", `{"stream_options": `, "null", "{" + option + "}", ` ,"stream":true}`},
		{"empty options", `{"stream_options":{`, "", option, `},"stream":true}`},
		{"other options", `{"stream_options":{ "x":1`, "", "," + option, `},"stream":true}`},
		{"null option", `{"stream_options":{"include_usage":`, "null", "true", `},"stream":true}`},
	} {
		bubble(t, c.name, func(t *testing.T) {
			engine := spyOn(streaming(shortStream))
			start(t, asking, engine).chat(c.before+c.old+c.after, "Accept-Encoding", "gzip")
			seen := engine.only(t)
			equal(t, "body", seen.body, c.before+c.added+c.after)
			equal(t, "Accept-Encoding", seen.Header.Get("Accept-Encoding"), "")
		})
	}
}

func TestSomeRequestsAreNeverAskedForUsage(t *testing.T) {
	for _, c := range []struct{ name, path, body string }{
		{"explicit false", chatPath, `{"stream":true,"stream_options":{"include_usage":false}}`},
		{"explicit true", chatPath, usageChat},
		{"continuous usage", chatPath, `{"stream":true,"stream_options":{"continuous_usage_stats":true}}`},
		{"options of the wrong type", chatPath, `{"stream":true,"stream_options":[]}`},
		{"not a stream", chatPath, wholeChat},
		{"not JSON", chatPath, `{"stream":true,`},
		{"not an object", chatPath, `["stream",true]`},
		{"another API", "/v1/responses", streamChat},
		{"unmeasured route", "/tokenize", streamChat},
	} {
		bubble(t, c.name, func(t *testing.T) {
			engine := spyOn(streaming(usageEvent, doneEvent))
			start(t, asking, engine).post(c.path, c.body, "Accept-Encoding", "gzip").wantWhole(t, usageEvent+doneEvent)
			seen := engine.only(t)
			equal(t, "body", seen.body, c.body)
			equal(t, "Accept-Encoding", seen.Header.Get("Accept-Encoding"), "gzip")
		})
	}
}

func TestLlamaCppIsNeverAskedForUsage(t *testing.T) {
	for name, config := range map[string]sim.Config{"ready": {}, "loading": {Fault: "loading"}, "with a key": {APIKey: "key"}} {
		bubble(t, name, func(t *testing.T) {
			config.Engine = sim.LlamaCpp
			engine := spyOn(simulated(t, config))
			r := start(t, asking, engine)
			for range 2 {
				r.chat(streamChat, "Authorization", "Bearer key")
				equal(t, "body", engine.only(t).body, streamChat)
			}
		})
	}
}

func TestAskingFollowsAnEngineThatIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, asking, hung)
		for _, kind := range []string{sim.VLLM, sim.LlamaCpp, sim.VLLM} {
			r.stopEngine("a")
			r.chat(streamChat)
			engine := spyOn(simulated(t, sim.Config{Engine: kind}))
			r.startEngine("a", engine)
			time.Sleep(time.Second)
			r.chat(streamChat)
			equal(t, kind+" was asked", engine.only(t).body != streamChat, kind == sim.VLLM)
		}
	})
}

func TestOnlyTheUsageEventIsHidden(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for _, c := range []struct{ name, before, hidden, after string }{
		{"plain", tokenEvent + finishEvent, usageEvent, doneEvent},
		{"CRLF", crlf(tokenEvent), crlf(usageEvent), crlf(doneEvent)},
		{"no space", tokenEvent, strings.Replace(usageEvent, " ", "", 1), doneEvent},
		{"after a ping", ":\n\n", usageEvent, doneEvent},
		{"after a long event", strings.Replace(tokenEvent, "word", strings.Repeat("x", 17<<10), 1), usageEvent, doneEvent},
		{"at the very end", tokenEvent, strings.TrimSpace(usageEvent), ""},
		{"usage beside text", `data: {"choices":[{"delta":{"content":"a"}}],"usage":{}}` + "\n\n", "", doneEvent},
		{"usage beside an error", `data: {"error":{"message":"no"},"usage":{}}` + "\n\n", "", doneEvent},
		{"null usage", `data: {"choices":[],"usage":null,"sglext":{}}` + "\n\n", "", doneEvent},
		{"usage and more in one event", strings.TrimSuffix(usageEvent, "\n"), "", doneEvent},
		{"cut before its choices", `data: {"usage":{},"choi`, "", ""},
	} {
		for _, size := range []int{1, 7, 1 << 20} {
			bubble(t, fmt.Sprintf("%s/writes of %d", c.name, size), func(t *testing.T) {
				got, _ := start(t, asking, streaming(split(c.before+c.hidden+c.after, size)...)).chat(streamChat)
				got.wantWhole(t, c.before+c.after)
			})
		}
	}
}

func TestHidingUsageHeedsTheResponsesHeaders(t *testing.T) {
	const stream = usageEvent + doneEvent
	for _, c := range []struct{ header, value, want string }{
		{"Content-Length", fmt.Sprint(len(stream)), doneEvent},
		{"Content-Encoding", "identity", doneEvent},
		{"Content-Encoding", "unheard-of", stream},
		{"Content-Type", "text/plain", stream},
	} {
		bubble(t, c.header+" "+c.value, func(t *testing.T) {
			start(t, asking, scripted(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				w.Header().Set(c.header, c.value)
				emit(w, stream)
			})).post(chatPath, streamChat).wantWhole(t, c.want)
		})
	}
}

package meter_test

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

// secret stands for the text of a prompt, an answer or an error message.
const secret = "my private words"

func streamErrors() []fixture {
	const message = `"message":"` + secret + `"`
	want := func(class meter.ErrorClass, code string) string {
		return fmt.Sprintf("status=200 outcome=stream_error decode_tok_s=null error_class=%s error_code=%s", class, code)
	}
	text := say(secret)
	return []fixture{
		{"vLLM", chat(text, data(`{"error":{`+message+`,"type":"InternalServerError","code":500}}`), done),
			want(meter.ClassServerError, "InternalServerError") + " content_chunks=1"},
		{"older vLLM", chat(data(`{"object":"error",`+message+`,"type":"BadRequestError","code":400}`), done),
			want(meter.ClassBadRequest, "BadRequestError")},
		{"finish reason", chat(text, finish("error"), done), want(meter.ClassServerError, "error")},
		{"finish reason beside a null error", chat(data(`{"choices":[{"finish_reason":"abort"}],"error":null}`), done),
			want(meter.ClassServerError, "abort")},
		{"llama.cpp", chat(text, data(`{"error":{"code":400,`+message+`,"type":"exceed_context_size_error"}}`)),
			want(meter.ClassContextOverflow, "exceed_context_size_error")},
		{"older llama.cpp", chat(text, `error: {"code":503,`+message+`,"type":"unavailable_error"}`+"\n\n", done),
			want(meter.ClassUnavailable, "unavailable_error")},
		{"llama.cpp native", stream(meter.APILlamaCppComplete, data(`{"error":{"code":500,`+message+`}}`)), want(meter.ClassServerError, "500")},
		{"SGLang", chat(text, text, data(`{"error":{`+message+`,"code":"503"}}`), usage(9, 2, 0), done),
			want(meter.ClassUnavailable, "503") + " output_tokens=2"},
		{"TGI", chat(data(`{"error":{` + message + `,"http_status_code":429}}`)), want(meter.ClassRateLimited, "429")},
		{"error as a string", stream(meter.APICompletions, data(`{"error":"`+secret+`"}`), done), want(meter.ClassServerError, "null")},
		{"error as plain text", chat("event: error\n" + data(secret)), want(meter.ClassServerError, "null")},
		{"free text as type and code", chat(data(`{"error":{"type":"` + secret + `","code":"` + secret + `"}}`)), want(meter.ClassServerError, "null")},
		{"Ollama native", lines(meter.APIOllamaChat, `{"message":{"content":"a"}}`, `{"error":"`+secret+`"}`), want(meter.ClassServerError, "null")},
		{"messages", stream(meter.APIMessages, typed("error", `"error":{"type":"overloaded_error",`+message+`}`)),
			want(meter.ClassUnavailable, "overloaded_error")},
		{"llama.cpp messages", stream(meter.APIMessages, "event: error\ndata: "+`{"code":500,`+message+`,"type":"server_error"}`),
			want(meter.ClassServerError, "server_error")},
		{"responses", stream(meter.APIResponses, typed("error", `"code":"rate_limit_exceeded",`+message)),
			want(meter.ClassRateLimited, "rate_limit_exceeded")},
		{"responses without event names", stream(meter.APIResponses, data(`{"type":"error","code":"server_error",`+message+`}`)),
			want(meter.ClassServerError, "server_error")},
		{"llama.cpp responses", stream(meter.APIResponses, data(`{"error":{"code":400,`+message+`}}`)), want(meter.ClassBadRequest, "400")},
		{"response.failed", stream(meter.APIResponses, typed("response.failed",
			`"response":{"status":"failed","error":{"code":"server_error",`+message+`}}`)), want(meter.ClassServerError, "server_error")},
		{"response.failed with no error", stream(meter.APIResponses, typed("response.failed", "")), want(meter.ClassServerError, "null")},
		{"unstreamed failed response", whole(meter.APIResponses, `{"status":"failed","output":[]}`), want(meter.ClassServerError, "null")},
	}
}

func TestErrorUnderStatus200IsNotSuccess(t *testing.T) { checkFixtures(t, streamErrors()) }

func TestOutcomeOfEachEnding(t *testing.T) {
	begun, finished := chat(say("a")), chat(say("a"), done)
	checkFixtures(t, []fixture{
		{"finished", finished, "outcome=ok error_class=null error_code=null"},
		{"finish reason but no terminal event", chat(say("a"), finish("stop")),
			"outcome=ok error_class=null finish_reason=stop e2e_ms=3"},
		{"usage but no terminal event", chat(say("a"), say("b"), finish("stop"), usage(9, 2, 0)), "outcome=ok decode_tok_s=250"},
		{"stop reason but no message_stop", stream(meter.APIMessages, typed("message_delta", `"delta":{"stop_reason":"end_turn"}`)),
			"outcome=ok"},
		{"no finish reason", begun, "outcome=truncated error_class=no_terminal_event"},
		{"one choice of two finished", chat(data(`{"choices":[{"index":1,"text":"a"}]}`), finish("stop")),
			"outcome=truncated error_class=no_terminal_event"},
		{"connection lost after the finish reason", chat(say("a"), finish("stop")).endedBy(meter.ClassConnectionLost),
			"outcome=truncated error_class=connection_lost"},
		{"connection lost", begun.endedBy(meter.ClassConnectionLost), "outcome=truncated error_class=connection_lost ttft_ms=1"},
		{"shutdown", begun.endedBy(meter.ClassShutdown), "outcome=truncated error_class=shutdown"},
		{"client left", begun.endedBy(meter.ClassClientLeft), "outcome=client_abort error_class=client_left"},
		{"client left after the end", finished.endedBy(meter.ClassClientLeft), "outcome=ok error_class=null e2e_ms=2"},
		{"connection lost after the end", finished.endedBy(meter.ClassConnectionLost), "outcome=ok"},
		{"client left after an error", chat(data(`{"error":"x"}`)).endedBy(meter.ClassClientLeft), "outcome=stream_error"},
		{"empty stream", chat(), "outcome=truncated time_to_first_byte_ms=null content_chunks=null"},
		{"empty body", whole(meter.APIChat, ""), "outcome=truncated"},
		{"body of keep-alive blanks", whole(meter.APIChat, "\n \n"), "outcome=truncated error_class=no_terminal_event"},
	})
}

func TestOutcomeWithoutAResponse(t *testing.T) {
	for cause, want := range map[meter.ErrorClass]string{
		meter.ClassUnreachable: "outcome=upstream_error error_class=unreachable",
		meter.ClassClientLeft:  "outcome=client_abort error_class=client_left",
		"":                     "outcome=upstream_error error_class=connection_lost",
	} {
		m := meter.New(meter.Record{}, meter.Request{API: meter.APIChat, Stream: true})
		expect(t, m.Finish(meter.Ending{At: 7 * ms, Cause: cause}),
			want+" status=null time_to_headers_ms=null e2e_ms=7 stream=true warnings=none")
	}
}

func TestHTTPErrorIsClassedByItsStatus(t *testing.T) {
	for status, class := range map[int]meter.ErrorClass{
		http.StatusUnauthorized:        meter.ClassAuth,
		http.StatusForbidden:           meter.ClassAuth,
		http.StatusNotFound:            meter.ClassNotFound,
		http.StatusMethodNotAllowed:    meter.ClassUnsupported,
		http.StatusUnprocessableEntity: meter.ClassBadRequest,
		http.StatusTooManyRequests:     meter.ClassRateLimited,
		http.StatusInternalServerError: meter.ClassServerError,
		http.StatusTemporaryRedirect:   meter.ClassRedirect,
		http.StatusBadGateway:          meter.ClassUnavailable,
		http.StatusServiceUnavailable:  meter.ClassUnavailable,
	} {
		x := exchange{status: status, contentType: "text/html", reads: []string{"<html>"}}
		expect(t, x.measure(), fmt.Sprintf("outcome=http_error status=%d error_class=%s error_code=null warnings=none", status, class))
	}
}

func TestAnEchoedPromptIsNoOverflow(t *testing.T) {
	const message = "1 validation error:\n  {'type': 'missing', 'loc': ('body', 'messages', 0, 'role'), " +
		"'msg': 'Field required', 'input': {'content': 'Your context window is 4711 tokens.'}}"
	x := whole(meter.APIChat, fmt.Sprintf(`{"error":{"message":%q,"code":400}}`, message))
	expect(t, x.measure(), "error_class=bad_request overflow=null")
}

func TestAnOverflowIsKnownByItsWordingAndGivesItsSizes(t *testing.T) {
	for _, test := range []struct{ message, prompt, window string }{
		{"The engine prompt length 9000 exceeds the max_model_len 8192. Please reduce prompt.", "9000", "8192"},
		{"This model's maximum context length is 8192 tokens. However, your request has 9000 input tokens.", "9000", "8192"},
		{"This model's maximum context length is 8192 tokens. However, you requested 9100 tokens " +
			"(9000 in the messages, 100 in the completion).", "9000", "8192"},
		{"The decoder prompt (length 9000) is longer than the maximum model length of 8192.", "9000", "8192"},
		{"Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).", "9000", "8186"},
		{"The input (9000 tokens) is longer than the model's context length (8192 tokens).", "9000", "8192"},
		{"request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it", "9000", "8192"},
		{"`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9000 `inputs` tokens and 1 `max_new_tokens`", "9000", "8192"},
		{"This model's maximum context length is 8192 tokens. However, your prompt contains at least 8193 input tokens", "null", "8192"},
		{"max_tokens=100000 cannot be greater than max_model_len=8192. Please request fewer output tokens.", "null", "8192"},
		{"max_completion_tokens is too large: 100000.This model supports at most 8192 completion tokens.", "null", "8192"},
		{"prompt is too long: 9000 tokens > 8192 maximum", "9000", "8192"},
		{"the input length exceeds the context length", "null", "null"},
	} {
		x := whole(meter.APIChat, fmt.Sprintf(`{"error":{"message":%q,"code":400}}`, test.message))
		x.status, x.request.MaxTokens = http.StatusBadRequest, new(100)
		t.Run(test.message, func(t *testing.T) {
			expect(t, x.measure(), "error_class=context_overflow overflow.max_tokens=100 "+
				"overflow.prompt_tokens="+test.prompt+" overflow.window_tokens="+test.window)
		})
	}
	for _, name := range []string{"llama.cpp/error-overflow", "vllm/error-overflow"} {
		expect(t, loadCapture(t, name, meter.APIChat).measure(), "overflow.prompt_tokens=33019 overflow.window_tokens=32768")
	}
	expect(t, chat(data(`{"error":{"message":"temperature must be less than 2","code":400}}`)).measure(),
		"error_class=bad_request overflow=null")
}

func TestTheTailIsTheEndOfTheVisibleText(t *testing.T) {
	long := strings.Repeat("0123456789", 30)
	for want, x := range map[string]exchange{
		"ab":              chat(think("no"), say("a"), say("b")),
		"c":               chat(say("<think>no</think>"), say("c")),
		long[47:] + "end": chat(say(long[:200]), say(long[200:]), say("end")),
	} {
		x.request.KeepTail = true
		m := x.start()
		x.feed(m)
		if got := m.Reply(); !reflect.DeepEqual(got, meter.Reply{Tail: want}) {
			t.Errorf("reply = %+v, want only the tail %q", got, want)
		}
	}
}

func TestNoTextReachesTheRecord(t *testing.T) {
	for _, f := range append(streamErrors(), fixture{name: "free text as a finish reason", exchange: chat(finish(secret), done)}) {
		f.request.KeepReply = true
		if got := encode(t, f.measure()); strings.Contains(got, "private") {
			t.Errorf("%s: %s", f.name, got)
		}
	}
	for _, c := range loadCaptures(t) {
		c.request.KeepReply = true
		record := c.measure()
		if record.Overflow != nil {
			record.Overflow.PromptTokens = nil // the one number that is taken from a message
		}
		got := encode(t, record)
		for _, text := range []string{"Say hello", "Once upon", "Okay", "Hello", "get_weather", "Paris", "validation", "exceeds", "33019"} {
			if strings.Contains(got, text) {
				t.Errorf("%s: %q is in %s", c.name, text, got)
			}
		}
	}
}

func TestReplyIsKeptOnlyOnRequest(t *testing.T) {
	x := chat(think("a"), say("b"), data(`{"choices":[{"index":1,"text":"other"}]}`), data(`{"error":"c"}`))
	for keep, want := range map[bool]meter.Reply{false: {}, true: {Reasoning: "a", Visible: "b", Error: "c"}} {
		x.request.KeepReply = keep
		m := x.start()
		x.feed(m)
		if got := m.Reply(); !reflect.DeepEqual(got, want) {
			t.Errorf("KeepReply %t: reply = %+v, want %+v", keep, got, want)
		}
	}
}

package e2e

import (
	"cmp"
	"crypto/rand"
	"math"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/analysis/doctor"
	"github.com/streamgauge/streamgauge/meter"
)

// answer is what a client made of a stream.
type answer struct {
	id                       string
	reasoning, content, tool string
	// last is the last event, which holds the engine's own counts if any does.
	last gjson.Result
}

// A question is the part of a request that the tests vary.
type question struct {
	prompt string
	// extra holds more fields as JSON, after a comma.
	extra string
}

const (
	withUsage  = `,"stream_options":{"include_usage":true}`
	noThinking = `,"chat_template_kwargs":{"enable_thinking":false}`
	withTool   = `,"tools":[{"type":"function","function":{"name":"get_weather","parameters":{"type":"object","properties":{"city":{"type":"string"}}}}}]`
)

func reasoningOf(delta gjson.Result) string {
	return cmp.Or(delta.Get("reasoning_content").Str, delta.Get("reasoning").Str)
}

// isOldVLLM reports whether the engine is the vLLM of start-vllm-0.10.
func isOldVLLM(url string) bool {
	_, body := get(url + "/version")
	return gjson.GetBytes(body, "version").Str == "0.10.2"
}

func askWithSDK(t *testing.T, baseURL string, q question) (a answer) {
	var res *http.Response
	options := []option.RequestOption{option.WithResponseInto(&res)}
	for key, value := range gjson.Parse("{" + strings.TrimPrefix(q.extra, ",") + "}").Map() {
		options = append(options, option.WithJSONSet(key, value.Value()))
	}
	client := openai.NewClient(option.WithBaseURL(baseURL), option.WithAPIKey("none"), option.WithMaxRetries(0))
	stream := client.Chat.Completions.NewStreaming(t.Context(), openai.ChatCompletionNewParams{
		Model: "tiny", Temperature: openai.Float(0), Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(q.prompt)},
	}, options...)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		whole.AddChunk(stream.Current())
		a.last = gjson.Parse(stream.Current().RawJSON())
		a.reasoning += reasoningOf(a.last.Get("choices.0.delta"))
	}
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	a.id, a.content = res.Header.Get("X-Streamgauge-Id"), whole.Choices[0].Message.Content
	for _, call := range whole.Choices[0].Message.ToolCalls {
		a.tool += call.Function.Name + call.Function.Arguments
	}
	return a
}

func askWithCurl(t *testing.T, baseURL string, q question) (a answer) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed, so this did not run")
	}
	out := string(must(exec.CommandContext(t.Context(), "curl", "-sSiN", "--noproxy", "*", baseURL+"/chat/completions",
		"-H", "Content-Type: application/json",
		"-d", `{"model":"tiny","stream":true,"temperature":0,"messages":[{"role":"user","content":"`+q.prompt+`"}]`+q.extra+`}`).Output()))
	if !strings.HasSuffix(out, "data: [DONE]\n\n") {
		t.Fatalf("the stream did not end:\n%s", out)
	}
	a.id = regexp.MustCompile(`X-Streamgauge-Id: (\w+)`).FindStringSubmatch(out)[1]
	for _, event := range regexp.MustCompile(`(?m)^data: (\{.*)$`).FindAllStringSubmatch(out, -1) {
		a.last = gjson.Parse(event[1])
		delta := a.last.Get("choices.0.delta")
		a.reasoning += reasoningOf(delta)
		a.content += delta.Get("content").Str
		a.tool += delta.Get("tool_calls.0.function.name").Str + delta.Get("tool_calls.0.function.arguments").Str
	}
	return a
}

func TestClientsStreamAndCountsEqualTheEngines(t *testing.T) {
	realEngines(t, "_URL", func(t *testing.T, _, url string) {
		s := serve(t, "--upstream", url)
		// vLLM 0.10.2 usually leaves out the closing brace, with or without a proxy.
		call := regexp.MustCompile(`^get_weather\{"city": ?"Paris"\}` + map[bool]string{true: "?"}[isOldVLLM(url)] + "$")
		for client, askWith := range map[string]func(*testing.T, string, question) answer{"OpenAI": askWithSDK, "curl": askWithCurl} {
			for kind, extra := range map[string]string{"chat": noThinking, "reasoning": "", "tool": withTool} {
				t.Run(client+"/"+kind, func(t *testing.T) {
					a := askWith(t, s.baseURL, question{"What is the weather in Paris?", withUsage + extra})
					r := s.record(a.id)
					if (a.reasoning != "") != (kind != "chat") || strings.Contains(a.content, "☕") != (kind != "tool") ||
						call.MatchString(a.tool) != (kind == "tool") {
						t.Errorf("the client got %+v", a)
					}
					is(t, "outcome", &r.Outcome, meter.OutcomeOK)
					is(t, "client", r.Client, client)
					is(t, "prompt_tokens", r.PromptTokens, int(a.last.Get("usage.prompt_tokens").Int()))
					is(t, "output_tokens", r.OutputTokens, int(a.last.Get("usage.completion_tokens").Int()))
					is(t, "reasoning_characters", r.ReasoningCharacters, utf8.RuneCountInString(a.reasoning))
					is(t, "visible_characters", r.VisibleCharacters, utf8.RuneCountInString(a.content))
					if cached := a.last.Get("usage.prompt_tokens_details.cached_tokens"); cached.Exists() {
						is(t, "cached_tokens", r.CachedTokens, int(cached.Int()))
					}
					if (r.ReasoningMS != nil) != (kind != "chat") || (r.TTFTMS != nil) != (kind != "tool") ||
						(r.TimeToFirstToolCallMS != nil) != (kind == "tool") {
						t.Errorf("reasoning %v, first visible %v, first tool call %v", r.ReasoningMS, r.TTFTMS, r.TimeToFirstToolCallMS)
					}
				})
			}
		}
	})
}

func TestARepeatedPromptHitsTheCache(t *testing.T) {
	realEngines(t, "_URL", func(t *testing.T, _, url string) {
		s := serve(t, "--upstream", url)
		q := question{rand.Text() + strings.Repeat(" the and of to", 500), withUsage}
		cold := s.record(askWithSDK(t, s.baseURL, q).id)
		a := askWithSDK(t, s.baseURL, q)
		warm := s.record(a.id)
		is(t, "cached_tokens", warm.CachedTokens, int(a.last.Get("usage.prompt_tokens_details.cached_tokens").Int()))
		t.Logf("%d prompt tokens, hit %.4f", *warm.PromptTokens, *warm.PrefixCacheHit)
		if *warm.PromptTokens < 2000 || *warm.PrefixCacheHit <= 0.9 || (cold.PrefixCacheHit != nil && *cold.PrefixCacheHit > 0.05) {
			t.Errorf("cold %+v\nwarm %+v", cold, warm)
		}
	})
}

func TestAskUsageGetsCountsThatTheClientNeverSees(t *testing.T) {
	realEngines(t, "_URL", func(t *testing.T, engine, url string) {
		s := serve(t, "--upstream", url, "--ask-usage")
		a := askWithCurl(t, s.baseURL, question{prompt: "Hello"})
		if a.last.Get("usage").IsObject() || a.last.Get("choices.0.finish_reason").Str != "stop" {
			t.Errorf("the client's stream ended with %s", a.last.Raw)
		}
		r := s.record(a.id)
		is(t, "output_tokens", r.OutputTokens, 59) // the model's whole script
		is(t, "output_token_source", r.OutputTokenSource, map[string]meter.TokenSource{"LLAMACPP": meter.FromTimings, "VLLM": meter.FromUsage}[engine])
	})
}

// The long prompt slows the tiny model down to the pace of a real one, so that
// a millisecond of scheduling is not itself a percent of the whole.
func TestDecodeRateAgreesWithLlamaCpp(t *testing.T) {
	s := serve(t, "--upstream", fromEnvironment(t, "LLAMACPP_URL"))
	a := askWithSDK(t, s.baseURL, question{strings.Repeat("of the ", 8000), `,"ignore_eos":true,"max_tokens":500` + noThinking})
	r := s.record(a.id)
	is(t, "output_tokens", r.OutputTokens, 500)
	theirs := a.last.Get("timings.predicted_per_second").Num
	t.Logf("ours %.2f tok/s, llama.cpp's %.2f", *r.DecodeTokS, theirs)
	if math.Abs(*r.DecodeTokS/theirs-1) > 0.02 {
		t.Error("they differ by over 2%")
	}
}

func TestDoctorKnowsTheEngine(t *testing.T) {
	realEngines(t, "_URL", func(t *testing.T, engine, url string) {
		d := result[struct{ Upstreams []doctor.Diagnosis }](t, t.TempDir(), "doctor", "--upstream", url).Upstreams[0]
		is(t, "engine", d.Engine, map[string]string{"LLAMACPP": "llama.cpp", "VLLM": "vllm"}[engine])
		is(t, "window", d.Models[0].Window, 32768)
		var states []string
		for _, f := range d.Figures {
			states = append(states, string(f.State))
		}
		is(t, "states", new(strings.Join(states, " ")), map[string]string{
			"LLAMACPP": "measured measured measured measured measured measured", "VLLM": "measured measured partly partly missing measured",
		}[engine])
	})
}

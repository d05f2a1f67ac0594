package exporters_test

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

type message struct {
	Role  string
	Parts []struct{ Type, Content, ID, Name, Arguments, Response string }
}

// outline has a line for each part.
func (s span) outline(key string) (lines []string) {
	if s.attributes[key] == "" {
		return nil
	}
	var messages []message
	must(0, json.Unmarshal([]byte(must(strconv.Unquote(s.attributes[key]))), &messages))
	for _, m := range messages {
		for _, p := range m.Parts {
			lines = append(lines, strings.Join(strings.Fields(strings.Join([]string{m.Role, p.Type, p.ID, p.Name, p.Content, p.Arguments, p.Response}, " ")), " "))
		}
	}
	return lines
}

func captured(t *testing.T, body string, reply meter.Reply, variables ...string) span {
	r, record := start(t, append(variables, capture+"SPAN_ONLY")...), served()
	r.begin(t.Context(), &record, body, http.Header{}).OnEnd(proxy.Conclusion{Record: &record, Reply: reply})
	return r.onlySpan()
}

func TestContentNeedsTheSwitchAndNeverHoldsACredential(t *testing.T) {
	for value, want := range map[string]bool{"": false, "NO_CONTENT": false, "EVENT_ONLY": false, "SPAN_ONLY": true, "span_and_event": true, "true": true} {
		r := start(t, capture+value)
		r.relay()("Begin your reply with marker and a space.", "Authorization", "Bearer secret", "X-Api-Key", "secret", "Cookie", "secret")
		s := r.onlySpan()
		equal(t, value+": the prompt", strings.Contains(s.attributes["gen_ai.input.messages"], "marker"), want)
		equal(t, value+": the answer", strings.Contains(s.attributes["gen_ai.output.messages"], "marker"), want)
		equal(t, value+": text anywhere", strings.Contains(s.String(), "marker"), want)
		equal(t, value+": a warning", strings.Contains(r.log.String(), "prompts and answers are exported"), want)
		equal(t, value+": a credential", strings.Contains(s.String()+r.log.String(), "secret"), false)
	}
}

func TestPromptsOfEveryDialect(t *testing.T) {
	conversation := []string{
		"system text Be brief", "user text Hi", "assistant reasoning Hmm", `assistant tool_call c1 ls {"a":1}`, "tool tool_call_response c1 one two",
	}
	for name, c := range map[string]struct {
		body string
		want []string
	}{
		"chat": {`{"messages":[{"role":"system","content":"Be brief"},
			{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:x"}},{"type":"text","text":"Hi"}]},
			{"role":"assistant","content":null,"reasoning_content":"Hmm","tool_calls":[{"id":"c1","function":{"name":"ls","arguments":"{\"a\":1}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"one two"}]}`, conversation},
		"responses": {`{"instructions":"Be brief","input":[{"role":"user","content":[{"type":"input_text","text":"Hi"}]},
			{"type":"reasoning","content":[{"type":"reasoning_text","text":"Hmm"}]},
			{"type":"function_call","id":"x","call_id":"c1","name":"ls","arguments":"{\"a\":1}"},
			{"type":"function_call_output","call_id":"c1","output":"one two"}]}`, conversation},
		"messages": {`{"system":[{"type":"text","text":"Be brief"}],"messages":[{"role":"user","content":"Hi"},
			{"role":"assistant","content":[{"type":"thinking","thinking":"Hmm"},{"type":"tool_use","id":"c1","name":"ls","input":{"a":1}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"text":"one"},{"text":"two"}]}]}]}`,
			append(conversation[:4:4], "user tool_call_response c1 one two")},
		"ollama chat": {`{"messages":[{"role":"assistant","thinking":"Hmm","images":["x"],"tool_calls":[{"function":{"name":"ls","arguments":{"a":1}}}]}]}`,
			[]string{conversation[2], `assistant tool_call ls {"a":1}`}},
		"ollama generate":   {`{"system":"Be brief","prompt":"Hi"}`, conversation[:2]},
		"completions":       {`{"prompt":["Hi","Ho"]}`, []string{"user text Hi", "user text Ho"}},
		"a string input":    {`{"input":"Hi"}`, conversation[1:2]},
		"token ids":         {`{"prompt":[1,2,3]}`, nil},
		"cut off":           {`{"prompt":"Hi"`, nil},
		"not a JSON object": {`"Hi"`, nil},
	} {
		equal(t, name, captured(t, c.body, meter.Reply{}).outline("gen_ai.input.messages"), c.want)
	}
}

func TestAnAnswerHasItsPartsButNotTheEnginesError(t *testing.T) {
	s := captured(t, "", meter.Reply{Reasoning: "Hmm", Visible: "Hi", ToolCalls: []meter.ToolCall{{ID: "c1", Name: "ls", Arguments: "{}"}}, Error: "secret"})
	equal(t, "answer", must(strconv.Unquote(s.attributes["gen_ai.output.messages"])), `[{"role":"assistant","parts":[{"type":"reasoning","content":"Hmm"},`+
		`{"type":"text","content":"Hi"},{"type":"tool_call","id":"c1","name":"ls","arguments":"{}"}],"finish_reason":"stop"}]`)
}

func TestLongContentKeepsItsEndAndStaysJSON(t *testing.T) {
	for name, c := range map[string]struct {
		earlier, text, variable string
		limit                   int
	}{
		"words":       {"", "word ", "", 32 << 10},
		"wide":        {"", "語", "", 32 << 10},
		"escapes":     {"", "<\x01\"", "", 32 << 10},
		"many turns":  {strings.Repeat(`"turn",`, 5000), "", "", 32 << 10},
		"SDK's limit": {"", "word ", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT=2048", 2048},
	} {
		text := strings.Repeat(c.text, 50000) + "The question"
		s := captured(t, `{"prompt":[`+c.earlier+string(must(json.Marshal(text)))+`]}`, meter.Reply{Visible: strings.Repeat("x", 50000) + text}, c.variable)
		for _, key := range []string{"gen_ai.input.messages", "gen_ai.output.messages"} {
			lines, size := s.outline(key), len(must(strconv.Unquote(s.attributes[key])))
			if last := lines[len(lines)-1]; !strings.HasSuffix(last, "The question") || strings.Contains(last, "\uFFFD") || size > c.limit || size < c.limit/2 {
				t.Errorf("%s: %s has %d bytes, and its last part is %.80q", name, key, size, last)
			}
		}
	}
}

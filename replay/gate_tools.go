package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/engine"
)

const (
	parallelCalls = 8
	// toolTokens is room for a tool's definition and its instructions.
	toolTokens  = 400
	weatherTool = `[{"type":"function","function":{"name":"get_weather","description":"Get the weather in a city.",` +
		`"parameters":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}}]`
)

var cities = strings.Fields(`Paris Oslo Lima Cairo Tokyo Dublin Nairobi Toronto Madrid Sydney Jakarta Berlin Boston Hanoi Riga Accra
	Quito Perth Athens Denver Manila Helsinki Dakar Osaka`)

// city differs in each repeat, and for each of a repeat's requests.
func (t *trial) city(index int) string {
	return cities[((t.repeat-1)*parallelCalls+index+(t.repeat-1)/3)%len(cities)]
}

func weatherQuestion(city string) string { return "What is the weather in " + city + "? Use the tool." }

func (t *trial) toolRequest(messages ...engine.Message) engine.ChatRequest {
	request := t.chat(t.answerBudget(t.tokens+toolTokens), messages...)
	request.Tools = json.RawMessage(weatherTool)
	return request
}

// gradeCall judges the first call. A nil argument may be any text but none.
func gradeCall(res result, item, name string, arguments map[string]*string, same func(got gjson.Result, want string) bool) Attempt {
	a := Attempt{Item: item, Failure: res.ending()}
	if a.Failure != "" {
		return a
	}
	if a.Note = "no call"; len(res.reply.ToolCalls) > 0 {
		call := res.reply.ToolCalls[0]
		given := gjson.Parse(call.Arguments)
		a.Note = unless(call.Name == name, "a well-formed call to the wrong tool")
		for key, want := range arguments {
			got := given.Get(gjson.Escape(key))
			right := got.String() != "" && (want == nil || same(got, *want))
			a.Note = cmp.Or(a.Note, unless(right, "a well-formed call with wrong arguments"))
		}
		a.Note = cmp.Or(unless(json.Valid([]byte(call.Arguments)) && given.IsObject(), "arguments that are not a JSON object"), a.Note)
	}
	if a.Note != "" {
		a.Failure = failToolCall
	}
	return a
}

// gradeWeather lets a model add the country.
func gradeWeather(res result, city string) Attempt {
	return gradeCall(res, city, "get_weather", map[string]*string{"city": &city},
		func(got gjson.Result, want string) bool { return hasWord(got.Str, want) })
}

// unstreamed takes the engine's other tool parser.
func unstreamed(request engine.ChatRequest) engine.ChatRequest {
	request.Stream, request.StreamOptions = false, engine.StreamOptions{}
	return request
}

func tryTool(t *trial) {
	res := t.send(unstreamed(t.toolRequest(user(weatherQuestion(t.city(0))))))
	t.conclude(res, gradeWeather(res, t.city(0)))
}

func tryToolStream(t *trial) {
	res := t.send(t.toolRequest(user(weatherQuestion(t.city(0)))))
	a := gradeWeather(res, t.city(0))
	// Agents run a tool only on this finish reason.
	if reason := res.record.FinishReason; a.Failure == "" && (reason == nil || *reason != "tool_calls") {
		a.Failure, a.Note = failFinishReason, "a call that did not end with tool_calls"
	}
	t.conclude(res, a)
}

// tryToolParallel sends many at once under one system prompt, as an agent's helpers do.
func tryToolParallel(t *trial) {
	const systemCharacters = 3000
	p := prompt{filler: t.fillerOf(min(systemCharacters, t.warmUpSize()/parallelCalls*3)), front: freshHalf(0), back: freshHalf(1)}
	p.task = "That was background. Answer questions about the weather with the tool."
	t.tokens = p.filler.characters / 2
	var asking sync.WaitGroup
	results := make([]result, parallelCalls)
	for i := range results {
		asking.Go(func() {
			results[i] = t.send(unstreamed(t.toolRequest(engine.Message{Role: "system", Content: p.String()}, user(weatherQuestion(t.city(i))))))
		})
	}
	asking.Wait()
	for i, res := range results {
		t.conclude(res, gradeWeather(res, t.city(i)))
	}
}

// tryToolLong keeps one long text over the repeats, so that only the first prefills it.
func tryToolLong(t *trial) {
	if t.window > 0 { // the tool must not take the answer's room
		t.tokens = max(min(t.tokens, t.maxPrompt()-toolTokens), minContext)
	}
	if t.longText == nil {
		t.longText = new(t.promptOf(t.filler(t.ctx, t.tokens), t.nextOrder()))
	}
	p := *t.longText
	p.facts, p.task = nil, weatherQuestion(t.city(0))
	res := t.send(unstreamed(t.toolRequest(user(p.String()))))
	t.conclude(res, gradeWeather(res, t.city(0)))
}

func tryToolResult(t *trial) {
	city, degrees := t.city(0), fmt.Sprint(11+t.random.IntN(28))
	question := user(weatherQuestion(city) + " Then tell me the temperature in Celsius.")
	first := t.send(unstreamed(t.toolRequest(question)))
	if a := gradeWeather(first, city); a.Failure != "" || first.abandoned {
		t.conclude(first, a)
		return
	}
	calls := first.reply.ToolCalls[:1]
	calls[0].ID = cmp.Or(calls[0].ID, "call00001")
	second := t.send(t.toolRequest(question, engine.Message{Role: "assistant", Content: first.reply.Visible, ToolCalls: calls},
		engine.Message{Role: "tool", ToolCallID: calls[0].ID, Content: `{"temperature_c": ` + degrees + `}`}))
	t.conclude(second, gradeAnswer(second, city, unless(hasValues(second.reply.Visible, degrees), "the tool's result was not used")), first)
}

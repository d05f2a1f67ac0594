package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/replay/internal/grade"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

const (
	parallelCalls = 8
	// toolTokens is room for a tool's definition and its instructions.
	toolTokens  = 400
	weatherTool = `[{"type":"function","function":{"name":"get_weather","description":"Get the weather in a city.",` +
		`"parameters":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}}]`
)

var cities = strings.Fields(`Paris Oslo Lima Cairo Tokyo Dublin Nairobi Toronto Madrid Sydney Jakarta Berlin
	Boston Hanoi Riga Accra Quito Perth Athens Denver Manila Helsinki Dakar Osaka`)

// city differs in each repeat, and for each of a repeat's requests.
func (t *gateRun) city(index int) string {
	return cities[((t.repeat-1)*parallelCalls+index+(t.repeat-1)/3)%len(cities)]
}

func weatherQuestion(city string) string { return "What is the weather in " + city + "? Use the tool." }

func (t *gateRun) toolRequest(messages ...engine.Message) engine.ChatRequest {
	request := t.chat(t.answerBudget(t.tokens+toolTokens), messages...)
	request.Tools = json.RawMessage(weatherTool)
	return request
}

func gradeWeather(res result, city string) Attempt {
	return gradeCall(res, city, grade.WeatherCall(res.reply.ToolCalls, city))
}

// unstreamed takes the engine's other tool parser.
func unstreamed(request engine.ChatRequest) engine.ChatRequest {
	request.Stream = false
	request.StreamOptions = engine.StreamOptions{}
	return request
}

func tryTool(t *gateRun) {
	res := t.send(unstreamed(t.toolRequest(user(weatherQuestion(t.city(0))))))
	t.conclude(res, gradeWeather(res, t.city(0)))
}

func tryToolStream(t *gateRun) {
	res := t.send(t.toolRequest(user(weatherQuestion(t.city(0)))))
	a := gradeWeather(res, t.city(0))
	// Agents run a tool only on this finish reason.
	if reason := res.record.FinishReason; a.Failure == "" && (reason == nil || *reason != "tool_calls") {
		a.Failure = grade.FailFinishReason
		a.Note = "a call that did not end with tool_calls"
	}
	t.conclude(res, a)
}

// tryToolParallel sends many at once under one system prompt, as an agent's helpers do.
func tryToolParallel(t *gateRun) {
	const systemCharacters = 3000
	p := text.NewPrompt(t.fillerOf(min(systemCharacters, t.warmUpSize()/parallelCalls*3)), 0)
	p.Task = "That was background. Answer questions about the weather with the tool."
	t.tokens = p.Filler.Characters / 2
	var asking sync.WaitGroup
	results := make([]result, parallelCalls)
	for i := range results {
		asking.Go(func() {
			system := engine.Message{Role: "system", Content: p.String()}
			results[i] = t.send(unstreamed(t.toolRequest(system, user(weatherQuestion(t.city(i))))))
		})
	}
	asking.Wait()
	for i, res := range results {
		t.conclude(res, gradeWeather(res, t.city(i)))
	}
}

// tryToolLong keeps one long text over the repeats, so that only the first prefills it.
func tryToolLong(t *gateRun) {
	if t.window > 0 { // the tool must not take the answer's room
		t.tokens = max(min(t.tokens, t.maxPrompt()-toolTokens), minContext)
	}
	if t.longText == nil {
		t.longText = new(t.promptOf(t.filler(t.ctx, t.tokens), t.nextOrder()))
	}
	p := *t.longText
	p.Facts = nil
	p.Task = weatherQuestion(t.city(0))
	res := t.send(unstreamed(t.toolRequest(user(p.String()))))
	t.conclude(res, gradeWeather(res, t.city(0)))
}

func tryToolResult(t *gateRun) {
	city := t.city(0)
	degrees := fmt.Sprint(11 + t.random.IntN(28))
	question := user(weatherQuestion(city) + " Then tell me the temperature in Celsius.")
	first := t.send(unstreamed(t.toolRequest(question)))
	if a := gradeWeather(first, city); a.Failure != "" || first.abandoned {
		t.conclude(first, a)
		return
	}
	calls := first.reply.ToolCalls[:1]
	calls[0].ID = cmp.Or(calls[0].ID, "call00001")
	call := engine.Message{Role: "assistant", Content: first.reply.Visible, ToolCalls: calls}
	answer := engine.Message{Role: "tool", ToolCallID: calls[0].ID, Content: `{"temperature_c": ` + degrees + `}`}
	second := t.send(t.toolRequest(question, call, answer))
	wrong := grade.Unless(grade.HasValues(second.reply.Visible, degrees), "the tool's result was not used")
	t.conclude(second, gradeAnswer(second, city, wrong), first)
}

package grade

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/meter"
)

// Call gives what is wrong with the first tool call, or "". A nil argument may be any text but none.
func Call(calls []meter.ToolCall, name string, arguments map[string]*string) string {
	return judgeCall(calls, name, arguments, func(got gjson.Result, want string) bool { return got.String() == want })
}

// WeatherCall is Call for get_weather. It lets a model add the country to the city.
func WeatherCall(calls []meter.ToolCall, city string) string {
	names := func(got gjson.Result, want string) bool { return HasWord(got.Str, want) }
	return judgeCall(calls, "get_weather", map[string]*string{"city": &city}, names)
}

func judgeCall(
	calls []meter.ToolCall, name string, arguments map[string]*string, same func(got gjson.Result, want string) bool,
) string {
	if len(calls) == 0 {
		return "no call"
	}
	call := calls[0]
	given := gjson.Parse(call.Arguments)
	if !json.Valid([]byte(call.Arguments)) || !given.IsObject() {
		return "arguments that are not a JSON object"
	}
	if call.Name != name {
		return "a well-formed call to the wrong tool"
	}
	for key, want := range arguments {
		got := given.Get(gjson.Escape(key))
		if got.String() == "" || (want != nil && !same(got, *want)) {
			return "a well-formed call with wrong arguments"
		}
	}
	return ""
}

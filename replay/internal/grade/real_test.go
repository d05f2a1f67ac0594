package grade

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay/internal/picture"
)

// A realReply is what a real model said to a gate's question. Right is model-labelled.
type realReply struct {
	Model, Gate, Kind, Item string
	Want                    []string
	Reply                   string
	Calls                   []meter.ToolCall
	Right                   bool
}

func diagnosticOf(kind string) Diagnostic {
	return Diagnostics[slices.IndexFunc(Diagnostics[:], func(d Diagnostic) bool { return d.kind == kind })]
}

func (r realReply) passes(t *testing.T) bool {
	scan := func(format string, into ...any) {
		if _, err := fmt.Sscanf(r.Item, format, into...); err != nil {
			t.Fatalf("%s: %v", r.Item, err)
		}
	}
	switch r.Gate {
	case "code":
		var perKM, perStop, base int
		scan("fare %d %d %d", &perKM, &perStop, &base)
		return Fare(r.Reply, func(km, stops int) int { return perKM*km + perStop*stops + base }) == ""
	case "json":
		var thing string
		var count int
		scan("%s %d", &thing, &count)
		return Order(r.Reply, thing, count) == ""
	case "json_schema":
		return FollowsCitySchema(r.Reply)
	case "tool", "tool_stream", "tool_parallel", "tool_long":
		return WeatherCall(r.Calls, r.Item) == ""
	case "tool_result", "session":
		return HasValues(r.Reply, r.Want...)
	case "retrieval":
		return Recalls(r.Reply, r.Want, nil)
	case "vision":
		candidates := map[string]func(string) []string{
			"text": DigitsIn, "chart": Among(picture.BarNames),
			"count": NumbersIn, "compare": Among([]string{"first", "second"}),
		}
		return SettlesOn(r.Reply, r.Want[0], candidates[r.Kind])
	case "voice":
		return HasWord(r.Reply, r.Want[0])
	case "quality":
		return diagnosticOf(r.Kind).Judge(r.Reply, r.Want[0]) == ""
	}
	t.Fatalf("there is no gate %q", r.Gate)
	return false
}

func TestGradersOnTheRepliesOfRealModels(t *testing.T) {
	file, err := os.ReadFile("testdata/real_replies.jsonl")
	if err != nil || len(file) == 0 {
		t.Fatalf("no replies: %v", err)
	}
	for line := range bytes.Lines(file) {
		var r realReply
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		if r.passes(t) != r.Right {
			t.Errorf("%s, %s, %s: %q is not judged %t", r.Model, r.Gate, r.Item, r.Reply, r.Right)
		}
	}
}

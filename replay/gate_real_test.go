package replay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

// A realReply is what a real model said to a gate's question. Right is model-labelled.
type realReply struct {
	Model, Gate, Kind, Item string
	Want                    []string
	Reply                   string
	Calls                   []meter.ToolCall
	Right                   bool
}

func diagnosticOf(kind string) diagnostic {
	return diagnostics[slices.IndexFunc(diagnostics[:], func(d diagnostic) bool { return d.kind == kind })]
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
		return judgeFare(r.Reply, func(km, stops int) int { return perKM*km + perStop*stops + base }) == ""
	case "json":
		var thing string
		var count int
		scan("%s %d", &thing, &count)
		return judgeOrder(r.Reply, thing, count) == ""
	case "json_schema":
		return followsCitySchema(r.Reply)
	case "tool", "tool_stream", "tool_parallel", gateToolLong:
		return gradeWeather(result{reply: meter.Reply{Visible: r.Reply, ToolCalls: r.Calls}}, r.Item).Failure == ""
	case "tool_result", "session":
		return hasValues(r.Reply, r.Want...)
	case gateRetrieval:
		return retrievalCase{want: r.Want}.answeredBy(r.Reply)
	case "vision":
		candidates := map[string]func(string) []string{
			"text": digitsIn, "chart": among(barNames), "count": numbersIn, "compare": among(sides),
		}
		return settlesOn(r.Reply, r.Want[0], candidates[r.Kind])
	case gateVoice:
		return hasWord(r.Reply, r.Want[0])
	case groupQuality:
		return diagnosticOf(r.Kind).judge(r.Reply, r.Want[0]) == ""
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

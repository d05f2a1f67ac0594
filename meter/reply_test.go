package meter_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

func TestToolCallsArePutTogether(t *testing.T) {
	call := func(fields string) string { return data(`{"choices":[{"delta":{"tool_calls":[{` + fields + `}]}}]}`) }
	const two = `[{a f {"x":1}} {b g {}}]`
	for name, c := range map[string]struct {
		api    meter.API
		events []string
	}{
		"interleaved": {meter.APIChat, []string{
			call(`"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\""}`), call(`"index":1,"id":"b","function":{"name":"g"}`),
			call(`"index":0,"function":{"name":"f","arguments":":1}"}`), call(`"index":1,"function":{"arguments":"{}"}`),
		}},
		"all at index 0": {meter.APIChat, []string{
			call(`"index":0,"id":"a","function":{"arguments":"{\"x\":1}","name":"f"}`), call(`"index":0,"id":"b","function":{"name":"g","arguments":{}}`),
		}},
		"responses": {meter.APIResponses, []string{
			typed("response.output_item.added", `"item":{"call_id":"a","name":"f"}`), typed("response.function_call_arguments.delta", `"delta":"{\"x\":1}"`),
			typed("response.output_item.added", `"item":{"call_id":"b","name":"g"}`), typed("response.function_call_arguments.delta", `"delta":"{}"`),
		}},
		"messages": {meter.APIMessages, []string{
			typed("content_block_start", `"content_block":{"id":"a","name":"f","input":{"x":1}}`),
			typed("content_block_start", `"content_block":{"id":"b","name":"g","input":{}}`), typed("content_block_delta", `"delta":{"partial_json":"{}"}`),
		}},
	} {
		m := meter.New(meter.Record{}, meter.Request{API: c.api, KeepReply: true})
		m.Headers(0, http.StatusOK, http.Header{"Content-Type": {"text/event-stream"}})
		for _, event := range c.events {
			buffer := []byte(event)
			m.Feed(0, buffer, 0)
			clear(buffer)
		}
		m.Finish(meter.Ending{})
		if got := fmt.Sprint(m.Reply().ToolCalls); got != two {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

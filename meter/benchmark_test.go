package meter_test

import (
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

var tokenStreams = []struct {
	api     meter.API
	capture string
}{
	{meter.APIChat, "vllm/chat-stream"},
	{meter.APICompletions, "vllm/completions-stream"},
	{meter.APIResponses, "vllm/responses-stream"},
	{meter.APIMessages, "llama.cpp/messages-stream"},
	{meter.APILlamaCppComplete, "llama.cpp/native-completion-stream"},
	{meter.APIOllamaChat, "ollama/native-chat-stream"},
}

// tokenFeeder returns a function that feeds two captured token events in turn, and another
// that checks that each was counted.
func tokenFeeder(t testing.TB, name string, api meter.API) (feed, check func()) {
	c := loadCapture(t, name, api)
	var events [][]byte
	for _, read := range c.reads[len(c.reads)/2:] {
		if len(events) < 2 && !strings.Contains(read, `\`) { // the library copies text that has escapes
			events = append(events, []byte(read))
		}
	}
	m, fed := c.start(), 0
	feed = func() {
		fed++
		m.Feed(time.Duration(fed)*10*ms, events[fed%len(events)], 0)
	}
	return feed, func() {
		if r := m.Finish(meter.Ending{At: time.Duration(fed) * 10 * ms}); *r.ContentChunks+*r.ReasoningChunks != fed {
			t.Errorf("%s: not all of these are token events: %s", name, events)
		}
	}
}

func BenchmarkTokenEvent(b *testing.B) {
	for _, s := range tokenStreams {
		b.Run(string(s.api), func(b *testing.B) {
			feed, check := tokenFeeder(b, s.capture, s.api)
			b.ReportAllocs()
			for b.Loop() {
				feed()
			}
			check()
		})
	}
}

func TestTokenEventAllocatesNothing(t *testing.T) {
	for _, s := range tokenStreams {
		feed, check := tokenFeeder(t, s.capture, s.api)
		if allocations := testing.AllocsPerRun(200, feed); allocations > 0 {
			t.Errorf("%s: %v allocations an event", s.api, allocations)
		}
		check()
	}
}

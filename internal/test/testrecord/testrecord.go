// Package testrecord makes records of a realistic size, for tests and benchmarks.
package testrecord

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Streamed is what the meter makes of a streamed chat of 100 to 500 tokens.
func Streamed(random *rand.Rand, id string, startedAt time.Time) meter.Record {
	r := meter.Record{
		ID:        id,
		StartedAt: startedAt,
		Upstream:  "gpu",
		Source:    meter.SourceLive,
		Client:    new("OpenAI"),
		InFlight:  1 + random.IntN(8),
	}
	m := meter.New(r, meter.Request{API: meter.APIChat, Model: "Qwen/Qwen3-32B", Stream: true})
	at := time.Duration(2+random.IntN(20)) * time.Millisecond
	m.Headers(at, http.StatusOK, http.Header{"Content-Type": {"text/event-stream"}})
	send := func(afterMS float64, event string) {
		at += time.Duration(afterMS * float64(time.Millisecond))
		m.Feed(at, []byte("data: "+event+"\n\n"), 0)
	}
	prompt := 100 + random.IntN(30_000)
	output := 100 + random.IntN(400)
	send(300*random.ExpFloat64(), `{"choices":[{"delta":{"reasoning":"so"}}]}`)
	for range output - 1 {
		send(12+2*random.ExpFloat64(), `{"choices":[{"delta":{"content":" word"}}]}`)
	}
	send(0, fmt.Sprintf(`{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d}}}`, prompt, output, random.IntN(prompt)))
	send(0, "[DONE]")
	return m.Finish(meter.Ending{At: at})
}

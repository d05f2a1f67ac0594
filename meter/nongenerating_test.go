package meter_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

func TestEmbeddingsRerankAndAudio(t *testing.T) {
	const noText = " outcome=ok ttft_ms=null visible_characters=null cached_tokens=null warnings=none"
	audio := exchange{api: meter.APISpeech, contentType: "audio/mpeg", reads: []string{"ID3\x00\xff", "{\n\n"}}
	checkFixtures(t, []fixture{
		{"vLLM embeddings", whole(meter.APIEmbeddings, `{"data":[{"embedding":[0.1]}],"usage":{"prompt_tokens":5,"completion_tokens":0}}`).reportingHits(),
			"prompt_tokens=5 output_tokens=null output_token_source=null" + noText},
		{"Ollama embeddings", whole(meter.APIEmbeddings, `{"embeddings":[[0.1],[0.2]],"prompt_eval_count":5}`), "prompt_tokens=5" + noText},
		{"rerank with brackets in its text", whole(meter.APIRerank,
			`{"id":"[\\","results":[{"document":{"text":"]] \" ["}}],"usage":{"total_tokens":31}}`), "prompt_tokens=31" + noText},
		{"rerank as a bare array", whole(meter.APIRerank, `[{"index":0,"score":0.5}]`), "prompt_tokens=null" + noText},
		{"transcription", whole(meter.APITranscription, `{"text":"hi","usage":{"type":"duration","seconds":4.5}}`),
			"audio_seconds=4.5 prompt_tokens=null stream=false" + noText},
		{"transcription as plain text", whole(meter.APITranscription, "[music] hi").as("text/plain"), "response_bytes=10" + noText},
		{"vLLM transcription stream", stream(meter.APITranscription,
			data(`{"object":"transcription.chunk","choices":[{"delta":{"content":"hi"}}]}`),
			trailer(`"usage":{"prompt_tokens":9,"completion_tokens":2}`), done),
			"stream=true prompt_tokens=9 output_tokens=2 e2e_ms=3" + noText},
		{"OpenAI transcription stream", stream(meter.APITranscription, typed("transcript.text.delta", `"delta":"hi"`),
			typed("transcript.text.done", `"text":"hi","usage":{"type":"tokens","input_tokens":9,"output_tokens":2}`)),
			"prompt_tokens=9 output_tokens=2 e2e_ms=2" + noText},
		{"transcription stream cut short", stream(meter.APITranscription, typed("transcript.text.delta", `"delta":"hi"`)), "outcome=truncated"},
		{"speech", audio, "time_to_first_byte_ms=1 response_bytes=8 e2e_ms=3" + noText},
		{"speech cut short", audio.endedBy(meter.ClassConnectionLost), "outcome=truncated error_class=connection_lost"},
		{"speech with no audio", exchange{api: meter.APISpeech, contentType: "audio/mpeg"}, "outcome=truncated"},
		{"speech with an error body", whole(meter.APISpeech, `{"error":{"code":400}}`), "outcome=stream_error error_class=bad_request"},
	})
}

func TestUsageAfterManyVectorsIsFoundWithoutHoldingThem(t *testing.T) {
	vector := []byte(`{"embedding":[` + strings.Repeat("-0.0123456,", 3000) + `1]},`)
	m := whole(meter.APIEmbeddings, "").start()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m.Feed(ms, []byte(`{"data":[`), 0)
	for range (20 << 20) / len(vector) {
		m.Feed(ms, vector, 0)
	}
	m.Feed(ms, []byte(`{}],"usage":{"prompt_tokens":4096}}`), 0)
	runtime.ReadMemStats(&after)

	expect(t, m.Finish(meter.Ending{At: ms}), "outcome=ok prompt_tokens=4096 warnings=none")
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
		t.Errorf("allocated %d bytes for a 20 MiB body", allocated)
	}
}

package proxy_test

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/streamgauge/streamgauge/proxy"
)

// splitBy cuts s into pieces whose sizes cycle through sizes, plus one.
func splitBy(s string, sizes []byte) []string {
	var pieces []string
	for i := 0; len(sizes) > 0 && len(s) > int(sizes[i%len(sizes)]); i++ {
		n := int(sizes[i%len(sizes)]) + 1
		pieces, s = append(pieces, s[:n]), s[n:]
	}
	return append(pieces, s)
}

func FuzzRelayAltersNothing(f *testing.F) {
	paths := []string{chatPath, "/v1/responses", "/v1/messages", "/completion", "/api/chat", "/v1/embeddings", "/v1/audio/speech"}
	types := []string{"text/event-stream", "application/json", "application/x-ndjson", "audio/wav"}
	encodings := []string{"identity", "gzip", "deflate", "br", "zstd"}
	for i, body := range []string{
		shortStream, "event: response.completed\ndata: {\"type\":\"response.completed\"}\n\n", "event: error\ndata: {\n\n",
		`{"content":"<think>a","stop":true}`, "{\"done\":false}\n{\"done\":true}\n", `{"data":[[1]],"usage":{}}`, "\x1f\x8b\x08", "",
	} {
		f.Add(body, []byte{0, 6}, uint8(i), uint8(i), uint8(0), false)
		f.Add(body, []byte{}, uint8(i), uint8(0), uint8(i), true)
	}
	f.Fuzz(func(t *testing.T, body string, sizes []byte, path, contentType, encoding uint8, cut bool) {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, proxy.Config{}, scripted(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", types[int(contentType)%len(types)])
				w.Header().Set("Content-Encoding", encodings[int(encoding)%len(encodings)])
				emit(w, splitBy(body, sizes)...)
				if cut {
					panic(http.ErrAbortHandler)
				}
			}))
			got := r.post(paths[int(path)%len(paths)], streamChat)
			equal(t, "body", got.body, body)
			equal(t, "client's error", got.err, map[bool]error{true: io.ErrUnexpectedEOF}[cut])
			equal(t, "response_bytes", r.record().ResponseBytes, int64(len(body)))
			equal(t, "lost measurements", r.proxy.Lost(), 0)
		})
	})
}

func FuzzHidingUsageDropsNothingElse(f *testing.F) {
	for _, body := range []string{
		tokenEvent + finishEvent + usageEvent + doneEvent,
		strings.ReplaceAll(": ping\n\n"+usageEvent+tokenEvent, "\n", "\r\n"),
		"\n\r\r\n" + usageEvent + usageEvent[:50],
		`data: {"usage":{},"choices":[{}]}` + "\n\n" + `data: {"usage":{},"error":"no"}` + "\n\n",
	} {
		f.Add(body, []byte{0})
		f.Add(body, []byte{40, 2})
	}
	f.Fuzz(func(t *testing.T, body string, sizes []byte) {
		synctest.Test(t, func(t *testing.T) {
			whole, _ := start(t, asking, streaming(body)).chat(streamChat)
			pieces, _ := start(t, asking, streaming(splitBy(body, sizes)...)).chat(streamChat)
			pieces.wantWhole(t, whole.body)
			equal(t, "stream apart from usage", withoutUsage(whole.body), withoutUsage(body))
			equal(t, "stream grew", len(whole.body) > len(body), false)
		})
	})
}

// sseEvent matches up to a blank line or the end.
var sseEvent = regexp.MustCompile(`(?ms).*?(^\r*\n|\z)`)

// withoutUsage is a slow, plain account of which events may go missing.
func withoutUsage(stream string) string {
	return sseEvent.ReplaceAllStringFunc(stream, func(event string) string {
		data, isData := strings.CutPrefix(event, "data:")
		var fields map[string]json.RawMessage // a struct would ignore the case of keys
		if !isData || json.Unmarshal([]byte(data), &fields) != nil {
			return event
		}
		absent := func(key string) bool { return fields[key] == nil || string(fields[key]) == "null" }
		var choices []json.RawMessage
		noChoices := absent("choices") || (json.Unmarshal(fields["choices"], &choices) == nil && len(choices) == 0)
		if strings.HasPrefix(string(fields["usage"]), "{") && noChoices && absent("error") {
			return ""
		}
		return event
	})
}

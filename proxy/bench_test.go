package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/proxy"
)

// BenchmarkRelayChunk times one token event from the engine's pipe to the
// client's writer. It includes a goroutine switch and no system call.
func BenchmarkRelayChunk(b *testing.B) {
	const event = `data: {"id":"chatcmpl-5a1c0e6f3b7d4c2e9f8a6b4d2c0e1f3a","object":"chat.completion.chunk","created":1798173316,` +
		`"model":"tiny","choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}]}` + "\n\n"
	chunk := fmt.Appendf(nil, "%x\r\n%s\r\n", len(event), event)
	for _, c := range []struct {
		name, path string
		askUsage   bool
	}{
		{"unmeasured", "/unmeasured", false},
		{"measured", chatPath, false},
		{"hiding usage", chatPath, true},
	} {
		b.Run(c.name, func(b *testing.B) {
			engine := pipenet.Serve(scripted(func(w http.ResponseWriter, r *http.Request) {
				beginStream(w, r)
				// net/http's own chunk framing allocates, and would be counted.
				conn, _, err := http.NewResponseController(w).Hijack()
				if err != nil {
					panic(err)
				}
				defer func() { _ = conn.Close() }()
				for range b.N {
					_, _ = conn.Write(chunk) // a lost chunk fails the count
				}
				_, _ = io.WriteString(conn, "0\r\n\r\n")
			}))
			defer engine.Close()
			p, err := proxy.New(proxy.Config{Upstreams: []proxy.Upstream{{URL: "a.test"}}, Dial: engine.Dial, AskUsage: c.askUsage})
			check(b, err)
			defer p.Close()

			client := &countingWriter{ResponseRecorder: httptest.NewRecorder()}
			b.ReportAllocs()
			b.ResetTimer()
			p.ServeHTTP(client, httptest.NewRequest(http.MethodPost, c.path, strings.NewReader(streamChat)))
			equal(b, "bytes relayed", client.bytes, b.N*len(event))
		})
	}
}

type countingWriter struct {
	*httptest.ResponseRecorder
	bytes int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.bytes += len(p)
	return len(p), nil
}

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

// BenchmarkScale relays and measures a request of 1 MB in 1,000 messages, an
// event of 1 MB and a stream of 1,000 events, and ten times each.
func BenchmarkScale(b *testing.B) {
	kilobyte := strings.Repeat(`word \"`, 143)
	for _, times := range []int{1, 10} {
		messages := strings.Repeat(`{"role":"user","content":"`+kilobyte+`"},`, 1000*times)
		for _, c := range []struct{ name, body, stream string }{
			{"request", `{"messages":[` + messages + `{}],"model":"m","stream":true}`, tokenEvent},
			{"event", streamChat, strings.Replace(tokenEvent, "word", strings.Repeat(kilobyte, 1000*times), 1)},
			{"stream", streamChat, strings.Repeat(tokenEvent, 1000*times)},
		} {
			b.Run(fmt.Sprintf("%s/%dx", c.name, times), func(b *testing.B) { relayEach(b, c.body, []byte(c.stream+doneEvent)) })
		}
	}
}

func relayEach(b *testing.B, body string, stream []byte) {
	engine := pipenet.Serve(scripted(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		beginStream(w, r)
		_, _ = w.Write(stream) // a lost byte fails the count
	}))
	defer engine.Close()
	p, err := proxy.New(proxy.Config{Upstreams: []proxy.Upstream{{URL: "a.test"}}, Dial: engine.Dial})
	check(b, err)
	defer p.Close()
	for b.Loop() {
		client := &countingWriter{ResponseRecorder: httptest.NewRecorder()}
		p.ServeHTTP(client, httptest.NewRequest(http.MethodPost, chatPath, strings.NewReader(body)))
		equal(b, "bytes relayed", client.bytes, len(stream))
	}
}

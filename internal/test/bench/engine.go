package main

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

// A script tells the engine what to send. It travels in a header, so that the engine need not parse the prompt.
type script struct {
	// Chunks is the number of output events, of which the first Reasoning are reasoning. With none the
	// answer is not streamed.
	Chunks, Reasoning int
	Prefill, Gap      time.Duration
	// Uneven varies the gaps by half, and makes every twentieth about four times as long.
	Uneven bool
	// Padding lengthens the text of each event.
	Padding int
	// Cut breaks the connection in place of ending the stream.
	Cut bool
	// Flood, if it has a piece, is sent in place of all that.
	Flood flood
}

// A flood is a piece so many times over, between a head and a tail.
type flood struct {
	Head, Piece, Tail string
	Times             int
}

func (f flood) write(w http.ResponseWriter) {
	const atOnce = 1000
	w.Header().Set("Content-Type", "text/event-stream")
	_, err := io.WriteString(w, f.Head)
	for sent, pieces := 0, strings.Repeat(f.Piece, atOnce); sent < f.Times && err == nil; sent += atOnce {
		_, err = io.WriteString(w, pieces)
	}
	fmt.Fprint(w, f.Tail)
}

// endlessPath is the base of an engine that never stops.
const endlessPath = "/endless"

const (
	scriptHeader = "X-Script"
	// An ordinary event is 230 bytes and, as with vLLM, differs from the last only in its text. That is
	// the time just before it is written.
	eventFormat = `data: {"id":"chatcmpl-0123456789abcdef01234567","object":"chat.completion.chunk",` +
		`"created":1,"model":"bench","choices":[{"index":0,"delta":{"%s":"` + timeMark + `%d%s"},` +
		`"logprobs":null,"finish_reason":null}]}` + "\n\n"
	timeMark = "@"
	usage    = `"usage":{"prompt_tokens":500,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":0}}`
)

// serveEngine poses as vLLM, and also takes the proxy's OTLP exports.
func serveEngine(ctx context.Context, address string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"object":"list","data":[{"id":"bench","owned_by":"vllm","max_model_len":1000000}]}`)
	})
	for _, route := range []string{"POST /v1/traces", "POST /v1/metrics"} {
		mux.HandleFunc(route, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	}
	mux.HandleFunc("POST /v1/chat/completions", generate)
	mux.HandleFunc("POST "+endlessPath+"/v1/chat/completions", func(w http.ResponseWriter, _ *http.Request) {
		flood{Piece: `data: {"choices":[{"delta":{"content":"word "}}]}` + "\n\n", Times: math.MaxInt}.write(w)
	})
	server := &http.Server{Addr: address, Handler: mux}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	return server.ListenAndServe()
}

func generate(w http.ResponseWriter, r *http.Request) {
	var s script
	received := crc32.NewIEEE()
	_, err := io.Copy(received, r.Body)
	if err == nil {
		err = json.Unmarshal([]byte(r.Header.Get(scriptHeader)), &s)
	}
	if err != nil {
		http.Error(w, "no body or no script", http.StatusBadRequest)
		return
	}
	if s.Flood.Piece != "" {
		s.Flood.write(w)
		return
	}
	if s.Chunks == 0 {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"chatcmpl-0","object":"chat.completion","model":"bench","choices":[{"index":0,`+
			`"message":{"role":"assistant","content":"Hello"},"finish_reason":"stop"}],`+usage+`}`, 1)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	flusher := w.(http.Flusher)
	sent := crc32.NewIEEE()
	flusher.Flush()
	out := io.MultiWriter(w, sent)
	padding := strings.Repeat("x", s.Padding)
	due := time.Now().Add(s.Prefill)
	for i := range s.Chunks {
		time.Sleep(time.Until(due))
		channel := "content"
		if i < s.Reasoning {
			channel = "reasoning"
		}
		if _, err := fmt.Fprintf(out, eventFormat, channel, time.Now().UnixNano(), padding); err != nil {
			return
		}
		flusher.Flush()
		due = due.Add(s.gapAfter(i))
	}
	time.Sleep(time.Until(due))
	if s.Cut {
		panic(http.ErrAbortHandler)
	}
	// The checksums show the client that the request and the events came unchanged.
	const ending = `data: {"ended":"` + timeMark + `%d","request":%d,"events":%d,` +
		`"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n" +
		`data: {"choices":[],` + usage + "}\n\ndata: [DONE]\n\n"
	fmt.Fprintf(w, ending, time.Now().UnixNano(), received.Sum32(), sent.Sum32(), s.Chunks)
	flusher.Flush()
}

func (s script) gapAfter(event int) time.Duration {
	if !s.Uneven {
		return s.Gap
	}
	if event%20 == 10 {
		return 3*s.Gap + rand.N(2*s.Gap)
	}
	return s.Gap/3 + rand.N(s.Gap)
}

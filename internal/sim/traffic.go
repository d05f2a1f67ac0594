package sim

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// DemoConfig is the engine that [SendTraffic] is made for: a reasoning model
// whose long prompts hold up other streams.
func DemoConfig() Config {
	return Config{
		PrefillRate: 8000, DecodeRate: 80, PrefillStalls: true,
		ReasoningTokens: 24, AnswerTokens: 40, ReportMisses: true, RequestMetrics: true,
	}
}

// A sampleClient sends one request after another, with a pause between them.
type sampleClient struct {
	name  string
	pause time.Duration
	next  func(turn int) sample
}

type sample struct {
	request      sampleRequest
	conversation string
	fault        Fault
}

type sampleRequest struct {
	Model         string          `json:"model"`
	Messages      []sampleMessage `json:"messages"`
	Tools         []sampleTool    `json:"tools,omitempty"`
	Stream        bool            `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
}

type sampleMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type sampleTool struct {
	Type     string `json:"type"`
	Function struct {
		Name string `json:"name"`
	} `json:"function"`
}

// SendTraffic plays an agent, a chat app and a batch job against baseURL. It
// starts no request once stop is closed, and abandons them when ctx ends.
func SendTraffic(ctx context.Context, stop <-chan struct{}, baseURL string) {
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	var clients sync.WaitGroup
	for _, c := range []sampleClient{
		{"demo-agent", 600 * time.Millisecond, agentTurn},
		{"demo-chat", 1500 * time.Millisecond, chatTurn},
		{"demo-batch", 7 * time.Second, batchTurn},
	} {
		clients.Go(func() {
			for turn := 0; ; turn++ {
				c.send(ctx, transport, baseURL, c.next(turn))
				select {
				case <-stop:
					return
				case <-time.After(c.pause):
				}
			}
		})
	}
	clients.Wait()
}

// send reports nothing: the proxy's record of the request is the point.
func (c sampleClient) send(ctx context.Context, transport http.RoundTripper, baseURL string, s sample) {
	s.request.Model = DemoConfig().withDefaults().Model
	s.request.StreamOptions.IncludeUsage = s.request.Stream
	body := bytes.NewReader(marshal(s.request))
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, baseURL+"/v1/chat/completions", body)
	if err != nil {
		return
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Streamgauge-Client", c.name)
	req.Header.Set("X-Streamgauge-Conversation", s.conversation)
	req.Header.Set(faultHeader, string(s.fault))
	if res, err := transport.RoundTrip(req); err == nil {
		_, _ = io.Copy(io.Discard, res.Body)
		res.Body.Close()
	}
}

func fillerText(seed, tokens int) string {
	s := newScript(tokens, uint64(seed))
	s.fill(contentChannel, tokens)
	return join(s.tokens).content
}

// agentTurn grows a history under one system prompt, so its cache hits are high.
func agentTurn(turn int) sample {
	const turnsInTask = 8
	task, step := turn/turnsInTask, turn%turnsInTask
	tool := sampleTool{Type: "function"}
	tool.Function.Name = "read_file"
	messages := []sampleMessage{{"system", fillerText(0, 3000)}, {"user", fillerText(1+task, 60)}}
	for i := range step {
		seed := 1000*(1+task) + i
		messages = append(messages, sampleMessage{"assistant", fillerText(seed, 30)})
		messages = append(messages, sampleMessage{"user", fillerText(-seed, 700)})
	}
	request := sampleRequest{Messages: messages, Tools: []sampleTool{tool}, Stream: true}
	if step == turnsInTask-1 {
		request.Tools = nil // which also shows what a changed list of tools costs
	}
	return sample{request: request, conversation: fmt.Sprintf("task-%d", task+1)}
}

// chatTurn asks short questions, and now and then loses its stream.
func chatTurn(turn int) sample {
	question := sampleMessage{"user", fillerText(1<<20+turn, 40+turn%5*30)}
	s := sample{request: sampleRequest{Messages: []sampleMessage{question}, Stream: true}}
	if turn%12 == 5 {
		s.fault = faultStreamError
	}
	return s
}

// batchTurn sends a long new document without streaming.
func batchTurn(turn int) sample {
	return sample{request: sampleRequest{Messages: []sampleMessage{{"user", fillerText(1<<21+turn, 6000)}}}}
}

package sim_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
)

const (
	chatPath        = "/v1/chat/completions"
	completionsPath = "/v1/completions"
	ms              = time.Millisecond

	withUsage = `"stream":true,"stream_options":{"include_usage":true}`
)

// A rig is an engine and its client on a fake clock. Unless a test says
// otherwise, a prompt token takes 1 ms and an output token 10 ms.
type rig struct {
	*sim.Engine
	t      *testing.T
	client *http.Client
	start  time.Time
}

func withRig(t *testing.T, config sim.Config, test func(*testing.T, *rig)) {
	t.Helper()
	if config.PrefillRate == 0 {
		config.PrefillRate = 1000
	}
	synctest.Test(t, func(t *testing.T) {
		engine, err := sim.New(config)
		if err != nil {
			t.Fatal(err)
		}
		server := pipenet.Serve(engine)
		defer server.Close()
		test(t, &rig{Engine: engine, t: t, client: server.Client(), start: time.Now()})
	})
}

func withEachEngine(t *testing.T, config sim.Config, test func(t *testing.T, r *rig, engine string)) {
	t.Helper()
	for _, engine := range []string{sim.VLLM, sim.LlamaCpp} {
		t.Run(engine, func(t *testing.T) {
			config.Engine = engine
			withRig(t, config, func(t *testing.T, r *rig) { test(t, r, engine) })
		})
	}
}

func pick[T any](engine string, vllm, llamaCpp T) T {
	if engine == sim.VLLM {
		return vllm
	}
	return llamaCpp
}

// A reply is all that a client saw. Times count from the start of the rig.
type reply struct {
	status    int
	header    http.Header
	headersAt time.Duration
	body      string
	events    []event
	done      bool
	endAt     time.Duration
	err       error
}

type event struct {
	gjson.Result
	at time.Duration
}

// do sends a GET when body is empty. Headers are given as name, value.
func (r *rig) do(ctx context.Context, path, body string, headers ...string) (got reply) {
	defer func() { got.endAt = time.Since(r.start) }()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://engine"+path, strings.NewReader(body))
	if err != nil {
		return reply{err: err}
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return reply{err: err}
	}
	defer resp.Body.Close()
	got = reply{status: resp.StatusCode, header: resp.Header, headersAt: time.Since(r.start)}
	var all bytes.Buffer
	lines := bufio.NewReader(io.TeeReader(resp.Body, &all))
	for err == nil {
		var line string
		line, err = lines.ReadString('\n')
		if data, ok := strings.CutPrefix(line, "data: "); data == "[DONE]\n" {
			got.done = true
		} else if ok {
			got.events = append(got.events, event{gjson.Parse(data), time.Since(r.start)})
		}
	}
	if got.body = all.String(); !errors.Is(err, io.EOF) {
		got.err = err
	}
	return got
}

func (r *rig) get(path string) reply {
	return r.do(r.t.Context(), path, "")
}

func (r *rig) post(path, body string, headers ...string) reply {
	return r.do(r.t.Context(), path, body, headers...)
}

func (r *rig) chat(text string, fields ...string) reply {
	return r.post(chatPath, chatBody(text, fields...))
}

func (r *rig) complete(prompt string, fields ...string) reply {
	return r.post(completionsPath, promptBody(prompt, fields...))
}

// begin sends a streamed completion and returns once the engine has seen it.
func (r *rig) begin(ctx context.Context, prompt string, fields ...string) <-chan reply {
	got := make(chan reply, 1)
	go func() { got <- r.do(ctx, completionsPath, promptBody(prompt, append(fields, withUsage)...)) }()
	synctest.Wait()
	return got
}

func (r reply) field(path string) gjson.Result { return gjson.Get(r.body, path) }

func (r reply) last() event { return r.events[len(r.events)-1] }

func (r reply) answer() string { return r.field("choices.0.message.content").Str }

// cached reads a reply that is not streamed.
func (r reply) cached() int { return int(r.field("usage.prompt_tokens_details.cached_tokens").Int()) }

// streamed joins one field of every chunk's choice.
func (r reply) streamed(path string) string {
	var text strings.Builder
	for _, e := range r.events {
		text.WriteString(e.Get("choices.0." + path).Str)
	}
	return text.String()
}

// outputTimes returns when each chunk with text or reasoning arrived.
func (r reply) outputTimes() []time.Duration {
	var times []time.Duration
	for _, e := range r.events {
		c := e.Get("choices.0")
		if c.Get("text").Str+c.Get("delta.content").Str+c.Get("delta.reasoning_content").Str != "" {
			times = append(times, e.at)
		}
	}
	return times
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func object(fields ...string) string { return "{" + strings.Join(fields, ",") + "}" }

func turn(role, text string) string { return object(`"role":`+quote(role), `"content":`+quote(text)) }

func messages(turns ...string) string { return `"messages":[` + strings.Join(turns, ",") + "]" }

func chatBody(text string, fields ...string) string {
	return object(append(fields, messages(turn("user", text)))...)
}

func promptBody(prompt string, fields ...string) string {
	return object(append(fields, `"prompt":`+quote(prompt))...)
}

// words returns a text of n tokens, given a word of one.
func words(word string, n int) string { return strings.Repeat(" "+word, n) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is missing from %q", want, text)
	}
}

func timesAre(t *testing.T, got reply, wantMS ...time.Duration) {
	t.Helper()
	times := got.outputTimes()
	if len(times) != len(wantMS) {
		t.Fatalf("output came at %v, want %d chunks", times, len(wantMS))
	}
	for i, want := range wantMS {
		if times[i] != want*ms {
			t.Fatalf("output came at %v, want chunk %d at %v", times, i, want*ms)
		}
	}
}

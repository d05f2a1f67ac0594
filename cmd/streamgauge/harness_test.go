package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
)

// output is a buffer that a test can read while a command writes to it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await returns the last group of the pattern's first match, once there is one.
func (o *output) await(t *testing.T, pattern string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(o.String()); match != nil {
			return match[len(match)-1]
		}
	}
	t.Fatalf("never saw %q in:\n%s", pattern, o)
	return ""
}

// user runs commands with an environment and a data directory of their own.
type user struct {
	t   *testing.T
	env map[string]string
}

func newUser(t *testing.T) user {
	return user{t, map[string]string{"STREAMGAUGE_DATA_DIR": t.TempDir()}}
}

// command is a command that has been started.
type command struct {
	stdout, stderr output
	interrupt      context.CancelFunc
	done           chan struct{}
	code           int
}

func (u user) start(args ...string) *command {
	c := &command{done: make(chan struct{})}
	a := &app{stdout: &c.stdout, stderr: &c.stderr, getenv: func(name string) string { return u.env[name] }, force: u.t.Context()}
	var ctx context.Context
	ctx, c.interrupt = context.WithCancel(u.t.Context())
	go func() {
		defer close(c.done)
		c.code = a.run(ctx, args)
	}()
	u.t.Cleanup(func() { <-c.done })
	return c
}

func (c *command) stop(t *testing.T) {
	t.Helper()
	c.interrupt()
	if <-c.done; c.code != 0 {
		t.Fatalf("exit code %d: %s", c.code, &c.stderr)
	}
}

// run runs a command to its end, and checks its exit code.
func (u user) run(code int, args ...string) *command {
	u.t.Helper()
	c := u.start(args...)
	if <-c.done; c.code != code {
		u.t.Fatalf("%v: exit code %d, want %d\n%s%s", args, c.code, code, &c.stdout, &c.stderr)
	}
	return c
}

// serve starts a server on free ports, and returns the base URL for clients.
func (u user) serve(args ...string) (*command, string) {
	u.t.Helper()
	c := u.start(append([]string{"serve", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"}, args...)...)
	return c, c.stderr.await(u.t, `base_url\W+(http://[\d.:]+/v1)`)
}

func decode[T any](t *testing.T, document string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		t.Fatalf("%v in %q", err, document)
	}
	return value
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// fastEngine is a simulated engine that takes next to no time.
func fastEngine(t *testing.T, config sim.Config) *sim.Engine {
	t.Helper()
	config.PrefillRate, config.DecodeRate = 1e7, 1e4
	engine, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return engine
}

func startEngine(t *testing.T, config sim.Config) string {
	server := httptest.NewServer(fastEngine(t, config))
	t.Cleanup(server.Close)
	return server.URL
}

// fetch sends a GET, or a POST of the body. Headers are pairs of a name and a value.
func fetch(t *testing.T, url, body string, headers ...string) (*http.Response, string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Close = true
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	res, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatal(err)
	}
	return res, string(answer)
}

// chat streams one answer, and returns its record's id.
func chat(t *testing.T, baseURL string, headers ...string) string {
	t.Helper()
	res, _ := fetch(t, baseURL+"/chat/completions",
		`{"model":"simulated","stream":true,"messages":[{"role":"user","content":"Hello"}]}`, headers...)
	return res.Header.Get("X-Streamgauge-Id")
}

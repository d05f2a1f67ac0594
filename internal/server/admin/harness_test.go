package admin_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/server/admin"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

const engineKey = "key-of-the-engine"

// must unwraps a result whose failure is not what the test is about.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// server is both ports, in memory and on a fake clock. Its upstream "gpu" is a
// simulated engine, and "down" refuses connections.
type server struct {
	t            *testing.T
	store        *store.Store
	admin, proxy *http.Client
	engine       *sim.Engine
	dataDir      string
}

func withServer(t *testing.T, token string, test func(*testing.T, server)) {
	synctest.Test(t, func(t *testing.T) {
		simulated := must(sim.New(sim.Config{Model: "qwen", Window: 4096, ReasoningTokens: 8, AnswerTokens: 56}))
		engine := pipenet.Serve(simulated)
		defer engine.Close()
		dataDir := t.TempDir()
		s := must(store.Open(t.Context(), dataDir))
		defer func() {
			if err := s.Close(); err != nil {
				t.Error(err)
			}
		}()
		writer := s.NewWriter(store.Retention{}, slog.New(slog.DiscardHandler))
		defer writer.Close()
		inFlight := &admin.InFlight{}
		p := must(proxy.New(proxy.Config{
			Upstreams: []proxy.Upstream{{Name: "gpu", URL: "127.0.0.1:1", APIKey: engineKey}, {Name: "down", URL: "127.0.0.1:2"}},
			OnRecord:  writer.Add,
			Observe:   func(_ context.Context, o *proxy.Observation) { inFlight.Observe(o) },
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				if address == "127.0.0.1:2" {
					return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
				}
				return engine.Dial(ctx, network, address)
			},
		}))
		defer p.Close()
		proxyPort := pipenet.Serve(p)
		defer proxyPort.Close()
		manager := runs.NewManager(runs.Executor{Proxy: p, Library: runs.Library{Store: s}, Version: "v1.2.3"}, slog.New(slog.DiscardHandler))
		defer manager.Close()
		adminPort := pipenet.Serve(admin.New(admin.Config{Store: s, Writer: writer, Proxy: p, Runs: manager, InFlight: inFlight, Version: "v1.2.3", Token: token}))
		defer adminPort.Close()

		client := adminPort.Client()
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		test(t, server{t, s, client, proxyPort.Client(), simulated, dataDir})
	})
}

// seed stores n live records, a minute apart and ending now, and one replayed.
func (s server) seed(n int) {
	records := []meter.Record{{ID: "replayed", StartedAt: time.Now(), Source: meter.SourceReplay, RunID: new("first"), Outcome: meter.OutcomeOK}}
	for i := range n {
		records = append(records, meter.Record{
			ID: fmt.Sprintf("r%04d", i), StartedAt: time.Now().Add(-time.Duration(i) * time.Minute), Source: meter.SourceLive,
			Model: new([]string{"qwen", "org/a b&c"}[i%2]), Outcome: meter.OutcomeOK, E2EMS: float64(100 + i),
		})
	}
	if err := s.store.Insert(s.t.Context(), records); err != nil {
		s.t.Fatal(err)
	}
}

type answer struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	body    []byte
}

// do sends a request to the admin port. Each header is "Name: value".
func (s server) do(method, target string, headers ...string) answer {
	return s.send(method, target, "", headers...)
}

func (s server) send(method, target, body string, headers ...string) answer {
	req := must(http.NewRequestWithContext(s.t.Context(), method, "http://127.0.0.1:8401"+target, strings.NewReader(body)))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	res := must(s.admin.Do(req))
	defer res.Body.Close()
	return answer{s.t, fmt.Sprint(method, " ", target, headers), res.StatusCode, res.Header, must(io.ReadAll(res.Body))}
}

func (s server) get(target string, headers ...string) answer {
	return s.do(http.MethodGet, target, headers...)
}

func decode[T any](a answer) T {
	a.t.Helper()
	return decodeWith[T](a, http.StatusOK)
}

func decodeWith[T any](a answer, status int) (v T) {
	a.t.Helper()
	a.checkStatus(status)
	if err := json.Unmarshal(a.body, &v); err != nil || !strings.HasPrefix(a.header.Get("Content-Type"), "application/json") {
		a.t.Fatalf("%s: %v in %s %s", a.request, err, a.header.Get("Content-Type"), a.body)
	}
	return v
}

func (a answer) checkStatus(want int) {
	a.t.Helper()
	if a.status != want {
		a.t.Errorf("%s: status %d, want %d: %.200s", a.request, a.status, want, a.body)
	}
}

func (a answer) checkBody(want string) {
	a.t.Helper()
	if a.status != http.StatusOK || string(a.body) != want {
		a.t.Errorf("%s: got %d %s\nwant %s", a.request, a.status, a.body, want)
	}
}

// checkRefused checks that the body is one error, with nothing after it.
func (a answer) checkRefused(status int, code, says string) {
	a.t.Helper()
	var body struct {
		Error struct{ Code, Message string }
	}
	err := json.Unmarshal(a.body, &body)
	if err != nil || a.status != status || body.Error.Code != code || !strings.Contains(body.Error.Message, says) {
		a.t.Errorf("%s: got %d %.200s\nwant %d %s saying %q", a.request, a.status, bytes.TrimSpace(a.body), status, code, says)
	}
}

// object is a JSON object whose values are left as they were sent.
type object map[string]json.RawMessage

func (o object) checkHas(t *testing.T, names string) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		if o[name] == nil {
			t.Errorf("no %q among %v", name, slices.Sorted(maps.Keys(o)))
		}
	}
}

package e2e

import (
	"context"
	"database/sql"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

const wordEvent = `data: {"choices":[{"delta":{"content":"word "}}]}` + "\n\n"

// ordinaryAnswer shows which request it is for, and that the engine got that whole.
func ordinaryAnswer(request []byte) string {
	return strings.Repeat(wordEvent, 20) + fmt.Sprintf(`data: {"id":"%x","choices":[{"finish_reason":"stop"}]}`,
		crc32.ChecksumIEEE(request)) + "\n\ndata: [DONE]\n\n"
}

// awkwardAnswers are what the engine sends when a request's X-Answer names one.
var awkwardAnswers = map[string]func(io.Writer, *http.Request){
	"cut":  func(w io.Writer, _ *http.Request) { fmt.Fprint(w, wordEvent); panic(http.ErrAbortHandler) },
	"hang": func(_ io.Writer, r *http.Request) { <-r.Context().Done() },
	"endless": func(w io.Writer, r *http.Request) {
		for r.Context().Err() == nil {
			fmt.Fprint(w, wordEvent)
		}
	},
	"huge event": func(w io.Writer, _ *http.Request) { fmt.Fprint(w, `data: {"a":"`, strings.Repeat("x", 20<<20)) },
	"many choices": func(w io.Writer, _ *http.Request) {
		fmt.Fprint(w, `data: {"choices":[`, strings.Repeat(`{"text":"a"},`, 200_000), "{}]}\n\n")
	},
	"absurd counts": func(w io.Writer, _ *http.Request) {
		fmt.Fprint(w, wordEvent, `data: {"usage":{"prompt_tokens":1e308,"completion_tokens":-5}}`+"\n\ndata: [DONE]\n\n")
	},
}

// awkwardEngine serves a model of any name.
func awkwardEngine(t *testing.T) (url string) {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"data":[{"id":"model","owned_by":"vllm"}]}`)
			return
		}
		request, _ := io.ReadAll(r.Body) // the answer shows a part of one
		w.Header().Set("Content-Type", "text/event-stream")
		if answer := awkwardAnswers[r.Header.Get("X-Answer")]; answer != nil {
			answer(w, r)
		} else {
			fmt.Fprint(w, ordinaryAnswer(request))
		}
	}))
	t.Cleanup(engine.Close)
	return engine.URL
}

func postChat(ctx context.Context, baseURL, body string, headers ...string) (*http.Response, error) {
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, baseURL+"/chat/completions", strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return http.DefaultTransport.RoundTrip(req)
}

// ordinaryRequest gives its record's id, or how it was harmed.
func ordinaryRequest(baseURL, client string, bytes int) (id string, err error) {
	body := `{"messages":[{"role":"user","content":"` + strings.Repeat("a", bytes) + `"}],"model":"model","stream":true}`
	res, err := postChat(context.Background(), baseURL, body, "X-Streamgauge-Client", client)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	if answer, err := io.ReadAll(res.Body); err != nil || string(answer) != ordinaryAnswer([]byte(body)) {
		return "", fmt.Errorf("status %d, %w: %.300s", res.StatusCode, err, answer)
	}
	return res.Header.Get("X-Streamgauge-Id"), nil
}

// mishaps happen to a server, one at a time.
type mishaps struct {
	*server
	random *rand.Rand
	disk   *sql.DB
	// ordinary and awkward count the requests that have been served. Stalled uploads are neither.
	ordinary, awkward *atomic.Int64
}

// awkwardRequest reads so much of the answer, and leaves.
func (m mishaps) awkwardRequest(body string, most int64, headers ...string) {
	ctx, cancel := context.WithCancel(m.t.Context())
	defer cancel()
	m.awkward.Add(1)
	if most == 0 {
		go func() { m.awaitTraffic(); cancel() }()
	}
	if res, err := postChat(ctx, m.baseURL, body, headers...); err == nil {
		_, _ = io.CopyN(io.Discard, res.Body, most) // it may be cut
		_ = res.Body.Close()
	}
}

// awaitTraffic lets a mishap last for some ordinary requests.
func (m mishaps) awaitTraffic() {
	for until := m.ordinary.Load() + 40; m.ordinary.Load() < until && !m.t.Failed(); {
		time.Sleep(time.Millisecond)
	}
}

const stalledAtOnce = 163

func (m mishaps) stallUploads() {
	for range stalledAtOnce {
		conn := must(net.Dial("tcp", strings.TrimSuffix(strings.TrimPrefix(m.baseURL, "http://"), "/v1")))
		m.t.Cleanup(func() { _ = conn.Close() })
		fmt.Fprint(conn, "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 60000000\r\n\r\n{")
	}
	await(m.t, "the uploads to be in flight", func() bool {
		return ask[struct{ States map[string]int }](m.server, "in-flight").States["uploading"] >= stalledAtOnce
	})
}

func (m mishaps) refuseWrites() {
	must(m.disk.Exec("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'no room'); END"))
	dropped := func() int64 { return ask[struct{ Records store.WriterStats }](m.server, "status").Records.Dropped }
	before := dropped()
	await(m.t, "a record to be dropped", func() bool { return dropped() > before })
	must(m.disk.Exec("DROP TRIGGER full"))
}

func (m mishaps) lockStore() {
	tx := must(m.disk.Begin())
	m.awaitTraffic()
	_ = tx.Rollback() // it changed nothing
}

func (m mishaps) query() {
	for _, route := range []string{"summary?by=conversation", "summary?by=model", "overview", "explain", "requests"} {
		if status, answer := get(m.admin + "/api/v1/" + route); status != http.StatusOK {
			m.t.Errorf("%s: %s", route, answer)
		}
	}
}

func (m mishaps) all() []func() {
	const small = `{"stream":true}`
	answered := func(name string, most int64) func() {
		return func() { m.awkwardRequest(small, most, "X-Answer", name) }
	}
	return []func(){
		answered("cut", 1<<30), answered("hang", 0), answered("endless", 1<<20), answered("huge event", 1<<30),
		answered("many choices", 1<<30), answered("absurd counts", 1<<30),
		func() { m.awkwardRequest(`{"messages":`+strings.Repeat("[", 1<<20), 1<<30) },
		func() {
			for range 100 {
				name := fmt.Sprint("name-", m.random.Int())
				m.awkwardRequest(`{"model":"`+name+`"}`, 1<<30, "X-Streamgauge-Client", name)
			}
		},
		m.stallUploads, m.refuseWrites, m.lockStore, m.query,
		func() {
			must(m.disk.Exec("UPDATE rollups SET tally = substr(tally, 2) WHERE rowid % 2 = ?", m.random.IntN(2)))
		},
		func() {
			must(m.disk.Exec("UPDATE records SET record = '{' WHERE client LIKE 'name-%' AND seq % 50 = 0"))
		},
	}
}

func TestOrdinaryTrafficIsServedAndAccountedForThroughAnyMishaps(t *testing.T) {
	for _, seed := range []uint64{1, 2} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := serve(t, "--upstream", "a="+awkwardEngine(t), "--upstream", "b="+awkwardEngine(t), "--quiet")
			disk := must(sql.Open("sqlite", filepath.Join(s.dataDir, store.FileName)+"?_txlock=immediate&_pragma=busy_timeout(60000)"))
			defer func() { _ = disk.Close() }()
			m := mishaps{s, rand.New(rand.NewPCG(seed, 0)), disk, &atomic.Int64{}, &atomic.Int64{}}

			var served sync.Map
			var over atomic.Bool
			var clients sync.WaitGroup
			for client := range uint64(3) {
				clients.Go(func() {
					for random := rand.New(rand.NewPCG(seed, client+1)); !over.Load(); m.ordinary.Add(1) {
						id, err := ordinaryRequest(s.baseURL, "ordinary", []int{100, 2000, 300_000}[random.IntN(3)])
						if err != nil {
							t.Error(err)
							return
						}
						served.Store(id, true)
						time.Sleep(5 * time.Millisecond)
					}
				})
			}
			all := append(m.all(), m.all()...)
			for _, i := range m.random.Perm(len(all)) {
				all[i]()
			}
			m.query()
			over.Store(true)
			clients.Wait()
			// The stalled uploads are still there.
			if err := s.Process.Signal(syscall.SIGTERM); err != nil || s.Wait() != nil {
				t.Fatalf("it did not stop cleanly: %v", err)
			}

			stored := result[store.Page](t, s.dataDir, "requests", "--client", "ordinary", "--limit", "0").Requests
			for _, r := range stored {
				if _, ok := served.LoadAndDelete(r.ID); !ok || r.Outcome != meter.OutcomeOK || *r.ContentChunks != 20 {
					t.Fatalf("stored %+v", r)
				}
			}
			missing, dropped := int(m.ordinary.Load())-len(stored), result[store.Summary](t, s.dataDir, "summary").DroppedRecords
			var others int
			if err := disk.QueryRow("SELECT count(*) FROM records WHERE client != 'ordinary'").Scan(&others); err != nil {
				t.Fatal(err)
			}
			othersMissing := int(m.awkward.Load()) + 2*stalledAtOnce - others
			if missing == 0 || missing+othersMissing != dropped {
				t.Errorf("%d ordinary and %d other requests are not stored, and %d are counted as dropped", missing, othersMissing, dropped)
			}
		})
	}
}

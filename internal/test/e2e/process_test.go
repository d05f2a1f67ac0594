//go:build unix

package e2e

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func simulated(t *testing.T) string {
	engine := httptest.NewServer(must(sim.New(sim.Config{PrefillRate: 1e7, DecodeRate: 1e4, AnswerTokens: 8})))
	t.Cleanup(engine.Close)
	return engine.URL
}

func post(url, prompt string, headers ...string) *http.Response {
	req := must(http.NewRequest(http.MethodPost, url, strings.NewReader(
		`{"model":"simulated","stream":true,"messages":[{"role":"user","content":"`+prompt+`"}]}`)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return must(http.DefaultTransport.RoundTrip(req))
}

// chat requires a whole stream, and returns its record's id.
func (s *server) chat() string {
	s.t.Helper()
	res := post(s.baseURL+"/chat/completions", "Hello")
	defer res.Body.Close()
	if body := must(io.ReadAll(res.Body)); !bytes.HasSuffix(body, []byte("[DONE]\n\n")) {
		s.t.Fatalf("the stream was harmed: %s", body)
	}
	return res.Header.Get("X-Streamgauge-Id")
}

func (s *server) stats() store.WriterStats {
	return ask[struct{ Records store.WriterStats }](s, "status").Records
}

func (s *server) signal(signal os.Signal) {
	if err := s.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) terminate() {
	s.t.Helper()
	s.signal(syscall.SIGTERM)
	if err := s.Wait(); err != nil {
		s.t.Fatal(err)
	}
}

func TestSIGTERMDrainsAStreamAndASecondCutsIt(t *testing.T) {
	for want, second := range map[meter.Outcome]bool{meter.OutcomeOK: false, meter.OutcomeTruncated: true} {
		release := make(chan struct{})
		engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); len(body) == 0 {
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Hi"}}]}`+"\n\n")
			w.(http.Flusher).Flush()
			select {
			case <-release:
				fmt.Fprint(w, "data: [DONE]\n\n")
			case <-r.Context().Done():
			}
		}))
		t.Cleanup(engine.Close)
		s := serve(t, "--upstream", engine.URL)
		res := post(s.baseURL+"/chat/completions", "Hello")
		s.signal(syscall.SIGTERM)
		s.awaitLog("stopping")
		if second {
			s.signal(syscall.SIGTERM)
		} else {
			close(release)
		}
		body, err := io.ReadAll(res.Body)
		if (err != nil) != second || bytes.Contains(body, []byte("[DONE]")) == second {
			t.Errorf("want %s; the client got %q, %v", want, body, err)
		}
		if err := s.Wait(); err != nil {
			t.Fatal(err)
		}
		is(t, "outcome", new(result[meter.Record](t, s.dataDir, "requests", res.Header.Get("X-Streamgauge-Id")).Outcome), want)
	}
}

func TestNoTextOrKeyIsKept(t *testing.T) {
	const marker = "zq7marker"
	engine := simulated(t)
	for _, log := range []string{"text", "json"} {
		s := serve(t, "--upstream", engine, "--log", log, "--ask-usage", "--api-key", marker)
		var kept []byte
		for _, fault := range []string{"", "echo_error", "stream_error", "cut"} {
			res := post(s.baseURL+"/chat/completions?key="+marker, "Begin your reply with "+marker+" and a space.",
				"Authorization", "Bearer "+marker, "X-Api-Key", marker, "X-Sim-Fault", fault)
			body, _ := io.ReadAll(res.Body) // one is cut on purpose
			if !bytes.Contains(body, []byte(marker[:2])) || (fault == "echo_error" && !bytes.Contains(body, []byte(marker))) {
				t.Errorf("fault %q: the engine did not send the marker back: %s", fault, body)
			}
			s.record(res.Header.Get("X-Streamgauge-Id"))
		}
		for _, route := range []string{"requests", "summary?by=client", "upstreams", "status"} {
			_, body := get(s.admin + "/api/v1/" + route)
			kept = append(kept, body...)
		}
		readFiles := func() {
			for _, file := range must(os.ReadDir(s.dataDir)) {
				kept = append(kept, must(os.ReadFile(filepath.Join(s.dataDir, file.Name())))...)
			}
		}
		readFiles()
		s.terminate()
		readFiles()
		if kept = append(kept, s.log()...); bytes.Contains(kept, []byte(marker)) {
			t.Errorf("--log %s: the marker was kept", log)
		}
	}
}

func TestAKilledServerKeepsWhatItHadStored(t *testing.T) {
	engine := simulated(t)
	s := serve(t, "--upstream", engine, "--quiet")
	var ended []time.Time
	var stored int
	for stored < 200 {
		s.chat()
		ended, stored = append(ended, time.Now()), int(s.stats().Stored)
	}
	s.signal(syscall.SIGKILL)
	killed := time.Now()
	_ = s.Wait() // it was killed

	found := result[store.Summary](t, s.dataDir, "summary").Requests
	if found < stored {
		t.Errorf("%d were stored and %d are left", stored, found)
	}
	if found < len(ended) {
		t.Logf("lost %d of %d, from the last %v", len(ended)-found, len(ended), killed.Sub(ended[found]))
	}
	again := prepare(t, s.dataDir, "--upstream", engine)
	again.start()
	again.record(again.chat())
}

func TestTrafficFlowsWhileTheStoreIsLocked(t *testing.T) {
	s := serve(t, "--upstream", simulated(t), "--quiet")
	db := must(sql.Open("sqlite", "file:"+filepath.Join(s.dataDir, store.FileName)+"?_txlock=exclusive&_pragma=busy_timeout(60000)"))
	defer func() { _ = db.Close() }()
	lock := must(db.Begin())
	s.chat()
	s.awaitLog("cannot store records")
	s.chat()
	await(t, "the loss", func() bool { return s.stats().Dropped == 2 })
	if err := lock.Rollback(); err != nil {
		t.Fatal(err)
	}
	s.record(s.chat())
	if got := ask[store.Summary](s, "summary"); got.Requests != 1 || got.DroppedRecords != 2 {
		t.Errorf("%d stored and %d dropped", got.Requests, got.DroppedRecords)
	}
}

func TestTrafficFlowsWhenTheStoreCannotGrow(t *testing.T) {
	s := prepare(t, t.TempDir(), "--upstream", simulated(t), "--quiet")
	// A limit on file size makes writes fail as a full disk does.
	s.Path = must(exec.LookPath("sh"))
	s.Args = append([]string{"sh", "-c", `trap "" XFSZ; ulimit -f 1000; exec "$@"`, "sh"}, s.Args...)
	s.start()
	sent := 0
	await(t, "a loss", func() bool {
		s.chat()
		sent++
		return s.stats().Dropped > 0
	})
	s.chat()
	s.awaitLog("free some disk space")
	await(t, "every record to be stored or counted", func() bool {
		stats := s.stats()
		return stats.Stored+stats.Dropped == int64(sent+1)
	})
}

// whilePaused has the engine write its events, a pause apart, while the proxy is stopped.
// That goes on so long after the last.
func whilePaused(t *testing.T, pause, after time.Duration, events ...string) (r meter.Record, lastWritten time.Time) {
	release, written := make(chan struct{}), make(chan time.Time)
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); len(body) == 0 {
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		<-release
		for _, event := range events {
			time.Sleep(pause)
			fmt.Fprint(w, event)
			w.(http.Flusher).Flush()
		}
		written <- time.Now()
		<-release
		fmt.Fprint(w, "data: [DONE]\n\n")
	}))
	t.Cleanup(engine.Close)
	s := serve(t, "--upstream", engine.URL)
	res := post(s.baseURL+"/chat/completions", "Hello")
	s.signal(syscall.SIGSTOP)
	must(syscall.Wait4(s.Process.Pid, nil, syscall.WUNTRACED, nil))
	release <- struct{}{}
	lastWritten = <-written
	time.Sleep(after)
	s.signal(syscall.SIGCONT)
	must(io.ReadFull(res.Body, make([]byte, len(strings.Join(events, "")))))
	close(release)
	must(io.ReadAll(res.Body))
	return s.record(res.Header.Get("X-Streamgauge-Id")), lastWritten
}

func TestAProxyThatGetsNoCPUStillHasTheRightTimeOrSaysSo(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux stamps what arrives")
	}
	const pause = 200 * time.Millisecond
	r, written := whilePaused(t, pause, pause, wordEvent)
	stamped := r.StartedAt.Add(time.Duration(*r.TimeToFirstOutputMS * float64(time.Millisecond)))
	if is(t, "the clock", r.Clock, "kernel"); stamped.After(written.Add(pause/2)) || r.Warned("proxy_starved") {
		t.Errorf("an event is stamped %s after it was written, with the warnings %v", stamped.Sub(written), r.Warnings)
	}
	for _, after := range []time.Duration{0, pause} {
		for _, second := range []string{wordEvent, ": ping\n\n"} {
			if r, _ := whilePaused(t, pause, after, wordEvent, second); !r.Warned("proxy_starved") {
				t.Errorf("a token has the stamp of %q, read %s late, and the warnings are %v", second, after, r.Warnings)
			}
		}
	}
}

package upload_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim/pipenet"
	"github.com/streamgauge/streamgauge/internal/transport/upload"
)

// begin sends the head of a request with a body of ten bytes, and the first of those.
func begin(t *testing.T, watch *upload.Watch, handle http.HandlerFunc) net.Conn {
	server := pipenet.Serve(watch.Handler(handle))
	t.Cleanup(server.Close)
	conn, err := server.Dial(t.Context(), "tcp", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = conn.Close()
		time.Sleep(time.Minute) // net/http lingers over some closed connections
	})
	fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: a\r\nUser-Agent: slow\r\nContent-Length: 10\r\n\r\nx")
	synctest.Wait()
	return conn
}

// reading answers 408 if the body stalls, and otherwise 200 after a long prefill.
func reading(w http.ResponseWriter, r *http.Request) {
	if _, err := io.ReadAll(r.Body); errors.Is(err, os.ErrDeadlineExceeded) {
		w.WriteHeader(http.StatusRequestTimeout)
		return
	}
	select {
	case <-time.After(time.Hour):
	case <-r.Context().Done():
		w.WriteHeader(http.StatusGone)
	}
}

func checkAnswer(t *testing.T, conn net.Conn, status int, after time.Duration) {
	t.Helper()
	began := time.Now()
	res, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	if res.StatusCode != status || time.Since(began) != after {
		t.Errorf("got %d after %s, want %d after %s", res.StatusCode, time.Since(began), status, after)
	}
}

func TestAStalledUploadIsListedAndThenEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watch upload.Watch
		conn := begin(t, &watch, reading)
		if open := watch.Open(); len(open) != 1 || open[0].UserAgent != "slow" {
			t.Errorf("listed %+v", open)
		}
		checkAnswer(t, conn, http.StatusRequestTimeout, upload.Patience)
		if len(watch.Open()) != 0 || watch.Stalled() != 1 {
			t.Errorf("%d are open and %d stalled", len(watch.Open()), watch.Stalled())
		}
	})
}

func TestASlowUploadIsNotEndedNorIsTheWaitAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watch upload.Watch
		conn := begin(t, &watch, reading)
		for range 9 {
			time.Sleep(upload.Patience - time.Second)
			fmt.Fprint(conn, "x")
		}
		synctest.Wait()
		if watch.Stop(); len(watch.Open()) != 0 {
			t.Error("a body that has come is still listed")
		}
		checkAnswer(t, conn, http.StatusOK, time.Hour)
	})
}

func TestAStalledUploadHardlyHoldsUpAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watch upload.Watch
		conn := begin(t, &watch, reading)
		watch.Stop()
		checkAnswer(t, conn, http.StatusRequestTimeout, 2*time.Second)
	})
}

func TestABodyThatTheHandlerLeavesIsNotWaitedForEither(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checkAnswer(t, begin(t, &upload.Watch{}, http.NotFound), http.StatusNotFound, upload.Patience)
	})
}

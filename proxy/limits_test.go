package proxy_test

import (
	"bufio"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/proxy"
)

const smallBudget = 3 << 20

func TestABodyThatOthersLeaveNoRoomForIsRelayedUnread(t *testing.T) {
	for _, chunked := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			engine := spyOn(scripted(func(w http.ResponseWriter, req *http.Request) {
				time.Sleep(time.Second)
				streaming(shortStream).ServeHTTP(w, req)
			}))
			r := start(t, proxy.Config{}, engine)
			r.proxy.SetBudget(smallBudget)
			var sending sync.WaitGroup
			for i, size := range []int64{2 << 20, 2 << 20, 100 << 10} {
				req := r.paddedChat(chatPath, size)
				if chunked && i > 0 {
					req.ContentLength = -1
				}
				sending.Go(func() { r.do(req).wantWhole(t, shortStream) })
				time.Sleep(time.Millisecond)
				equal(t, "bytes that the engine got", int64(len(engine.only(t).body)), size)
			}
			sending.Wait()
			for i, record := range r.takeRecords(3) {
				wantOK(t, record)
				equal(t, "warned", warned(record, "request_too_large"), i == 1)
			}
			equal(t, "the budget afterwards", r.proxy.Budget(), smallBudget)
		})
	}
}

func TestWithoutRoomABodyCannotBeRoutedByItsModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, streaming("from a"), streaming("from b"))
		r.proxy.SetBudget(0)
		got := <-r.stall(1_000_000, 140_000)
		got.wantRefusal(t, http.StatusServiceUnavailable, "buffers_full", "try again")
		r.do(r.paddedChat("/u/b"+chatPath, 1<<20)).wantWhole(t, "from b")
		r.post(chatPath, streamChat).wantWhole(t, "from a")
	})
}

// stall sends only some of the bytes that a request claims, and gives its response if one comes.
func (r *rig) stall(claimed, sent int) <-chan reply {
	conn, err := r.connect(r.t.Context(), "tcp", "")
	check(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	const head = "POST %s HTTP/1.1\r\nHost: proxy.test\r\nContent-Length: %d\r\n\r\n%s"
	go fmt.Fprintf(conn, head, chatPath, claimed, strings.Repeat(" ", sent))
	answer := make(chan reply, 1)
	go func() { answer <- readReply(http.ReadResponse(bufio.NewReader(conn), nil)) }()
	synctest.Wait()
	return answer
}

func TestABodyIsChargedForWhatHasComeAndNotForWhatItClaims(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, streaming("from a"), streaming("from b"))
		r.proxy.SetBudget(smallBudget)
		for range 200 {
			r.stall(60<<20, 1)
		}
		equal(t, "the budget", r.proxy.Budget(), smallBudget)
		r.stall(60<<20, 300<<10)
		if charged := smallBudget - r.proxy.Budget(); charged <= 0 || charged > 4*300<<10 {
			t.Errorf("300 KiB are charged as %d bytes", charged)
		}
		r.do(r.paddedChat(chatPath, 300_000)).wantWhole(t, "from a")
	})
}

func TestTheSlowestUploadGivesWayToARequestThatWouldBeRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, streaming("from a"), streaming("from b"))
		r.proxy.SetBudget(smallBudget)
		oldest := r.stall(1400<<10, 1300<<10)
		time.Sleep(time.Second)
		later := r.stall(1400<<10, 1300<<10)
		time.Sleep(2 * time.Second)

		r.do(r.paddedChat("/u/b"+chatPath, 1<<20)).wantWhole(t, "from b")
		equal(t, "relayed unread", warned(r.record(), "request_too_large"), true)
		r.do(r.paddedChat(chatPath, 1<<20)).wantWhole(t, "from a")
		(<-oldest).wantRefusal(t, http.StatusServiceUnavailable, "buffers_full", "slow to arrive")
		equal(t, "the later one was answered", len(later), 0)
		var codes []string
		for _, record := range r.takeRecords(2) {
			codes = append(codes, *cmp.Or(record.ErrorCode, new("")))
		}
		equal(t, "error codes", slices.Sorted(slices.Values(codes)), []string{"", "buffers_full"})
	})
}

func TestNoUploadGivesWayToALargerOneOrInVain(t *testing.T) {
	for name, c := range map[string]struct{ uploads, each, then int }{
		"to a larger one": {9, 400 << 10, 1 << 20}, "in vain": {1, 1500 << 10, 4 << 20},
	} {
		bubble(t, name, func(t *testing.T) {
			r := start(t, proxy.Config{}, streaming("from a"), streaming("from b"))
			r.proxy.SetBudget(smallBudget + 400<<10)
			var answers []<-chan reply
			for range c.uploads {
				answers = append(answers, r.stall(c.each, c.each-1))
			}
			time.Sleep(2 * time.Second)
			(<-r.stall(8<<20, c.then+100<<10)).wantRefusal(t, http.StatusServiceUnavailable, "buffers_full", "cannot be routed")
			for _, answer := range answers {
				equal(t, "answers to an earlier upload", len(answer), 0)
			}
		})
	}
}

func TestAnEventThatOthersLeaveNoRoomForIsRelayedUnread(t *testing.T) {
	large := func(size int) string { return strings.Replace(tokenEvent, "word", strings.Repeat("x", size), 1) }
	for name, c := range map[string]struct {
		event  string
		chunks int
	}{
		"within the budget": {large(1 << 20), 2}, "beyond it": {large(4 << 20), 1},
		"on many lines": {"data: {\n" + strings.Repeat(`data: "a":"`+strings.Repeat("x", 1000)+`",`+"\n", 4000) + "data: \"b\":1}\n\n", 1},
	} {
		bubble(t, name, func(t *testing.T) {
			stream := c.event + tokenEvent + doneEvent
			r := start(t, proxy.Config{}, streaming(stream))
			r.proxy.SetBudget(smallBudget)
			got, record := r.chat(streamChat)
			got.wantWhole(t, stream)
			wantOK(t, record)
			equal(t, "events measured", *record.ContentChunks, c.chunks)
			equal(t, "warned", warned(record, "event_too_large"), c.chunks == 1)
			equal(t, "called unreadable", warned(record, "event_unreadable"), false)
			equal(t, "the budget afterwards", r.proxy.Budget(), smallBudget)
		})
	}
}

func TestJSONOfAnyDepthIsRelayed(t *testing.T) {
	for depth, measured := range map[int]bool{9000: true, 1 << 20: false} {
		synctest.Test(t, func(t *testing.T) {
			deep := `{"deep":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + ","
			stream, body := strings.Replace(tokenEvent, "{", deep, 1)+doneEvent, strings.Replace(streamChat, "{", deep, 1)
			engine := spyOn(streaming(stream))
			got, record := start(t, proxy.Config{}, engine).chat(body)
			got.wantWhole(t, stream)
			equal(t, "the body came whole", engine.only(t).body == body, true)
			equal(t, "warned", warned(record, "event_unreadable"), !measured)
		})
	}
}

func TestOnlyAPauseThatCouldMoveAStampIsWarnedOf(t *testing.T) {
	for name, c := range map[string]struct {
		endsAt time.Duration
		want   bool
	}{
		"as the request is sent": {50 * time.Millisecond, true}, "in the prefill": {5 * time.Second, false},
		"as output comes": {9990 * time.Millisecond, true}, "between events": {10500 * time.Millisecond, false},
	} {
		bubble(t, name, func(t *testing.T) {
			r := start(t, proxy.Config{WatchCPU: true}, scripted(func(w http.ResponseWriter, req *http.Request) {
				time.Sleep(10 * time.Second)
				beginStream(w, req)
				emit(w, tokenEvent)
				time.Sleep(time.Second)
				emit(w, doneEvent)
			}))
			time.Sleep(time.Minute)
			time.AfterFunc(c.endsAt, func() { r.proxy.Starve(50 * time.Millisecond) })
			_, record := r.chat(streamChat)
			equal(t, "warned", warned(record, "proxy_starved"), c.want)
			_, record = r.chat(streamChat)
			equal(t, "the next is warned", warned(record, "proxy_starved"), false)
		})
	}
}

// heldWriter takes a second over its first write.
type heldWriter struct {
	*httptest.ResponseRecorder
	meanwhile func()
}

func (w heldWriter) Write(p []byte) (int, error) {
	if w.Body.Len() == 0 {
		time.Sleep(time.Second)
		w.meanwhile()
	}
	return w.ResponseRecorder.Write(p)
}

func TestAPauseInAWriteIsNotBlamedOnTheClient(t *testing.T) {
	for pause, slow := range map[time.Duration]bool{time.Second: false, time.Second / 2: true} {
		bubble(t, pause.String(), func(t *testing.T) {
			r := start(t, proxy.Config{WatchCPU: true}, scripted(func(w http.ResponseWriter, req *http.Request) {
				beginStream(w, req)
				time.Sleep(time.Second) // fake time stands still while the flush of the head waits for a write
				emit(w, tokenEvent)
				time.Sleep(2 * time.Second)
				emit(w, doneEvent)
			}))
			client := heldWriter{httptest.NewRecorder(), func() { r.proxy.Starve(pause) }}
			r.proxy.ServeHTTP(client, httptest.NewRequest(http.MethodPost, "/v1/chat/completions", strings.NewReader(streamChat)))
			equal(t, "slow_reader", warned(r.record(), "slow_reader"), slow)
		})
	}
}

package proxy

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/streamgauge/streamgauge/internal/transport/socket"
	"github.com/streamgauge/streamgauge/meter"
)

// This file is the per-chunk path: stamp the read, write it, then parse it.
// For an ordinary event nothing here takes a shared lock or allocates. On the portable
// path ReverseProxy runs the loop, over these three views of the exchange.
type (
	upstreamReader exchange
	clientWriter   exchange
	copyBuffer     exchange
)

func (r *upstreamReader) Read(p []byte) (int, error) {
	n, err := r.response.Read(p)
	x := (*exchange)(r)
	if n > 0 {
		x.stamp()
	}
	if errors.Is(err, io.EOF) {
		x.leaveFlight()
		if n == 0 { // the body's end came by itself
			x.endedAt = socket.StampOf(x.conn).At
		}
	} else if err != nil {
		x.breakOff()
	}
	return n, err
}

// breakOff notes that the response has stopped short of its end.
func (x *exchange) breakOff() {
	x.leaveFlight()
	x.endedAt, x.cause = time.Now(), meter.ClassConnectionLost
	if x.ctx.Err() != nil {
		x.cause = x.departure()
	}
}

func (r *upstreamReader) Close() error { return r.response.Close() }

func (w *clientWriter) Write(p []byte) (int, error) {
	if err := (*exchange)(w).deliver(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// deliver passes on the bytes of a read, and then measures them.
func (x *exchange) deliver(p []byte) error {
	out := p
	if x.usageRemover != nil {
		out = x.usageRemover.filter(p)
	}
	err := x.writeNow(out)
	x.measure(func() {
		x.writtenAt = time.Now()
		held := x.writtenAt.Sub(x.readAt)
		if !x.relayed {
			x.relayed, x.added = true, x.added+held+x.readAt.Sub(x.heardAt)
		}
		before := x.meter.Channel()
		paused := x.proxy.watchdog.pausedWithin(x.readAt, x.writtenAt) // that is no fault of the client's
		x.meter.Feed(x.heardAt.Sub(x.start), p, held-paused)
		x.judgeStamp(p)
		x.chargeEvent()
		if x.own != nil {
			err = cmp.Or(err, x.own.heard(x.meter, x.request.MaxTokens))
		}
		if now := x.meter.Channel(); now != before && x.onChannel != nil {
			x.onChannel(now)
		}
		if x.onOutput != nil {
			chunks, _ := x.meter.Output()
			x.onOutput(chunks)
		}
		if x.meter.Done() {
			x.leaveFlight()
		}
	})
	if err != nil {
		x.endedAt, x.cause = time.Now(), x.departure()
	}
	return err
}

// chargeEvent has the meter let go of an unfinished event that the budget has no room for.
func (x *exchange) chargeEvent() {
	bytes := max(x.meter.Buffered(), freeBytes)
	if bytes == max(x.eventBytes, freeBytes) {
		return
	}
	x.eventBytes = bytes
	if !x.proxy.budget.resize(&x.eventShare, bytes) {
		x.meter.Shed()
		x.releaseEvent()
	}
}

func (x *exchange) releaseEvent() {
	x.eventBytes = 0
	x.proxy.budget.resize(&x.eventShare, 0)
}

func (x *exchange) writeNow(p []byte) error {
	if x.stream != nil {
		_, err := x.stream.Write(p)
		return err
	}
	_, err := x.client.Write(p)
	x.flush()
	return err
}

func (x *exchange) flush() {
	if flusher, ok := x.client.(http.Flusher); ok {
		flusher.Flush()
	}
}

func (w *clientWriter) Header() http.Header { return w.client.Header() }

func (w *clientWriter) WriteHeader(status int) {
	if status < http.StatusOK {
		return // hints, which gin cannot send
	}
	w.client.WriteHeader(status)
	if !w.lengthKnown { // otherwise the body is at hand, and shares their packet
		(*exchange)(w).flush()
	}
}

// Flush has nothing to do, since every write was flushed.
func (w *clientWriter) Flush() {}

// Unwrap lets a WebSocket take over the connection.
func (w *clientWriter) Unwrap() http.ResponseWriter { return w.client }

// The buffer is small for a stream, which holds it for minutes.
const streamBufferBytes, bodyBufferBytes = 2 << 10, 32 << 10

var bodyBuffers = sync.Pool{New: func() any { return new([bodyBufferBytes]byte) }}

func (b *copyBuffer) Get() []byte {
	if b.request.Stream && b.toTakeOver == nil {
		return make([]byte, streamBufferBytes)
	}
	return bodyBuffers.Get().(*[bodyBufferBytes]byte)[:]
}

func (b *copyBuffer) Put(buffer []byte) {
	if len(buffer) == bodyBufferBytes {
		bodyBuffers.Put((*[bodyBufferBytes]byte)(buffer))
	}
}

package proxy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// maxBodyBytes bounds a request body that is read before it is forwarded.
const maxBodyBytes = 64 << 20

var errOusted = errors.New("the body had to give way to others")

// readBody reads the request body, or as much as may be held, and scans it.
// It is needed if the request cannot be relayed without it.
func (x *exchange) readBody(api meter.API, needed bool) (err error) {
	x.body, x.request = []byte{}, meter.Request{API: api, TooLarge: true}
	own := arrival{time.Now(), func() {
		_ = http.NewResponseController(x.client).SetReadDeadline(time.Now()) // or else it ends with its next piece
	}}
	for err == nil && x.in.ContentLength <= maxBodyBytes && len(x.body) <= maxBodyBytes && x.makeRoom(own, needed) {
		var n int
		n, err = x.in.Body.Read(x.body[len(x.body):cap(x.body)])
		x.body = x.body[:len(x.body)+n]
	}
	x.arrived = time.Now()
	if x.proxy.budget.arrived(&x.bodyShare) {
		return errOusted
	}
	if err != nil && len(x.body) <= maxBodyBytes {
		x.request = meter.ReadRequest(api, x.in.Header.Get("Content-Type"), x.body)
	}
	if err == io.EOF { //nolint:errorlint // an error that only wraps it is no clean end
		return nil
	}
	return err
}

// makeRoom reports whether there is room for more of the body. Content-Length is only a
// claim, so the room is never over four times what has come.
func (x *exchange) makeRoom(own arrival, needed bool) bool {
	const first, spare = 16 << 10, 512 // the spare bytes are for askUsage
	if len(x.body) < cap(x.body) {
		return !x.bodyShare.ousted.Load()
	}
	size := min(max(4*len(x.body), first), maxBodyBytes)
	if claimed := int(x.in.ContentLength); claimed >= len(x.body) {
		size = min(size, claimed)
	}
	x.crowdedOut = !x.proxy.budget.resizeArriving(&x.bodyShare, size, own, needed)
	if !x.crowdedOut {
		x.body = append(make([]byte, 0, size+spare), x.body...)
	}
	return !x.crowdedOut
}

func (x *exchange) releaseBody() {
	x.body = nil
	x.proxy.budget.resize(&x.bodyShare, 0)
}

// upload is a request body that is forwarded as it arrives, on another goroutine.
type upload struct {
	body  io.Reader
	whole atomic.Bool
	fault atomic.Pointer[error]
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	if errors.Is(err, io.EOF) {
		u.whole.Store(true)
	} else if err != nil {
		u.fault.Store(&err)
	}
	return n, err
}

// keepUploading lets an unfinished upload go on during the response. net/http
// would otherwise close the body when the response begins.
func (x *exchange) keepUploading() {
	if x.upload == nil || x.upload.whole.Load() {
		return
	}
	_ = http.NewResponseController(x.client).EnableFullDuplex() // writers that cannot do this do not need it
	// net/http panics if it reuses a full-duplex connection whose body was left unread.
	x.client.Header().Set("Connection", "close")
}

func (x *exchange) refuseBrokenUpload(fault error) {
	x.cause = x.departure()
	switch {
	case errors.Is(fault, errOusted):
		x.client.Header().Set("Connection", "close")
		x.refuseForWantOfBuffers("and this one is large and slow to arrive; try again")
	case errors.Is(fault, os.ErrDeadlineExceeded):
		x.refusal = "upload_stalled"
		x.answer(http.StatusRequestTimeout, x.refusal, "the request body stopped arriving; send it again")
	default:
		x.answer(http.StatusBadRequest, "incomplete_request", "the request body did not arrive whole")
	}
}

func (x *exchange) refuseForWantOfBuffers(consequence string) {
	x.client.Header().Set("Retry-After", "1")
	x.refuse(http.StatusServiceUnavailable, "buffers_full",
		fmt.Sprintf("requests hold all %d MiB of buffers, %s", maxBufferedBytes>>20, consequence))
}

package proxy

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// maxBodyBytes bounds a request body that is read before it is forwarded.
const maxBodyBytes = 64 << 20

// readBody reads the request body, or as much as may be held, and scans it.
func (x *exchange) readBody(api meter.API) (err error) {
	x.body, x.request = []byte{}, meter.Request{API: api, TooLarge: true}
	for err == nil && x.in.ContentLength <= maxBodyBytes && len(x.body) <= maxBodyBytes && x.makeRoom() {
		var n int
		n, err = x.in.Body.Read(x.body[len(x.body):cap(x.body)])
		x.body = x.body[:len(x.body)+n]
	}
	x.arrived = time.Now()
	if err != nil && len(x.body) <= maxBodyBytes {
		x.request = meter.ReadRequest(api, x.in.Header.Get("Content-Type"), x.body)
	}
	if err == io.EOF { //nolint:errorlint // an error that only wraps it is no clean end
		return nil
	}
	return err
}

// makeRoom reports whether there is room for more of the body.
func (x *exchange) makeRoom() bool {
	// Content-Length is only a claim, so it buys a limited head start. The spare bytes are for askUsage.
	const trusted, spare = 4 << 20, 512
	if len(x.body) < cap(x.body) {
		return true
	}
	size := min(max(4*len(x.body), int(min(x.in.ContentLength, trusted))), maxBodyBytes)
	if claimed := int(x.in.ContentLength); claimed >= len(x.body) {
		size = min(size, claimed)
	}
	x.crowdedOut = !x.bodyShare.resize(&x.proxy.budget, size)
	if !x.crowdedOut {
		x.body = append(make([]byte, 0, size+spare), x.body...)
	}
	return !x.crowdedOut
}

func (x *exchange) releaseBody() {
	x.body = nil
	x.bodyShare.resize(&x.proxy.budget, 0)
}

// upload is a request body that is forwarded as it arrives, on another goroutine.
type upload struct {
	body          io.Reader
	whole, broken atomic.Bool
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	if errors.Is(err, io.EOF) {
		u.whole.Store(true)
	} else if err != nil {
		u.broken.Store(true)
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

func (x *exchange) refuseBrokenUpload() {
	x.cause = x.departure()
	x.answer(http.StatusBadRequest, "incomplete_request", "the request body did not arrive whole")
}

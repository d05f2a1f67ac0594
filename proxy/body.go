package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/internal/socket"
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
	if x.arrived = time.Now(); err != nil && len(x.body) <= maxBodyBytes {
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
	if x.crowdedOut = !x.bodyShare.resize(&x.proxy.budget, size); !x.crowdedOut {
		x.body = append(make([]byte, 0, size+spare), x.body...)
	}
	return !x.crowdedOut
}

func (x *exchange) releaseBody() {
	x.body = nil
	x.bodyShare.resize(&x.proxy.budget, 0)
}

type forwarder exchange

// RoundTrip gives the outgoing request its body, and sends it.
func (f *forwarder) RoundTrip(out *http.Request) (*http.Response, error) {
	x := (*exchange)(f)
	if x.body == nil || x.request.TooLarge {
		if out.Body != nil {
			x.upload = &upload{body: out.Body}
			out.Body = io.NopCloser(io.MultiReader(bytes.NewReader(x.body), x.upload))
		}
		return x.upstream.transport.RoundTrip(out)
	}
	out.Header.Del("Expect") // the client has had its "continue"
	for {
		if res, stale, err := x.sendHeld(out); err == nil || !stale {
			return res, err
		}
	}
}

// sendHeld sends the body that was read. If the connection was stale, none of it has left.
func (x *exchange) sendHeld(out *http.Request) (res *http.Response, stale bool, err error) {
	sending := bytes.NewReader(x.body)
	out = out.WithContext(httptrace.WithClientTrace(out.Context(), &httptrace.ClientTrace{
		// An engine may have hung up while a slow client still read its last response.
		// net/http can hand that connection on before it notices.
		GotConn: func(got httptrace.GotConnInfo) {
			if stale = got.Reused && socket.Stale(got.Conn); stale {
				_ = got.Conn.Close() // it may be closed already
			}
		},
		// A long stream must not keep its prompt in memory.
		WroteRequest: func(httptrace.WroteRequestInfo) { sending.Reset(nil) },
	}))
	if out.ContentLength, out.TransferEncoding, out.Body = int64(len(x.body)), nil, nil; len(x.body) > 0 {
		out.Body = io.NopCloser(sending)
		// GetBody lets net/http try again when a connection took no bytes. With
		// an idempotency key it would also resend a generation that may have started.
		if out.Header["Idempotency-Key"] == nil && out.Header["X-Idempotency-Key"] == nil {
			out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
		}
	}
	res, err = x.upstream.transport.RoundTrip(out)
	return res, stale, err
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

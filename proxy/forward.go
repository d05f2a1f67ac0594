package proxy

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptrace"

	"github.com/streamgauge/streamgauge/internal/transport/direct"
	"github.com/streamgauge/streamgauge/internal/transport/socket"
)

// forwarder is the exchange as ReverseProxy's transport.
type forwarder exchange

// RoundTrip gives the outgoing request its body, and sends it.
func (f *forwarder) RoundTrip(out *http.Request) (*http.Response, error) {
	x := (*exchange)(f)
	x.startClock()
	if x.body == nil || x.request.TooLarge {
		if out.Body != nil {
			x.upload = &upload{body: out.Body}
			out.Body = io.NopCloser(io.MultiReader(bytes.NewReader(x.body), x.upload))
		}
		trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { x.conn = got.Conn }}
		return x.upstream.transport.RoundTrip(out.WithContext(httptrace.WithClientTrace(out.Context(), trace)))
	}
	out.Header.Del("Expect") // the client has had its "continue"
	if x.goesDirect(out) {
		res, err := x.proxy.pool.RoundTrip(out, x.body)
		if err == nil {
			x.conn = res.Body.(*direct.Body).Conn()
		}
		return res, err
	}
	for {
		res, stale, err := x.sendHeld(out)
		if err == nil || !stale {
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
			x.conn, stale = got.Conn, got.Reused && socket.Stale(got.Conn)
			if stale {
				_ = got.Conn.Close() // it may be closed already
			}
		},
		// A long stream must not keep its prompt in memory.
		WroteRequest: func(httptrace.WroteRequestInfo) { sending.Reset(nil) },
	}))
	out.ContentLength, out.TransferEncoding, out.Body = int64(len(x.body)), nil, nil
	if len(x.body) > 0 {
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

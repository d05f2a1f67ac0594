package proxy

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptrace"

	"github.com/streamgauge/streamgauge/meter"
)

// maxBodyBytes bounds a request body that is read before it is forwarded.
const maxBodyBytes = 64 << 20

// readBody reads the request body, or as much as may be held, and scans it.
func (x *exchange) readBody(api meter.API) error {
	// Content-Length is only a claim, so it buys a limited head start.
	const maxTrusted = 4 << 20
	buf := bytes.NewBuffer(make([]byte, 0, min(max(x.in.ContentLength, 0), maxTrusted)+bytes.MinRead))
	var err error
	if x.in.ContentLength <= maxBodyBytes {
		_, err = buf.ReadFrom(io.LimitReader(x.in.Body, maxBodyBytes+1))
	}
	x.body = buf.Bytes()
	if x.in.ContentLength > maxBodyBytes || len(x.body) > maxBodyBytes {
		x.request = meter.Request{API: api, TooLarge: true}
	} else {
		x.request = meter.ReadRequest(api, x.in.Header.Get("Content-Type"), x.body)
	}
	return err
}

// attachBody gives the outgoing request its body, and returns the request to send.
func (x *exchange) attachBody(out *http.Request) *http.Request {
	if x.body == nil || x.request.TooLarge {
		// net/http otherwise closes the body when the response begins, while it
		// is still being sent. Writers that cannot do this do not need it.
		if out.Body != nil {
			_ = http.NewResponseController(x.client).EnableFullDuplex()
			out.Body = io.NopCloser(io.MultiReader(bytes.NewReader(x.body), out.Body))
		}
		return out
	}

	out.Header.Del("Expect") // the client has had its "continue"
	out.ContentLength, out.TransferEncoding, out.Body = int64(len(x.body)), nil, nil
	if len(x.body) == 0 {
		return out
	}
	sending := bytes.NewReader(x.body)
	out.Body = io.NopCloser(sending)
	// GetBody lets net/http try again when a stale connection took no bytes. With
	// an idempotency key it would also resend a generation that may have started.
	if out.Header["Idempotency-Key"] == nil && out.Header["X-Idempotency-Key"] == nil {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
	}
	// A long stream must not keep its prompt in memory.
	release := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { sending.Reset(nil) }}
	return out.WithContext(httptrace.WithClientTrace(out.Context(), release))
}

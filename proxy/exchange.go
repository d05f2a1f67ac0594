package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/transport/direct"
	"github.com/streamgauge/streamgauge/internal/transport/guard"
	"github.com/streamgauge/streamgauge/meter"
)

// Headers of streamgauge's own.
const (
	headerID           = "X-Streamgauge-Id"
	headerUpstream     = "X-Streamgauge-Upstream"
	headerClient       = "X-Streamgauge-Client"
	headerConversation = "X-Streamgauge-Conversation"
)

var silence = log.New(io.Discard, "", 0)

// exchange is one request on its way through. It belongs to one goroutine at a time.
type exchange struct {
	proxy    *Proxy
	ctx      context.Context
	client   http.ResponseWriter
	in       *http.Request
	own      *ownCall // nil for a client's request
	upstream *upstream
	prefix   string   // "/u/NAME", if the path began so
	target   *url.URL // the path and query without the prefix

	body    []byte  // nil unless it was read, and again once a response has come
	upload  *upload // nil unless some of the body was left to read
	request meter.Request
	// crowdedOut says that the body is too large only for what the budget had left.
	crowdedOut            bool
	bodyShare, eventShare share
	// eventBytes is the size at which eventShare was last set.
	eventBytes int

	conn     net.Conn // the upstream's, once there is one
	response io.ReadCloser
	// toTakeOver is a response's body that ReverseProxy is not to copy, and stream what that becomes.
	toTakeOver   *direct.Body
	stream       *direct.Stream
	lengthKnown  bool
	usageRemover *usageRemover // nil unless the proxy asked for usage

	measurement
}

// relay forwards the request and copies the response. If either side breaks
// off, it panics with http.ErrAbortHandler so that the client sees the break.
func (x *exchange) relay() {
	// Only WebSocket is relayed as an upgrade. Engines lose the body of a
	// request that offers h2c.
	if !strings.EqualFold(x.in.Header.Get("Upgrade"), "websocket") {
		x.in.Header.Del("Upgrade")
	}
	relay := httputil.ReverseProxy{
		Rewrite:        x.rewrite,
		Transport:      (*forwarder)(x),
		ModifyResponse: x.respond,
		ErrorHandler:   x.fail,
		BufferPool:     (*copyBuffer)(x),
		ErrorLog:       silence, // the record says what went wrong
	}
	defer x.writeHeldBytes()
	relay.ServeHTTP((*clientWriter)(x), x.in)
	if x.toTakeOver != nil {
		x.takeOver(x.toTakeOver)
	}
}

func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	// Ollama and name-based servers insist on their own Host.
	r.Out.URL, r.Out.Host = x.upstream.resolve(x.target), ""
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
	r.Out.Header.Del(headerClient)
	r.Out.Header.Del(headerConversation)
	if x.usageRemover != nil {
		r.Out.Header.Del("Accept-Encoding") // a chunk cannot be cut out of a compressed stream
	}
	r.Out.Close = (x.request.Stream || x.request.TooLarge) && !x.upstream.reusableAfterStream()
}

// respond sees the response's headers before the client does.
func (x *exchange) respond(res *http.Response) error {
	x.stamp()
	x.releaseBody()
	if res.StatusCode == http.StatusSwitchingProtocols {
		return nil
	}
	x.keepUploading()
	if x.upstream.down.CompareAndSwap(true, false) {
		go x.proxy.config.Logger.Info("upstream " + x.upstream.name + " answers again")
	}
	x.measure(func() { x.meter.Headers(x.heardAt.Sub(x.start), res.StatusCode, res.Header) })
	if x.id != "" {
		x.upstream.responded(res.Header)
		res.Header.Set(headerID, x.id)
	}
	if res.StatusCode >= http.StatusInternalServerError {
		res.Header.Set(headerUpstream, x.upstream.name)
	}
	if path, ok := x.upstream.localPath(res.Header.Get("Location")); ok {
		res.Header.Set("Location", x.prefix+path) // keep the client on the proxy
	}

	contentType, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type")) // empty if malformed
	events := contentType == "text/event-stream"
	streams := events || contentType == "application/x-ndjson"
	if streams {
		res.Header.Set("X-Accel-Buffering", "no") // for an nginx in front
	}
	encoding := res.Header.Get("Content-Encoding")
	compressed := encoding != "" && !strings.EqualFold(encoding, "identity")
	if !events || compressed {
		x.usageRemover = nil
	} else if x.usageRemover != nil {
		res.Header.Del("Content-Length")
	}
	if _, ok := res.Header["Content-Type"]; !ok {
		x.client.Header()["Content-Type"] = nil // or net/http would guess one
	}
	x.lengthKnown = res.ContentLength >= 0 && !events
	if streams && x.id != "" && direct.CanTakeOver(x.in, res) {
		x.toTakeOver, res.Body = res.Body.(*direct.Body), http.NoBody
		return nil
	}
	x.response, res.Body = res.Body, (*upstreamReader)(x)
	return nil
}

// fail answers when no response came.
func (x *exchange) fail(_ http.ResponseWriter, _ *http.Request, err error) {
	x.endedAt = time.Now()
	var fault error
	if x.upload != nil {
		fault = *cmp.Or(x.upload.fault.Load(), new(error))
	}
	// A read that times out also ends the request's context.
	if x.ctx.Err() != nil && !errors.Is(fault, os.ErrDeadlineExceeded) {
		x.cause = x.departure()
		panic(http.ErrAbortHandler)
	}
	if fault != nil {
		x.refuseBrokenUpload(fault)
		return
	}
	x.upstream.failed()
	switch {
	case engine.IsTLS(err):
		x.cause = meter.ClassTLS
	case engine.IsUnreachable(err):
		x.cause = meter.ClassUnreachable
	default:
		x.cause = meter.ClassConnectionLost
	}
	if x.cause != meter.ClassConnectionLost && x.upstream.down.CompareAndSwap(false, true) {
		// Not on this goroutine: a log that nobody reads must not hold up a request.
		go x.proxy.config.Logger.Warn("upstream " + x.upstream.name + " is not answering: " + engine.Advise(err))
	}
	x.client.Header().Set(headerUpstream, x.upstream.name)
	x.answer(http.StatusBadGateway, string(x.cause),
		fmt.Sprintf("no response from upstream %s (%s): %s", x.upstream.name, x.upstream.base, engine.Advise(err)))
}

// refuse answers a request that the proxy will not forward.
func (x *exchange) refuse(status int, code, message string) {
	x.refusal = code
	x.measure(func() { x.meter.Headers(0, status, nil) })
	x.answer(status, code, message)
}

func (x *exchange) answer(status int, code, message string) {
	if x.id != "" {
		x.client.Header().Set(headerID, x.id)
	}
	message = x.proxy.secrets.Hide(message) // a malformed response is quoted in its error
	if x.own != nil {
		x.own.refusal = message
	}
	guard.Refuse(x.client, status, code, message)
}

// departure says why the client's side of the exchange ended early.
func (x *exchange) departure() meter.ErrorClass {
	switch cause := context.Cause(x.ctx); {
	case errors.Is(cause, http.ErrServerClosed):
		return meter.ClassShutdown
	case errors.Is(cause, engine.ErrSilent):
		return meter.ClassMaxSilence
	case errors.Is(cause, engine.ErrOverrun):
		return meter.ClassOverrun
	}
	return meter.ClassClientLeft
}

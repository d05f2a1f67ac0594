package proxy

import (
	"net"
	"net/http"

	"github.com/streamgauge/streamgauge/internal/transport/direct"
)

// goesDirect reports whether a request with its body at hand takes the relay's own connections.
// TLS, upgrades and streamgauge's own calls keep to net/http's, which is the portable path.
func (x *exchange) goesDirect(out *http.Request) bool {
	return x.proxy.pool != nil && x.own == nil && out.URL.Scheme == "http" && out.Header["Upgrade"] == nil
}

// takeOver relays the body of a stream whose head the client has, on a goroutine that
// outlives the handler. That lets go of all that net/http holds for a request.
func (x *exchange) takeOver(body *direct.Body) {
	stream, err := direct.TakeOver(x.client, x.in, body)
	if err != nil {
		_ = body.Close() // it cannot fail
		x.breakOff()
		panic(http.ErrAbortHandler)
	}
	x.stream, x.ctx = stream, stream.Context()
	x.in, x.client, x.target, x.response = nil, nil, nil, nil
}

func (x *exchange) follow() {
	err := net.ErrClosed
	// No server stands behind this goroutine, so a panic here would end every other request too.
	x.contain(func() {
		err = x.stream.Follow(x.take)
		x.writeHeldBytes()
	})
	if err != nil && x.cause == "" {
		x.breakOff()
	}
	x.finishMeasuring()
	x.stream.Close(err == nil)
}

func (x *exchange) take(data []byte, last bool) error {
	x.stamp()
	if last {
		x.leaveFlight()
	}
	return x.deliver(data)
}

// finish ends a measured exchange when its handler does, unless its stream has been taken over.
func (x *exchange) finish() {
	if x.stream != nil {
		x.proxy.streams.Go(x.follow)
		return
	}
	x.finishMeasuring()
}

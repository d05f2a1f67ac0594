package proxy_test

import (
	"context"
	"net"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/proxy"
)

// deafConn keeps the engine's hanging up from net/http until that closes the connection or writes to it again.
type deafConn struct {
	*net.TCPConn
	ended func()
	used  context.Context
	use   context.CancelFunc
	deaf  *atomic.Bool
}

func (c deafConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if err != nil {
		c.deaf.Store(true)
		c.ended()
		<-c.used.Done()
	}
	return n, err
}

func (c deafConn) Write(p []byte) (int, error) {
	if c.deaf.Load() {
		defer c.use()
	}
	return c.TCPConn.Write(p)
}

func (c deafConn) Close() error {
	defer c.use()
	return c.TCPConn.Close()
}

func TestAConnectionThatTheEngineHasClosedCostsNoRequest(t *testing.T) {
	for _, header := range []string{"X-Other", "Idempotency-Key"} {
		t.Run(header, func(t *testing.T) {
			spy := spyOn(simulated(t, sim.Config{AnswerTokens: 2, DecodeRate: 1e6}))
			engine, hungUp := httptest.NewServer(spy), make(chan struct{})
			t.Cleanup(engine.Close)
			once := sync.OnceFunc(func() { close(hungUp) })
			r := startOnLoopback(t, proxy.Config{Upstreams: []proxy.Upstream{{URL: engine.URL}}, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := new(net.Dialer).DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				used, use := context.WithCancel(context.Background())
				return deafConn{conn.(*net.TCPConn), once, used, use, new(atomic.Bool)}, nil
			}})
			r.proxy.Upstreams(t.Context()) // which leaves a connection idle
			engine.CloseClientConnections()
			<-hungUp
			r.post(chatPath, wholeChat, header, "1")
			wantOK(t, <-r.records)
			spy.only(t)
		})
	}
}

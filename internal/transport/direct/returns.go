package direct

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// Returns is a listener of the clients' connections that streams hand back. A server lets its streams
// be taken over by serving it too, and by giving its requests a context from [Returns.Offer].
type Returns struct {
	// base is the server's own context, whose end cuts every stream.
	base        context.Context
	addr        net.Addr
	idleTimeout time.Duration
	streams     sync.WaitGroup
	conns       chan net.Conn
	closed      chan struct{}

	mu   sync.Mutex
	idle map[*clientConn]bool // nil once it is closed
}

// NewReturns takes the server's context, address and patience with an idle connection.
func NewReturns(base context.Context, addr net.Addr, idleTimeout time.Duration) *Returns {
	return &Returns{
		base: base, addr: addr, idleTimeout: idleTimeout,
		conns: make(chan net.Conn), closed: make(chan struct{}), idle: map[*clientConn]bool{},
	}
}

type returnsKey struct{}

// Offer marks a context as that of requests whose connections can come back here.
func (r *Returns) Offer(ctx context.Context) context.Context {
	return context.WithValue(ctx, returnsKey{}, r)
}

func returnsOf(in *http.Request) *Returns {
	r, _ := in.Context().Value(returnsKey{}).(*Returns)
	return r
}

// hold keeps a connection until its next request begins. The server would take
// it for a new one, and so wait for it at a shutdown.
func (r *Returns) hold(c *clientConn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle == nil || c.SetReadDeadline(time.Now().Add(r.idleTimeout)) != nil {
		_ = c.Close() // nothing is owed on it
		return
	}
	r.idle[c] = true
}

// take gives the server a connection whose next request has begun, and closes any other.
func (r *Returns) take(c *clientConn, begun bool) {
	r.mu.Lock()
	delete(r.idle, c)
	r.mu.Unlock()
	if begun && c.SetDeadline(time.Time{}) == nil {
		select {
		case r.conns <- c:
			return
		case <-r.closed:
		}
	}
	_ = c.Close() // it may be closed already
}

// Accept implements [net.Listener].
func (r *Returns) Accept() (net.Conn, error) {
	select {
	case conn := <-r.conns:
		return conn, nil
	case <-r.closed:
		return nil, net.ErrClosed
	}
}

// Addr implements [net.Listener].
func (r *Returns) Addr() net.Addr { return r.addr }

// Close closes the idle connections, and each other one when its stream ends.
func (r *Returns) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle == nil {
		return nil
	}
	for c := range r.idle {
		_ = c.Close() // nothing is owed on it
	}
	r.idle = nil
	close(r.closed)
	return nil
}

// Drain waits for the streams, until ctx ends. The server must have shut down.
func (r *Returns) Drain(ctx context.Context) {
	drained := make(chan struct{})
	go func() {
		r.streams.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}
}

// clientConn has what was read of a client's next request.
type clientConn struct {
	net.Conn
	unread []byte
}

func newClientConn(conn net.Conn, buffered []byte) *clientConn {
	if returned, ok := conn.(*clientConn); ok {
		return &clientConn{returned.Conn, append(buffered, returned.unread...)}
	}
	return &clientConn{conn, buffered}
}

// awaitByte passes over the line break that some clients send after a body, as net/http would.
func (c *clientConn) awaitByte() error {
	const mostSkipped = 4
	for skipped := 0; ; skipped++ {
		if len(c.unread) == 0 {
			c.unread = make([]byte, 1)
			if _, err := io.ReadFull(c.Conn, c.unread); err != nil {
				return err
			}
		}
		if first := c.unread[0]; skipped == mostSkipped || (first != '\r' && first != '\n') {
			return nil
		}
		c.unread = c.unread[1:]
	}
}

func (c *clientConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// CloseWrite lets net/http end a connection without losing its last answer.
func (c *clientConn) CloseWrite() error {
	if tcp, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return tcp.CloseWrite()
	}
	return nil
}

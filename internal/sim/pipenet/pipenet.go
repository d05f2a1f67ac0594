// Package pipenet serves HTTP over in-memory connections. A goroutine blocked
// on one counts as idle under testing/synctest, which a real socket does not,
// so tests can run a server and its clients on a fake clock.
package pipenet

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// Server is an HTTP server that is reached through Dial alone.
type Server struct {
	http     http.Server
	listener listener
	stopped  chan struct{}
}

// Serve starts serving h. The caller must Close the server.
func Serve(h http.Handler) *Server {
	s := &Server{
		http:     http.Server{Handler: h},
		listener: listener{conns: make(chan net.Conn), closed: make(chan struct{})},
		stopped:  make(chan struct{}),
	}
	go func() {
		defer close(s.stopped)
		_ = s.http.Serve(&s.listener) // ends with ErrServerClosed
	}()
	return s
}

// Dial connects to the server, whatever the address.
func (s *Server) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case s.listener.conns <- server:
		return client, nil
	case <-s.listener.closed:
		return nil, &net.OpError{Op: "dial", Net: "pipe", Err: net.ErrClosed}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Client returns a client whose every request goes to the server.
func (s *Server) Client() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: s.Dial, DisableCompression: true}}
}

// Close cuts all connections and stops the server.
func (s *Server) Close() {
	_ = s.http.Close() // closing a pipe cannot fail
	<-s.stopped
}

type listener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "pipe"} }

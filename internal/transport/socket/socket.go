// Package socket makes TCP connections cheaper for a relay of many small writes, and
// tells when their bytes arrived.
//
// Go tells its scheduler of every system call, in case that blocks. In a process
// that is often idle, this wakes a monitor thread for almost every chunk. Calls on
// a socket never block, so on Linux they are made without telling. Everything
// else, waiting and deadlines included, stays with package net.
package socket

import (
	"crypto/tls"
	"net"
	"sync"
	"time"
)

// Listener wraps each connection that l accepts.
func Listener(l net.Listener) net.Listener { return listener{l} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return Wrap(conn), err
}

// A Stamp says when some bytes arrived.
type Stamp struct {
	At time.Time
	// Kernel says that the time is the kernel's, and not that of the read.
	Kernel bool
}

// stamped is a connection from [WithStamps].
type stamped interface {
	stamp() Stamp
	follow(take func([]byte) bool) error
}

// StampOf is that of the last bytes that were read from a connection. Without the kernel's it is the present.
func StampOf(c net.Conn) Stamp {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	if s, ok := c.(stamped); ok {
		if stamp := s.stamp(); stamp.Kernel {
			return stamp
		}
	}
	return Stamp{At: time.Now()}
}

const followBytes = 32 << 10

var followBuffers = sync.Pool{New: func() any { return new([followBytes]byte) }}

// Follow gives take the bytes of each read, which it may change but not keep, until it wants no
// more. On a connection from [WithStamps] that is one system call for each, and no buffer is held between them.
func Follow(c net.Conn, take func([]byte) (more bool)) error {
	if s, ok := c.(stamped); ok {
		return s.follow(take)
	}
	buffer := followBuffers.Get().(*[followBytes]byte)
	defer followBuffers.Put(buffer)
	for {
		n, err := c.Read(buffer[:])
		if n > 0 && !take(buffer[:n]) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// Abort ends whatever is reading or writing a connection, without waiting for that as Close may.
// The connection must still be closed.
func Abort(c net.Conn) {
	// Each fails only if the connection has ended already.
	if tcp, ok := c.(interface {
		CloseRead() error
		CloseWrite() error
	}); ok {
		_, _ = tcp.CloseRead(), tcp.CloseWrite()
		return
	}
	_ = c.Close()
}

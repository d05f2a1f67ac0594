// Package socket makes TCP connections cheaper for a relay of many small writes.
//
// Go tells its scheduler of every system call, in case that blocks. In a process
// that is often idle, this wakes a monitor thread for almost every chunk. Calls on
// a socket never block, so on Linux they are made without telling. Everything
// else, waiting and deadlines included, stays with package net.
package socket

import "net"

// Listener wraps each connection that l accepts.
func Listener(l net.Listener) net.Listener { return listener{l} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return Wrap(conn), err
}

//go:build !linux

package socket

import "net"

// Wrap returns the connection as it is.
func Wrap(c net.Conn) net.Conn { return c }

// Stale cannot tell, and says no.
func Stale(net.Conn) bool { return false }

// WithStamps returns the connection as it is, since only Linux stamps what TCP receives.
func WithStamps(c net.Conn) net.Conn { return c }

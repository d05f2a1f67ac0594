package socket

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Wrap returns a connection that behaves as c does. Any but TCP's, nil included, is left as it is.
func Wrap(c net.Conn) net.Conn {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return c
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return c
	}
	wrapped := &conn{TCPConn: tcp, raw: raw}
	wrapped.in.try, wrapped.out.try = wrapped.in.read, wrapped.out.write
	return wrapped
}

type conn struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out transfer
}

// A transfer is one read or write. It lives in the connection, so that neither allocates.
type transfer struct {
	sync.Mutex
	buffer []byte
	n      int
	errno  syscall.Errno
	// try reports false if the socket has to be waited for.
	try func(fd uintptr) bool
}

// mostAtOnce keeps a call short, since the garbage collector cannot interrupt it.
const mostAtOnce = 256 << 10

func (t *transfer) call(trap, fd uintptr) syscall.Errno {
	for rest := t.buffer[t.n:]; ; {
		size := uintptr(min(len(rest), mostAtOnce))
		n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(&rest[0])), size)
		if errno == 0 {
			t.n += int(n)
		}
		if errno != syscall.EINTR {
			return errno
		}
	}
}

func (t *transfer) read(fd uintptr) bool {
	t.errno = t.call(syscall.SYS_READ, fd)
	return t.errno != syscall.EAGAIN
}

func (t *transfer) write(fd uintptr) bool {
	for t.errno = 0; t.errno == 0 && t.n < len(t.buffer); {
		t.errno = t.call(syscall.SYS_WRITE, fd)
	}
	return t.errno != syscall.EAGAIN
}

func (c *conn) do(op string, t *transfer, p []byte) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	t.Lock()
	defer t.Unlock()
	t.buffer, t.n = p, 0
	if t == &c.in {
		err = c.raw.Read(t.try)
	} else {
		err = c.raw.Write(t.try)
	}
	t.buffer = nil
	if err == nil && t.errno == 0 {
		return t.n, nil
	}
	if err == nil {
		err = os.NewSyscallError(op, t.errno)
	} else if waiting, ok := errors.AsType[*net.OpError](err); ok {
		err = waiting.Err
	}
	return t.n, &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.do("read", &c.in, p)
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) { return c.do("write", &c.out, p) }

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// ReadFrom sends a request's body, for which net would make a new buffer each time.
func (c *conn) ReadFrom(r io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c}, r, buffer[:])
}

// Stale reports whether a connection that should be idle has been closed, at either end, or has bytes to read.
func Stale(c net.Conn) bool {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	socket, ok := c.(syscall.Conn)
	if !ok {
		return false
	}
	var peeked syscall.Errno
	raw, err := socket.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			var first byte
			_, _, peeked = syscall.RawSyscall6(unix.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&first)), 1,
				syscall.MSG_PEEK|syscall.MSG_DONTWAIT, 0, 0)
		})
	}
	return err != nil || peeked != syscall.EAGAIN
}

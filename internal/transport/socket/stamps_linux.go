package socket

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// WithStamps is [Wrap] for a connection whose reads are to be timed by the kernel.
func WithStamps(c net.Conn) net.Conn {
	wrapped, ok := Wrap(c).(*conn)
	if !ok {
		return c
	}
	keepStamping()
	_ = wrapped.raw.Control(func(fd uintptr) { // a read without its answers does without
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
		_ = unix.SetsockoptInt(int(fd), unix.SOL_TCP, unix.TCP_INQ, 1)
	})
	now := time.Now()
	s := &stampedConn{conn: wrapped, clock: clock{offsetAt(now)}, last: Stamp{At: now}}
	wrapped.in.try = func(fd uintptr) bool {
		wrapped.in.n, _, wrapped.in.errno = s.receive(fd, wrapped.in.buffer)
		return wrapped.in.errno != syscall.EAGAIN
	}
	return s
}

// keepStamping holds a socket that wants stamps for ever, since the kernel takes
// a moment to begin stamping whenever there was none.
var keepStamping = sync.OnceFunc(func() {
	if fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err == nil {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) // the first reads then do without
	}
})

type stampedConn struct {
	*conn
	// These are the reader's. They live here, so that a read allocates nothing.
	message unix.Msghdr
	vector  unix.Iovec
	control [8]uint64
	clock   clock

	mu   sync.Mutex
	last Stamp
}

func (s *stampedConn) stamp() Stamp {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

// receive reads once. Drained says that nothing is left, not even the end of the stream.
func (s *stampedConn) receive(fd uintptr, p []byte) (n int, drained bool, errno syscall.Errno) {
	control := unsafe.Slice((*byte)(unsafe.Pointer(&s.control)), unsafe.Sizeof(s.control))
	s.vector.Base = &p[0]
	s.vector.SetLen(min(len(p), mostAtOnce))
	s.message = unix.Msghdr{Iov: &s.vector, Iovlen: 1, Control: &control[0]}
	s.message.SetControllen(len(control))
	got := uintptr(0)
	for errno = syscall.EINTR; errno == syscall.EINTR; {
		got, _, errno = syscall.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&s.message)), 0)
	}
	s.vector.Base = nil
	if errno != 0 {
		return 0, false, errno
	}
	wall, drained := readControl(control[:s.message.Controllen])
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); wall == 0 {
		s.last = Stamp{At: now}
	} else {
		s.last = Stamp{s.clock.arrival(wall, s.last.At, now), true}
	}
	return int(got), drained, 0
}

// readControl gives a zero time if the kernel gave none.
func readControl(control []byte) (wall int64, drained bool) {
	for len(control) >= unix.CmsgLen(0) {
		header, data, rest, err := unix.ParseOneSocketControlMessage(control)
		switch {
		case err != nil:
			return wall, drained
		case header.Level == unix.SOL_SOCKET && header.Type == unix.SCM_TIMESTAMPNS &&
			len(data) >= int(unsafe.Sizeof(unix.Timespec{})):
			wall = (*unix.Timespec)(unsafe.Pointer(&data[0])).Nano()
		case header.Level == unix.SOL_TCP && header.Type == unix.TCP_CM_INQ && len(data) >= 4:
			drained = binary.NativeEndian.Uint32(data) == 0
		}
		control = rest
	}
	return wall, drained
}

// follow waits as soon as a read has drained the socket, without another read to be told so. A reset
// that came with those bytes wakes nobody, so it looks again within a second of any such wait.
func (s *stampedConn) follow(take func([]byte) bool) (err error) {
	const lookAgain = time.Second
	willLook := false
	read := func(fd uintptr) (done bool) {
		buffer := followBuffers.Get().(*[followBytes]byte)
		defer followBuffers.Put(buffer)
		for {
			n, drained, errno := s.receive(fd, buffer[:])
			switch {
			case errno == syscall.EAGAIN:
				return false
			case errno != 0:
				err = os.NewSyscallError("read", errno)
				return true
			case n == 0:
				err = io.EOF
				return true
			case !take(buffer[:n]):
				return true
			case drained:
				willLook = willLook || s.SetReadDeadline(time.Now().Add(lookAgain)) == nil
				return false
			}
		}
	}
	for {
		waitErr := s.raw.Read(read)
		if willLook {
			willLook, _ = false, s.SetReadDeadline(time.Time{}) // the next read finds a closed connection
		}
		if !errors.Is(waitErr, os.ErrDeadlineExceeded) {
			return cmp.Or(waitErr, err)
		}
	}
}

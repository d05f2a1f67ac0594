package socket

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"
)

// stampedPair returns once the kernel stamps.
func stampedPair(t *testing.T) (reader net.Conn, writer *net.TCPConn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	dialed, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = dialed.Close(), accepted.Close() })
	reader, writer = WithStamps(dialed), accepted.(*net.TCPConn)
	for deadline := time.Now().Add(time.Minute); !StampOf(reader).Kernel; {
		_, err := writer.Write([]byte("x"))
		if _, readErr := reader.Read(make([]byte, 1)); err != nil || readErr != nil || time.Now().After(deadline) {
			t.Fatalf("no stamp came: %v, %v", err, readErr)
		}
	}
	return reader, writer
}

func TestAStampIsOfTheArrivalHoweverLateTheRead(t *testing.T) {
	reader, writer := stampedPair(t)
	before := time.Now()
	_, _ = writer.Write([]byte("x")) // the read shows a lost byte
	for !Stale(reader) {
		time.Sleep(time.Millisecond)
	}
	arrivedBy := time.Now()
	time.Sleep(50 * time.Millisecond) // the lateness itself
	if _, err := reader.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	const clocksApart = time.Millisecond
	if at := StampOf(reader).At; at.Before(before.Add(-clocksApart)) || at.After(arrivedBy.Add(clocksApart)) {
		t.Errorf("it is stamped %s after the write began, and had come after %s", at.Sub(before), arrivedBy.Sub(before))
	}
}

func TestFollowSeesAnEndThatCameWithTheLastBytes(t *testing.T) {
	for want, linger := range map[error]int{io.EOF: -1, syscall.ECONNRESET: 0} {
		reader, writer := stampedPair(t)
		_, err := writer.Write(make([]byte, 40_000))
		if err := errors.Join(err, writer.SetLinger(linger), writer.Close()); err != nil {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond) // so that the poller has had the end's only wake-up
		got := 0
		err = Follow(reader, func(p []byte) bool {
			got += len(p)
			return true
		})
		if !errors.Is(err, want) || got != 40_000 {
			t.Errorf("%d bytes and %v, want %v", got, err, want)
		}
	}
}

func TestAbortEndsAFollow(t *testing.T) {
	reader, writer := stampedPair(t)
	_, _ = writer.Write([]byte("x")) // without it Follow would hang
	if err := Follow(reader, func([]byte) bool { go Abort(reader); return true }); !errors.Is(err, io.EOF) {
		t.Errorf("it ends with %v", err)
	}
}

func FuzzControl(f *testing.F) {
	f.Add(syscall.UnixRights(1, 2))
	f.Add([]byte("\x20\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x23\x00\x00\x00secondsXnanosecs"))
	f.Fuzz(func(t *testing.T, given []byte) {
		control := append(make([]byte, 0, max(len(given), 16)), given...) // aligned, as the kernel's are
		if wall, drained := readControl(control); len(control) < 16 && (wall != 0 || drained) {
			t.Errorf("it finds %d and %v in %d bytes", wall, drained, len(control))
		}
	})
}

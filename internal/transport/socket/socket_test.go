package socket_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"syscall"
	"testing"

	"golang.org/x/net/nettest"

	"github.com/streamgauge/streamgauge/internal/transport/socket"
)

func pair() (client, server net.Conn, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, nil, err
	}
	defer func() { _ = listener.Close() }()
	if client, err = net.Dial("tcp", listener.Addr().String()); err == nil {
		server, err = socket.Listener(listener).Accept()
	}
	return socket.Wrap(client), server, func() { _, _ = client.Close(), server.Close() }, err
}

func connected(t *testing.T) (client, server net.Conn) {
	client, server, stop, err := pair()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return client, server
}

func TestItKeepsTheContractOfAConnection(t *testing.T) { nettest.TestConn(t, pair) }

func TestABodyLargerThanTheSocketsArrivesWholeAndWithinItsLimit(t *testing.T) {
	body := make([]byte, 20<<20)
	_, _ = rand.Read(body) // it never fails
	for _, limit := range []int{len(body), 100} {
		client, server := connected(t)
		go func() {
			if n, err := io.Copy(client, io.LimitReader(bytes.NewReader(body), int64(limit))); n != int64(limit) || err != nil {
				t.Errorf("wrote %d, %v", n, err)
			}
			_ = client.(interface{ CloseWrite() error }).CloseWrite()
		}()
		if got, err := io.ReadAll(server); err != nil || !bytes.Equal(got, body[:limit]) {
			t.Errorf("read %d bytes of %d, %v", len(got), limit, err)
		}
	}
}

func TestAResetIsAnErrorAndNotAnEnd(t *testing.T) {
	client, server := connected(t)
	if err := errors.Join(server.(interface{ SetLinger(int) error }).SetLinger(0), server.Close()); err != nil {
		t.Fatal(err)
	}
	_, err := client.Read(make([]byte, 1))
	if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "read" || !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("reading gives %v", err)
	}
	if _, err := client.Write([]byte("x")); err == nil {
		t.Error("writing works")
	}
}

func TestReadsAndWritesAllocateNothing(t *testing.T) {
	client, server := connected(t)
	buffer := make([]byte, 100)
	if allocations := testing.AllocsPerRun(100, func() {
		_, _ = client.Write(buffer)
		if _, err := io.ReadFull(server, buffer); err != nil {
			t.Fatal(err)
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

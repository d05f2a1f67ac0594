package direct

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/streamgauge/streamgauge/internal/transport/socket"
)

// Body is a response's. It lets go of its connection at its end, or when it is closed.
type Body struct {
	conn    net.Conn
	pool    *Pool
	address string
	// unwatch reports false if the request's end has aborted the connection.
	unwatch func() bool
	sent    atomic.Bool
	// reusable says that neither side has asked to close the connection.
	reusable bool

	// head has the bytes that came with the response's head, and decoded reads on from there.
	head    *bufio.Reader
	decoded io.Reader
	err     error // once it has ended
}

// Conn is the connection that the body arrives on.
func (b *Body) Conn() net.Conn { return b.conn }

// RoundTrip sends a request with a body that must not change. The response's Body is a [*Body].
// It tries another connection only if a kept one took no byte.
func (p *Pool) RoundTrip(out *http.Request, body []byte) (*http.Response, error) {
	address := net.JoinHostPort(out.URL.Hostname(), cmp.Or(out.URL.Port(), "80"))
	for {
		conn, reused, err := p.get(out.Context(), address)
		if err != nil {
			return nil, err
		}
		b := &Body{conn: conn, pool: p, address: address}
		b.unwatch = context.AfterFunc(out.Context(), func() { socket.Abort(conn) })
		var res *http.Response
		written, err := b.send(out, body)
		if written > 0 { // an engine that refuses the rest may have said why
			res, err = b.readHead(out)
		}
		if err == nil {
			return res, nil
		}
		b.end(err)
		if written > 0 || !reused || out.Context().Err() != nil {
			return nil, err
		}
	}
}

var (
	heads   = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	readers = sync.Pool{New: func() any { return bufio.NewReader(nil) }}
	// An empty User-Agent stands for none.
	notCopied = map[string]bool{"Host": true, "Content-Length": true, "Trailer": true, "User-Agent": true}
)

// send writes a large body on a goroutine of its own, since an engine may answer before it reads.
func (b *Body) send(out *http.Request, body []byte) (written int, err error) {
	const smallBytes = 4 << 10
	head := heads.Get().(*bytes.Buffer)
	defer heads.Put(head)
	head.Reset()
	fmt.Fprintf(head, "%s %s HTTP/1.1\r\nHost: %s\r\n", out.Method, out.URL.RequestURI(), out.URL.Host)
	if agent := out.Header.Get("User-Agent"); agent != "" {
		_ = http.Header{"User-Agent": {agent}}.Write(head) // a buffer takes every write
	}
	if out.Close {
		head.WriteString("Connection: close\r\n")
	}
	fmt.Fprintf(head, "Content-Length: %d\r\n", len(body))
	_ = out.Header.WriteSubset(head, notCopied)
	head.WriteString("\r\n")
	if head.Len()+len(body) <= smallBytes {
		head.Write(body)
		body = nil
	}
	written, err = b.conn.Write(head.Bytes())
	if err != nil || len(body) == 0 {
		b.sent.Store(err == nil)
		return written, err
	}
	go func() {
		_, err := b.conn.Write(body)
		b.sent.Store(err == nil)
	}()
	return written, nil
}

func (b *Body) readHead(out *http.Request) (*http.Response, error) {
	const mostHeadBytes = 10 << 20
	limited := &io.LimitedReader{R: b.conn, N: mostHeadBytes}
	b.head = readers.Get().(*bufio.Reader)
	b.head.Reset(limited)
	if _, err := b.head.Peek(1); err != nil {
		return nil, err
	}
	for {
		res, err := http.ReadResponse(b.head, out)
		switch {
		case err != nil:
			return nil, err
		case res.StatusCode == http.StatusSwitchingProtocols:
			return nil, errors.New("it switched to a protocol that was not asked for")
		case res.StatusCode >= http.StatusOK:
			limited.N = math.MaxInt64
			b.decoded, b.reusable, res.Body = res.Body, !res.Close && !out.Close, b
			return res, nil
		}
	}
}

func (b *Body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.decoded.Read(p)
	if errors.Is(err, io.EOF) && b.aborted() { // that looks like the end of a body that has no length
		err = context.Canceled
	}
	if err != nil {
		b.reusable = b.reusable && b.head.Buffered() == 0
		b.end(err)
	}
	return n, err
}

// aborted reports whether the request has ended the connection, which from now on it cannot.
func (b *Body) aborted() bool {
	aborted := !b.unwatch()
	b.unwatch = func() bool { return !aborted }
	return aborted
}

// Close drops the connection, unless the body has been read to its end.
func (b *Body) Close() error {
	b.end(net.ErrClosed)
	return nil
}

func (b *Body) end(err error) {
	if b.err != nil {
		return
	}
	b.err = err
	b.releaseHead()
	if !b.aborted() && errors.Is(err, io.EOF) && b.reusable && b.sent.Load() {
		b.pool.put(b.address, b.conn)
		return
	}
	_ = b.conn.Close() // nothing is owed on it
}

func (b *Body) releaseHead() {
	if b.head != nil {
		b.head.Reset(nil)
		readers.Put(b.head)
	}
	b.head, b.decoded = nil, nil
}

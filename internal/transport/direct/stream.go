package direct

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/streamgauge/streamgauge/internal/transport/socket"
)

// A Stream is a chunked response on its way to a client, with both connections taken from net/http.
// Follow it, and then Close it.
type Stream struct {
	ctx    context.Context
	cancel context.CancelFunc
	body   *Body
	// early has the bytes that came with the response's head.
	early   []byte
	decoder decoder
	trailer http.Header

	client    *clientConn
	returns   *Returns
	keepAlive bool
	// over is closed once the client's connection has been closed or may take another request.
	over chan struct{}
}

// CanTakeOver reports whether a response from a [Pool] can become a [Stream].
func CanTakeOver(in *http.Request, res *http.Response) bool {
	_, ours := res.Body.(*Body)
	chunked := len(res.TransferEncoding) > 0 && res.StatusCode == http.StatusOK
	return ours && chunked && in.ProtoMajor == 1 && in.ProtoMinor == 1 && in.TLS == nil && returnsOf(in) != nil
}

// TakeOver takes a client that has been sent the head of a chunked response, and a body of which
// nothing has been read. The stream outlives the request's handler.
func TakeOver(w http.ResponseWriter, in *http.Request, body *Body) (*Stream, error) {
	returns := returnsOf(in)
	returns.streams.Add(1) // first, since a server that is shutting down does not wait for a hijacked connection
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		returns.streams.Done()
		return nil, err
	}
	s := &Stream{
		body: body, early: takeBuffered(body.head), client: newClientConn(conn, takeBuffered(buffered.Reader)),
		returns: returns, keepAlive: !in.Close, over: make(chan struct{}),
	}
	body.releaseHead()
	s.ctx, s.cancel = context.WithCancel(returns.base)
	if body.aborted() {
		s.cancel()
	}
	body.unwatch = context.AfterFunc(s.ctx, func() {
		socket.Abort(body.conn)
		_ = s.client.SetWriteDeadline(time.Now()) // a closed connection has no write to end
	})
	go s.awaitClient()
	return s, nil
}

func takeBuffered(r *bufio.Reader) []byte {
	buffered, _ := r.Peek(r.Buffered()) // those are there
	return bytes.Clone(buffered)
}

// Context ends when the client leaves, or the server's requests are cut.
func (s *Stream) Context() context.Context { return s.ctx }

// awaitClient notices a departure, and hands the connection back once its next request begins.
func (s *Stream) awaitClient() {
	err := s.client.awaitByte()
	if err != nil {
		s.cancel()
	}
	<-s.over
	s.returns.take(s.client, err == nil && s.keepAlive)
}

// Follow gives take the data of each read, and says whether the body ends with it. It
// returns nil after that end.
func (s *Stream) Follow(take func(data []byte, last bool) error) (err error) {
	read := func(p []byte) (more bool) {
		data, unused, framing := s.decoder.decode(p)
		if s.decoder.state == ended {
			s.trailer, framing = s.decoder.trailer()
			s.body.reusable = s.body.reusable && unused == 0
		}
		last := s.decoder.state == ended && framing == nil
		if len(data) > 0 || last {
			err = take(data, last)
		}
		err = cmp.Or(err, framing)
		return err == nil && !last
	}
	early := s.early
	s.early = nil
	if read(early) {
		if readErr := socket.Follow(s.body.conn, read); errors.Is(readErr, io.EOF) {
			err = io.ErrUnexpectedEOF
		} else if readErr != nil {
			err = readErr
		}
	}
	s.body.end(cmp.Or(err, io.EOF))
	return err
}

var frames = sync.Pool{New: func() any { return new([]byte) }}

// Write sends the client one chunk.
func (s *Stream) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil // an empty chunk would be the last
	}
	frame := frames.Get().(*[]byte)
	defer frames.Put(frame)
	*frame = append(strconv.AppendInt((*frame)[:0], int64(len(p)), 16), "\r\n"...)
	*frame = append(append(*frame, p...), "\r\n"...)
	if _, err := s.client.Write(*frame); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close ends the response, or breaks it off if it is not whole.
func (s *Stream) Close(whole bool) {
	defer s.returns.streams.Done()
	defer close(s.over)
	defer s.cancel()
	s.body.end(net.ErrClosed)
	s.keepAlive = whole && s.writeEnd() == nil && s.keepAlive
	if s.keepAlive {
		s.returns.hold(s.client)
	} else {
		_ = s.client.Close() // nothing is owed on it
	}
}

func (s *Stream) writeEnd() error {
	stop := context.AfterFunc(s.ctx, func() { _ = s.client.SetWriteDeadline(time.Now()) })
	end := bytes.NewBufferString("0\r\n")
	_ = s.trailer.Write(end) // a buffer takes every write
	end.WriteString("\r\n")
	_, err := s.client.Write(end.Bytes())
	if !stop() {
		return s.ctx.Err()
	}
	return err
}

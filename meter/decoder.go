package meter

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"iter"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// maxDecodedBytes bounds the work that one compressed response can cause.
const maxDecodedBytes = 1 << 30

var errUndecodable = errors.New("content encoding cannot be decoded")

// decoder decompresses a copy of a body as it arrives. The libraries pull their
// input, so they run as a coroutine that gives control back when it is used up;
// each event thus keeps the time of the read that completed it.
type decoder struct {
	input  []byte
	yield  func(struct{}) bool
	resume func() (struct{}, bool)
	close  func()
	ended  bool // the body is over, so running out of input is no fault
	failed bool
}

func newDecoder(encoding string, output func([]byte)) *decoder {
	d := &decoder{}
	d.resume, d.close = iter.Pull(func(yield func(struct{}) bool) {
		d.yield = yield
		d.failed = decode(encoding, d, output) != nil && !d.ended
	})
	return d
}

func (d *decoder) write(p []byte) {
	d.input = p
	d.resume()
	d.input = nil
}

func (d *decoder) Read(p []byte) (int, error) {
	for len(d.input) == 0 {
		if d.ended || !d.yield(struct{}{}) {
			d.ended = true
			return 0, io.EOF
		}
	}
	n := copy(p, d.input)
	d.input = d.input[n:]
	return n, nil
}

func decode(encoding string, compressed io.Reader, output func([]byte)) error {
	plain, err := decompressor(encoding, compressed)
	if err != nil {
		return err
	}
	defer plain.Close()
	buf := make([]byte, 4<<10)
	for total := 0; total < maxDecodedBytes; {
		n, err := plain.Read(buf)
		output(buf[:n])
		total += n
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return errUndecodable
}

func decompressor(encoding string, r io.Reader) (io.ReadCloser, error) {
	switch encoding {
	case "gzip", "x-gzip":
		return io.NopCloser(&gzipMembers{source: bufio.NewReader(r)}), nil
	case "deflate":
		// The standard means zlib, yet some servers send bare deflate.
		buffered := bufio.NewReader(r)
		if head, err := buffered.Peek(2); err == nil && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
			return zlib.NewReader(buffered)
		}
		return flate.NewReader(buffered), nil
	case "br":
		return io.NopCloser(brotli.NewReader(r)), nil
	case "zstd":
		const httpWindowLimit = 8 << 20 // RFC 9659
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(httpWindowLimit))
		if err != nil {
			return nil, err
		}
		return z.IOReadCloser(), nil
	}
	return nil, errUndecodable
}

// gzipMembers reads gzip a member at a time. Left to itself, gzip.Reader holds
// back the end of one member until it has the header of the next.
type gzipMembers struct {
	source   *bufio.Reader
	member   gzip.Reader
	inMember bool
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	if !g.inMember {
		if err := g.member.Reset(g.source); err != nil {
			return 0, err
		}
		g.member.Multistream(false)
		g.inMember = true
	}
	n, err := g.member.Read(p)
	if errors.Is(err, io.EOF) {
		g.inMember, err = false, nil
	}
	return n, err
}

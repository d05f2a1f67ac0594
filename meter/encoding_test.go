package meter_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/streamgauge/streamgauge/meter"
)

type compressor interface {
	io.WriteCloser
	Flush() error
}

type codec struct {
	name, encoding string
	open           func(io.Writer) compressor
}

var codecs = []codec{
	{"gzip", "gzip", func(w io.Writer) compressor { return gzip.NewWriter(w) }},
	{"zlib", "deflate", func(w io.Writer) compressor { return zlib.NewWriter(w) }},
	{"bare deflate", "deflate", func(w io.Writer) compressor { return must(flate.NewWriter(w, flate.BestSpeed)) }},
	{"brotli", "br", func(w io.Writer) compressor { return brotli.NewWriter(w) }},
	{"zstd", "ZSTD", func(w io.Writer) compressor { return must(zstd.NewWriter(w, zstd.WithWindowSize(64<<10))) }},
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// compress encodes x's body, with a flush after each read and the end of the
// encoding in the last.
func (c codec) compress(t testing.TB, x exchange) exchange {
	t.Helper()
	var out bytes.Buffer
	w, plain := c.open(&out), x.reads
	x.encoding, x.reads = c.encoding, nil
	for i, read := range plain {
		must(io.WriteString(w, read))
		end := w.Flush
		if i == len(plain)-1 {
			end = w.Close
		}
		if err := end(); err != nil {
			t.Fatal(err)
		}
		x.reads = append(x.reads, string(out.Next(out.Len())))
	}
	return x
}

func TestCompressedBodiesAreMeasuredAsTheyArrive(t *testing.T) {
	for _, c := range codecs {
		t.Run(c.name, func(t *testing.T) {
			dropped := c.compress(t, plainChat()).endedBy(meter.ClassConnectionLost)
			dropped.reads = dropped.reads[:2]
			body := c.compress(t, whole(meter.APIChat, `{"choices":[{"text":"abc"}],"usage":{"completion_tokens":2}}`))
			stub := body
			stub.reads = []string{body.reads[0][:1]}
			checkFixtures(t, []fixture{
				{"stream", c.compress(t, plainChat()), plainWant},
				{"dropped stream", dropped, "outcome=truncated error_class=connection_lost ttft_ms=2 warnings=none"},
				{"body", body, "outcome=ok visible_characters=3 output_tokens=2 warnings=none"},
				{"body that ends before any text", stub, "outcome=truncated error_class=no_terminal_event"},
			})
		})
	}
}

func TestCompressedStreamIsDoneAtItsTerminalEvent(t *testing.T) {
	for _, c := range codecs {
		x := c.compress(t, plainChat())
		m := x.start()
		m.Feed(ms, x.body(), 0)
		if !m.Done() {
			t.Errorf("%s: not done after the whole body", c.name)
		}
		m.Finish(meter.Ending{At: ms})
	}
}

func TestEventsCompressedOneByOneKeepTheirTimes(t *testing.T) {
	var fixtures []fixture
	for _, c := range codecs {
		if c.name == "gzip" || c.name == "zstd" { // the formats that may be concatenated
			x := exchange{encoding: c.encoding}
			for _, read := range plainChat().reads {
				x.reads = append(x.reads, c.compress(t, chat(read)).reads...)
			}
			fixtures = append(fixtures, fixture{c.name, x, plainWant})
		}
	}
	checkFixtures(t, fixtures)
}

func TestUnreadableEncodingIsFlagged(t *testing.T) {
	const want = "outcome=ok time_to_first_byte_ms=1 time_to_first_output_ms=null visible_characters=null " +
		"output_tokens=null warnings=encoding_unreadable"
	labelled := func(encoding string) exchange { return exchange{encoding: encoding, reads: plainChat().reads} }
	checkFixtures(t, []fixture{
		{"unknown", labelled("compress"), want},
		{"stacked", labelled("gzip, br"), want},
		{"not gzip after all", labelled("gzip"), want},
		{"identity", labelled("identity"), plainWant},
	})
}

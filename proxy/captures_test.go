package proxy_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/proxy"
)

// capture is one exchange with a real engine.
type capture struct {
	name, method, path, request string
	head, body                  string
	response                    *http.Response // head, parsed
}

func loadCaptures(t testing.TB) []capture {
	t.Helper()
	read := func(name string) string {
		text, err := os.ReadFile("../meter/testdata/captures/" + name)
		if !errors.Is(err, fs.ErrNotExist) || !strings.HasSuffix(name, ".request.json") { // a GET has none
			check(t, err)
		}
		return string(text)
	}
	var all []capture
	for _, engine := range []string{"llama.cpp", "ollama", "vllm"} {
		for _, line := range slices.Collect(strings.Lines(read(engine + "/index.tsv")))[1:] {
			row := strings.Fields(line)
			name := engine + "/" + row[0]
			c := capture{
				name: name, method: row[1], path: row[2],
				request: read(name + ".request.json"), head: read(name + ".headers"), body: read(name + ".body"),
			}
			var err error
			c.response, err = http.ReadResponse(bufio.NewReader(strings.NewReader(c.head)), nil)
			check(t, err)
			all = append(all, c)
		}
	}
	if len(all) < 93 {
		t.Fatalf("found only %d captures", len(all))
	}
	return all
}

// play writes the response as the engine did, in writes of the given size.
func (c capture) play(size int) http.Handler {
	return scripted(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(err)
		}
		defer func() { _ = conn.Close() }()
		pieces := split(c.body, size)
		if c.response.TransferEncoding != nil {
			for i, piece := range pieces {
				pieces[i] = fmt.Sprintf("%x\r\n%s\r\n", len(piece), piece)
			}
			pieces = append(pieces, "0\r\n\r\n")
		}
		for _, piece := range append(split(c.head, size), pieces...) {
			_, _ = io.WriteString(conn, piece) // a lost piece fails the comparison
		}
	})
}

func TestCapturesAreRelayedUnchanged(t *testing.T) {
	for _, c := range loadCaptures(t) {
		for _, size := range []int{1 << 20, 13} {
			bubble(t, fmt.Sprintf("%s/writes of %d", c.name, size), func(t *testing.T) {
				engine := spyOn(c.play(size))
				r := start(t, proxy.Config{}, engine)
				req := r.request(c.method, c.path, c.request,
					"Content-Type", "application/json", "Authorization", "Bearer mine", "User-Agent", "test/1")
				got := r.do(req)

				seen := engine.only(t)
				equal(t, "request line", seen.Method+" "+seen.RequestURI, c.method+" "+c.path)
				equal(t, "request body", seen.body, c.request)
				equal(t, "request headers", without(seen.Header, "Connection", "Content-Length"), req.Header)

				check(t, got.err)
				equal(t, "status", got.status, c.response.StatusCode)
				equal(t, "body", got.body, c.body)
				added := []string{idHeader, "X-Streamgauge-Upstream", "X-Accel-Buffering"}
				if c.response.Header.Get("Date") == "" {
					added = append(added, "Date")
				}
				equal(t, "headers", without(got.header, added...), without(c.response.Header, "Connection", "Keep-Alive"))

				if c.method != http.MethodPost || c.path == "/tokenize" || c.path == "/apply-template" {
					r.takeRecords(0)
					equal(t, "id", got.header.Get(idHeader), "")
					return
				}
				record := r.record()
				equal(t, "id", got.header.Values(idHeader), []string{record.ID})
				equal(t, "recorded status", record.Status, &c.response.StatusCode)
				equal(t, "response_bytes", record.ResponseBytes, int64(len(c.body)))
			})
		}
	}
}

func without(header http.Header, names ...string) http.Header {
	header = header.Clone()
	for _, name := range names {
		header.Del(name)
	}
	return header
}

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A client sends scripted requests to one address, over connections that it keeps.
type client struct {
	url       string
	transport *http.Transport
	// rewritten says that events are not expected to come as they were sent.
	rewritten bool
	key       string
}

func newClient(address string) client {
	return client{
		url:       "http://" + address + "/v1/chat/completions",
		transport: &http.Transport{MaxIdleConnsPerHost: 4096, DisableCompression: true},
	}
}

// A reply is what a client saw of one request.
type reply struct {
	id     string
	status int
	began  time.Time
	// written is when the engine wrote each output event and then the end, and read when the client had each.
	written, read []time.Time
	// events and request are the engine's checksums, and seen the client's of the events.
	events, request, seen uint32
	// done says that the terminal event came, even if the connection then broke.
	done bool
}

var errLeft = errors.New("the client left")

// send reads a whole reply, unless after returns an error. It may be nil.
func (c client) send(ctx context.Context, body []byte, s script, after func(events int) error) (r reply, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return r, err
	}
	encoded, _ := json.Marshal(s) // it has only plain fields
	req.Header = http.Header{"Content-Type": {"application/json"}, scriptHeader: {string(encoded)}}
	if c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	r.began = time.Now()
	res, err := c.transport.RoundTrip(req)
	if err != nil {
		return r, err
	}
	defer res.Body.Close()
	r.id = res.Header.Get("X-Streamgauge-Id")
	r.status = res.StatusCode
	if r.status != http.StatusOK || s.Chunks == 0 {
		answer, err := io.ReadAll(io.LimitReader(res.Body, 1<<10))
		if err == nil {
			_, err = io.Copy(io.Discard, res.Body)
		}
		r.read = []time.Time{time.Now()}
		if r.status != http.StatusOK {
			err = fmt.Errorf("status %d: %.200s", r.status, answer)
		}
		return r, err
	}
	err = r.readStream(res.Body, after)
	if r.done && !c.rewritten && (len(r.read) != s.Chunks+1 || r.seen != r.events) {
		err = fmt.Errorf("%w: %d of %d events came, with checksum %d for %d",
			errHarmed, len(r.read)-1, s.Chunks, r.seen, r.events)
	}
	return r, err
}

// errHarmed marks a stream that ended cleanly but is not what the engine sent.
var errHarmed = errors.New("the stream was changed")

func (r *reply) readStream(body io.Reader, after func(events int) error) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 4096), 64<<20)
	for lines.Scan() {
		line := lines.Bytes()
		r.done = r.done || string(line) == "data: [DONE]"
		_, marked, found := bytes.Cut(line, []byte(timeMark))
		if !found {
			continue
		}
		r.read = append(r.read, time.Now())
		const digits = 19
		sent, err := strconv.ParseInt(string(marked[:min(len(marked), digits)]), 10, 64)
		if err != nil {
			// a broken stream may end in the middle of a line
			return cmp.Or(lines.Err(), fmt.Errorf("%w: an event has no time", errHarmed))
		}
		r.written = append(r.written, time.Unix(0, sent))
		if bytes.HasPrefix(line, []byte(`data: {"ended"`)) {
			r.events = uint32(gjson.GetBytes(line, "events").Uint())
			r.request = uint32(gjson.GetBytes(line, "request").Uint())
			continue
		}
		r.seen = crc32.Update(crc32.Update(r.seen, crc32.IEEETable, line), crc32.IEEETable, []byte("\n\n"))
		if after != nil {
			if err := after(len(r.read)); err != nil {
				return err
			}
		}
	}
	if lines.Err() == nil && !r.done {
		return fmt.Errorf("%w: it ended cleanly without [DONE]", errHarmed)
	}
	return lines.Err()
}

var words = strings.Fields(`the of and to in is that for it as with was on be by func return if err != nil { } := ` +
	`\"quoted\" line\n \t(x) é`)

// prompt is a new history of about so many bytes. As some clients do, it puts the model and stream last.
func prompt(size int, settings string) []byte {
	const messageBytes = 4096
	body := fmt.Appendf(make([]byte, 0, size+256), `{"messages":[{"role":"system","content":"%d`, rand.Int64())
	for messages := 1; len(body) < size; {
		if len(body) > messages*messageBytes {
			body = fmt.Appendf(body, `"},{"role":"%s","content":"`, []string{"assistant", "user"}[messages%2])
			messages++
		}
		body = append(append(body, ' '), words[rand.N(len(words))]...)
	}
	return append(body, `"}],"model":"bench"`+settings+`}`...)
}

// What follows a prompt. A stream that does not ask for usage has it asked for by the proxy.
const (
	notStreamed    = ""
	streamed       = `,"stream":true`
	streamedAsking = streamed + `,"stream_options":{"include_usage":true}`
)

// percentile is by nearest rank, and sorts the values.
func percentile(values []float64, percent int) float64 {
	slices.Sort(values)
	return values[max((percent*len(values)+99)/100-1, 0)]
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

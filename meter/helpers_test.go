package meter_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/meter"
)

const (
	ms = time.Millisecond

	typeSSE   = "text/event-stream"
	typeJSON  = "application/json"
	typeLines = "application/x-ndjson"

	done = "data: [DONE]\n\n"
)

// exchange is a request and its response. What is left out means a chat
// stream with status 200 that closes cleanly.
type exchange struct {
	request     meter.Request
	api         meter.API
	status      int
	contentType string
	encoding    string
	reads       []string
	ending      meter.Ending
}

// start returns a meter that has had the response's headers at time 0.
func (x exchange) start() *meter.Meter {
	x.request.API = cmp.Or(x.request.API, x.api, meter.APIChat)
	m := meter.New(meter.Record{}, x.request)
	m.Headers(0, cmp.Or(x.status, http.StatusOK), http.Header{
		"Content-Type":     {cmp.Or(x.contentType, typeSSE)},
		"Content-Encoding": {x.encoding},
	})
	return m
}

// feed delivers read k at k ms, counting from 1, and ends 1 ms after the last.
func (x exchange) feed(m *meter.Meter) meter.Record {
	for k, read := range x.reads {
		p := []byte(read)
		m.Feed(time.Duration(k+1)*ms, p, 0)
		clear(p) // the proxy reuses its buffer
	}
	x.ending.At = time.Duration(len(x.reads)+1) * ms
	return m.Finish(x.ending)
}

func (x exchange) measure() meter.Record { return x.feed(x.start()) }

func (x exchange) body() []byte { return []byte(strings.Join(x.reads, "")) }

// measureCut delivers the body cut at ascending offsets, all at the same time,
// so that the record may not depend on the cuts.
func (x exchange) measureCut(cuts ...int) meter.Record {
	m, body, from := x.start(), x.body(), 0
	for _, cut := range cuts {
		m.Feed(ms, body[from:cut], 0)
		from = cut
	}
	m.Feed(ms, body[from:], 0)
	x.ending.At = 2 * ms
	return m.Finish(x.ending)
}

// measureBytewise delivers each byte by itself, at the time of its read.
func (x exchange) measureBytewise() meter.Record {
	m, p := x.start(), make([]byte, 1)
	for k, read := range x.reads {
		for i := range len(read) {
			p[0] = read[i]
			m.Feed(time.Duration(k+1)*ms, p, 0)
		}
	}
	x.ending.At = time.Duration(len(x.reads)+1) * ms
	return m.Finish(x.ending)
}

type fixture struct {
	name string
	exchange
	want string
}

// checkFixtures measures each fixture read by read and byte by byte.
func checkFixtures(t *testing.T, fixtures []fixture) {
	t.Helper()
	for _, f := range fixtures {
		t.Run(f.name, func(t *testing.T) {
			record := f.measure()
			expect(t, record, f.want)
			expectSame(t, "byte by byte", f.measureBytewise(), record)
		})
	}
}

// expect checks the JSON of v against space-separated path=value pairs. A number
// with a decimal point must agree to five digits, and any other value exactly.
// The value of "warnings" is their codes joined by commas, or "none".
func expect(t testing.TB, v any, want string) {
	t.Helper()
	doc := gjson.Parse(encode(t, v))
	for pair := range strings.FieldsSeq(want) {
		path, value, _ := strings.Cut(pair, "=")
		if got := lookUp(doc, path); !matches(got, value) {
			t.Errorf("%s = %s, want %s", path, got, value)
		}
	}
}

func lookUp(doc gjson.Result, path string) string {
	got := doc.Get(path)
	switch {
	case path == "warnings" && got.IsArray():
		var codes []string
		for _, warning := range got.Array() {
			codes = append(codes, warning.Get("code").Str)
		}
		return cmp.Or(strings.Join(codes, ","), "none")
	case strings.HasPrefix(path, "server.") && doc.Get("server").Raw == "null":
		return "null"
	case got.Type == gjson.String:
		return got.Str
	}
	return cmp.Or(got.Raw, "(no such field)")
}

func matches(got, want string) bool {
	g, gotErr := strconv.ParseFloat(got, 64)
	w, wantErr := strconv.ParseFloat(want, 64)
	if gotErr == nil && wantErr == nil && strings.Contains(want, ".") {
		return math.Abs(g-w) <= 1e-5*w
	}
	return got == want
}

func expectSame(t testing.TB, how string, got, want any) {
	t.Helper()
	if g, w := encode(t, got), encode(t, want); g != w {
		t.Fatalf("%s:\n got %s\nwant %s", how, g, w)
	}
}

func encode(t testing.TB, v any) string {
	t.Helper()
	encoded, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func data(doc string) string { return "data: " + doc + "\n\n" }

// typed is an event of the Responses or Messages API with the given members.
func typed(kind, members string) string {
	return "event: " + kind + "\n" + data(`{"type":"`+kind+`"`+strings.TrimSuffix(","+members, ",")+"}")
}

// delta is a chat event whose delta has the given members.
func delta(members string) string {
	return data(`{"choices":[{"index":0,"delta":{` + members + `},"finish_reason":null}]}`)
}

// say and think take text that needs no escapes beyond those of Go.
func say(text string) string   { return delta(fmt.Sprintf(`"content":%q`, text)) }
func think(text string) string { return delta(fmt.Sprintf(`"reasoning":%q`, text)) }

func finish(reason string) string {
	return data(`{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`)
}

// trailer is a chat event with no choices and the given members.
func trailer(members string) string { return data(`{"choices":[],` + members + "}") }

func usage(prompt, output, cached int) string {
	return trailer(fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d}}`, prompt, output, cached))
}

func stream(api meter.API, reads ...string) exchange { return exchange{api: api, reads: reads} }

func chat(reads ...string) exchange { return stream(meter.APIChat, reads...) }

func whole(api meter.API, body string) exchange {
	return exchange{api: api, contentType: typeJSON, reads: []string{body}}
}

func lines(api meter.API, docs ...string) exchange {
	x := exchange{api: api, contentType: typeLines}
	for _, doc := range docs {
		x.reads = append(x.reads, doc+"\n")
	}
	return x
}

func (x exchange) endedBy(cause meter.ErrorClass) exchange {
	x.ending.Cause = cause
	return x
}

func (x exchange) reportingHits() exchange {
	x.ending.ReportsHits = true
	return x
}

func (x exchange) as(contentType string) exchange {
	x.contentType = contentType
	return x
}

// besidesPace leaves out the warning that any stream gets if it arrives in one read.
func besidesPace(all []meter.Warning) []meter.Warning {
	return slices.DeleteFunc(slices.Clone(all), func(w meter.Warning) bool { return w.Code == "pace_hidden" })
}

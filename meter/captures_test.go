package meter_test

import (
	"bufio"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

type capture struct {
	name        string // ENGINE/NAME
	requestBody []byte
	exchange    // with one read for each event
}

// loadCaptures returns the captured POSTs to measured routes.
func loadCaptures(t testing.TB) []capture {
	t.Helper()
	var captures []capture
	for _, engine := range []string{"llama.cpp", "ollama", "vllm"} {
		for _, row := range readTable(t, "captures/"+engine+"/index.tsv")[1:] {
			if api, measured := meter.APIFor(row[2]); measured && row[1] == http.MethodPost {
				captures = append(captures, loadCapture(t, engine+"/"+row[0], api))
			}
		}
	}
	return captures
}

func loadCapture(t testing.TB, name string, api meter.API) capture {
	t.Helper()
	path := "captures/" + name
	response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(readFile(t, path+".headers")+"\r\n")), nil)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	c := capture{name: name, requestBody: []byte(readFile(t, path+".request.json"))}
	c.request = meter.ReadRequest(api, typeJSON, c.requestBody)
	c.status, c.contentType = response.StatusCode, response.Header.Get("Content-Type")
	c.reads = []string{readFile(t, path+".body")}
	if strings.HasPrefix(c.contentType, typeSSE) {
		c.reads = strings.SplitAfter(c.reads[0], "\n\n")
	} else if c.contentType == typeLines {
		c.reads = strings.SplitAfter(c.reads[0], "\n")
	}
	c.reads = slices.DeleteFunc(c.reads, func(read string) bool { return read == "" })
	return c
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func readTable(t testing.TB, name string) (rows [][]string) {
	t.Helper()
	for line := range strings.Lines(readFile(t, name)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
	}
	return rows
}

func TestCapturesGiveTheExpectedRecords(t *testing.T) {
	table := readTable(t, "expected.tsv")
	columns, rows := table[0], table[1:]
	captures := loadCaptures(t)
	if len(captures) != len(rows) {
		t.Errorf("%d measured captures, but %d rows in expected.tsv", len(captures), len(rows))
	}
	for _, c := range captures {
		t.Run(c.name, func(t *testing.T) {
			at := slices.IndexFunc(rows, func(row []string) bool { return row[0] == c.name })
			if at < 0 || len(rows[at]) != len(columns) {
				t.Fatal("no full row in expected.tsv")
			}
			want := "response_bytes=" + strconv.Itoa(len(c.body()))
			untimed := want
			for i := 1; i < len(columns); i++ {
				pair := " " + columns[i] + "=" + rows[at][i]
				want += pair
				timed := strings.HasSuffix(columns[i], "_ms") || columns[i] == "decode_tok_s" || columns[i] == "warnings"
				if strings.HasPrefix(columns[i], "server.") || !timed {
					untimed += pair
				}
			}
			record := c.measure()
			expect(t, record, want)
			expectSame(t, "byte by byte", c.measureBytewise(), record)
			atOnce := c.measureCut()
			expect(t, atOnce, untimed)
			expectSame(t, "warnings in one read", besidesPace(atOnce.Warnings), besidesPace(record.Warnings))
		})
	}
}

func TestCapturesMeasureTheSameHoweverSplit(t *testing.T) {
	// Bodies up to about 700 bytes are cut at every offset, and longer ones at a stride.
	bytesPerCapture := 512 << 10
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		bytesPerCapture /= 8
	}
	for _, c := range loadCaptures(t) {
		t.Run(c.name, func(t *testing.T) {
			want, size := c.measureCut(), len(c.body())
			for cut := 1; cut < size; cut += 1 + size*size/bytesPerCapture {
				expectSame(t, "cut at "+strconv.Itoa(cut), c.measureCut(cut), want)
			}
			random := rand.New(rand.NewPCG(1, uint64(size)))
			for _, longest := range []int{3, 10, 30, 100, 300, 1000, 3000} {
				var cuts []int
				for cut := random.IntN(longest); cut < size; cut += random.IntN(longest) {
					cuts = append(cuts, cut)
				}
				expectSame(t, "random reads under "+strconv.Itoa(longest), c.measureCut(cuts...), want)
			}
		})
	}
}

func TestCapturesCutShortAreNeverOK(t *testing.T) {
	for _, c := range loadCaptures(t) {
		if c.measure().Outcome != meter.OutcomeOK {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			body := strings.TrimSpace(string(c.body()))
			c.reads = []string{body[:len(body)-1]}
			expect(t, c.measure(), "outcome=truncated error_class=no_terminal_event decode_tok_s=null")
		})
	}
}

func TestReplyIsTheSameTextInEveryDialect(t *testing.T) {
	const (
		reasoning = "Okay, the user wants a short reply. Let me think about what to say and then check it once more."
		visible   = "Hello! This is one tiny model speaking. Every word here comes from some fixed script, " +
			"so you can measure how fast each token arrives. Enjoy your café ☕ today."
	)
	for name, api := range map[string]meter.API{
		"llama.cpp/chat":             meter.APIChat,
		"vllm/chat-stream-reasoning": meter.APIChat,
		"ollama/responses":           meter.APIResponses,
		"vllm/responses-stream":      meter.APIResponses,
		"llama.cpp/messages-stream":  meter.APIMessages,
		"ollama/native-chat-stream":  meter.APIOllamaChat,
		"ollama/native-generate":     meter.APIOllamaGenerate,
	} {
		c := loadCapture(t, name, api)
		c.request.KeepReply = true
		m := c.start()
		c.feed(m)
		if got := m.Reply(); strings.TrimSpace(got.Reasoning) != reasoning || strings.TrimSpace(got.Visible) != visible {
			t.Errorf("%s: reply = %+v", name, got)
		}
	}
}

package main

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// These tests show that the measurements can fail. They time nothing.

func TestTheClientNoticesAChangedStream(t *testing.T) {
	for name, c := range map[string]struct {
		change func(stream string) string
		harmed bool
	}{
		"untouched":    {func(s string) string { return s }, false},
		"a byte":       {func(s string) string { return strings.Replace(s, "content", "comment", 1) }, true},
		"a lost event": {func(s string) string { return s[strings.Index(s, "\n\n")+2:] }, true},
		"a lost end":   {func(s string) string { return strings.TrimSuffix(s, "data: [DONE]\n\n") }, true},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				whole := httptest.NewRecorder()
				generate(whole, r)
				_, _ = io.WriteString(w, c.change(whole.Body.String())) // the client reports a failure
			}))
			defer server.Close()
			body := prompt(5000, streamed)
			r, err := newClient(server.Listener.Addr().String()).send(t.Context(), body, script{Chunks: 3}, nil)
			if errors.Is(err, errHarmed) != c.harmed {
				t.Errorf("error %v, want harmed to be %v", err, c.harmed)
			}
			if !c.harmed && (err != nil || len(r.written) != 4 || r.request != crc32.ChecksumIEEE(body)) {
				t.Errorf("error %v and reply %+v, want three events, an end and the body's checksum", err, r)
			}
		})
	}
}

func TestTheSoakFailsOnHarmOrAWrongRecord(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	outages, broken := []outage{{at(100), at(101)}}, errors.New("unexpected EOF")
	for name, c := range map[string]struct {
		began   int64
		status  int
		err     error
		outcome meter.Outcome
		want    string
	}{
		"whole":                   {1, 200, nil, meter.OutcomeOK, ""},
		"cut by a restart":        {99, 200, broken, meter.OutcomeTruncated, ""},
		"refused in a restart":    {100, 502, broken, meter.OutcomeUpstreamError, ""},
		"cut for no reason":       {1, 200, broken, meter.OutcomeTruncated, "was harmed"},
		"refused for no reason":   {1, 502, broken, meter.OutcomeUpstreamError, "was harmed"},
		"changed in a restart":    {99, 200, errHarmed, meter.OutcomeOK, "was harmed"},
		"whole but not so stored": {1, 200, nil, meter.OutcomeTruncated, "is truncated"},
		"not stored":              {1, 200, nil, "", "is no record"},
	} {
		t.Run(name, func(t *testing.T) {
			records := map[string]*meter.Record{}
			if c.outcome != "" {
				records["a"] = &meter.Record{Outcome: c.outcome}
			}
			err := (&bench{out: io.Discard}).judgeRequests([]soakRequest{{&behaviours[0], "a", c.status, at(c.began), at(c.began + 2), c.err, c.err == nil}}, records, outages)
			if (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
				t.Errorf("error %v, want %q", err, c.want)
			}
		})
	}
}

func TestErrorsCountFromTheRecordsStart(t *testing.T) {
	start := time.Unix(1000, 0)
	var written []time.Time // 50 ms in, and then every 10 ms
	for i := range accuracyReasoning + 3 {
		written = append(written, start.Add(time.Duration(50+10*i)*time.Millisecond))
	}
	want := map[string][]float64{
		"first output": {1}, "first visible": {2}, "end": {3}, "longest gaps": {4}, "median gap": {0.5},
	}
	got := errorsOf(&meter.Record{
		StartedAt: start, TimeToFirstOutputMS: new(51.0), TTFTMS: new(248.0), E2EMS: 273,
		Timeline: &meter.Timeline{LongestGaps: []meter.Gap{{GapMS: 14}}}, ChunkGapMS: &meter.ChunkGaps{Figure: meter.Figure{P50: new(10.5)}},
	}, written)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("errors %v, want %v", got, want)
	}
}

func TestATargetIsJudgedByItsMedianRepeat(t *testing.T) {
	var out bytes.Buffer
	err := (&bench{out: &out, repeats: 3}).printRelay(map[string][]turn{
		"cpu":   {{direct: 0, nginx: 10, ours: 14}, {direct: 0, nginx: 20, ours: 32}, {direct: 0, nginx: 10, ours: 17}},
		"short": {{direct: 100, nginx: 200, ours: 300}, {direct: 100, nginx: 200, ours: 900}, {direct: 100, nginx: 200, ours: 250}},
		"rate":  {{direct: 9000, nginx: 8000, ours: 499}},
	})
	for _, want := range []string{
		`1\.60 times nginx \(1\.40 to 1\.70\) +at most 1\.25 +MISSED`,
		`2\.00 times what nginx adds \(1\.50 to 8\.00\) +at most 2\.5 +met`,
		`at least 500 +MISSED`,
	} {
		if err != nil || !regexp.MustCompile(want).Match(out.Bytes()) {
			t.Errorf("error %v, and no %s in\n%s", err, want, &out)
		}
	}
}

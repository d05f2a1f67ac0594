package trace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/replay"
)

func TestFilesStartTogetherAndShareNothing(t *testing.T) {
	const content = `{"requests": [{"t": %d, "in": 64, "out": 1, "hash_ids": [1]}, {"t": %d, "in": 70, "out": 2, "hash_ids": [1]}]}`
	folder := t.TempDir()
	save(t, filepath.Join(folder, "a.json"), fmt.Sprintf(content, 0, 9))
	save(t, filepath.Join(folder, "more", "b.gz"), gzipped(t, fmt.Sprintf(content, 100, 103)))
	save(t, filepath.Join(folder, ".cache", "c.json"), fmt.Sprintf(content, 0, 1))
	save(t, filepath.Join(folder, "README.md"), "Columns: TIMESTAMP,ContextTokens,GeneratedTokens\nThat is all.\n")
	want := []replay.Turn{turn(0, 64, 1, 0, 0, 0), turn(0, 64, 1, 0, 0, 0), turn(3*sec, 70, 2, 2, 64, 2), turn(9*sec, 70, 2, 1, 64, 1)}
	for limit, kept := range map[int]int{0: 4, 1: 1, 3: 3, 9: 4} {
		got, err := trace.Read([]string{folder}, limit)
		if err != nil {
			t.Fatal(err)
		}
		check(t, got, want[:kept], "trace_file_skipped")
	}
	save(t, filepath.Join(folder, "bad.csv"), azureHeader+"soon,1,2\n")
	_, err := trace.Read([]string{folder}, 0)
	checkError(t, err, "bad.csv, line 2")
}

func TestLimit(t *testing.T) {
	for name, c := range map[string]struct {
		header, row string
		unit        time.Duration
	}{
		"Mooncake": {"", `{"timestamp": %d, "input_length": 1, "output_length": 2}` + "\n", ms},
		"BurstGPT": {burstHeader, "%d,1,2\n", sec},
	} {
		var rows strings.Builder
		for i := range 2000 {
			fmt.Fprintf(&rows, c.row, 10+i)
		}
		t.Run(name+" stops early", func(t *testing.T) {
			got := mustRead(t, c.header+rows.String()+"a bad row\n", 2)
			check(t, got, []replay.Turn{turn(0, 1, 2, 0, 0, 0), turn(c.unit, 1, 2, 0, 0, 0)})
		})
		t.Run(name+" out of order is read to its end", func(t *testing.T) {
			got := mustRead(t, c.header+fmt.Sprintf(c.row, 99)+rows.String()+fmt.Sprintf(c.row, 3), 2)
			check(t, got, []replay.Turn{turn(0, 1, 2, 0, 0, 0), turn(7*c.unit, 1, 2, 0, 0, 0)})
		})
	}
}

func TestUnusableFiles(t *testing.T) {
	packed := gzipped(t, burstHeader+strings.Repeat("1,2,3\n", 50000))
	for want, content := range map[string]string{
		"it is empty":       "\n",
		"no request":        azureHeader,
		"save it as CSV":    "PK\x03\x04 a workbook",
		`has "id, talk"`:    `[{"id": 1, "talk": []}]`,
		`it begins "hello"`: "hello\n",
		"save it as UTF-8":  "T\x00I\x00M\x00E\x00",
		"download it again": packed[:len(packed)-9],
	} {
		_, err := read(t, content, 0)
		checkError(t, err, "sample", want)
	}
	_, err := trace.Read([]string{t.TempDir()}, 0)
	checkError(t, err, "holds no trace")
}

// The expected figures come from a separate program that compares every pair of requests.
func TestPublishedTraces(t *testing.T) {
	folder := os.Getenv("STREAMGAUGE_TEST_TRACES")
	if folder == "" {
		t.Skip("set STREAMGAUGE_TEST_TRACES to the folder of published excerpts that docs/traces.md lists")
	}
	type totals struct {
		requests, prompt, output, shared, waiting int
		last, sumOfStarts                         time.Duration
	}
	const us = time.Microsecond
	for name, want := range map[string]totals{
		"azure_2023_code.csv":         {300, 627529, 7126, 0, 0, 216838239 * us, 49013437177 * us},
		"azure_2023_conv.csv":         {300, 270000, 76870, 0, 0, 84029102 * us, 14881202669 * us},
		"mooncake_conversation.jsonl": {300, 4269971, 113079, 345966, 0, 102 * sec, 15575941 * ms},
		"mooncake_synthetic.jsonl":    {300, 3853165, 57331, 187951, 0, 86790 * ms, 13039161 * ms},
		"weka":                        {88, 3519762, 40744, 3178752, 83, 2066 * sec, 62872936 * ms},
	} {
		w, err := trace.Read([]string{filepath.Join(folder, name)}, 0)
		if err != nil {
			t.Fatal(err)
		}
		var got totals
		for _, turn := range w.Turns {
			got = totals{
				got.requests + 1, got.prompt + turn.PromptTokens, got.output + turn.OutputTokens,
				got.shared + turn.SharedTokens, got.waiting + min(turn.After, 1), turn.At, got.sumOfStarts + turn.At,
			}
		}
		if got != want || len(w.Warnings) > 0 {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, w.Warnings, want)
		}
	}
}

package trace_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/replay"
)

const (
	ms  = time.Millisecond
	sec = time.Second

	azureHeader = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	burstHeader = "Timestamp,Request tokens,Response tokens\n"
)

// turn is a row of an expected table.
func turn(at time.Duration, prompt, output, base, shared, after int) replay.Turn {
	return replay.Turn{At: at, PromptTokens: prompt, OutputTokens: output, Base: base, SharedTokens: shared, After: after}
}

func save(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, content string, limit int) (*replay.Workload, error) {
	t.Helper()
	return trace.Read([]string{save(t, filepath.Join(t.TempDir(), "sample"), content)}, limit)
}

func mustRead(t *testing.T, content string, limit int) *replay.Workload {
	t.Helper()
	w, err := read(t, content, limit)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func gzipped(t *testing.T, content string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(content)); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func check(t *testing.T, got *replay.Workload, want []replay.Turn, codes ...string) {
	t.Helper()
	if !reflect.DeepEqual(got.Turns, want) {
		t.Errorf("turns:\n got %+v\nwant %+v", got.Turns, want)
	}
	var gotCodes []string
	for _, w := range got.Warnings {
		gotCodes = append(gotCodes, w.Code)
	}
	if !slices.Equal(gotCodes, codes) {
		t.Errorf("warnings = %v, want %v", got.Warnings, codes)
	}
}

func checkError(t *testing.T, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q in it", err, want)
		}
	}
}

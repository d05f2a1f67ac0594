package trace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs/trace"
)

// generated are traces of n requests, in conversations of 20 turns where the format has them.
var generated = []struct {
	name, head string
	row        func(i int) string
}{
	{"azure", azureHeader, func(i int) string {
		return fmt.Sprintf("2023-11-16 18:%02d:%02d.%03d,%d,10\n", i/60_000, i/1000%60, i%1000, 100+i%900)
	}},
	{"mooncake", "", func(i int) string {
		return fmt.Sprintf(`{"timestamp":%d,"input_length":%d,"output_length":9,"hash_ids":[%s]}`+"\n", i, 512*(i%20+1), blockIDs(i))
	}},
	{"weka", "", func(i int) string {
		request := fmt.Sprintf(`{"t":%d,"in":%d,"out":9,"hash_ids":[%s]}`, i%20, 64*(i%20+1), blockIDs(i))
		switch i % 20 {
		case 0:
			return `{"requests":[` + request
		case 19:
			return "," + request + "]}\n"
		}
		return "," + request
	}},
	{"batch", "", func(i int) string {
		return fmt.Sprintf(`{"custom_id":"%d","body":{"messages":[{"role":"user","content":"%s"}]}}`+"\n", i, strings.Repeat("word ", 100))
	}},
}

func blockIDs(request int) string {
	var ids []string
	for id := request - request%20; id <= request; id++ {
		ids = append(ids, fmt.Sprint(id))
	}
	return strings.Join(ids, ",")
}

func generate(t testing.TB, head string, row func(int) string, n int) []string {
	t.Helper()
	text, path := []byte(head), filepath.Join(t.TempDir(), "sample")
	for i := range n {
		text = append(text, row(i)...)
	}
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

func TestMoreThanCanBeHeldIsRefused(t *testing.T) {
	for _, g := range generated {
		paths := generate(t, g.head, g.row, 40)
		if w, err := trace.ReadWithin(paths, 0, 40, 1<<20); err != nil || len(w.Turns) != 40 {
			t.Errorf("%s at the limit: %v", g.name, err)
		}
		_, err := trace.ReadWithin(paths, 0, 39, 1<<20)
		checkError(t, err, "sample", "over 39 requests", "--limit")
		_, err = trace.ReadWithin(append(paths, paths...), 0, 79, 1<<20)
		checkError(t, err, "over 79 requests")
	}
	batch := generate(t, "", generated[3].row, 2000)
	_, err := trace.ReadWithin(batch, 0, 2000, 1<<20)
	checkError(t, err, "over 1 MiB of text", "--limit")
	if _, err := trace.ReadWithin(batch, 100, 2000, 1<<20); err != nil {
		t.Errorf("with a limit: %v", err)
	}
}

func TestOnlyARowCanBeTooLong(t *testing.T) {
	half := strings.Repeat("x", 33<<20)
	row := `{"timestamp":1,"input_length":1,"output_length":1,"note":"`
	for head, says := range map[string]string{row + "\"}\n" + row: "line 2: a row has over 64 MiB", burstHeader + "1,2,3\n\"": "a row has over 64 MiB"} {
		_, err := read(t, head+half+half, 0)
		checkError(t, err, says)
	}
	if w := mustRead(t, strings.Repeat(row+half+"\"}\n", 2), 0); len(w.Turns) != 2 {
		t.Errorf("got %d requests", len(w.Turns))
	}
}

// BenchmarkScale reads 10,000 requests, and ten times as many.
func BenchmarkScale(b *testing.B) {
	for _, g := range generated {
		for _, times := range []int{1, 10} {
			b.Run(fmt.Sprintf("trace_%s/%dx", g.name, times), func(b *testing.B) {
				paths := generate(b, g.head, g.row, 10_000*times)
				for b.Loop() {
					if w, err := trace.Read(paths, 0); err != nil || len(w.Turns) != 10_000*times {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

package trace_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/replay"
)

func TestWriteMooncake(t *testing.T) {
	turns := []replay.Turn{
		{PromptTokens: 1100, OutputTokens: 5, Body: []byte(chatBody)},
		turn(1500*ms, 1537, 0, 1, 1100, 1),
		turn(2*sec, 1537, 7, 2, 1537, 0),
		turn(3*sec, 600, 8, 3, 511, 0),
		turn(4*sec, 0, 9, 0, 0, 0),
	}
	const want = `{"timestamp":0,"input_length":1100,"output_length":5,"hash_ids":[0,1,2]}
{"timestamp":1500,"input_length":1537,"output_length":0,"hash_ids":[0,1,3,4]}
{"timestamp":2000,"input_length":1537,"output_length":7,"hash_ids":[0,1,3,4]}
{"timestamp":3000,"input_length":600,"output_length":8,"hash_ids":[5,6]}
{"timestamp":4000,"input_length":0,"output_length":9,"hash_ids":[]}
`
	var got strings.Builder
	if err := trace.WriteMooncake(&got, turns); err != nil || got.String() != want {
		t.Errorf("got %v and\n%swant\n%s", err, got.String(), want)
	}
	checkError(t, trace.WriteMooncake(io.Discard, turns[1:]), "turn 1", "not an earlier turn")
	gone, pipe := io.Pipe()
	_ = gone.Close()
	checkError(t, trace.WriteMooncake(pipe, turns), "closed pipe")
}

func TestWrittenTraceReadsBack(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		turns := make([]replay.Turn, rapid.IntRange(1, 20).Draw(r, "turns"))
		for i := range turns {
			next := turn(time.Duration(i)*ms, rapid.IntRange(0, 4000).Draw(r, "prompt"), i, rapid.IntRange(0, i).Draw(r, "base"), 0, 0)
			if next.Base > 0 {
				next.SharedTokens = rapid.IntRange(0, min(next.PromptTokens, turns[next.Base-1].PromptTokens)).Draw(r, "shared")
			}
			turns[i] = next
		}
		var written strings.Builder
		if err := trace.WriteMooncake(&written, turns); err != nil {
			r.Fatal(err)
		}
		back := mustRead(t, written.String(), 0).Turns
		for i, want := range turns {
			got := back[i]
			if got.At != want.At || got.PromptTokens != want.PromptTokens || got.OutputTokens != want.OutputTokens ||
				got.SharedTokens > want.SharedTokens || got.SharedTokens/512 != want.SharedTokens/512 {
				r.Fatalf("turn %d = %+v, want %+v", i+1, got, want)
			}
		}
	})
}

package trace_test

import (
	"encoding/json"
	"testing"
	"time"
)

func FuzzRead(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.content, uint8(0))
		f.Add(sample.content, uint8(2))
	}
	f.Add("TIMESTAMP;ContextTokens;GeneratedTokens\n1/2/24 1:00:00,5 PM;4.808;1\n45246,5;1E+0;2\n", uint8(0))
	f.Fuzz(func(t *testing.T, content string, limit uint8) {
		w, err := read(t, content, int(limit))
		if err != nil {
			checkError(t, err, "sample")
			return
		}
		if len(w.Turns) == 0 || w.Turns[0].At != 0 || limit > 0 && len(w.Turns) > int(limit) {
			t.Fatalf("limit %d gave %+v", limit, w.Turns)
		}
		var before time.Duration
		for i, turn := range w.Turns {
			if turn.At < before || turn.Base > i || turn.After > i || turn.Body != nil && !json.Valid(turn.Body) ||
				min(turn.PromptTokens, turn.OutputTokens, turn.SharedTokens, turn.Base, turn.After) < 0 {
				t.Fatalf("turn %d = %+v", i+1, turn)
			}
			most := 0
			if turn.Base > 0 {
				most = min(turn.PromptTokens, w.Turns[turn.Base-1].PromptTokens)
			}
			if turn.SharedTokens > most {
				t.Fatalf("turn %d shares %d tokens of %d", i+1, turn.SharedTokens, most)
			}
			before = turn.At
		}
	})
}

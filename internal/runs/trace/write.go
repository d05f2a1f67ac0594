package trace

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/streamgauge/streamgauge/replay"
)

type mooncakeRow struct {
	Timestamp int64 `json:"timestamp"`
	Input     int   `json:"input_length"`
	Output    int   `json:"output_length"`
	HashIDs   []int `json:"hash_ids"`
}

// A lineage gives a turn's ids: so many of its base's, then new ones from firstID.
type lineage struct{ base, shared, firstID int }

// WriteMooncake writes turns as a Mooncake trace. Sharing is rounded down to
// blocks of 512 tokens, except between equal prompts. After, Pause and Body
// are not written.
func WriteMooncake(w io.Writer, turns []replay.Turn) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	lineages := make([]lineage, len(turns)+1)
	nextID := 0
	for i, turn := range turns {
		negative := min(turn.Base, turn.PromptTokens, turn.OutputTokens, turn.SharedTokens) < 0 || turn.At < 0
		if negative || turn.Base > i {
			return fmt.Errorf("turn %d has a negative figure, or a base that is not an earlier turn", i+1)
		}
		ids := make([]int, (turn.PromptTokens+mooncakeBlock-1)/mooncakeBlock)
		own := lineage{base: turn.Base, firstID: nextID}
		if turn.Base > 0 {
			basePrompt := turns[turn.Base-1].PromptTokens
			own.shared = min(turn.SharedTokens, turn.PromptTokens, basePrompt) / mooncakeBlock
			if turn.SharedTokens >= basePrompt && basePrompt == turn.PromptTokens {
				own.shared = len(ids)
			}
		}
		// Skipping bases that add nothing keeps the walk below short.
		for own.base > 0 && lineages[own.base].shared >= own.shared {
			own.base = lineages[own.base].base
		}
		lineages[i+1] = own
		nextID += len(ids) - own.shared
		for from, end := own, len(ids); end > 0; from, end = lineages[from.base], from.shared {
			for j := from.shared; j < end; j++ {
				ids[j] = from.firstID + j - from.shared
			}
		}
		at := turn.At.Round(time.Millisecond).Milliseconds()
		if err := encoder.Encode(mooncakeRow{at, turn.PromptTokens, turn.OutputTokens, ids}); err != nil {
			return fmt.Errorf("writing the trace: %w", err)
		}
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("writing the trace: %w", err)
	}
	return nil
}

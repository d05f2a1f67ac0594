package explain

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// costOf says what a finding's remedy takes in return. It is empty if that is nothing.
func costOf(f Finding, kind engine.Kind) string {
	switch f.Cause {
	case string(Queue):
		return "Each stream is slower in a larger batch, and each request that runs needs its own KV cache."
	case string(KVFull):
		return "It takes more of the device's memory. Without that to spare, send fewer or shorter requests at once."
	case string(OtherPrefill):
		return "A long prompt takes longer to its own first output, and others decode more slowly meanwhile."
	case string(ModelLoad):
		return "The model keeps its memory while it is idle."
	case string(WastedDrafts):
		return "Text that is easy to guess, such as an edit of a file, loses what drafts gained it."
	case string(meter.CauseNotReused):
		if f.Part == "" && kind == engine.LlamaCpp {
			return "Kept prefixes take memory. With several slots, a new conversation may then process " +
				"a shared system prompt again."
		} else if f.Part == "" {
			return "Kept prefixes take memory."
		}
	case string(CrowdedBatch):
		gain := float64(f.Evidence.Batch) / f.Evidence.Slowdown
		if gain < 1.1 {
			return "The other requests wait in the queue. The batch gave no more output in total than one stream."
		}
		return fmt.Sprintf("The other requests wait in the queue, and total output may fall: the batch gave %.1f "+
			"times that of one stream. Only more capacity avoids both.", gain)
	}
	return ""
}

// Replay is the traffic around a finding's example, under the names that a plan has for it.
type Replay struct {
	Since   string `json:"since"`
	Until   string `json:"until"`
	MaxIdle string `json:"max_idle"`
	Repeat  int    `json:"repeat"`
}

// replayOf is nil where a replay would not show the cause. It has the sizes, timing and
// prefixes of recorded traffic, but not its text, its models or its clients' habits.
func replayOf(f Finding, url string) *Replay {
	const margin = 5 * time.Minute
	causes := []DelayCause{Queue, KVFull, OtherPrefill, CrowdedBatch, DelayCause(meter.CauseNotReused)}
	if url == "" || f.Part != "" || !slices.Contains(causes, DelayCause(f.Cause)) {
		return nil
	}
	stamp := func(t time.Time) string { return t.UTC().Truncate(time.Second).Format(time.RFC3339) }
	return &Replay{stamp(f.example.from.Add(-margin)), stamp(f.example.to.Add(time.Second)), "10s", 3}
}

// proofOf is the command that shows whether a remedy worked.
func proofOf(f Finding, url string) string {
	if r := f.Replay; r != nil {
		return shellquote.Join(
			"streamgauge", "replay", "traffic", "--upstream", url, "--from-upstream", f.Upstream,
			"--since", r.Since, "--until", r.Until, "--max-idle", r.MaxIdle, "--repeat", strconv.Itoa(r.Repeat),
		)
	}
	return shellquote.Join("streamgauge", "explain", "--upstream", f.Upstream, "--since", "15m")
}

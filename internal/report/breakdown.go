package report

import (
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
)

// partWords are a part's name in a table, and its place in a sentence.
var partWords = map[explain.TimePart]struct{ name, spent string }{
	explain.InNetwork:    {"network and front end", "on the network and in the engine's front end"},
	explain.InModelLoad:  {"model load", "waiting for the model to load"},
	explain.InQueue:      {"queue", "waiting behind other requests"},
	explain.InPrefill:    {"prefill that was needed", "on prefill that was needed"},
	explain.InCacheLoss:  {"prefill after a lost cache", "on prefill that a lost cache cost"},
	explain.InReasoning:  {"reasoning", "reasoning"},
	explain.InOutput:     {"output", "writing its output"},
	explain.InStall:      {"stalls behind others", "stalled behind other requests"},
	explain.InSlowReader: {"slow reader", "waiting for the client to read"},
	explain.InPause:      {"pauses between turns", "between turns"},
	explain.Unexplained:  {"unexplained", "in a way that streamgauge cannot see"},
}

func wordBreakdown(b explain.Breakdown) explain.Breakdown {
	b = slices.Clone(b)
	for i := range b {
		b[i].Text = partWords[b[i].Part].name
	}
	return b
}

func breakdownStory(b explain.Breakdown) string {
	if len(b) == 0 {
		return ""
	}
	largest, about := b.Largest(), ""
	if len(b) == 1 {
		return fmt.Sprintf("It spent all of its %s %s.", millis(largest.MS), partWords[largest.Part].spent)
	}
	if largest.Source == explain.Estimated {
		about = "about "
	}
	return fmt.Sprintf("It spent %s%s of its %s %s.",
		about, millis(largest.MS), millis(b.TotalMS()), partWords[largest.Part].spent)
}

func (p Page) breakdown(b explain.Breakdown) {
	var t Table
	for _, s := range b {
		t.add(word("part", partWords[s.Part].name), number("time", millis(s.MS)),
			number("share", percent(s.MS/b.TotalMS())), word("source", string(s.Source)))
	}
	if !t.isEmpty() {
		p.blank()
		p.table(t)
	}
}

package replay

import (
	"encoding/json"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Workload is the shape of some traffic, without its text.
type Workload struct {
	// Turns are in the order in which they first began. A recording's At must
	// already have the plan's MaxIdle applied, since that takes the original ends.
	Turns []Turn
	// Original summarises recorded traffic, to stand beside the result.
	Original *meter.Summary
	// Warnings say what was left out or guessed.
	Warnings []meter.Warning
}

// Turn is one request. It names earlier turns by their number from 1; 0 is none.
type Turn struct {
	PromptTokens, OutputTokens int
	// Its first SharedTokens are those of the turn Base.
	Base, SharedTokens int
	// It is sent no sooner than At from the start, nor than Pause after the turn After has ended.
	At    time.Duration
	After int
	Pause time.Duration
	// Primer marks a prefix that was cached before the traffic began. It is sent first, and not measured.
	Primer bool
	// Body, if set, is a chat request to send in place of made-up text. The
	// token counts are then estimates, and OutputTokens is only a limit.
	Body json.RawMessage
}

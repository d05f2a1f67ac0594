package replay

import (
	"context"
	"fmt"
)

// Observer follows a run, to trace it. Requests are sent with the contexts that
// it returns. One run calls it from one goroutine, and it must change nothing.
type Observer interface {
	BeginRun(context.Context, *Run) context.Context
	// BeginPart comes before each stretch of requests of a *Cell, *Rung or *Check.
	BeginPart(context.Context, fmt.Stringer) context.Context
	// EndRun gets the finished run, and the context that BeginRun returned.
	EndRun(context.Context, *Run)
}

package main

import (
	"runtime"
	"runtime/debug"
)

// saveMemory has garbage collected once it reaches a fifth of what is in use plus 16 MiB, unless
// GOGC says otherwise. Streams make none, yet by default each would be given room for as much again.
// Call the result when done.
func (a *app) saveMemory() (done func()) {
	const percent, leastGarbage = 20, 16 << 20
	if a.getenv("GOGC") != "" {
		return func() {}
	}
	// The collector has no setting for a least amount. This is never touched, so it takes no memory.
	ballast := make([]byte, leastGarbage*100/percent)
	before := debug.SetGCPercent(percent)
	return func() {
		debug.SetGCPercent(before)
		runtime.KeepAlive(ballast)
	}
}

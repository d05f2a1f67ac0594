// Package stagger sets copies of some traffic out of step, as more users would be. Replay and the
// forecast both use it, so that the one can check the other.
package stagger

import "time"

// Cycle is the time in which the traffic's conversations begin. The zero value has none.
type Cycle struct {
	starts, followers int
	last, paused      time.Duration
}

// Start notes a request that waits for no other.
func (c *Cycle) Start(at time.Duration) {
	c.starts++
	c.last = max(c.last, at)
}

// Follow notes a request that is sent a pause after another has ended.
func (c *Cycle) Follow(pause time.Duration) {
	c.followers++
	c.paused += pause
}

func (c Cycle) length() time.Duration {
	gap := c.last / time.Duration(max(c.starts-1, 1))
	return max(c.last+gap, c.paused/time.Duration(max(c.followers, 1)), time.Second)
}

// Shift delays a start by a share of the spread. What would then begin after the cycle's end begins
// at its start, so that the copy adds to the load and not to the length.
func (c Cycle) Shift(at, spread time.Duration, share float64) time.Duration {
	length := c.length()
	return (at + time.Duration(share*float64(min(spread, length)))) % length
}

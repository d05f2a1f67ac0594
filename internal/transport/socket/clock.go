package socket

import "time"

// A clock turns the kernel's times, which are the wall clock's, into monotonic ones.
type clock struct {
	// offset is the wall clock's lead when it was last asked.
	offset time.Duration
}

// origin gives monotonic readings as numbers.
var origin = time.Now()

func offsetAt(now time.Time) time.Duration { return time.Duration(now.UnixNano()) - now.Sub(origin) }

// lateness is how long before now some bytes arrived, which was at a wall time in ns and at most
// so long ago. If the wall clock has stepped, the stamp is from whichever side of the step fits.
func lateness(stamp, nowWall int64, step, most time.Duration) time.Duration {
	late := time.Duration(nowWall - stamp)
	if late < 0 || late > most {
		late -= step
	}
	return min(max(late, 0), most)
}

// arrival takes the stamp of bytes that cannot have come before a time.
func (c *clock) arrival(stamp int64, notBefore, now time.Time) time.Time {
	offset := offsetAt(now)
	step := offset - c.offset
	c.offset = offset
	return now.Add(-lateness(stamp, now.UnixNano(), step, now.Sub(notBefore)))
}

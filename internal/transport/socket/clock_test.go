package socket

import (
	"testing"
	"time"
)

func TestAStepOfTheWallClockMovesNoStamp(t *testing.T) {
	const late, sincePrevious, arrived = 3 * time.Millisecond, 20 * time.Millisecond, int64(1e18)
	for _, step := range []time.Duration{0, time.Second, -time.Second, time.Hour, -time.Hour} {
		now := arrived + int64(late+step)
		for when, stamp := range map[string]int64{"before": arrived + int64(step), "after": arrived} {
			if got := lateness(stamp, now, step, sincePrevious); got != late {
				t.Errorf("with a step of %s %s the arrival, the read is %s late", step, when, got)
			}
		}
	}
}

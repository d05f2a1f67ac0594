package tune

import (
	"testing"

	"github.com/streamgauge/streamgauge/replay"
)

func TestATrialThatPrefillsLessLeadsThoughTheMachineSlowedIt(t *testing.T) {
	const slowed = 0.97
	hitting := func(share float64) *replay.Cell { return &replay.Cell{PrefixCacheHitWeighted: &share} }
	for name, c := range map[string]struct {
		leader, trial *replay.Cell
		gain          float64
		leads         bool
	}{
		"the cache is turned on":      {hitting(0), hitting(0.5), slowed, true},
		"misses were not reported":    {&replay.Cell{}, hitting(0.5), slowed, true},
		"it hits, but is much slower": {hitting(0), hitting(0.5), 0.7, false},
		"it hits as before":           {hitting(0.5), hitting(0.52), 1.03, false},
	} {
		if leads := c.gain >= leadNeeded(c.leader, c.trial); leads != c.leads {
			t.Errorf("%s: it leads: %t", name, leads)
		}
	}
}

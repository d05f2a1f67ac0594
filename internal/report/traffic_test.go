package report

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/replay"
)

func TestTrafficFindings(t *testing.T) {
	hits := func(hit, best float64) *replay.Run {
		return &replay.Run{
			Plan:  replay.Plan{Totals: &replay.Totals{SharedTokens: int(best * 1000), BestCacheHit: &best}},
			Cells: []*replay.Cell{{PrefixCacheHitWeighted: &hit}},
		}
	}
	for name, c := range map[string]struct {
		run  *replay.Run
		ends string
	}{
		"evicted":           {hits(0.76, 0.95), "give the KV cache more memory."},
		"slots filled once": {hits(0.89, 0.95), "%."},
		"tiny prompts":      {hits(0.58, 0.5), "share 50% with each other; the rest, such as the chat template, was cached already."},
		"at the bound":      {hits(0.502, 0.5), "never forgets would serve 50%."},
		"no known prefixes": {hits(0.4, 0), ""},
		"agents":            {&replay.Run{Plan: replay.Plan{Agents: 1}, MaxLoads: []replay.MaxLoad{{Concurrency: new(3), Bounded: true}}}, "up to 3 agents."},
		"copies":            {&replay.Run{MaxLoads: []replay.MaxLoad{{Concurrency: new(8)}}}, "8 copies, the most that were tried."},
		"none":              {&replay.Run{MaxLoads: []replay.MaxLoad{{Bounded: true}}}, "No load that was tried met the SLO."},
	} {
		c.run.Suite = replay.SuiteTraffic
		if got := strings.Join(loadFindings(c.run), " "); !strings.HasSuffix(got, c.ends) || (got == "") != (c.ends == "") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

package forecast

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

// A sent is a request at a time. It shares tokens with an earlier one, which counts from 1.
type sent struct {
	at                           float64
	prompt, output, base, shared int
}

// played gives each request's hit, first output and end.
func played(d design, all ...sent) (got string) {
	var requests []*request
	for i, s := range all {
		r := &meter.Record{ID: fmt.Sprint(i + 1), Cache: &meter.CacheVerdict{SharedID: new(fmt.Sprint(s.base)), SharedTokens: &s.shared}}
		requests = append(requests, &request{record: r, start: s.at, end: s.at + 1e9, prompt: s.prompt, output: s.output, chosen: true})
	}
	d.scheduling, d.batch, d.cache.block = Batched, 64, 1
	d.cost[workStep], d.cost[workStream], d.cost[workToken] = 8, 2, 0.1
	for _, j := range play(scriptOf(requests, ""), d, load{scale: 1, engines: 1}, rand.New(rand.NewPCG(0, 0))).jobs {
		got += fmt.Sprintf("%d:%.0f-%.0f ", j.hit, j.answered, j.ended)
	}
	return got
}

func TestPlaysWorkedByHand(t *testing.T) {
	pool := func(tokens int) cacheDesign { return cacheDesign{kind: CachePool, tokens: tokens, holdsRunning: true} }
	slots := func(similarity float64) cacheDesign {
		return cacheDesign{kind: CacheSlots, similarity: similarity, tokens: unlimited}
	}
	// Two agents with 1,000 tokens in common, of which the first comes back.
	agents := []sent{{0, 1200, 1, 0, 0}, {1000, 1200, 1, 1, 1000}, {2000, 1300, 1, 1, 1200}}
	for name, c := range map[string]struct {
		design design
		sent   []sent
		want   string
	}{
		// The second comes in the first's third step, and is prefilled in its fourth. Two streams take 12 a step.
		"a prefill stalls a stream": {design{slots: 2}, []sent{{0, 100, 11, 0, 0}, {35, 500, 3, 0, 0}}, "0:10-164 0:100-124 "},
		"a slot is waited for":      {design{slots: 1}, []sent{{0, 100, 11, 0, 0}, {35, 500, 3, 0, 0}}, "0:10-110 0:160-180 "},
		"a step has a budget":       {design{slots: 2}, []sent{{0, 1000, 1, 0, 0}, {0, 2000, 1, 0, 0}}, "0:205-205 0:300-300 "},
		"room is waited for": {
			design{slots: 2, cache: pool(600)}, []sent{{0, 100, 11, 0, 0}, {35, 500, 3, 0, 0}}, "0:10-110 0:160-180 ",
		},
		"the pool cuts the oldest's end": {
			design{slots: 2, cache: pool(1502)}, []sent{{0, 1000, 1, 0, 0}, {1000, 900, 1, 0, 0}, {2000, 1100, 1, 1, 1000}},
			"0:100-100 0:1090-1090 601:2050-2050 ",
		},
		"a like prompt takes the slot": {design{slots: 2, cache: slots(0.1)}, agents, "0:120-120 1000:1020-1020 1000:2030-2030 "},
		"a strict engine does not":     {design{slots: 2, cache: slots(0.9)}, agents, "0:120-120 0:1120-1120 1200:2010-2010 "},
		"host memory brings it back":   {design{slots: 1, cache: slots(0.9)}, agents, "0:120-120 1000:1020-1020 1200:2010-2010 "},
	} {
		if got := played(c.design, c.sent...); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

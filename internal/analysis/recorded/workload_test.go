package recorded

import (
	"reflect"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

func TestRecordsBecomeTurns(t *testing.T) {
	const s = time.Second
	type request struct {
		id, conversation, sharedID string
		at, took                   time.Duration
		shared                     int
	}
	apart := []request{{"a1", "a", "", 0, 30 * s, 0}, {"a2", "a", "a1", 32 * s, 30 * s, 900}, {"b1", "b", "a1", time.Hour, s, 500}}
	resumed := []request{{"a5", "a", "a4", 0, s, 800}, {"b1", "b", "a4", 2 * s, s, 300}, {"c1", "c", "", 4 * s, s, 10}}
	second := replay.Turn{Base: 1, SharedTokens: 900, After: 1, Pause: 2 * s}
	for name, c := range map[string]struct {
		shaper   shaper
		requests []request
		want     []replay.Turn
	}{
		"a turn waits":        {shaper{}, apart, []replay.Turn{{}, second, {Base: 1, SharedTokens: 500, At: time.Hour}}},
		"only silence is cut": {shaper{maxIdle: 10 * s}, apart, []replay.Turn{{}, second, {Base: 1, SharedTokens: 500, At: 72 * s}}},
		"a side call overlaps": {shaper{}, []request{{"1", "a", "", 0, s, 0}, {"2", "a", "", 2 * s, 9 * s, 0}, {"3", "a", "", 3 * s, s, 0}},
			[]replay.Turn{{}, {After: 1, Pause: s}, {After: 1, Pause: 2 * s}}},
		"cached before the window": {shaper{}, resumed,
			[]replay.Turn{{PromptTokens: 800, Primer: true}, {Base: 1, SharedTokens: 800}, {Base: 1, SharedTokens: 300, At: 2 * s}, {At: 4 * s}}},
		"a trace has times":     {shaper{timed: true}, apart[:2], []replay.Turn{{}, {Base: 1, SharedTokens: 900, At: 32 * s}}},
		"a trace has no primer": {shaper{timed: true}, resumed[:1], []replay.Turn{{}}},
	} {
		start := time.Unix(1e9, 0)
		for _, r := range c.requests {
			c.shaper.add(&meter.Record{
				ID: r.id, ConversationID: &r.conversation, StartedAt: start.Add(r.at), E2EMS: r.took.Seconds() * 1000,
				PromptTokens: new(1000), OutputTokens: new(10), CachedTokens: &r.shared, Cache: &meter.CacheVerdict{SharedID: &r.sharedID, SharedTokens: &r.shared},
			}, start)
		}
		for i := range c.want {
			if !c.want[i].Primer {
				c.want[i].PromptTokens, c.want[i].OutputTokens = 1000, 10
			}
		}
		if !reflect.DeepEqual(c.shaper.turns, c.want) {
			t.Errorf("%s: got %+v\nwant %+v", name, c.shaper.turns, c.want)
		}
	}
}

package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

// snapshot is a run as Redis holds it. SavedAt is on Redis's clock, so that
// whether the run is alive does not depend on any replica's.
type snapshot struct {
	Format    string          `json:"format"`
	Replica   string          `json:"replica"`
	Revision  int64           `json:"revision"`
	StartedAt time.Time       `json:"started_at"`
	SavedAt   time.Time       `json:"saved_at"`
	Headline  json.RawMessage `json:"headline"`
	Run       json.RawMessage `json:"run"`
}

// offerScript keeps the later revision. A removed run's has no snapshot.
var offerScript = redis.NewScript(`
if tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or 0) >= tonumber(ARGV[2]) then
  return 0
elseif ARGV[3] == '' then
  redis.call('HDEL', KEYS[2], ARGV[1])
else
  redis.call('HSET', KEYS[2], ARGV[1], ARGV[3])
end
return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])`)

// fetchScript forgets a revision whose snapshot was evicted or deleted, so that whoever has the run offers it again.
var fetchScript = redis.NewScript(`
local snapshot = redis.call('HGET', KEYS[2], ARGV[1])
if not snapshot and redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then
  redis.call('HDEL', KEYS[1], ARGV[1])
end
return snapshot`)

// exchangeRuns gives Redis each run of which the store has a later revision, whoever
// made it, and takes each of which Redis has.
func (f *Fleet) exchangeRuns(ctx context.Context) error {
	ours, err := f.Store.Revisions(ctx)
	if err != nil {
		return err
	}
	listed, err := f.redis.HGetAll(ctx, f.key("revisions")).Result()
	if err != nil {
		return err
	}
	theirs := map[string]int64{}
	for id, text := range listed {
		theirs[id], _ = strconv.ParseInt(text, 10, 64) // what is no number is no revision
		if theirs[id] > ours[id] && theirs[id] != f.unreadRuns[id] {
			if err := f.takeRun(ctx, id, theirs[id]); err != nil {
				return err
			}
		}
	}
	for id, revision := range ours {
		if revision > theirs[id] {
			if err := f.offerRun(ctx, id, revision); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Fleet) offerRun(ctx context.Context, id string, revision int64) error {
	var encoded []byte
	if revision != store.Removed {
		run, err := f.Store.Run(ctx, id)
		if errors.Is(err, store.ErrNotFound) || (err == nil && run.ID != id) {
			return nil // it was removed just now
		} else if err != nil {
			return err
		}
		revision = run.Revision
		encoded, err = json.Marshal(snapshot{
			Format: format, Replica: run.Replica, Revision: revision,
			StartedAt: run.StartedAt, SavedAt: run.SavedAt.Add(-f.ahead), Headline: run.Headline, Run: run.Whole,
		})
		if err != nil {
			f.warnOnce("damaged", "run "+id+" is damaged in the store, so it is not shared")
			return nil //nolint:nilerr // it must not hold up the other runs
		}
	}
	return offerScript.Run(ctx, f.redis, []string{f.key("revisions"), f.key("runs")}, id, revision, encoded).Err()
}

func (f *Fleet) takeRun(ctx context.Context, id string, revision int64) error {
	if revision == store.Removed {
		f.interrupt(id)
		delete(f.unreadRuns, id)
		return f.Store.RemoveRun(ctx, id)
	}
	encoded, err := fetchScript.Run(ctx, f.redis, []string{f.key("revisions"), f.key("runs")}, id, revision).Text()
	if errors.Is(err, redis.Nil) {
		return nil
	} else if err != nil {
		return err
	}
	s, err := readSnapshot(id, []byte(encoded))
	if err != nil {
		f.unreadRuns[id] = revision
		f.noteSkipped("a run", err)
		return nil
	}
	delete(f.unreadRuns, id)
	return f.Store.ReceiveRun(ctx, store.Run{
		ID: id, StartedAt: s.StartedAt, SavedAt: s.SavedAt.Add(f.ahead),
		Headline: s.Headline, Whole: s.Run, Replica: s.Replica, Revision: s.Revision,
	})
}

func (f *Fleet) interrupt(runID string) {
	if f.hooks.Interrupt != nil {
		f.hooks.Interrupt(runID)
	}
}

func readSnapshot(id string, encoded []byte) (s snapshot, err error) {
	if given := gjson.GetBytes(encoded, "format").String(); given != format {
		return s, unknownFormat(given)
	}
	var headline runs.Headline
	var run replay.Run
	readable := json.Unmarshal(encoded, &s) == nil &&
		json.Unmarshal(s.Headline, &headline) == nil &&
		json.Unmarshal(s.Run, &run) == nil
	if !readable || run.ID != id {
		return s, errors.New("it holds no run")
	}
	return s, nil
}

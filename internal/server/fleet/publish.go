package fleet

import (
	"context"
	"crypto/rand"
	_ "embed"
	randv2 "math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/streamgauge/streamgauge/internal/store"
)

//go:embed publish.lua
var publishSource string

var publishScript = redis.NewScript(publishSource)

// publish sends one batch of this replica's records. With none to send, it still
// finds out whether Redis has lost some.
func (f *Fleet) publish(ctx context.Context) (more bool, err error) {
	if time.Now().Before(f.slowedUntil) {
		return false, nil
	}
	limit := int(min(int64(f.batch), max(f.MaxEntries/16, 1)))
	rows, last, err := f.Store.Own(ctx, f.published, limit)
	if err != nil {
		return false, err
	}
	args := []any{
		f.Replica, int64(f.published), int64(last), f.MaxEntries,
		rand.Text()[:12], randv2.Int32(), format, f.process,
	}
	for _, row := range rows {
		args = append(args, row.JSON, row.Fingerprint)
	}
	answer, err := publishScript.Run(ctx, f.redis, []string{f.key("records"), f.key("log")}, args...).Int64Slice()
	if err != nil {
		return false, err
	}
	taken, head := store.Mark(answer[0]), answer[1]
	if taken == f.published {
		return false, nil
	}
	if taken < f.published {
		f.warnSeldom("lost", "Redis has lost records of this replica, which it now publishes again. "+
			"Unless Redis was restarted, check that its maxmemory-policy is noeviction")
	}
	// A backlog must not push out what others have yet to read. It only slows, so that no replica can stop the fleet.
	if len(rows) == limit && head-f.slowestRead() > f.MaxEntries/2 {
		f.slowedUntil = time.Now().Add(time.Second)
	}
	more, f.published = len(rows) == limit || taken < f.published, taken
	return more, f.Store.MarkPublished(ctx, taken)
}

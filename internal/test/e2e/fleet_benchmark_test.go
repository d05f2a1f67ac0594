//go:build unix

package e2e

import (
	"crypto/rand"
	"log/slog"
	randv2 "math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

// BenchmarkFleet passes records through one replica's writer and store, a real Redis, and
// into another's store. Run it with -benchtime 200000x, so that the stream is trimmed too.
func BenchmarkFleet(b *testing.B) {
	const maxEntries, fingerprintBytes = 100_000, 260 // of twenty messages
	server, quiet := newRedis(b, "REDIS", `save ""`).start(), slog.New(slog.DiscardHandler)
	var received atomic.Int64
	join := func() *store.Store {
		s := must(store.Open(b.Context(), b.TempDir()))
		f := must(fleet.New(b.Context(), fleet.Config{
			Server: must(fleet.ParseServer(server.address(), "", nil)), MaxEntries: maxEntries,
			Store: s, Replica: must(s.Join(b.Context(), fleet.NewID())), Log: quiet,
		}))
		f.Start(fleet.Hooks{Received: func(rows []*store.Row) { received.Add(int64(len(rows))) }})
		b.Cleanup(func() { _, _ = f.Close(), s.Close() })
		return s
	}
	writer := join().NewWriter(store.Retention{}, quiet)
	b.Cleanup(writer.Close)
	join()
	random, pool := randv2.New(randv2.NewPCG(1, 2)), make([]meter.Record, 500)
	for i := range pool {
		pool[i] = testrecord.Streamed(random, "", time.Time{})
		id := new(rand.Text()[:16])
		pool[i].ConversationID, pool[i].Cache = id, &meter.CacheVerdict{Cause: meter.CauseHit, PreviousID: id, SharedID: id, SharedTokens: new(1000)}
	}

	b.ResetTimer()
	for i := range b.N {
		for writer.Stats().Pending > 6000 {
			time.Sleep(time.Millisecond)
		}
		r := pool[i%len(pool)]
		r.ID, r.StartedAt = strings.ToLower(rand.Text()[:16]), time.Now()
		writer.AddWithFingerprint(r, make([]byte, fingerprintBytes))
	}
	await(b, "every record", func() bool { return received.Load() == int64(b.N) })
	b.StopTimer()
	client := redis.NewClient(&redis.Options{Addr: server.address()})
	defer func() { _ = client.Close() }()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "records/s")
	b.ReportMetric(float64(must(client.MemoryUsage(b.Context(), "records", 0).Result()))/float64(min(b.N, maxEntries)), "redis-B/record")
}

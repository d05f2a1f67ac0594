// Package fleet joins replicas through Redis. Records travel in one stream, and
// runs as snapshots with revisions. Each replica publishes from its own store and
// into its own store, on one goroutine that no request waits for.
//
// docs/fleet.md describes the keys and their formats.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/streamgauge/streamgauge/internal/store"
)

const (
	// format is in every entry and snapshot. It changes only if an older release would misread them.
	format = "1"
	// pollEvery is the pause when nothing is left to do, and retryEvery that after a failure.
	pollEvery, retryEvery = 100 * time.Millisecond, 500 * time.Millisecond
	// reportEvery is how often replicas tell each other of themselves and their runs.
	reportEvery = 500 * time.Millisecond
	// Large batches are cheaper to store. After a failure they start small again,
	// so that a slow link makes progress too.
	leastBatch, mostBatch = 50, 2000
	// stopPatience is how long Stop, and then Close, wait for Redis.
	stopPatience = 2 * time.Second
)

// Config sets up a [Fleet].
type Config struct {
	Server Server
	// Prefix begins every key, so that fleets can share a server.
	Prefix string
	// MaxEntries is the stream's bound.
	MaxEntries int64
	// Store has joined as Replica.
	Store   *store.Store
	Replica string
	// Version and Upstreams are told to the other replicas.
	Version   string
	Upstreams []string
	// FingerprintKey stays here. The others are told only enough to see that theirs differs.
	FingerprintKey []byte
	Log            *slog.Logger
}

// Hooks tell the rest of the server what arrives. They must not block.
type Hooks struct {
	// Received gets other replicas' records once they are stored.
	Received func([]*store.Row)
	// Interrupt is to stop a run, if this server has it.
	Interrupt func(runID string)
	// Unreachable names the upstreams that do not answer. It may be nil.
	Unreachable func() []string
}

// Fleet is one replica's part in a fleet. It is safe for concurrent use.
type Fleet struct {
	Config
	redis  *redis.Client
	hangUp func() error
	// process tells this process's entries from all others, even those of a copied data directory.
	process string
	stop    context.CancelFunc
	running sync.WaitGroup

	// These belong to the goroutine.
	hooks       Hooks
	batch       int
	published   store.Mark
	position    store.Position
	readBefore  int64 // entries of this stream that were read before it went back
	slowedUntil time.Time
	// unchecked are the entries from before this process began, some of which were skipped.
	unchecked span
	// ahead is how far this machine's clock is ahead of Redis's.
	ahead      time.Duration
	unreadRuns map[string]int64 // the revision that could not be read
	peers
	journal

	mu     sync.Mutex
	status Status
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// NewID makes an id for a replica, from the machine's name and chance.
func NewID() string {
	host, _ := os.Hostname() // chance alone will do
	host, _, _ = strings.Cut(strings.ToLower(host), ".")
	host = notInName.ReplaceAllString(host, "-")
	return strings.TrimLeft(host[:min(len(host), 32)]+"-"+strings.ToLower(rand.Text()[:6]), "-")
}

// New makes no connection. Start the fleet, and in the end Stop and Close it.
func New(ctx context.Context, config Config) (*Fleet, error) {
	f := &Fleet{Config: config, process: rand.Text()[:12], batch: leastBatch, unreadRuns: map[string]int64{}}
	var err error
	f.published, f.position, err = f.Store.Progress(ctx)
	if err != nil {
		return nil, err
	}
	if f.position.Skipped > 0 {
		f.unchecked = span{f.position.Epoch, 1, numberOf(f.position.Entry)}
	}
	f.redis, f.journal = f.Server.client(), newJournal(f.Log)
	f.hangUp = sync.OnceValue(f.redis.Close)
	f.noteStatus(ctx, nil)
	return f, nil
}

func (f *Fleet) key(name string) string { return f.Prefix + name }

// Start begins to publish and to follow.
func (f *Fleet) Start(hooks Hooks) {
	ctx, stop := context.WithCancel(context.Background())
	f.hooks, f.stop = hooks, stop
	f.running.Go(func() {
		var reported time.Time
		for ctx.Err() == nil {
			report := time.Since(reported) >= reportEvery
			more, err := f.step(ctx, report)
			if report && ctx.Err() == nil {
				reported = time.Now()
				f.noteHealth(ctx, err)
			}
			if more {
				continue
			}
			pause := pollEvery
			if err != nil {
				pause = retryEvery
			}
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
		}
	})
}

// step does a bounded piece of each job, so that a fault in one holds up no other.
func (f *Fleet) step(ctx context.Context, report bool) (more bool, err error) {
	var reportErr, runsErr error
	if report {
		reportErr = f.report(ctx)
		if reportErr != nil {
			if cause, _ := f.Server.advise(reportErr); cause == causeOutage || cause == "password" {
				return false, reportErr
			}
		}
	}
	moreToPublish, publishErr := f.publish(ctx)
	moreToFollow, followErr := f.follow(ctx)
	if followErr == nil && !moreToFollow {
		moreToFollow, followErr = f.readSkipped(ctx)
	}
	if report && reportErr == nil { // a snapshot's time needs Redis's clock
		runsErr = f.exchangeRuns(ctx)
	}
	err = cmp.Or(publishErr, followErr, runsErr, reportErr)
	if err != nil {
		f.batch = leastBatch
	} else {
		f.batch = min(2*f.batch, mostBatch)
	}
	return moreToPublish || moreToFollow, err
}

// Stop ends following. No hook is called afterwards.
func (f *Fleet) Stop() {
	f.stop()
	// Cancelling does not end a read that has begun.
	defer time.AfterFunc(stopPatience, func() { _ = f.hangUp() }).Stop()
	f.running.Wait()
}

// Close publishes what it can in two seconds. The rest waits in the store for the next start.
func (f *Fleet) Close() error {
	if f.stop == nil { // it never started
		return f.hangUp()
	}
	f.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	more, err := true, error(nil)
	for more && err == nil {
		more, err = f.publish(ctx)
	}
	f.hooks = Hooks{}
	if err == nil && f.report(ctx) == nil {
		_ = f.exchangeRuns(ctx) // the next start does it again
	}
	if backlog, _ := f.Store.CountOwn(context.Background(), f.published); backlog > 0 {
		f.say(slog.LevelWarn, "what Redis has not taken will be published at the next start", "backlog", backlog)
	}
	return f.hangUp()
}
